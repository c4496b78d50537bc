"""A column of dates, in the spellings that people use, as numbers that put the rows in order."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

from labelspace.io.label_cells import BadCell

ORDERS = {"day first": "dmy", "month first": "mdy", "year first": "ymd"}
MAX_SPARE_YEARS = 5
"""A reading of two-digit years is dropped if it spreads them this much wider than another does."""
ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "BST": 1, "JST": 9}
MAX_CHARACTERS = 100
CURE = "Write the dates as year-month-day, such as 2026-03-14"

_THREE_NUMBERS = re.compile(
    r"(?:[^\W\d]+\.?,? )?(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)(?!\d)(.*)"
)
_DIGITS_WITH_YEAR_LAST = re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d)()")
_TIME_FIRST = re.compile(r"(\d\d?:\d\d\S*(?: ?[AP]M)?),? (.+)", re.IGNORECASE)
_MONTH = re.compile(r"(\d\d?)[./-](\d{4})")
_QUARTER = re.compile(r"(?=.*?(\d{4}))(?=.*?q([1-4]))[\dq/ -]{6,7}", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e\+?\d+)?", re.IGNORECASE)


def _spelled_out(text: str) -> datetime | None:
    """A date whose spelling leaves no doubt, such as 2026-03-14, 03/2026 or 14 March 2026."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if quarter := _QUARTER.fullmatch(text):
        text = f"{quarter[1]}-{3 * int(quarter[2]) - 2}"
    elif month := _MONTH.fullmatch(text):
        text = f"{month[2]}-{month[1]}"
    elif _NUMBER.fullmatch(text):
        return None
    text = re.sub(r"[年月] ?", "-", text).replace("日", " ").strip(" -")
    with suppress(ValueError, OverflowError, ArithmeticError):
        # Two readings reveal a year that is taken from the default, or a guess at the order.
        year_is_first = bool(re.match(r"\d{4}", text))
        first, second = (
            parser.parse(text, default=datetime(year, 1, 1), dayfirst=dayfirst, tzinfos=_offset)
            for year, dayfirst in ((2000, False), (2004, not year_is_first))
        )
        first.utcoffset()  # Raises if the zone is impossible.
        return first if first == second else None
    return None


def _offset(name: str | None, seconds: int | None) -> int:
    return 3600 * ZONES.get(name or "", 0) if seconds is None else seconds


def _in_order(parts: re.Match[str], order: str) -> datetime | None:
    """Three numbers as day, month and year in the given order, with any time of day after them."""
    year, month, day = (parts[1 + order.index(letter)] for letter in "ymd")
    if len(year) == 1 or len(day) > 2:
        return None
    century = "" if len(year) == 4 else "19" if year >= "69" else "20"
    return (
        _spelled_out(f"{century}{year}-{month:0>2}-{day:0>2}{parts[4]}")
        if int(month) < 13
        else None
    )


def _date_first(text: str) -> str:
    parts = _TIME_FIRST.fullmatch(text)
    return f"{parts[2]} {parts[1].rstrip(',')}" if parts else text


def _three_numbers(found: dict[str, re.Match[str]]) -> dict[str, datetime]:
    """Read dates such as 03/04/2026 in the one order that fits them all."""
    readings, failures = {}, {}
    for name, order in ORDERS.items():
        dates = {}
        for text, parts in found.items():
            if (date := _in_order(parts, order)) is None:
                failures[name] = text
                break
            dates[text] = date
        else:
            readings[name] = dates
    if not readings:
        day, month = failures["day first"], failures["month first"]
        mixed = f"has no day first, and {month!r} has no month first"
        raise BadCell(f"the time {day!r} {'is no date' if day == month else mixed}. {CURE}", day)

    years = {name: [date.year for date in dates.values()] for name, dates in readings.items()}
    spans = {name: max(each) - min(each) for name, each in years.items()}
    name, *others = [n for n in readings if spans[n] <= min(spans.values()) + MAX_SPARE_YEARS]
    for other in others:
        for text, date in readings[name].items():
            if date != readings[other][text]:
                raise BadCell(
                    f"the date {text!r} is ambiguous: it is {date:%d %B %Y} with the {name}, and "
                    f"{readings[other][text]:%d %B %Y} with the {other}. No other date in the "
                    f"column says which. {CURE}",
                    text,
                )
    return readings[name]


def read_times(texts: Collection[str]) -> dict[str, float]:
    """Turn the different cells of a column into numbers that grow with time.

    The column is judged as a whole: `25/03/2026` shows that `04/03/2026` has its day first.
    Numbers, such as years or seconds since 1970, stay as they are. A time with no zone is UTC.

    Raises:
        BadCell: If a cell is no date, or the dates can be read in two ways.

    >>> times = read_times(["25/03/2026", "04/03/2026", "10 March 2026"])
    >>> sorted(times, key=times.get)
    ['04/03/2026', '10 March 2026', '25/03/2026']
    """
    pattern = _THREE_NUMBERS
    if all(map(_NUMBER.fullmatch, texts)) and not all(map(_MONTH.fullmatch, texts)):
        pattern = _DIGITS_WITH_YEAR_LAST
        if not all(map(pattern.fullmatch, texts)):
            return {text: float(text) for text in texts}
    numeric = {text: parts for text in texts if (parts := pattern.fullmatch(_date_first(text)))}
    dates = _three_numbers(numeric) if numeric else {}
    times = {}
    for text in texts:
        date = dates.get(text) or _spelled_out(text[:MAX_CHARACTERS])
        if date is None or len(text) > MAX_CHARACTERS:
            raise BadCell(f"the time {text!r:.80} is not a clear date with a year. {CURE}", text)
        since = date.replace(tzinfo=date.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
        times[text] = since / timedelta(seconds=1)
    return times
