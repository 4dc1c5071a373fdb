"""Zones, and times that leave out the year or the day."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from river_sonar.readers import InputError
from tests.readers.reading import START, Pipe, read

HOUR = 3600


def timed(cells):
    return "time;x\n" + "".join(f"{cell};1.5\n" for cell in cells)


@pytest.mark.parametrize(
    "cell, zone, offset",
    [
        ("2025-03-14 09:57:00", None, 0),
        ("2025-03-14T15:27:00+05:30", None, 5.5),
        ("2025-03-14 04:57:00 EST", None, -5),
        ("2025-03-14 10:57:00", "Europe/Berlin", 1),
        ("45730.45625000001", "Europe/Berlin", 1),
        ("1741946220", "Europe/Berlin", 1),
        ("2025-03-14T09:57:00Z", "America/New_York", -4),
        ("2025-03-14 22:57:00 NZDT", "Pacific/Auckland", 13),
        ("2025-03-14 15:27:00 IST", "Asia/Kolkata", 5.5),
        ("2025-03-14 17:57:00 CST", "Asia/Shanghai", 8),
    ],
)
def test_a_row_has_its_moment_and_its_wall_clock(cell, zone, offset):
    result = read(timed([cell]), timezone=zone)
    assert (result.seconds, result.offsets, result.notices) == ([START], [offset * HOUR], [])


@pytest.mark.parametrize("name", ["NZDT", "IST", "MSK", "MESZ", "Asia/Tokyo"])
def test_an_unknown_zone_is_warned_of_once(name):
    result = read(Pipe.of(timed([f"2025-03-14 09:57:00 {name}"] * 150), 99))
    (notice,) = result.notices
    assert name in notice and "--timezone" in notice


def test_an_unknown_timezone_option_is_refused():
    with pytest.raises(InputError, match="--timezone 'Berlin'"):
        read(timed([START]), timezone="Berlin")


@pytest.mark.parametrize("day", [datetime(2025, 3, 29), datetime(2025, 10, 25)])
@pytest.mark.parametrize("minutes", [1, 10, 30])
def test_local_times_run_evenly_through_a_change_of_the_clocks(day, minutes):
    moments = [day.replace(tzinfo=UTC) + timedelta(minutes=n) for n in range(0, 1800, minutes)]
    local = [moment.astimezone(ZoneInfo("Europe/Berlin")) for moment in moments]
    text = timed(f"{moment:%Y-%m-%d %H:%M}" for moment in local)
    for source in text, Pipe.of(text, 200):
        result = read(source, timezone="Europe/Berlin")
        assert result.seconds == [moment.timestamp() for moment in moments]
        assert result.offsets == [moment.utcoffset().total_seconds() for moment in local]


@pytest.mark.parametrize("form", ["%b %d %H:%M:%S", "%d-%m %H:%M:%S", "%d %b %H:%M:%S", "%H:%M:%S"])
@pytest.mark.parametrize("start", ["2025-02-25", "2024-02-25", "2025-12-28"])
def test_times_with_no_year_or_date_run_evenly_also_when_resumed(form, start):
    cells = [f"{datetime.fromisoformat(start) + timedelta(hours=n):{form}}" for n in range(200)]
    assert set(np.diff(read(timed(cells)).seconds)) == {HOUR}
    first = read(timed(cells[:96]))
    second = read(timed(cells[96:]), first.bookmark)
    assert set(np.diff(first.seconds + second.seconds)) == {HOUR}
