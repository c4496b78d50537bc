"""Runs a model that `labelspace export` wrote. It needs only what requirements.txt lists.

`python predict.py` reads one text per line, and writes one JSON object per line. In Python:

    from predict import Model

    Model(folder).predict(["I lost my card"])  # [{"prediction": ..., "confidence": ...}]
"""

import argparse
import importlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

FOLDER = Path(__file__).resolve().parent

if TYPE_CHECKING:
    from .exported_model import Model
else:
    # The other files are imported as a package that is named after this folder. That works however
    # this file was loaded, clashes with no module of yours, and keeps two exports apart.
    _package = ModuleType(f"labelspace_export_{os.fsencode(FOLDER).hex()}")
    _package.__path__ = [str(FOLDER)]
    sys.modules.setdefault(_package.__name__, _package)
    Model = importlib.import_module(".exported_model", _package.__name__).Model


def waiting_lines() -> Iterator[list[bytes]]:
    """Yield the lines that have arrived on standard input, without waiting for more."""
    unfinished = bytearray()
    while block := os.read(sys.stdin.fileno(), 2**16):
        whole, has_end, rest = block.rpartition(b"\n")
        if has_end:
            yield bytes(unfinished + whole).split(b"\n")
            unfinished.clear()
        unfinished += rest
    yield [bytes(unfinished)] if unfinished else []


def main() -> None:
    parser = argparse.ArgumentParser(description="Answer each line of standard input, as JSON.")
    add = parser.add_argument
    add("--jsonl", action="store_true", help="each line is JSON: a text, or a record of columns")
    add("--precision", type=float, help="give labels only at this precision, such as 0.95")
    add("--top-k", type=int, default=1, help="number of labels to give per text")
    add("--min-confidence", type=float, default=0, help="leave less probable predictions empty")
    add("--explain", action="store_true", help="add the words that mattered most")
    add("unused", nargs="*", help=argparse.SUPPRESS)
    options = vars(parser.parse_args())
    is_json, _ = options.pop("jsonl"), options.pop("unused")
    try:
        model = Model(FOLDER)
        model.predict([], **options)  # This refuses a bad option before any line comes.
        for lines in waiting_lines():
            texts = [line.decode("utf-8-sig", errors="replace") for line in lines]
            if is_json:
                texts = [json.loads(text.strip() or "null") for text in texts]
            sys.stdout.writelines(json.dumps(row) + "\n" for row in model.predict(texts, **options))
            sys.stdout.flush()
    except json.JSONDecodeError as error:
        sys.exit(f"A line is not JSON: {error.doc!r:.80}. Correct it, or leave out --jsonl.")
    except ValueError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
