import datetime as dt
import math

import numpy as np
import pytest

from river_sonar import SONARC, FalseAlarmFilter
from river_sonar.context import Context

DAY = 86400


def daily_load(days):
    times = np.arange(0, days * DAY, 1800.0)
    noise = np.random.default_rng(0).normal(0, 2, len(times))
    loads = 50 + 40 * np.sin(2 * math.pi * times / DAY) + noise
    return [{"t": t, "load": load} for t, load in zip(times.tolist(), loads.tolist(), strict=True)]


def alarms_on(monitor, x):
    return monitor.classify(monitor.score_one(x))


def test_an_ordinary_value_at_the_wrong_hour_alarms_with_the_range_for_that_hour():
    monitor = FalseAlarmFilter(SONARC(seed=1), context=Context(time="t", history=False))
    monitor.learn_many(daily_load(30))
    assert not alarms_on(monitor, {"t": 30.25 * DAY, "load": 88.0})
    result = monitor.monitor_many([{"t": 30.75 * DAY, "load": 88.0}])
    low, high = result.usual_ranges[0]["load"]
    assert result.explanations == {0: {"load": 1.0}}
    assert 0 < low < 10 < high < 22


def test_ordinary_values_in_the_wrong_order_alarm_only_with_history():
    noise = np.random.default_rng(0).normal(0, 0.01, 5000)
    rows = [{"level": math.sin(i / 20) + e} for i, e in enumerate(noise)]
    jump = {"level": -rows[-1]["level"] * 0.5}
    for context, expected in ((None, False), (Context(), True)):
        monitor = FalseAlarmFilter(SONARC(seed=1), context=context)
        monitor.learn_many(rows)
        assert alarms_on(monitor, jump) == expected


def test_a_weekly_pattern_is_expected_from_the_third_week():
    context = Context(time="t", history=False)
    for t in range(0, 14 * DAY + 1, 1800):
        context.learn_one({"t": t, "load": 10.0 if t // DAY % 7 == 2 else 11.0})
    assert context.transform_one({"t": 16.5 * DAY, "load": 10})["load (for the time)"] == 0
    assert context.transform_one({"t": 17.5 * DAY, "load": 10})["load (for the time)"] == -1


def test_history_starts_afresh_after_a_gap():
    context = Context(time="t", calendar=False)
    for t in range(50):
        context.learn_one({"t": t, "x": 1.0})
    assert context.transform_one({"t": 50, "x": 4.0})["x (change)"] == 3
    assert context.transform_one({"t": 5000, "x": 4.0}) == {"x": 4.0}
    context.learn_one({"t": 5000, "x": 4.0})
    assert context.transform_one({"t": 5001, "x": 4.0})["x (against recent)"] == 0


def test_one_wild_reading_does_not_drag_the_recent_level():
    context = Context()
    for value in [*np.random.default_rng(0).normal(size=100), 1e300]:
        context.learn_one({"x": value})
    assert abs(context.transform_one({"x": 0.0})["x (against recent)"]) < 1.5


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: dt.datetime.fromtimestamp(t, dt.UTC),
        lambda t: dt.datetime.fromtimestamp(t, dt.UTC).replace(tzinfo=None),
        lambda t: dt.datetime.fromtimestamp(t, dt.UTC).isoformat(),
        lambda t: np.datetime64(int(t), "s"),
    ],
)
def test_every_spelling_of_a_time_gives_the_same_features(spell):
    plain, spelled = Context(time="t"), Context(time="t")
    for x in daily_load(4):
        other = x | {"t": spell(x["t"])}
        assert spelled.transform_one(other) == plain.transform_one(x)
        plain.learn_one(x)
        spelled.learn_one(other)
    assert "load (for the time)" in plain.transform_one(x)


@pytest.mark.parametrize("bad", [{"t": "noon", "load": 1.0}, {"t": 0, "load": "high"}])
def test_a_bad_row_in_a_batch_is_named_and_nothing_is_learned(bad):
    monitor = FalseAlarmFilter(SONARC(seed=1), context=Context(time="t"))
    with pytest.raises((TypeError, ValueError), match="'t'|'load'"):
        monitor.learn_many([*daily_load(1), bad])
    assert monitor.anomaly_detector.n_learned == 0
