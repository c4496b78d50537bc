"""With many labels, the report holds no dense array of texts x labels or labels x labels."""

import tracemalloc

import numpy as np

from labelspace.evaluation import intervals
from labelspace.report import build, measures
from labelspace.report.winner import diagnostics_of


def test_diagnostics_and_intervals_stay_sparse(simulated, monkeypatch):
    labels = 3000
    for module in ("evaluation.intervals", "report.measures", "report.winner"):
        monkeypatch.setattr(f"labelspace.{module}.MAX_BATCH_CELLS", 30_000)
    monkeypatch.setattr(intervals, "MAX_BLOCKS", 100)
    results = simulated([(f"c{n}",) for n in range(labels)], {"rule": 0.5}, 3 * labels, seeds=1)
    (entry,), data = results.entries("set"), results.dataset("set")
    (entry.runs[0].folder / "artifacts").mkdir()
    np.save(entry.runs[0].folder / "artifacts/weights", np.eye(labels, k=1, dtype=np.float32))

    tracemalloc.start()
    build.table(results, "scores")
    diagnostics = diagnostics_of(entry.best_run)
    assert diagnostics.confusions and diagnostics.errors
    measures.measure("correlation", data).resampled(entry)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < labels * labels  # Even booleans would need that many bytes.
