"""Features of many texts, stored end to end without padding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from labelspace.files import read_json, write_json


@dataclass(frozen=True)
class Ragged:
    """Text i owns `values[offsets[i]:offsets[i + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[np.ndarray]) -> Self:
        return cls(np.concatenate(rows), np.cumsum([0, *map(len, rows)]))

    @classmethod
    def of_ids(cls, rows: Sequence[Sequence[int]]) -> Self:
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
        offsets = self.offsets[start : stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def padded(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows as one zero-padded array, and their lengths. An empty row counts as one zero."""
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        shape = (len(rows), max(lengths.max(), 1), *self.values.shape[1:])
        block = np.zeros(shape, self.values.dtype)
        for place, row in enumerate(rows):
            block[place, : lengths[place]] = self[row]
        return block, np.maximum(lengths, 1)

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
