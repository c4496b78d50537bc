"""Where encoders, word vectors and stop words lie on disk."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from platformdirs import user_cache_dir

BUILT_IN_STOPWORDS = ("none", "sklearn")
GLOVE_6B = "glove.6B"
REVISION_FILE = "hub_revision.json"
"""In a fetched encoder's folder, this file holds its `repository` and `commit`."""


class Need(NamedTuple):
    """Something that a featurizer reads besides the texts."""

    kind: Literal["encoder", "vectors", "stopwords"]
    name: str


@dataclass(frozen=True)
class Resources:
    """A folder of downloads and of files that the user supplies."""

    root: Path

    def path(self, need: Need) -> Path:
        """The file or folder that holds `need`, once it has been fetched.

        >>> Resources(Path("resources")).path(Need("vectors", "glove.6B.50d")).as_posix()
        'resources/glove/glove.6B.zip'
        """
        if need.kind == "encoder":
            own = Path(need.name)
            return own if own.is_dir() else self.root / "encoders" / need.name.replace("/", "--")
        if need == Need("stopwords", "nltk"):
            return self.root / "stopwords" / "stopwords.zip"
        if need.kind == "vectors" and is_glove_6b(need.name):
            return self.root / "glove" / f"{GLOVE_6B}.zip"
        return self.root / need.name


def user_cache() -> Path:
    """Where `compare` and the estimator keep their downloads."""
    return Path(os.environ.get("LABELSPACE_CACHE") or user_cache_dir("labelspace")).absolute()


def is_glove_6b(name: str) -> bool:
    """Whether `name` is one of the four vector sets in Stanford's archive."""
    return name in {f"{GLOVE_6B}.{width}d" for width in (50, 100, 200, 300)}
