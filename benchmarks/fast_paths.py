"""Measures what each hand-written fast path gains, into results/benchmarks/fast-paths.csv.

A case is timed with everything on, and with one path off. A path has to make some case at least
10% faster, or else its code is not worth keeping.
"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from benchmarks import corpora
from benchmarks.cases import CASES
from benchmarks.turns import Side, time_in_turns
from labelspace.files import write_text
from labelspace.methods.base.tokens import Backbone
from labelspace.nn.devices import hardware
from labelspace.nn.dropout import Dropout
from labelspace.nn.encoders import Convolutions, WordEmbedding
from labelspace.nn.recurrent import BiGRU
from labelspace.nn.tree import Edges
from labelspace.nn.tree_convolution import TreeConvolution

TEXTS = {"hcl-mtc-train": 256, "hcl-mtc-predict": 1024, "finetune-train": 128}
ALLOCATOR = {"allocator": False}
PATHS: dict[str, dict[str, dict[str, Any]]] = {
    "hcl-mtc-train": {
        "GRU": {"plain_layers": (BiGRU,)},
        "dropout masks": {"plain_layers": (Dropout,)},
        "sparse gradient of max pooling": {"plain_layers": (Convolutions,)},
        "penalty": {"plain_layers": (Edges,)},
        "allocator setting": ALLOCATOR,
    },
    "hcl-mtc-predict": {
        "GRU": {"plain_layers": (BiGRU, WordEmbedding)},
        "one projection per distinct word": {"plain_layers": (WordEmbedding,)},
        "graph layer for prediction": {"plain_layers": (TreeConvolution,)},
        "allocator setting": ALLOCATOR,
    },
    "finetune-train": {
        "attention": {"plain_layers": (Backbone,)},
        "dropout masks": {"plain_layers": (Dropout, Backbone)},
        "allocator setting": ALLOCATOR,
    },
}
"""For each case and path, the fields of `Side` that turn the path off."""


def measure(name: str, encoder: str, rounds: int) -> pd.DataFrame:
    """For each path of a case, the time without it divided by the time with it."""
    case, paths = CASES[name], PATHS[name]
    sides = [Side(case.ours), *(Side(case.ours, **turned_off) for turned_off in paths.values())]
    sample = corpora.sample(case.data, encoder)
    turns, _ = time_in_turns(sides, case.method, sample, TEXTS[name], rounds)
    low, median, high = np.percentile(turns[:, 1:] / turns[:, :1], [25, 50, 75], axis=0)
    figures = {"ratio": median, "lower_quartile": low, "upper_quartile": high}
    method = {"texts": TEXTS[name], "rounds": rounds, "data": sample.name, **hardware()}
    return pd.DataFrame({"case": name, "path": list(paths), **figures, **method})


def main(
    cases: Annotated[list[str] | None, typer.Argument()] = None,
    rounds: int = 9,
    out: Path = Path("results/benchmarks/fast-paths.csv"),
) -> None:
    encoder = corpora.encoder()
    table = pd.concat(measure(name, encoder, rounds) for name in cases or PATHS)
    write_text(out, table.to_csv(index=False, float_format="%.2f"))
    print(table.iloc[:, :5].round(2).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
