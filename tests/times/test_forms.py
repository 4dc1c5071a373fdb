"""Times and lengths are read alike, wherever they are given."""

import datetime as dt
import math
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from river_sonar import SONARC, FalseAlarmFilter, Monitor
from river_sonar.incidents import IncidentTracker
from river_sonar.lengths import seconds_in
from river_sonar.monitor.options import budget_rates
from river_sonar.times import Clock, seconds_of

NINE = 1_741_942_800  # 2025-03-14 09:00 UTC
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    "time",
    [
        *(NINE, NINE * 1e3, NINE * 10**6, np.int64(NINE * 10**9), str(NINE), f"{NINE}000"),
        *("2025-03-14T09:00:00Z", "2025-03-14 10:00+01:00", "20250314090000", "2025/03/14 9:00"),
        *("14-Mar-2025 09:00", "14.03.2025 09:00", "Fri, 14 Mar 2025 10:00:00 CET"),
        *(dt.datetime(2025, 3, 14, 9), dt.datetime(2025, 3, 14, 10, tzinfo=BERLIN)),
        *(np.datetime64("2025-03-14T09:00", "ns"), pd.Timestamp("2025-03-14 09:00")),
    ],
    ids=repr,
)
def test_every_form_of_a_time_is_the_same_instant(time):
    assert seconds_of(time) == NINE
    assert Clock().read_all(np.array([time]))[0].tolist() == [NINE]


@pytest.mark.parametrize(
    ("text", "doubt"),
    [("14/03/2025", "month first"), ("Mar 14 09:00:00", "no year"), ("noon", "no known form")],
)
def test_a_time_that_cannot_stand_alone_is_refused_with_the_reason(text, doubt):
    with pytest.raises(ValueError, match=doubt):
        seconds_of(text)


@pytest.mark.parametrize("nothing", [None, "", math.nan, pd.NaT, pd.NA, np.datetime64("NaT")])
def test_a_missing_time_is_no_time(nothing):
    assert math.isnan(seconds_of(nothing))


def test_one_clock_follows_a_zone_through_the_hour_that_autumn_repeats():
    seconds = 1_761_433_200 + 420 * np.arange(40)
    local = [dt.datetime.fromtimestamp(time, BERLIN) for time in seconds.tolist()]
    walls = [time.replace(tzinfo=dt.UTC).timestamp() for time in local]
    for zone, times in (None, local), (BERLIN, [t.replace(tzinfo=None) for t in local]):
        assert Clock(zone).read_all(times).tolist() == [seconds.tolist(), walls]


@pytest.mark.parametrize("tracked", [False, True])
def test_milliseconds_give_the_events_that_seconds_give(tracked):
    def pages(ticks):
        rng = np.random.default_rng(0)
        monitor, model, tracker = (
            Monitor(time="t"),
            FalseAlarmFilter(SONARC(seed=1)),
            IncidentTracker(),
        )
        for row in range(700):
            x, time = {"flow": rng.normal() + 30 * (row > 650)}, (NINE + 60 * row) * ticks
            yield from (
                tracker.watch_one(model, x, time=time)
                if tracked
                else monitor.watch_one(x | {"t": time})
            )

    in_seconds = [event.time for event in pages(1)]
    assert in_seconds
    assert [event.time for event in pages(1000)] == in_seconds


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("500ms", 0.5),
        ("30m", 1800),
        ("30 min", 1800),
        ("1h30m", 5400),
        ("1.5 Hours", 5400),
        ("1w", 604_800),
    ],
)
def test_a_length_means_the_same_in_every_option(text, seconds):
    assert seconds_in(text) == seconds
    assert budget_rates(f"1/{text}") == (0, 1 / seconds)
    assert Monitor(patience=text).tracker.machine.patience == dt.timedelta(seconds=seconds)


@pytest.mark.parametrize(
    "text", ["", "5", "h", "-1h", "1M", "1h30", "2 fortnights", "9" * 12 + "y"]
)
def test_what_is_no_length_is_not_guessed_at(text):
    assert seconds_in(text) is None
