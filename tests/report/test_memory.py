"""With many labels, the report holds no dense array of texts x labels or labels x labels."""

import tracemalloc

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation import intervals, score_metrics
from labelspace.evaluation.metrics import all_scores
from labelspace.evaluation.outcome import Outcome
from labelspace.report import build
from labelspace.report.analysis import Analysis
from labelspace.report.winner import diagnostics_of


def test_diagnostics_and_intervals_stay_sparse(simulated, monkeypatch):
    labels = 3000
    monkeypatch.setattr(intervals, "MAX_BATCH_CELLS", 30_000)
    monkeypatch.setattr(score_metrics, "MAX_CELLS_AT_ONCE", 30_000)
    monkeypatch.setattr(intervals, "MAX_BLOCKS", 100)
    results = simulated([(f"c{n}",) for n in range(labels)], {"rule": 0.5}, 3 * labels, seeds=1)
    (entry,) = results.entries("set")
    (entry.runs[0].folder / "artifacts").mkdir()
    np.save(entry.runs[0].folder / "artifacts/weights", np.eye(labels, k=1, dtype=np.float32))

    tracemalloc.start()
    build.table(results, "scores")
    diagnostics = diagnostics_of(entry.best_run)
    assert diagnostics.confusions and Analysis(diagnostics).mistakes
    assert entry.estimate("correlation")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < labels * labels  # Even booleans would need that many bytes.


def test_no_metric_grows_with_the_square_of_the_texts():
    texts, rng = 20_000, np.random.default_rng(0)
    labels = sparse.eye_array(2, dtype=bool, format="csr")[rng.integers(2, size=texts)]
    outcome = Outcome(Taxonomy.of([("a",), ("b",)]), labels, labels, scores=rng.random((texts, 2)))
    tracemalloc.start()
    assert all_scores(outcome)["average_precision"] < 0.55
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * texts
