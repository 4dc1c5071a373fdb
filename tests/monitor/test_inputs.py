"""What a notebook hands to a model is used or refused, and never ignored in silence."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import anomaly

from river_sonar import SONARC, FalseAlarmFilter, Fleet, Monitor

TIMES = pd.date_range("2025-03-03", periods=400, freq="30min")
FLOW = np.random.default_rng(0).normal(size=400) + 50 * (np.arange(400) >= 390)


@pytest.mark.parametrize("time", [None, "time"])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_datetime_index_is_the_time(time, zone):
    times = TIMES.tz_localize(zone)
    found = Monitor(time=time, seed=1).monitor_many(pd.DataFrame({"flow": FLOW}, index=times))
    expected = Monitor(time="t", seed=1).monitor_many(pd.DataFrame({"t": times, "flow": FLOW}))
    assert found.events == expected.events and found.events[0].time == times[390].timestamp()
    assert found.to_frame().index.equals(times)


@pytest.mark.parametrize(
    "index",
    [TIMES.to_period(), pd.MultiIndex.from_product([["pump"], TIMES])],
    ids=["periods", "level"],
)
def test_so_are_periods_and_a_level_of_dates(index):
    (page,) = Monitor(seed=1).monitor_many(pd.DataFrame({"flow": FLOW}, index=index)).events
    assert page.time == TIMES[390].timestamp()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_can_hold_each_rows_range(kind):
    X = kind({"flow": FLOW})
    frame = Monitor(seed=1).monitor_many(X).to_frame(ranges=True)
    low, high = np.asarray(frame["flow_low"]), np.asarray(frame["flow_high"])
    is_inside = (low < FLOW) & (high > FLOW)
    assert type(frame) is type(X) and is_inside[100:390].mean() > 0.95 and not is_inside[390:].any()


@pytest.mark.parametrize("model", [Monitor(), FalseAlarmFilter(SONARC())], ids=str)
def test_a_misspelt_option_is_an_error(model):
    X = np.zeros((2, 1))
    with pytest.raises(TypeError, match="lern"):
        model.clone().monitor_many(X, lern=False)
    with pytest.raises(TypeError, match="tims"):
        model.clone().learn_many(X, tims=[1, 2])
    with pytest.raises(TypeError, match="lern"):
        Fleet(model).monitor_many([1, 2], X, lern=False)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("time", lambda name: name),
        ("log", lambda name: [name]),
        ("categories", lambda name: [name]),
        ("direction", lambda name: {name: "up"}),
        ("least_change", lambda name: {name: 1}),
        ("limits", lambda name: {name: (0, 999)}),
        ("planned", lambda name: name),
    ],
)
def test_an_option_for_a_field_that_never_comes_draws_a_warning(option, value):
    rows = [{"flow": flow, "step": row + 1} for row, flow in enumerate(FLOW[:150])]
    with pytest.warns(UserWarning, match="'stp', which no row has had"):
        Monitor(**{option: value("stp")}).monitor_many(rows)
    with warnings.catch_warnings(action="error"):
        Monitor(**{option: value("step")}).monitor_many(rows)


@pytest.mark.parametrize("is_fleet", [False, True])
def test_an_option_that_is_set_later_is_checked_too(is_fleet):
    model, rows = Fleet(Monitor()) if is_fleet else Monitor(), [{"flow": flow} for flow in FLOW]
    arguments, change = ([["a"] * 400] * is_fleet + [rows]), {"limits": {"flw": (0, 1)}}
    model.monitor_many(*arguments)
    model.mutate({"model": change} if is_fleet else change)
    with pytest.warns(UserWarning, match="'flw', which no row has had"):
        model.monitor_many(*arguments)


def test_a_reading_that_becomes_a_category_is_no_longer_a_number():
    monitor = Monitor()
    for _ in range(3):
        monitor.watch_one({"code": 200, "flow": 1.0})
    monitor.categories = ["code"]
    assert monitor.watch_one({"code": "timeout", "flow": 1.0}) == []


@pytest.mark.parametrize("wrap", [FalseAlarmFilter, Fleet])
def test_a_supervised_detector_is_refused_by_name(wrap):
    with pytest.raises(TypeError, match="GaussianScorer.* is supervised"):
        wrap(anomaly.GaussianScorer())
