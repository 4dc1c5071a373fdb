"""What is new pages, says why, and stays open for as long as it lasts."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from .streams import faulty, nights, numbered, pages, run, table


@pytest.mark.parametrize("width", [200, 30])
def test_a_spike_in_one_of_many_readings(rng, width):
    X, spikes = (
        rng.normal(size=(8000, width)),
        [1000, 1870, 2500, 3300, 4150, 4800, 5900, 6480, 7700],
    )
    X[spikes, range(9)] += 10
    result = run(table(**numbered(X)))
    assert sum(len(pages(result, row, row + 2, f"x{j}")) for j, row in enumerate(spikes)) >= 8


def test_a_spiky_reading_hides_no_fault_in_a_calm_one(rng):
    temp = rng.normal(61, 0.5, 8000)
    temp[6000:6030] += 5
    assert pages(run(table(bytes=rng.lognormal(7, 1.5, 8000), temp=temp)), 6000, 6005, "temp")


@pytest.mark.parametrize("every", [60, 200])
def test_a_slow_sensor_counts_by_its_own_readings(rng, every):
    row = np.arange(20_000)
    temp = np.where(row % every, np.nan, rng.normal(61 + 9 * (row >= 15_000), 0.5))
    result = run(table(1, flow=rng.normal(120, 2, 20_000), temp=temp))
    assert len(pages(result, 15_000, 15_001 + 3 * every, "temp")) == 1


@pytest.mark.parametrize("step", [300, 60])
def test_a_job_that_does_not_run(rng, step):
    frame, start = nights(rng, step, days=22), (20 * 86_400 + 7200) // step
    frame.loc[start : start + 1800 // step - 1, ["flow", "current"]] -= [30, 3]
    (page,) = pages(run(frame), start, start + 8)
    cause = page.features[0]
    assert cause.value < cause.low < {"flow": 150, "current": 13}[cause.name] < cause.high


def test_a_job_at_the_wrong_hour(rng):
    frame, start = nights(rng), 20 * 288 + 170
    frame.loc[start : start + 5, ["flow", "current"]] += [30, 3]
    result = run(frame)
    assert len(pages(result, start, start + 8)) == 1
    assert not pages(result, start + 288, start + 300), "the next day has no echo of it"


@pytest.mark.parametrize("period", [288, 100, 1440, 701])
def test_a_period_is_found_without_a_time(rng, period):
    load = 20 + 60 * np.sin(np.pi * np.arange(17 * period) / period) ** 2
    start = 15 * period + period // 14
    load[start : start + period * 6 // 7] = load[start]
    result = run(pd.DataFrame({"load": rng.normal(load, 1.5)}))
    assert pages(result, start, start + period // 3)
    assert len(pages(result, 6 * period, start)) <= 1


def test_a_slow_leak(rng):
    memory = rng.normal(2000 + 0.015 * np.maximum(np.arange(13_000) - 3000, 0), 10)
    result = run(table(10, memory=memory, cpu=rng.normal(30, 3, 13_000)))
    assert 1 <= len(pages(result, 3000, name="memory")) <= 3


@pytest.mark.parametrize(("length", "size"), [(20, 12), (200, 7), (1, 14)])
def test_a_fault_that_returns_is_no_routine(rng, length, size):
    starts = (3000, 7700, 10_150, 11_000, 17_900)
    result = run(faulty(rng, 20_000, *[(start, length, 1, size) for start in starts]))
    assert [len(pages(result, start, start + 5)) for start in starts] == [1] * 5


def test_a_fault_soon_after_the_start(rng):
    assert pages(run(faulty(rng, 400, (300, 50, 0, 20))), 300, 305, "x0")


@pytest.mark.parametrize("size", [6, 15, 1e6])
def test_an_incident_lasts_as_long_as_its_fault(rng, size):
    result = run(faulty(rng, 5000, (3000, 400, 0, size)))
    opened, ended = [event for event in result.events if 3000 <= event.row < 4000]
    assert (opened.row < 3005, ended.event) == (True, "recovered")
    assert 3400 < ended.row < 3460
    assert result.alarms[3005:3400].mean() > 0.9


@pytest.mark.parametrize(
    ("patience", "rows"), [(600, 600), (100, 100), (dt.timedelta(hours=5), 300)]
)
def test_patience_accepts_a_new_level_and_the_way_back_is_no_news(rng, patience, rows):
    result = run(faulty(rng, 7000, (3000, 2000, 0, 15)), patience=patience)
    opened, ended = [event for event in result.events if 3000 <= event.row < 5100]
    assert (opened.row, ended.event) == (3000, "accepted")
    assert abs(ended.row - 3000 - rows) <= 2
    assert result.restarts[ended.row]
    assert result.alarms[ended.row + 50 : 5000].mean() < 0.04


def test_without_patience_an_incident_stays_open(rng):
    result = run(faulty(rng, 9000, (3000, 6000, 0, 15)), patience=None)
    assert [event.event for event in result.events if event.features[0].name == "x0"] == ["opened"]
    assert result.alarms[3000:].mean() > 0.95


def test_a_reason_never_quotes_a_range_that_holds_the_value(rng):
    x = np.sin(np.arange(6000) / 37) * 20 + rng.normal(size=6000).cumsum() / 5
    x[5000:5100] += rng.normal(0, 2, 100)
    result = run(pd.DataFrame({"x": x, "y": rng.normal(size=6000)}))
    causes = [cause for found in result.causes.values() for cause in found]
    assert result.causes.keys() == set(np.flatnonzero(result.alarms))
    assert all(cause.note or not cause.low <= cause.value <= cause.high for cause in causes)
    assert pages(result, 5000, 5050, "x")
    assert any(cause.note == "rougher than usual" for cause in causes)


def test_the_highest_scores_differ_in_six_decimals(rng):
    sizes = [10, 30, 100, 1e3, 1e5]
    faults = [(2000 + 500 * i, 1, 0, size) for i, size in enumerate(sizes)]
    scores = run(faulty(rng, 4500, *faults)).scores[2000::500].round(6)
    assert (np.diff(scores) > 0).all()
    assert scores.max() < 1


@pytest.mark.parametrize("unit", [1e-290, 1e-9, 1e290])
def test_the_unit_does_not_matter(unit):
    X = np.random.default_rng(1).normal(size=(3000, 2))
    X[2000:2050, 0] += 20
    result = run(pd.DataFrame(X * unit))
    assert [page.row for page in pages(result)] == [2000]
    assert result.alarms[2000:2050].all()
