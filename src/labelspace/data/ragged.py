"""Features of many texts, stored end to end without padding."""

import mmap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from labelspace.files import read_json, write_json


@dataclass(frozen=True)
class Ragged:
    """Rows of different lengths, one per text. Row i is `values[offsets[i]:offsets[i + 1]]`.

    >>> texts = Ragged.of_ids([[7, 8, 7], [9]])
    >>> texts[0].tolist(), texts.lengths.tolist()
    ([7, 8, 7], [3, 1])
    >>> texts.padded(np.array([1, 0]))[0].tolist()
    [[9, 0, 0], [7, 8, 7]]
    """

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[np.ndarray]) -> Self:
        """Join one or more arrays that differ only in their first dimension."""
        return cls(np.concatenate(rows), np.cumsum([0, *map(len, rows)]))

    @classmethod
    def of_ids(cls, rows: Sequence[Sequence[int]]) -> Self:
        """Join lists of ids, as int32."""
        offsets = np.cumsum([0, *map(len, rows)])
        return cls(np.fromiter(chain.from_iterable(rows), np.int32, offsets[-1]), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def span(self, start: int, stop: int) -> "Ragged":
        """The rows from `start` up to `stop`, without copying their values."""
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def padded(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Gather rows into one array, padded with zeros.

        Args:
            rows: The indices of B rows.

        Returns:
            A B x longest (x width) array, and the B lengths. An empty row counts as one zero.
        """
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        shape = (len(rows), max(lengths.max(), 1), *self.values.shape[1:])
        block = np.zeros(shape, self.values.dtype)
        for index, row in enumerate(rows):
            block[index, : lengths[index]] = self[row]
        return block, np.maximum(lengths, 1)

    def counts(self, vocabulary: int, where: np.ndarray) -> sparse.csr_array:
        """Count the ids in each row.

        Args:
            vocabulary: The number of ids.
            where: For each of `values`, whether to count it.

        Returns:
            A rows x vocabulary matrix in float32.
        """
        entries = (where.astype(np.float32), self.values.copy(), self.offsets.copy())
        counts = sparse.csr_array(entries, (len(self), vocabulary))
        counts.sum_duplicates()
        counts.eliminate_zeros()
        return counts

    @classmethod
    def write(cls, chunks: Iterable["Ragged"], folder: Path) -> None:
        """Store one or more chunks as a single whole, holding one at a time in memory."""
        folder.mkdir(parents=True)
        lengths = [np.zeros(1, dtype=np.int64)]
        with (folder / "values.bin").open("wb") as file:
            for chunk in chunks:
                file.write(chunk.values.tobytes())
                lengths.append(chunk.lengths)
                layout = {"dtype": chunk.values.dtype.str, "shape": chunk.values.shape[1:]}
        np.save(folder / "offsets.npy", np.concatenate(lengths).cumsum())
        write_json(folder / "layout.json", layout)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Map stored features into memory."""
        layout, offsets = read_json(folder / "layout.json"), np.load(folder / "offsets.npy")
        shape = (int(offsets[-1]), *layout["shape"])
        if not shape[0]:  # An empty file cannot be mapped.
            return cls(np.zeros(shape, layout["dtype"]), offsets)
        mapped = np.memmap(folder / "values.bin", layout["dtype"], "r", shape=shape)
        return cls(np.asarray(mapped), offsets)

    def unload(self) -> None:
        """Give back the memory of features that `open` mapped. They are read again when used."""
        owner: Any = self.values
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if hasattr(owner, "madvise"):
            owner.madvise(mmap.MADV_DONTNEED)
