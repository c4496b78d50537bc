"""`labelspace check`: what is read from a user's data, and what may be wrong with it."""

from dataclasses import dataclass, fields
from html import escape
from typing import Any

from labelspace.data.taxonomy import SEPARATOR, LabelPath
from labelspace.io.audit import Audit
from labelspace.io.labelled_data import read_labelled
from labelspace.io.options import DataOptions

MAX_LINES = 200
NOT_IN_JSON = ("headline", "warnings", "outline")


@dataclass(frozen=True, repr=False)
class CheckResult:
    """The counts and the findings for some labelled data.

    Attributes:
        rows: The number of rows that are used.
        skipped: The number of rows that are left out.
        labels: The number of rows of each label, by its path.
        kind: `flat`, `multilabel`, `tree` or `multipath`.
        unlabelled: The number of rows that are kept with no label.
        splits: The number of rows in each split that the data gives.
        skipped_rows: The ids of the rows that are left out, by the reason.
        small_labels: The labels with too few rows to be scored.
        lookalike_labels: Each group of labels that differ only in case or the like.
        repeated_texts: The number of texts that occur more than once.
        near_copies: The number of texts that are a near-copy of an earlier one.
        conflicting_rows: The ids of the rows of each repeated text whose labels differ.
        long_texts: The number of texts that encoders will cut.
        headline: The numbers of rows, labels and levels, in a line.
        warnings: The warnings about the rows and the labels.
        outline: Each path with its number of rows, below its parent and the commonest first.
    """

    rows: int
    skipped: int
    labels: dict[str, int]
    kind: str
    unlabelled: int
    splits: dict[str, int]
    skipped_rows: dict[str, list[int | str]]
    small_labels: list[str]
    lookalike_labels: list[list[str]]
    repeated_texts: int
    near_copies: int
    conflicting_rows: list[list[int | str]]
    long_texts: int
    headline: str
    warnings: list[str]
    outline: list[tuple[LabelPath, int]]

    def to_dict(self) -> dict[str, Any]:
        """What `labelspace check --json` prints."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in NOT_IN_JSON}

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __repr__(self) -> str:
        lines = [self.headline, ""]
        for path, count in self.outline[:MAX_LINES]:
            name = path[-1] if path[-1].isprintable() else repr(path[-1])
            lines.append(f"{count:>10,} {count / self.rows:>7.1%}  {'  ' * (len(path) - 1)}{name}")
        if more := len(self.outline[MAX_LINES:]):
            lines.append(f"and {more:,} more, which --json lists")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><td style="text-align: left; padding-left: {1.5 * len(path) - 1}em">'
            f"{escape(path[-1])}</td><td>{count:,}</td><td>{count / self.rows:.1%}</td></tr>"
            for path, count in self.outline[:MAX_LINES]
        )
        warnings = "".join(f"<li>{escape(warning)}</li>" for warning in self.warnings)
        more = len(self.outline[MAX_LINES:])
        # The classes keep a notebook from typesetting what stands between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(self.headline)}</p>'
            f'<ul>{warnings}</ul><table><tr><th style="text-align: left">Label</th><th>Rows</th>'
            f"<th>Share</th></tr>{rows}</table>"
            + (f"<p>And {more:,} more, which <code>labels</code> lists.</p>" if more else "")
            + "</div>"
        )


def check_data(options: DataOptions) -> CheckResult:
    """Read and check labelled data. The warnings also go to the log."""
    audit = Audit(read_labelled(options))
    audit.warn()
    counts, paths = audit.counts, audit.tree.paths

    def order(path: LabelPath) -> list[tuple[int, str]]:
        return [(-counts[path[: end + 1]], name) for end, name in enumerate(path)]

    return CheckResult(
        rows=len(audit.rows),
        skipped=audit.skipped,
        labels={SEPARATOR.join(path): counts[path] for path in paths},
        kind=audit.tree.kind,
        unlabelled=audit.unlabelled,
        splits=audit.given_splits,
        skipped_rows=audit.data.skipped,
        small_labels=audit.small_labels,
        lookalike_labels=audit.lookalikes,
        repeated_texts=len(audit.repeats),
        near_copies=sum(len(rows) - 1 for rows in audit.near_copies),
        conflicting_rows=audit.conflicts,
        long_texts=audit.long_texts,
        headline=audit.headline(),
        warnings=[*audit.data.warnings, *audit.warnings()],
        outline=[(path, counts[path]) for path in sorted(paths, key=order)],
    )
