"""A table as LaTeX floats that fit a page. They need the packages booktabs and graphicx."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from labelspace.report.table import Cell, ResultTable

LINE_WIDTH = 140
"""The characters that fit across a two-column page. A narrower page shrinks the table."""
COLUMN_GAP = 2
MAX_LINES = 44
MAX_LINES_WITH_NOTES = 54
MAX_WAITING_FLOATS = 16
MAX_CELL_WIDTH = 34
MIN_HEADER_WIDTH = 9
NOTE_WIDTH = 100
"""The characters of a note, in its smaller type, that take the height of one row."""
PARAGRAPH_LENGTH = 500
_PUBLISHED = re.compile(r" (?=\([\d.,]+\)$)")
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
    "‡": r"\ddag{}",
    "↑": r"$\uparrow$",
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
    return [line for part in text.split("\n") for line in textwrap.wrap(part, width)] or [""]


def _cell(lines: Sequence[str], alignment: str, bold: bool = False) -> str:
    escaped = [rf"\textbf{{{latex(line)}}}" if bold else latex(line) for line in lines]
    if len(lines) == 1:
        return escaped[0]
    stacked = r" \\ ".join(escaped)
    return rf"\begin{{tabular}}[t]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"


def _groups(table: ResultTable) -> list[str]:
    return table.column_groups or [""] * len(table.header)


def _titles(table: ResultTable) -> list[str]:
    """The columns' titles, without what their group's heading says."""
    pairs = zip(table.header, _groups(table), strict=True)
    return [title.removeprefix(group).strip() for title, group in pairs]


def _widths(table: ResultTable) -> list[int]:
    """Each column's width in characters. A header is wrapped to the width of its cells."""
    rows = [row for group in table.groups.values() for row in group]
    widths = []
    for place, title in enumerate(_titles(table)):
        lines = [line for row in rows for line in _lines(row[place].text)]
        words = [word[:MAX_CELL_WIDTH] for word in title.split()]
        widths.append(max(map(len, [*lines, *words, title[:MIN_HEADER_WIDTH], " "])))
    return widths


def _panels(table: ResultTable, widths: Sequence[int]) -> list[list[int]]:
    """Divide the columns into panels that fit the line. Each starts with the rows' titles.

    A group of columns is divided only if it does not fit alone. Columns that follow the groups,
    such as the seeds, are about all of them, and end every panel.
    """
    titles, groups = list(range(table.title_columns)), _groups(table)
    places = range(len(titles), len(widths))
    shared = [place for place in places if any(groups) and not groups[place]]

    def fit(chosen: Sequence[int]) -> bool:
        return sum(widths[each] + COLUMN_GAP for each in [*titles, *chosen, *shared]) <= LINE_WIDTH

    panels: list[list[int]] = [[]]
    for group, members in groupby(
        (each for each in places if each not in shared), groups.__getitem__
    ):
        whole = list(members)
        for part in [whole] if group and fit(whole) else [[place] for place in whole]:
            if panels[-1] and not fit(panels[-1] + part):
                panels.append([])
            panels[-1] += part
    return [[*titles, *panel, *shared] for panel in panels]


def _header(
    table: ResultTable, places: Sequence[int], widths: Sequence[int], alignments: str
) -> LatexRow:
    """The titles of a panel's columns, below a heading for each group."""
    titles, groups = _titles(table), _groups(table)
    row = _row([Cell(titles[place]) for place in places], widths, alignments, "")
    headings, rules, start = [], [], 1
    for group, members in groupby(groups[place] for place in places):
        span = len(list(members))
        headings.append(rf"\multicolumn{{{span}}}{{c}}{{{latex(group)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + span - 1}}}"] if group else []
        start += span
    if not rules:
        return row
    above = " & ".join(headings) + r" \\" + "".join(rules)
    return LatexRow(f"{above}\n{row.source}", row.height + 1, "")


def _row(cells: Sequence[Cell], widths: Sequence[int], alignments: str, group: str) -> LatexRow:
    wrapped = [_lines(cell.text, width) for cell, width in zip(cells, widths, strict=True)]
    sources = map(_cell, wrapped, alignments, [cell.bold for cell in cells])
    return LatexRow(" & ".join(sources) + r" \\", max(map(len, wrapped)), group)


def _pages(
    header: LatexRow, rows: Sequence[LatexRow], columns: int
) -> Iterator[tuple[list[str], int]]:
    """Divide rows into pages, between groups if possible. Yield each one's LaTeX and height."""
    lines, height, group = [header.source], header.height, None
    heights = Counter(row.group for row in rows for _ in range(row.height))
    for row in rows:
        of_group = heights[row.group]
        starts_whole = row.group != group and header.height + of_group + 2 <= MAX_LINES
        if (
            height + (of_group if starts_whole else row.height) + 2 > MAX_LINES
            and group is not None
        ):
            yield lines, height
            lines, height, group = [header.source], header.height, None
        if row.group != group:
            heading = rf"\multicolumn{{{columns}}}{{l}}{{\textit{{{latex(row.group)}}}}} \\"
            lines += [r"\midrule", heading] if row.group else [r"\midrule"]
            height, group = height + 2, row.group
        lines.append(row.source)
        height += row.height
    yield lines, height


def _stacked(table: ResultTable) -> ResultTable:
    """The table with each published figure on a line of its own, below ours."""
    groups = {
        group: [[cell._replace(text=_PUBLISHED.sub("\n", cell.text)) for cell in r] for r in rows]
        for group, rows in table.groups.items()
    }
    return replace(table, groups=groups)


def _paragraphs(notes: Sequence[str]) -> list[str]:
    """Run short notes together, since a line for each would fill the page."""
    paragraphs: list[str] = []
    for note in notes:
        if paragraphs and len(paragraphs[-1]) + len(note) < PARAGRAPH_LENGTH:
            note = f"{paragraphs.pop()} {note}"
        paragraphs.append(note)
    return paragraphs


def _blocks(table: ResultTable) -> Iterator[tuple[str, int]]:
    """The table's tabulars and then its notes, each with its height in lines."""
    table = min(table, _stacked(table), key=lambda each: len(_panels(each, _widths(each))))
    all_widths = _widths(table)
    for places in _panels(table, all_widths):
        widths = [all_widths[place] for place in places]
        alignments = ("l" * table.title_columns).ljust(len(places), "c")
        header = _header(table, places, widths, alignments)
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
    for note in _paragraphs(table.notes):
        # A long path or address has no place to break, so it gets spaces.
        words = (part for word in note.split() for part in _lines(word, NOTE_WIDTH // 2))
        text = latex(" ".join(words))
        yield rf"{{\raggedright\scriptsize {text}\par}}", 1 + len(note) // NOTE_WIDTH


def floats(table: ResultTable, name: str) -> str:
    """One `table*`, or several if the table is higher than a page. Its label is `tab:NAME`."""
    contents: list[list[str]] = [[]]
    used = 0
    for source, height in _blocks(table):
        if contents[-1] and used + height > MAX_LINES_WITH_NOTES:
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
