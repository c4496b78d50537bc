"""Turns a study's sweeps into ordinary data sets, blocks, tables and figures."""

from typing import Any

from labelspace.datasets.schema import Dataset, Sample
from labelspace.errors import InputError
from labelspace.settings import merged
from labelspace.study.schema import Block, Scope, Study, Sweep

AXES = {
    "train_size": "training texts",
    "texts_per_class": "training texts per class",
    "imbalance_ratio": "largest class / smallest class",
}
NOTE = (
    "{name} varies the {over} of {dataset}'s training split. Every point has the same valid and "
    "test texts, and all seeds share one sample, so the intervals leave out its draw."
)


def points(name: str, sweep: Sweep) -> dict[str, float]:
    """The name of each point's data set, with its value, in rising order."""
    return {f"{name}-{value:.10g}": value for value in sorted(sweep.values)}


def _dataset(name: str, sweep: Sweep, whole: Dataset, value: float) -> Dataset:
    sample = Sample.model_validate({sweep.over: value})
    per_class = (sample.texts_per_class or whole.size.train) * whole.size.labels
    size = {"train": min(whole.size.train, sample.train_size or per_class)}
    note = NOTE.format(name=name, over=sweep.over.replace("_", " "), dataset=sweep.dataset)
    changes = {
        "sample": sample,
        "size": whole.size.model_copy(update=size),
        "published_as": None,
        "note": f"{whole.note} {note}".strip(),
    }
    return whole.model_copy(update=changes)


def _curve(name: str, sweep: Sweep) -> dict[str, Any]:
    axes = {"points": points(name, sweep), "axis": AXES[sweep.over], "metric": sweep.metrics[0]}
    return {"kind": "curve", "entries": sweep.methods, "curve": axes}


def with_sweeps(study: Study) -> Study:
    """The same study, in which each sweep has its data sets, a table and a figure `NAME-curve`."""
    datasets, blocks = dict(study.datasets), list(study.blocks)
    tables, figures, definitions = dict(study.tables), dict(study.figures), study.definitions
    for name, sweep in study.sweeps.items():
        own = points(name, sweep)
        if taken := sorted(own.keys() & datasets.keys()):
            raise InputError(f"The sweep {name} would replace the data set {taken[0]}. Rename it.")
        whole = study.datasets[sweep.dataset]
        datasets |= {each: _dataset(name, sweep, whole, value) for each, value in own.items()}
        scope = sweep.model_dump(include={"methods", "seeds", *Scope.model_fields})
        blocks.append(Block(datasets=list(own), **scope))
        title = f"{sweep.dataset}, by {sweep.over.replace('_', ' ')}"
        table = {"kind": "scores", "title": title, "groups": {}, "metrics": sweep.metrics}
        made = {"tables": {name: table}, "figures": {f"{name}-curve": _curve(name, sweep)}}
        definitions = merged(made, definitions)
        tables.setdefault(name, list(own))
        figures[f"{name}-curve"] = next(iter(own))
    changes = {"datasets": datasets, "blocks": blocks, "tables": tables, "figures": figures}
    return study.model_copy(update=changes | {"definitions": definitions})
