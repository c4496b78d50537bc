"""Tables and text on the terminal."""

import re
import shutil
import textwrap

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.markup import escape
from rich.table import Table as RichTable
from rich.text import Text

from labelspace.report.table import ResultTable

WIDTH_WITHOUT_TERMINAL = 200
COLUMN_GAP = 2
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def width() -> int:
    """The number of columns that a line may fill."""
    return shutil.get_terminal_size((WIDTH_WITHOUT_TERMINAL, 0)).columns


def printable(text: str) -> str:
    """Replace the characters of a user's text that a terminal would obey, or cannot show."""
    return UNPRINTABLE.sub("?", text)


def _row_groups(table: ResultTable) -> dict[str, str]:
    """The line that heads each group of rows, where it has one."""
    return {group: f"[{group}]" for group in table.groups if group and len(table.groups) > 1}


def _column_blocks(table: ResultTable, room: int) -> list[list[int]]:
    """Divide the columns into blocks that fit `room`. Each block repeats the title columns."""
    rows = [[cell.text for cell in row] for group in table.groups.values() for row in group]
    widths = [max(map(cell_len, column)) for column in zip(table.header, *rows, strict=True)]
    widths[0] = max([widths[0], *map(cell_len, _row_groups(table).values())])
    titles = list(range(table.title_columns))
    blocks = [[*titles]]
    for column in range(table.title_columns, len(widths)):
        needed = 1 + sum(widths[each] + COLUMN_GAP for each in [*blocks[-1], column])
        if needed > room and blocks[-1] != titles:
            blocks.append([*titles])
        blocks[-1].append(column)
    return blocks


def show(table: ResultTable) -> None:
    """Print a table and its notes. A table that is wider than the terminal is divided."""
    room, headings = width(), _row_groups(table)
    for columns in _column_blocks(table, room):
        header = (escape(table.header[column]) for column in columns)
        shown = RichTable(*header, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
        for group, rows in table.groups.items():
            if group in headings:
                shown.add_row(Text(headings[group], "italic"))
            for row in rows:
                cells = (row[column] for column in columns)
                shown.add_row(*(Text(printable(c.text), "bold" if c.bold else "") for c in cells))
        Console(width=room).print(shown)
    for note in map(printable, table.notes):
        print(textwrap.fill(note, room, break_long_words=False, break_on_hyphens=False))
