"""Descriptions of the files that come from outside the workflow, as in `config/sources.yaml`."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import Field

from labelspace.datasets.resources import Need, Resources
from labelspace.datasets.schema import Strict


class File(Strict):
    """One file of a source, with its addresses and the checks that a download must pass."""

    path: str = Field(description="Where it lies, under the resources folder or absolute.")
    urls: tuple[str, ...] = Field((), description="HTTP or `hf://` addresses, tried in order.")
    size: int | None = Field(None, description="Approximate size in bytes, to estimate disk use.")
    sha256: str | None = Field(None, description="The checksum that a download must have.")
    sha256_at: dict[str, str] = Field(
        {}, description="The checksum at each address whose copy differs, such as a repacked one."
    )
    md5: str | None = Field(None, description="The same, where upstream publishes only an MD5.")
    line: str | None = Field(None, description="Regular expression for the lines that are rows.")
    rows: int | None = Field(None, description="How many such lines, or Parquet rows, it has.")
    holds: tuple[str, ...] = Field((), description="Parquet columns or archive members it has.")

    def addresses(self, mirror: str | None) -> list[str]:
        """Its addresses in order, with the mirror's first. A file with none is not mirrored."""
        if mirror and self.urls:
            return [f"{mirror.rstrip('/')}/{self.path}", *self.urls]
        return list(self.urls)

    def checksums(self, address: str) -> list[str]:
        """The SHA-256 values that a download from `address` may have. A mirror may serve any copy.

        An empty list means that none is known.
        """
        if address in self.sha256_at:
            return [self.sha256_at[address].lower()]
        others = [] if address in self.urls else list(self.sha256_at.values())
        return [each.lower() for each in (self.sha256, *others)] if self.sha256 else []


class Source(Strict):
    """A data set, word list or encoder, in each of the forms in which it can be had."""

    layouts: tuple[tuple[File, ...], ...] = Field(
        description="Alternative sets of files. Any one complete set will do."
    )
    optional: tuple[str, ...] = Field(
        (), description="Files that are used if the user has put them in place."
    )
    encoder: str | None = Field(
        None, description="A Hub repository, `NAME[@REVISION]`. The one file is then its folder."
    )

    def preferred_layouts(self, root: Path) -> list[tuple[File, ...]]:
        """The layouts, starting with the one that has the largest share of its files on disk."""

        def share_missing(layout: tuple[File, ...]) -> float:
            return sum(not (root / file.path).exists() for file in layout) / len(layout)

        return sorted(self.layouts, key=share_missing)


def own_files(*paths: str) -> Source:
    """A source of files or folders that only the user can supply."""
    return Source(layouts=(tuple(File(path=path) for path in paths),))


def source_of(need: Need, listed: Iterable[Source]) -> Source:
    """The source of something that a featurizer needs.

    Args:
        need: An encoder, a vector file or a stop-word list.
        listed: The sources in `config/sources.yaml`. A file that is not among them is the user's.

    >>> source_of(Need("encoder", "owner/name@v2"), []).layouts[0][0].path
    'encoders/owner--name@v2'
    """
    path = Resources(Path()).path(need)
    if need.kind != "encoder":
        matching = (source for source in listed if Path(source.layouts[0][0].path) == path)
        return next(matching, own_files(str(path)))
    if Path(need.name).is_dir():
        return own_files(str(path.absolute()))
    return Source(layouts=((File(path=str(path)),),), encoder=need.name)
