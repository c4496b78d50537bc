# Fits the jobs to this machine or cluster: the interpreter, cores, GPUs, time and memory.

import shutil

from labelspace.scheduling import slurm, wrappers
from labelspace.scheduling.costs import CostReporter
from labelspace.scheduling.machine import Machine

MACHINE = Machine(CONFIG.cluster, LAUNCH)

PYTHON, PACKAGES = [sys.executable], Path(labelspace.__file__).parents[1]
if LAUNCH.conda:
    # The environment holds the dependencies, and sees this one package through a link.
    # Snakemake takes PYTHONPATH away from such jobs, so the command has to set it.
    PACKAGES = Path(".snakemake", "packages", digest(str(PACKAGES))).resolve()
    PYTHON = [f"PYTHONPATH={PACKAGES}", "python"]
    if LAUNCH.runs_jobs and not PACKAGES.exists():
        PACKAGES.mkdir(parents=True)
        (PACKAGES / "labelspace").symlink_to(Path(labelspace.__file__).parent)
os.environ.update(
    PYTHONPATH=os.pathsep.join(filter(None, [str(PACKAGES), os.getenv("PYTHONPATH")])),
    TOKENIZERS_PARALLELISM="false",
)
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")  # So that no rule needs a C compiler.

# `python` in a user's rule is this one, even if its environment has not been activated.
if Path(shutil.which("python") or "").parent != Path(sys.executable).parent:
    os.environ.update(PATH=os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))

# A cluster job starts with `python -m snakemake`, which would import a tokenize.py from the working
# folder. The rules' own commands do not get this setting, so that their scripts find their modules.
if LAUNCH.on_cluster:
    os.environ.setdefault("PYTHONSAFEPATH", "labelspace")
if os.getenv("PYTHONSAFEPATH") == "labelspace":
    shell.prefix("set -euo pipefail; unset PYTHONSAFEPATH; ")

if LAUNCH.executor == "slurm" and LAUNCH.runs_jobs:
    notes = Path(".snakemake", "slurm_notes", LAUNCH.id)
    wrappers.install(PIPELINE / "workflow" / "bin", notes, LAUNCH.inside_job)

logger.addHandler(CostReporter(logger, lambda: workflow.dag.needrun_jobs(), MACHINE, LAYOUTS))


def script(name, *arguments):
    """A param that holds the command of a script in workflow/scripts/.

    Snakemake does not track a function that takes `resources`, so new paths or GPUs rerun nothing.
    """

    def command(wildcards, resources):
        device = f"LABELSPACE_DEVICE={MACHINE.device(resources)}"
        path = PIPELINE / "workflow" / "scripts" / f"{name}.py"
        own_methods = [f"--plugin={file}" for file in plugins.files()]
        return ["env", device, *PYTHON, str(path), *own_methods, *map(str, arguments)]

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
    return sized(lambda _: sizing.FixedNeeds(60 * minutes, mem_mb, gpu))


@cache
def check_machine(study):
    """Stop if the cluster cannot run this study."""
    if LAUNCH.executor == "slurm" and LAUNCH.runs_jobs and not LAUNCH.inside_job:
        needs_gpu = any(needs.uses_gpu for needs in layout(study).job_needs())
        try:
            slurm.check_partitions(CONFIG.cluster, LAUNCH, needs_gpu)
            if warning := slurm.check_job_tracking(CONFIG.cluster, LAUNCH):
                logger.warning(f"Warning: {warning}")
        except InputError as error:
            stop(error)
