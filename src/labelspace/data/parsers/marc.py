"""The English Multilingual Amazon Reviews Corpus, as positive (4-5 stars) and negative (1-2)."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from labelspace.data.parsers.lines import lines, unexpected
from labelspace.data.rows import Parsed, Row

SENTIMENT = {1: "negative", 2: "negative", 3: None, 4: "positive", 5: "positive"}


def _reviews(path: Path) -> Iterator[Row]:
    titled = "mteb" in path.name  # That mirror puts the title and a blank line before the body.
    for number, line in lines(path):
        try:
            review = json.loads(line)
            if "review_body" in review:
                text, stars = review["review_body"], int(review["stars"])
            else:
                text, stars = review["text"].split("\n\n", titled)[-1], int(review["label"]) + 1
            label = SENTIMENT[stars]
        except (ValueError, KeyError, TypeError) as error:
            raise unexpected(path, number, "review_body and stars, or text and label") from error
        if label and text.strip():
            yield Row(str(number), text.strip(), [(label,)])


def parse(files: Sequence[Path]) -> Parsed:
    (path,) = files
    return Parsed(_reviews(path), note=f"Review bodies from {path.name}.")
