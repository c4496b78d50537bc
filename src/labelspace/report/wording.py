"""Numbers as a reader without statistics meets them, on a page and on the terminal alike."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from labelspace.evaluation.intervals import Interval, share_interval

MAX_NAMED = 5
NARROW = 0.03
"""A range narrower than this is given to a tenth of a percent."""


def percent(share: float, digits: int = 0) -> str:
    """A share in percent. Only none reads as 0%, and only all as 100%.

    >>> percent(0.927), percent(0.9996), percent(1), percent(0.002)
    ('93%', '99.96%', '100%', '0.2%')
    """
    if share in (0, 1):
        digits = 0
    while 0 < share < 1 and round(100 * share, digits) in (0, 100) and digits < 4:
        digits += 1
    return f"{100 * share:.{digits}f}%"


def percent_range(low: float, high: float, digits: int = 0) -> str:
    """A range of shares, as "87 to 97%". An end may be rounded to 0 or 100."""
    return f"{100 * low:.{digits}f} to {100 * high:.{digits}f}%".replace("100.0", "100")


def counted(number: int, noun: str) -> str:
    """A number with a regular noun.

    >>> counted(1, "text"), counted(1200, "text")
    ('1 text', '1,200 texts')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], limit: int = MAX_NAMED) -> str:
    """Some names in a sentence, with the number of those that are left out.

    >>> listed(["a", "b", "c"]), listed(["a", "b", "c"], limit=2)
    ('“a”, “b” and “c”', '“a”, “b” and 1 more')
    """
    parts = [f"“{name}”" for name in names[:limit]]
    parts += [f"{len(names) - limit:,} more"] if len(names) > limit else []
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def macro_f1_sentence(estimate: Interval | None) -> str:
    """A macro-F1 with its range and its meaning."""
    if estimate is None:
        return ""
    return (
        f"The model's macro-F1 is {estimate.value:.3f} (likely {estimate.low:.3f} to "
        f"{estimate.high:.3f}). That is a score from 0 to 1, in which a rare label counts as much "
        "as a common one."
    )


def model_name(model: Mapping[str, Any]) -> str:
    """Which model this is, from its `path`, and its `version`, `method`, `data` and `date`."""
    version, data, date = (model.get(key) for key in ("version", "data", "date"))
    trained = " ".join(filter(None, [data and f"on {data}", date and f"on {date}"]))
    details = [version and f"version {version}", model.get("method")]
    details.append(trained and f"trained {trained}")
    return f"{model['path']} ({', '.join(filter(None, details))})".removesuffix(" ()")


class Share(NamedTuple):
    """A count among some texts, with the 95% interval of its share.

    >>> str(Share(115, 124, 0.867, 0.966))
    '115 of 124 texts (93%, likely 87 to 97%)'
    """

    part: int
    whole: int
    low: float
    high: float

    @classmethod
    def of(cls, is_counted: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Count N booleans. Texts with the same number in `groups` are not independent."""
        interval = share_interval(is_counted, groups)
        return cls(int(is_counted.sum()), len(is_counted), interval.low, interval.high)

    @property
    def value(self) -> float:
        return self.part / self.whole

    @property
    def _digits(self) -> int:
        return int(self.high - self.low < NARROW)

    @property
    def percent(self) -> str:
        return percent(self.value, self._digits)

    @property
    def likely(self) -> str:
        return f"likely {percent_range(self.low, self.high, self._digits)}"

    def __str__(self) -> str:
        return f"{self.part:,} of {counted(self.whole, 'text')} ({self.percent}, {self.likely})"
