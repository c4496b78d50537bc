"""Train fastText on a prepared data set, choosing its epochs on valid. It needs no labelspace."""

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import fasttext
import pyarrow as pa
import pyarrow.parquet as pq

EPOCHS = (10, 50)


def tokens(text: str) -> str:
    """No underscore survives, so no text can pass for a `__label__`."""
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def macro_f1(gold: list[list[str]], found: list[list[str]], names: list[str]) -> float:
    hits = Counter(
        name for one, other in zip(gold, found, strict=True) for name in {*one} & {*other}
    )
    both = Counter(name for row in (*gold, *found) for name in row)
    return sum(2 * hits[name] / max(both[name], 1) for name in names) / len(names)


def main(taxonomy: str, train: str, valid: str, test: str, seed: str, output: str) -> None:
    tree = json.loads(Path(taxonomy).read_text(encoding="utf-8"))
    names, paths, multi = tree["nodes"], tree["paths"], tree["multi"]
    marks = {name: f"__label__{node}" for node, name in enumerate(names)}
    known, held_out, unseen = (pq.read_table(file).to_pydict() for file in (train, valid, test))

    def predict(model: Any, texts: list[str]) -> list[list[str]]:
        found, _ = model.predict(
            list(map(tokens, texts)), k=-1 if multi else 1, threshold=0.5 * multi
        )
        chosen = ([paths[int(mark.removeprefix("__label__"))] for mark in row] for row in found)
        return [
            sorted({" > ".join(p[: n + 1]) for p in row for n in range(len(p))}) for row in chosen
        ]

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for text, labels in zip(known["text"], known["labels"], strict=True):
            print(
                *(marks[name] for name in (labels if multi else labels[-1:])),
                tokens(text),
                file=file,
            )
        file.flush()
        options = {
            "lr": 0.5,
            "wordNgrams": 2,
            "bucket": 200_000,
            "loss": "ova" if multi else "softmax",
        }
        models = [
            fasttext.train_supervised(file.name, epoch=n, thread=1, seed=int(seed), **options)
            for n in EPOCHS
        ]
    best = max(
        models,
        key=lambda model: macro_f1(held_out["labels"], predict(model, held_out["text"]), names),
    )
    columns = {
        "id": held_out["id"] + unseen["id"],
        "split": ["valid"] * len(held_out["id"]) + ["test"] * len(unseen["id"]),
        "labels": predict(best, held_out["text"] + unseen["text"]),
    }
    pq.write_table(pa.table(columns), output)


if __name__ == "__main__":
    main(*sys.argv[1:])
