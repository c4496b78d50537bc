# Fits the jobs to this machine or cluster: the interpreter, cores, GPUs, time and memory.

from labelspace.files import digest
from labelspace.scheduling import slurm
from labelspace.scheduling.launch import current_launch
from labelspace.scheduling.machine import Machine
from labelspace.scheduling.sizing import FixedNeeds, job_needs

LAUNCH = current_launch()
MACHINE = Machine(CONFIG.cluster, LAUNCH)

PYTHON, PACKAGES = [sys.executable], Path(labelspace.__file__).parents[1]
if LAUNCH.conda:
    # The environment holds the dependencies, and sees this one package through a link.
    # Snakemake takes PYTHONPATH away from such jobs, so the command has to set it.
    PACKAGES = Path(".snakemake", "packages", digest(str(PACKAGES))).resolve()
    PYTHON = [f"PYTHONPATH={PACKAGES}", "python"]
    if not PACKAGES.exists():
        PACKAGES.mkdir(parents=True)
        (PACKAGES / "labelspace").symlink_to(Path(labelspace.__file__).parent)
os.environ.update(
    PYTHONPATH=os.pathsep.join(filter(None, [str(PACKAGES), os.getenv("PYTHONPATH")])),
    TOKENIZERS_PARALLELISM="false",
)

# A cluster job starts with `python -m snakemake`, which would import a tokenize.py from the working
# folder. The rules' own commands do not get this setting, so that their scripts find their modules.
if LAUNCH.on_cluster:
    os.environ.setdefault("PYTHONSAFEPATH", "labelspace")
if os.getenv("PYTHONSAFEPATH") == "labelspace":
    shell.prefix("set -euo pipefail; unset PYTHONSAFEPATH; ")


def script(name, *arguments):
    """A param that holds the command of a script in workflow/scripts/.

    Snakemake does not track a function that takes `resources`, so new paths or GPUs rerun nothing.
    """

    def command(wildcards, resources):
        device = f"LABELSPACE_DEVICE={MACHINE.device(resources)}"
        path = ROOT / "workflow" / "scripts" / f"{name}.py"
        return ["env", device, *PYTHON, str(path), *map(str, arguments)]

    return command


def cores_for(needs):
    """The threads of a job with these needs."""
    try:
        return MACHINE.threads(needs, workflow.cores)
    except WorkflowError:  # There is no --cores.
        return MACHINE.threads(needs, 1)


def sized(needs_of):
    """A rule's resources, from a function that gives the needs of each of its jobs."""

    def resource(name):
        def value(wildcards, threads, attempt):
            return MACHINE.resources(needs_of(wildcards), threads, attempt).get(name)

        return value

    return {name: resource(name) for name in MACHINE.resource_names()}


def cluster_resources(minutes=60, mem_mb=4000, gpu=False):
    """A rule's `resources`, with the partition, account and GPU that the configuration names.

    Each retry gets twice the time and memory.
    """
    return sized(lambda _: FixedNeeds(60 * minutes, mem_mb, gpu))


@cache
def check_machine(study):
    """Stop if the cluster cannot run this study."""
    if LAUNCH.inside_job:
        return
    plan = layout(study).plan
    if LAUNCH.executor == "slurm" and LAUNCH.runs_jobs:
        needs_gpu = any(needs.uses_gpu for needs in job_needs(plan))
        try:
            slurm.check_partitions(CONFIG.cluster, LAUNCH, needs_gpu)
            if warning := slurm.check_job_tracking(CONFIG.cluster, LAUNCH):
                logger.warning(f"Warning: {warning}")
        except InputError as error:
            stop(error)


COSTED = set()


def warn_of_cost(study, entries):
    """Warn of the time that entries take without a GPU, unless an earlier warning covers them.

    Snakemake plans from the targets downwards, so the first call is for what the user asked for.
    """
    planned = layout(study).plan.runs
    new = [entry for entry in entries if entry in planned and (study, entry) not in COSTED]
    if LAUNCH.inside_job or not new or not layout(study).plan.study.costly or MACHINE.gpus:
        return
    COSTED.update((study, entry) for entry in new)
    hours, runs = layout(study).core_hours(new), sum(planned[entry].seeds for entry in new)
    if hours >= 1:
        logger.warning(
            f"Warning: Without a GPU, {runs:,} of `{study}`'s runs will take roughly {hours:,.0f} "
            "hours of one CPU core. `labelspace run --help` shows how to run fewer."
        )
