"""A column of dates is put in order however it is spelled, or is refused by name."""

from datetime import datetime

import pandas as pd
import pytest

from labelspace import InputError
from labelspace.io.dates import read_times
from labelspace.io.labelled_data import read_labelled
from labelspace.io.options import DataOptions

MOMENTS = [datetime(2025, 12, 25, 9), datetime(2026, 2, 3, 15), datetime(2026, 3, 2, 8)]
FORMATS = [
    *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC", "%Y/%m/%d", "%Y%m%d", "%d%m%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d.%m.%Y, %H:%M", "%m/%d/%y %I:%M %p", "%y-%m-%d"),
    *("%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%d/%b/%y %I:%M %p", "%a, %d %b %Y %H:%M:%S +0100"),
    *("%Y-%m", "%m/%Y", "%m.%Y", "%B %Y", "%Y年%m月%d日", "%a %d/%m/%Y", "%Y.%m.%d", "%G-W%V"),
    "%H:%M %d/%m/%Y",
]


@pytest.mark.parametrize(
    "texts",
    [
        *([moment.strftime(form) for moment in MOMENTS] for form in FORMATS),
        ["999", "1000", "1.7e9"],
        ["9.2025", "10.2025", "2.2026"],
        ["Q4 2025", "2026Q1", "2026-Q2"],
        ["2026-03-01T12:00+02:00", "2026-03-01 11:00", "March 1st, 2026 7:00 AM EST"],
        ["1/1/2026", "2/2/2026"],
    ],
    ids=lambda texts: ascii(texts[0]),
)
def test_dates_come_in_their_order(texts):
    times = list(read_times(texts).values())
    assert times == sorted(set(times))


def read(*dates):
    frame = pd.DataFrame({"text": list(map(str, range(len(dates)))), "label": "a", "day": dates})
    return read_labelled(DataOptions.of(frame, time="day")).rows


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["01/01/2026", "03/04/2026"], "row 1: .*03 April 2026 .*04 March 2026"),
        (["25/03/2026", "03/25/2026"], "no day first, and '25/03/2026' has no month first"),
        (["2026-01-01", "30/02/2026"], "row 1: the time '30/02/2026' is no date"),
        (["2026-01-01", "March 3"], "row 1: .*not a clear date with a year"),
        (["2026-01-01", "soon"], "row 1: the time 'soon'"),
        (["2026-01-01", "46000"], "row 1: the time '46000'"),
        (["2026-01-01", "03 04 2026"], "row 1: .*not a clear date"),
        (["2026-01-01", "2026-01-01 10:00 +9999"], "row 1: .*not a clear date"),
        (["", None], "'day' is empty"),
    ],
)
def test_a_doubtful_date_is_named(dates, message):
    with pytest.raises(InputError, match=message):
        read(*dates)


def test_timestamps_are_read_and_rows_without_one_are_reported(caplog):
    late, missing, early = read(*pd.to_datetime(["2026-03-04", None, "2026-03-02"]))
    assert (late.time - early.time, missing.time) == (2 * 86_400, None)
    assert "count as the oldest" in caplog.text
