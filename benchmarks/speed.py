"""Times each case beside its baseline, in turns, and writes results/benchmarks/speed.csv."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from benchmarks import corpora
from benchmarks.cases import CASES
from benchmarks.turns import Side, time_in_turns
from labelspace.files import write_text
from labelspace.training.devices import hardware


def measure(name: str, encoder: str, rounds: int) -> dict[str, Any]:
    """One row of the table. Its seconds are medians, scaled up to the whole set."""
    case = CASES[name]
    sample, sides = corpora.sample(case.data, encoder), [Side(case.ours), Side(case.theirs)]
    turns, megabytes = time_in_turns(sides, case.method, sample, case.timed, rounds)
    seconds, baseline_seconds = np.median(turns, axis=0) * case.whole / case.timed
    ratios = turns[:, 1] / turns[:, 0]
    return {
        "case": name,
        "baseline": case.baseline,
        "seconds": seconds,
        "baseline_seconds": baseline_seconds,
        "ratio": baseline_seconds / seconds,
        "lowest_ratio": ratios.min(),
        "highest_ratio": ratios.max(),
        "extrapolated": f"from {case.timed} texts to {case.whole}",
        "peak_memory_mb": megabytes[0],
        "baseline_peak_memory_mb": megabytes[1],
        "data": sample.name,
        "encoder": encoder,
        **hardware(),
    }


def main(
    cases: Annotated[list[str] | None, typer.Argument()] = None,
    rounds: int = 5,
    out: Path = Path("results/benchmarks/speed.csv"),
) -> None:
    encoder, rows = corpora.encoder(), []
    for name in cases or CASES:
        rows.append(measure(name, encoder, rounds))
        line = "{case}: {seconds:.1f} s against {baseline_seconds:.1f} s: {ratio:.2f}"
        print(line.format(**rows[-1]), flush=True)
    write_text(out, pd.DataFrame(rows).to_csv(index=False, float_format="%.2f"))
    print(f"Wrote {out}")


if __name__ == "__main__":
    typer.run(main)
