from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from river_sonar.times.column import TimeFormat
from river_sonar.times.writer import TimeWriter

MOMENT = datetime.fromisoformat("2025-02-01T23:05:00Z").timestamp()


@pytest.mark.parametrize(
    ("like", "expected"),
    [
        ("2025-03-14 09:57:00", "2025-02-01 23:05:00"),
        ("2025-03-14T09:57:00.120Z", "2025-02-01T23:05:00.000Z"),
        ("2025-03-14T09:57:00+02:00", "2025-02-02T01:05:00+02:00"),
        ("14.03.2025 09:57", "01.02.2025 23:05"),
        ("14/3/25 9:57 am", "1/2/25 11:05 pm"),
        ("Friday, 14th March 2025 09:57", "Saturday, 01st February 2025 23:05"),
        ("14-MAR-2025 09:57:00 CET", "02-FEB-2025 00:05:00 CET"),
        ("14/Mar/2025:09:57:00 -0500", "01/Feb/2025:18:05:00 -0500"),
        ("Mar 14 09:57:00", "Feb 01 23:05:00"),
        ("20250314095700", "20250201230500"),
        ("09:57:00", "23:05:00"),
        ("2025-03-14", "2025-02-01T23:05:00+00:00"),
        ("soon", "2025-02-01T23:05:00+00:00"),
        (None, "2025-02-01T23:05:00+00:00"),
    ],
)
def test_a_date_follows_its_example_or_else_iso_8601(like, expected):
    assert TimeWriter(TimeFormat()).write(MOMENT, like) == expected


@pytest.mark.parametrize(
    ("format", "like", "seconds", "expected"),
    [
        (TimeFormat("number"), "1741946220", MOMENT, "1738451100"),
        (TimeFormat("number"), "1741946220123", MOMENT + 0.007, "1738451100007"),
        (TimeFormat("number"), "1741946220000000000", MOMENT + 0.1, "1738451100100000000"),
        (TimeFormat("number", decimal=","), "12,50", 7.5, "7,50"),
        (TimeFormat("number", unit=60), "12", 90, "1.5"),
        (TimeFormat("spreadsheet"), "45730.4145833333", MOMENT, "45689.9618055556"),
        (TimeFormat(), "2025-03-14T09:57:00", MOMENT + 0.25, "2025-02-01T23:05:00.25"),
    ],
)
def test_a_time_keeps_the_inputs_unit_and_loses_no_digit(format, like, seconds, expected):
    assert TimeWriter(format).write(seconds, like) == expected


def test_a_time_with_no_zone_is_on_the_wall_clock_of_its_own_day():
    writer = TimeWriter(TimeFormat(), ZoneInfo("Europe/Berlin"))
    assert writer.write(MOMENT, like="2025-07-14 09:57") == "2025-02-02 00:05"
