"""Times `labelspace compare --methods tfidf-linear` on a small table against a scikit-learn script.

OMP_NUM_THREADS=1 python -m benchmarks.small_compare TABLE..., each a CSV file with the columns
`text` and `label`. Times are CPU seconds, with those of all child processes.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from labelspace.commands.script import run

GRID_SEARCH = """
import sys
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.svm import LinearSVC

train, test = train_test_split(pd.read_csv(sys.argv[1]), test_size=0.15, random_state=0)
words = TfidfVectorizer(sublinear_tf=True)
characters = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5))
terms = FeatureUnion([("words", words), ("characters", characters)])
grid = {
    "terms__words__ngram_range": [(1, 1), (1, 2)],
    "svm__class_weight": ["balanced", None],
    "svm__C": [1.0, 0.3],
}
search = GridSearchCV(Pipeline([("terms", terms), ("svm", LinearSVC())]), grid, scoring="f1_macro")
print(search.fit(train["text"], train["label"]).score(test["text"], test["label"]))
"""
"""The n-grams, the eight grid points and the five folds that `compare` uses on such a table."""


def cpu_seconds(*arguments: str | Path) -> float:
    """The CPU time of Python with these arguments."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(tables: list[Path]) -> None:
    """Print both times and their ratio for each table."""
    for table in tables:
        with tempfile.TemporaryDirectory() as folder:
            options = ["--methods", "tfidf-linear", "--out", f"{folder}/comparison"]
            ours = cpu_seconds("-m", "labelspace", "compare", table, *options)
        peer = cpu_seconds("-c", GRID_SEARCH, table)
        print(f"{table.name}: compare {ours:.1f} s, script {peer:.1f} s, ratio {ours / peer:.2f}")


if __name__ == "__main__":
    run(main)
