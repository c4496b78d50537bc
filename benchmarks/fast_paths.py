"""Measures what each hand-written fast path gains, into results/benchmarks/fast-paths.csv.

A case is timed with everything on, and with one path off. A path has to make some case at least
10% faster, or else its code is not worth keeping.
"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
import typer

from benchmarks import corpora
from benchmarks.cases import CASES, Case, training
from benchmarks.turns import Side, time_in_turns
from labelspace.files import write_text
from labelspace.methods.base.tokens import Backbone
from labelspace.nn.dropout import Dropout
from labelspace.nn.encoders import Convolutions, WordEmbedding
from labelspace.nn.recurrent import BiGRU
from labelspace.nn.tree_convolution import TreeConvolution
from labelspace.training.devices import hardware


class Ablation(NamedTuple):
    """A case on fewer texts, and for each path the fields of `Side` that turn it off."""

    case: Case
    paths: dict[str, dict[str, Any]]


def off(*layers: type) -> dict[str, Any]:
    return {"plain_layers": layers}


ALLOCATOR = {"allocator setting": {"allocator": False}}
ONEDNN = {"oneDNN linear layer": {"onednn": False}}
ABLATIONS = {
    "hcl-mtc-train": Ablation(
        CASES["hcl-mtc-train"]._replace(timed=128),
        {
            "GRU": off(BiGRU),
            "dropout masks": off(Dropout),
            "sparse gradient of max pooling": off(Convolutions),
            **ALLOCATOR,
        },
    ),
    "hcl-mtc-train-float32": Ablation(
        CASES["hcl-mtc-train"]._replace(timed=128, ours=partial(training, mixed_precision=False)),
        {"sparse gradient of max pooling": off(Convolutions)},
    ),
    "hcl-mtc-predict": Ablation(
        CASES["hcl-mtc-predict"]._replace(timed=512),
        {
            "GRU": off(BiGRU, WordEmbedding),
            "one projection per distinct word": off(WordEmbedding),
            "graph layer for prediction": off(TreeConvolution),
            **ONEDNN,
        },
    ),
    "elscl-train": Ablation(CASES["elscl-train"]._replace(timed=256), ONEDNN),
    "finetune-train": Ablation(
        CASES["finetune-train"]._replace(timed=128),
        {"dropout masks": off(Dropout, Backbone)},
    ),
    "finetune-train-long": Ablation(
        CASES["finetune-train"]._replace(data="wos-sample", timed=16),
        {"dropout masks in attention": off(Backbone)},
    ),
}


def measure(name: str, encoder: str, rounds: int) -> pd.DataFrame:
    """For each path of a case, the time without it divided by the time with it."""
    case, paths = ABLATIONS[name]
    sides = [Side(case.ours), *(Side(case.ours, **turned_off) for turned_off in paths.values())]
    sample = corpora.sample(case.data, encoder)
    turns, _ = time_in_turns(sides, case.method, sample, case.timed, rounds)
    low, median, high = np.percentile(turns[:, 1:] / turns[:, :1], [25, 50, 75], axis=0)
    figures = {"ratio": median, "lower_quartile": low, "upper_quartile": high}
    method = {"texts": case.timed, "rounds": rounds, "data": sample.name, **hardware()}
    return pd.DataFrame({"case": name, "path": list(paths), **figures, **method})


def main(
    cases: Annotated[list[str] | None, typer.Argument()] = None,
    rounds: int = 21,
    out: Path = Path("results/benchmarks/fast-paths.csv"),
) -> None:
    encoder = corpora.encoder()
    table = pd.concat(measure(name, encoder, rounds) for name in cases or ABLATIONS)
    write_text(out, table.to_csv(index=False, float_format="%.2f"))
    print(table.iloc[:, :5].round(2).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
