"""A table as LaTeX floats that fit a page. They need the packages booktabs and graphicx."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from labelspace.report.table import Cell, ResultTable

LINE_WIDTH = 105
"""The characters that fit across a two-column page. A narrower page shrinks the table."""
COLUMN_GAP = 2
MAX_LINES = 44
MAX_WAITING_FLOATS = 16
MAX_CELL_WIDTH = 34
MIN_HEADER_WIDTH = 9
NOTE_WIDTH = 85
_ESCAPES = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
}


class LatexRow(NamedTuple):
    """A row's LaTeX, its height in lines, and the heading of its group."""

    source: str
    height: int
    group: str


def latex(text: str) -> str:
    """Escape text so that LaTeX shows it as written, on one line."""
    return "".join(_ESCAPES.get(mark, mark) for mark in " ".join(text.split()))


def _lines(text: str, width: int = MAX_CELL_WIDTH) -> list[str]:
    return textwrap.wrap(text, width) or [""]


def _cell(lines: Sequence[str], alignment: str, bold: bool = False) -> str:
    escaped = [rf"\textbf{{{latex(line)}}}" if bold else latex(line) for line in lines]
    if len(lines) == 1:
        return escaped[0]
    stacked = r" \\ ".join(escaped)
    return rf"\begin{{tabular}}[t]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"


def _widths(table: ResultTable) -> list[int]:
    """Each column's width in characters. A header is wrapped to the width of its cells."""
    rows = [row for group in table.groups.values() for row in group]
    widths = []
    for place, title in enumerate(table.header):
        lines = [line for row in rows for line in _lines(row[place].text)]
        words = [word[:MAX_CELL_WIDTH] for word in title.split()]
        widths.append(max(map(len, [*lines, *words, title[:MIN_HEADER_WIDTH], " "])))
    return widths


def _panels(table: ResultTable, widths: Sequence[int]) -> list[list[int]]:
    """Divide the columns into panels that fit the line. Each starts with the rows' titles."""
    titles = list(range(table.title_columns))
    panels = [titles.copy()]
    for place in range(len(titles), len(widths)):
        needed = sum(widths[each] + COLUMN_GAP for each in [*panels[-1], place])
        if needed > LINE_WIDTH and len(panels[-1]) > len(titles):
            panels.append(titles.copy())
        panels[-1].append(place)
    return panels


def _row(cells: Sequence[Cell], widths: Sequence[int], alignments: str, group: str) -> LatexRow:
    wrapped = [_lines(cell.text, width) for cell, width in zip(cells, widths, strict=True)]
    sources = map(_cell, wrapped, alignments, [cell.bold for cell in cells])
    return LatexRow(" & ".join(sources) + r" \\", max(map(len, wrapped)), group)


def _pages(
    header: LatexRow, rows: Sequence[LatexRow], columns: int
) -> Iterator[tuple[list[str], int]]:
    """Divide rows into pages. Yield each page's lines of LaTeX, and its height."""
    lines, height, group = [header.source], header.height, None
    for row in rows:
        if height + row.height + 2 > MAX_LINES and group is not None:
            yield lines, height
            lines, height, group = [header.source], header.height, None
        if row.group != group:
            heading = rf"\multicolumn{{{columns}}}{{l}}{{\textit{{{latex(row.group)}}}}} \\"
            lines += [r"\midrule", heading] if row.group else [r"\midrule"]
            height, group = height + 2, row.group
        lines.append(row.source)
        height += row.height
    yield lines, height


def _blocks(table: ResultTable) -> Iterator[tuple[str, int]]:
    """The table's tabulars and then its notes, each with its height in lines."""
    all_widths = _widths(table)
    for places in _panels(table, all_widths):
        widths = [all_widths[place] for place in places]
        alignments = ("l" * table.title_columns).ljust(len(places), "c")
        header = _row([Cell(table.header[place]) for place in places], widths, alignments, "")
        rows = [
            _row([row[place] for place in places], widths, alignments, group)
            for group, members in table.groups.items()
            for row in members
        ]
        for lines, height in _pages(header, rows, len(places)):
            source = [
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{alignments}}}",
                r"\toprule",
                *lines,
                r"\bottomrule",
                r"\end{tabular}}\par\medskip",
            ]
            yield "\n".join(source), height + 2
    for note in table.notes:
        # A long path or address has no place to break, so it gets spaces.
        words = (part for word in note.split() for part in _lines(word, NOTE_WIDTH // 2))
        text = latex(" ".join(words))
        yield rf"{{\raggedright\scriptsize {text}\par}}", 1 + len(note) // NOTE_WIDTH


def floats(table: ResultTable, name: str) -> str:
    """One `table*`, or several if the table is higher than a page. Its label is `tab:NAME`."""
    contents: list[list[str]] = [[]]
    used = 0
    for source, height in _blocks(table):
        if contents[-1] and used + height > MAX_LINES + 4:
            contents.append([])
            used = 0
        contents[-1].append(source)
        used += height

    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for number, content in enumerate(contents):
        if number and number % MAX_WAITING_FLOATS == 0:
            lines.append(r"\clearpage")
        lines += [r"\begin{table*}[tp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        if number:
            caption = rf"\caption[]{{{latex(table.title)} (continued).}}"
            lines.append(r"\addtocounter{table}{-1}" + caption)
        else:
            lines.append(rf"\caption{{{latex(table.title)}.}}\label{{tab:{name}}}")
        lines += [r"\smallskip", *content, r"\end{table*}"]
    return "\n".join(lines) + "\n"
