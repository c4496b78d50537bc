"""Tab-separated rows, in which a quote may enclose a cell or may be part of the text.

Spreadsheets and pandas quote cells as in CSV. Many other programs never quote, and then a text
that starts with a quote must not be joined to the rows below it.
"""

import csv
import logging
from collections import Counter, deque
from collections.abc import Iterator
from functools import cached_property

from labelspace.errors import preview
from labelspace.io.readers.base import NumberedRows
from labelspace.io.readers.decoding import TextFile

MAX_REPEATED_CHARACTERS = 200


def _split(line: str) -> list[str]:
    content = line.rstrip("\r\n")
    return content.split("\t") if content else []


class TabSeparated:
    """Reads each row as CSV would, unless that fails or takes in lines that are rows themselves.

    Args:
        file: The file to read.
        width: The number of columns.
        spaced: Whether a space may stand before an opening quote.
    """

    def __init__(self, file: TextFile, width: int, spaced: bool) -> None:
        self.file, self.width, self.spaced = file, width, spaced
        self.unread = iter(file)
        self.put_back: deque[str] = deque()
        self.doubtful: dict[bool, list[int]] = {True: [], False: []}

    def _next_line(self) -> str:
        return self.put_back.popleft() if self.put_back else next(self.unread, "")

    def _read_quoted(self, first_line: str) -> tuple[list[str] | None, list[str]]:
        """The cells by the rules of CSV, or None if they are broken, and the lines taken."""
        taken = [first_line]

        def lines() -> Iterator[str]:
            yield first_line
            for line in iter(self._next_line, ""):
                taken.append(line)
                yield line

        reader = csv.reader(lines(), delimiter="\t", strict=True, skipinitialspace=self.spaced)
        try:
            return next(reader), taken
        except csv.Error:
            return None, taken

    def _has_all_columns(self, line: str) -> bool:
        return line.count("\t") == self.width - 1

    @cached_property
    def _short_cells(self) -> Counter[tuple[int, str]]:
        """How often each short cell, such as a label, is in each column of the quote-free rows."""
        rows = (line for line in self.file if '"' not in line and self._has_all_columns(line))
        cells = (cell for line in rows for cell in enumerate(_split(line)))
        return Counter(cell for cell in cells if 0 < len(cell[1]) <= MAX_REPEATED_CHARACTERS)

    def _shares_a_cell(self, line: str) -> bool:
        own_count = '"' not in line
        return any(self._short_cells[cell] > own_count for cell in enumerate(_split(line)))

    def _are_separate_rows(self, lines: list[str], number: int) -> bool:
        """Whether the lines between two quotes are rows, and not the lines of one cell."""
        filled = [line for line in lines if line.strip()]
        complete = [line for line in filled if self._has_all_columns(line) and line[0] != "\t"]
        if len(complete) < 2 or len(complete) <= len(filled) / 2:
            return False
        # The lines of one row hold one label between them, and separate rows hold one each.
        separate = self.width > 1 and sum(map(self._shares_a_cell, complete)) != 1
        self.doubtful[separate].append(number)
        return separate

    def _cells(self, line: str, number: int) -> list[str]:
        if '"' not in line:
            return _split(line)
        cells, taken = self._read_quoted(line)
        if cells is not None:
            fits_only_unquoted = len(cells) != self.width and self._has_all_columns(line)
            if not fits_only_unquoted and not self._are_separate_rows(taken, number):
                return cells
        self.put_back.extendleft(reversed(taken[1:]))
        return _split(line)

    def rows(self) -> NumberedRows:
        for number, line in enumerate(iter(self._next_line, ""), 1):
            yield number, self._cells(line, number)
        messages = {
            True: "%s, row %s: an opening quote is read as part of the text. If it starts a cell "
            "of several lines, add --format csv --delimiter tab.",
            False: "%s, row %s: a quoted cell of several lines is read as one text. If those "
            "lines are separate rows, remove the opening quote.",
        }
        for separate, numbers in self.doubtful.items():
            if numbers:
                log = logging.getLogger("labelspace")
                log.warning(messages[separate], self.file.path, preview(numbers))
