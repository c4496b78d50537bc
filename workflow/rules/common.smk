"""Loads the configuration, and turns a study's plan into file names.

Settings reach a job as a recipe file that is named after its own hash. A change then shows as a
missing file, which Snakemake notices even with `.snakemake/` gone.
"""

import json
import os
import re
import sys
from functools import cache
from pathlib import Path

ROOT = Path(workflow.current_basedir.get_path_or_uri(secret_free=True)).resolve().parents[1]
if (ROOT / "src" / "labelspace").is_dir():  # A checkout runs its own code.
    sys.path.insert(0, str(ROOT / "src"))

import labelspace
from labelspace import InputError, registry
from labelspace.configuration import load_config
from labelspace.files import digest
from labelspace.jobs.layout import Layout, library_entries
from labelspace.keys import code_hash
from labelspace.study import NAME


def stop(error):
    sys.exit(f"Error: {error}")


try:
    CONFIG = load_config(config)
    STUDIES = CONFIG.study_paths()
    METHODS = registry.methods()
except InputError as error:
    stop(error)

ENVIRONMENT = str(ROOT / "envs" / "labelspace.yaml")
SCRIPTS = ROOT / "workflow" / "scripts"
RESOURCES, MIRROR = CONFIG.resources, CONFIG.mirror or ""
OWN_RULES = [*sorted(ROOT.glob("workflow/baselines/*.smk")), *map(Path.resolve, CONFIG.extra_rules)]
DATA = "results/{study}/data/{dataset}"
RUN = "results/{study}/runs/{dataset}/{method}/seed-{seed}"


wildcard_constraints:
    study=NAME,
    dataset=NAME,
    method=NAME,
    seed=r"\d+",
    key=r"[0-9a-f]+",


@cache
def layout(study):
    try:
        return Layout(study, CONFIG)
    except InputError as error:
        stop(error)


def as_json(value):
    return json.dumps(value, sort_keys=True)


def products(study):
    """Everything that a study makes, and the recipes and receipts that it is made from."""
    check_machine(study)
    for name, path in layout(study).outside_predictions().items():
        if not any(each.is_producer(path) for each in workflow.rules):
            stop(
                f"{STUDIES[study]} names the method {name!r}, which no module and no rule makes. "
                f"The methods are {', '.join(sorted(METHODS))}."
            )
    return layout(study).products()


rule recipe:
    """Writes down a job's settings, and removes the older ones."""
    localrule: True
    output:
        "results/{study}/recipes/{job}/{key}.json",
    params:
        text=lambda w: as_json(layout(w.study).told(w.job)),
    log:
        "logs/{study}/recipes/{job}/{key}.log",
    conda:
        ENVIRONMENT
    shell:
        """
        rm -f "$(dirname {output:q})"/*.json 2>{log:q}
        printf %s {params.text:q} >{output:q}
        """
