# Loads the configuration, and holds the functions that give the rules their inputs and params.

import json
import os
import re
import sys
from functools import cache
from pathlib import Path

PIPELINE = Path(workflow.snakefile).resolve().parents[2]
if (PIPELINE / "src" / "labelspace").is_dir():  # A checkout runs its own code.
    sys.path.insert(0, str(PIPELINE / "src"))

import labelspace
from labelspace import InputError
from labelspace.commands.script import collect_garbage_less_often

collect_garbage_less_often()

from labelspace.files import content_hash, digest
from labelspace.methods import plugins, registry
from labelspace.scheduling import sizing
from labelspace.scheduling.launch import current_launch
from labelspace.settings import NAME
from labelspace.study.configuration import REQUEST_VARIABLE, StudyRequest, load_config
from labelspace.study.fingerprint import PACKAGE, fingerprint
from labelspace.study.layout import TRAINING_DATA, Layout, library_entries
from labelspace.study.entries import FINAL
from labelspace.study.source_files import as_input, present_files, source_name


def stop(error):
    sys.exit(f"Error: {error}")


try:
    REQUEST = StudyRequest.model_validate_json(os.getenv(REQUEST_VARIABLE, "{}"))
    CONFIG = REQUEST.applied_to(load_config(config))
    STUDIES = CONFIG.study_paths()
    OWN_RULES = CONFIG.rule_files()
    plugins.register(CONFIG.plugins)
    LIBRARY_ENTRIES = library_entries(CONFIG)
except InputError as error:
    stop(error)

LAUNCH = current_launch()
LAYOUTS = {}
ENVIRONMENT = str(PIPELINE / "envs" / "labelspace.yaml")
DATA = "results/{study}/data/{dataset}"
RUN = "results/{study}/runs/{dataset}/{method}/seed-{seed}"
TRIALS = "results/{study}/trials/{dataset}/{method}"
OUTLINE = "results/{study}/outline.json"

# Asking for one of these temporary files makes a job run. REPAIR must be the same in every run:
# Snakemake notices changed params only in a job whose outputs it has all seen before.
REPAIR = ".repair"
REPAIRED = f"logs/repaired/{LAUNCH.id}/{{folder}}"
FETCHED = f"logs/{{study}}/download/{{source}}.fetched-{LAUNCH.id}"


wildcard_constraints:
    study=NAME,
    dataset=NAME,
    method=NAME,
    seed=r"\d+",
    point=r"\d+",


def layout(study):
    if study not in LAYOUTS:
        try:
            LAYOUTS[study] = Layout(study, CONFIG)
        except InputError as error:
            stop(error)
    return LAYOUTS[study]


def prefix():
    """The prefix that another workflow gives our paths, when it uses this one as a module."""
    return rules.outline.output[0].removesuffix(OUTLINE)


def find_environment(own_rule, rule_file):
    """Give a rule labelspace's own file from envs/, if it names one that its folder lacks."""
    named = own_rule.conda_env
    if not isinstance(named, str) or not named.endswith((".yaml", ".yml")):
        return
    if "{" in named or "://" in named or Path(str(own_rule.basedir), named).exists():
        return
    shipped = PIPELINE / "envs" / Path(named).name
    if not shipped.exists():
        stop(
            f"{rule_file}: the rule {own_rule.name} names the conda environment {named}, and there is "
            "no such file. Correct the path, which starts from the rule file's folder."
        )
    own_rule.conda_env = str(shipped)


def source_inputs(study, source):
    """An encoder's or a data set's files. If they are missing, the job waits for `download`."""
    resources = CONFIG.resources.absolute() if prefix() else CONFIG.resources
    if files := present_files(source, resources):
        return files
    return checkpoints.download.get(study=study, source=source_name(source)).output


def download_mb(wildcards):
    source = layout(wildcards.study).sources[wildcards.source]
    files = source.preferred_layouts(CONFIG.resources)[0]
    missing = sum(file.size or 0 for file in files if not (CONFIG.resources / file.path).exists())
    return round((sizing.ENCODER_BYTES if source.encoder else missing) / 1e6)


def dataset_of(wildcards):
    return layout(wildcards.study).plan.study.datasets[wildcards.dataset]


def texts_mb(wildcards):
    return round(sizing.text_bytes(dataset_of(wildcards).size) / 1e6)


def dataset_settings(wildcards):
    return json.dumps(dataset_of(wildcards).preparation, sort_keys=True)


def data_source(wildcards):
    return layout(wildcards.study).plan.data_source(wildcards.dataset)


def data_files(wildcards):
    source = data_source(wildcards)
    return source_inputs(wildcards.study, source) if source else []


def rows_to_split(wildcards):
    name = "imbalanced" if dataset_of(wildcards).imbalance else "parsed"
    return f"{DATA}/{name}.parquet"


def known_splits(wildcards):
    name = dataset_of(wildcards).known_splits
    return [as_input((CONFIG.resources / name).absolute())] if name else []


def spec_of(wildcards):
    return layout(wildcards.study).plan.specs(wildcards.dataset)[wildcards.features]


def feature_files(wildcards):
    """The encoders, vectors and stop words from which a feature cache is made."""
    sources = layout(wildcards.study).feature_sources(wildcards.dataset, wildcards.features)
    return [file for source in sources for file in source_inputs(wildcards.study, source)]


def feature_needs(wildcards):
    return layout(wildcards.study).feature_needs(wildcards.dataset, wildcards.features)


def entry_of(wildcards):
    return layout(wildcards.study).plan.entry(wildcards.dataset, wildcards.method)


def training_needs(wildcards):
    return layout(wildcards.study).training_needs(wildcards.dataset, wildcards.method)


def feature_caches(wildcards):
    """The feature caches of a trial's grid point, or of all of a run's grid points."""
    check_machine(wildcards.study)
    points = entry_of(wildcards).features
    if "point" in wildcards.keys():
        points = [points[int(wildcards.point)]]
    return sorted({f"{DATA}/features/{name}" for point in points for name in point})


def member_files(name):
    """An input function that gives one file from each run that an ensemble blends."""

    def files(wildcards):
        study, seed = layout(wildcards.study), wildcards.get("seed", 0)
        members = entry_of(wildcards).members
        return [f"{study.run(wildcards.dataset, member, seed)}/{name}" for member in members]

    return files


def final_of(wildcards):
    return layout(wildcards.study).plan.entry(wildcards.dataset, FINAL)


def refit_needs(wildcards):
    return layout(wildcards.study).training_needs(wildcards.dataset, FINAL)


def candidate_files(wildcards):
    """The files of the runs that a refit chooses from, and their feature caches."""
    runs = layout(wildcards.study).candidates(wildcards.dataset)
    names = ("predictions.parquet", "history.csv", "model")
    return {
        "records": [f"{run}/run.json" for run in runs],
        "runs": [f"{run}/{name}" for run in runs for name in names],
        "caches": [f"{DATA}/features/{name}" for name in final_of(wildcards).features[0]],
    }


def rule_grid(wildcards):
    """The grid points to choose from: all of them for the runs, or else the trial's own."""
    grid = entry_of(wildcards).rule_grid
    return grid if wildcards.runs == "runs" else [grid[int(wildcards.runs.rpartition("-")[2])]]


def rule_trials(wildcards):
    trials = layout(wildcards.study).rule_trials(wildcards.dataset, wildcards.method)
    return trials if wildcards.runs == "runs" else []


def shown_files(wildcards):
    """The files that a table or a figure is made from."""
    try:
        return layout(wildcards.study).shown_in(wildcards.name)
    except InputError as error:
        stop(error)


@cache
def outline_json(study):
    return json.dumps(layout(study).plan.outline())


@cache
def report_code():
    """A fingerprint of the code, the template and the published scores behind every table."""
    files = [PACKAGE / "report" / "templates", PIPELINE / "config" / "published"]
    return digest([fingerprint("labelspace.report.build"), *map(content_hash, files)])


def warn_of_unknown_methods(study):
    names = {name for (_, name), entry in layout(study).plan.runs.items() if not entry.points}
    for name in names - set(re.findall(NAME, CONFIG.rule_text())):
        logger.warning(
            f"Warning: {STUDIES[study]} names the method {name!r}, which no module and no rule "
            f"makes. The methods are {', '.join(sorted(registry.names()))}."
        )


@cache
def study_outputs(study):
    """Everything that a study makes.

    Snakemake does not look inside a `directory()` output. So for a folder that has lost a file, this
    asks for its rule's temporary output too, which makes that rule run again.
    """
    check_machine(study)
    warn_of_unknown_methods(study)
    damaged = layout(study).damaged(Path(prefix()))
    for folder in damaged:
        if (marker := Path(prefix(), folder + REPAIR)).exists():
            stop(f"{folder} is damaged. To make it again, delete {marker} and repeat the command.")
        logger.warning(f"Warning: {folder} is damaged, and will be made again.")
    files = layout(study).report_files() if REQUEST.report else layout(study).run_files()
    return [*files, *(REPAIRED.format(folder=folder) for folder in damaged)]
