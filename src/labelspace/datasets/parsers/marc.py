"""The English Multilingual Amazon Reviews Corpus, as positive (4-5 stars) and negative (1-2)."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from labelspace.data.rows import Parsed, Row
from labelspace.datasets.parsers.lines import lines, unexpected

SENTIMENT = {1: "negative", 2: "negative", 3: None, 4: "positive", 5: "positive"}


def _reviews(path: Path) -> Iterator[Row]:
    has_title = "mteb" in path.name  # That mirror puts the title and a blank line before the body.
    for number, line in lines(path):
        try:
            review = json.loads(line)
            if "review_body" in review:
                text, stars = review["review_body"], int(review["stars"])
            else:
                text, stars = review["text"], int(review["label"]) + 1
                if has_title:
                    text = text.split("\n\n", 1)[-1]
            text, label = text.strip(), SENTIMENT[stars]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise unexpected(path, number, "review_body and stars, or text and label") from error
        if label and text:
            yield Row(str(number), text, [(label,)])


def parse(files: Sequence[Path]) -> Parsed:
    """Read the one JSON Lines file of reviews. Those with three stars are left out."""
    (path,) = files
    return Parsed(_reviews(path), note=f"Review bodies from {path.name}.")
