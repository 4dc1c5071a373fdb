"""What is new pages, says why, and stays open for as long as it lasts."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from .streams import DAY, course, faulty, nights, numbered, pages, rows_of, run, swell, table


@pytest.mark.parametrize("width", [200, 30])
def test_a_spike_in_one_of_many_readings(case, width):
    spikes = [1000, 1870, 2500, 3300, 4150, 4800, 5900, 6480, 7700, 8250]
    X = case.rng.normal(size=(8500, width))
    X[spikes, range(10)] += case.pick("size", 10, -10, 14)
    result = run(case.table(**numbered(X)))
    missed = [row for j, row in enumerate(spikes) if not pages(result, row, row + 2, f"x{j}")]
    assert len(missed) <= 1


def test_a_spiky_reading_hides_no_fault_in_a_calm_one(rng):
    temp = rng.normal(61, 0.5, 8000)
    temp[6000:6030] += 5
    assert pages(run(table(bytes=rng.lognormal(7, 1.5, 8000), temp=temp)), 6000, 6005, "temp")


@pytest.mark.parametrize("every", [60, 200])
def test_a_slow_sensor_counts_by_its_own_readings(case, every):
    row, size = np.arange(20_000), case.pick("size", 9, -9, 40)
    temp = np.where(row % every, np.nan, case.rng.normal(61 + size * (row >= 15_000), 0.5))
    result = run(case.table(1, flow=case.rng.normal(120, 2, 20_000), temp=temp))
    assert len(pages(result, 15_000, 15_001 + 3 * every, "temp")) == 1


@pytest.mark.parametrize("step", [300, 60])
def test_a_job_that_does_not_run(case, step):
    day, hour = case.pick("day", 20, 10, 33), case.pick("hour", 2, 0, 13)
    columns, start = nights(case.rng, step, day + 2, hour=hour), (day * DAY + hour * 3600) // step
    for name, job in ("flow", 30), ("current", 3):
        columns[name][start : start + 1800 // step] -= job
    (page,) = pages(run(case.table(step, **columns)), start, start + 8)
    cause = page.features[0]
    usual = {"flow": 150, "current": 13}[cause.name] * case.unit
    assert cause.value < cause.low < usual < cause.high


def test_a_job_at_the_wrong_hour(case):
    step = case.pick("step", 300, 60, 600)
    start = (case.pick("day", 20, 10, 27) * DAY + case.pick("hour", 14, 4, 23) * 3600) // step
    columns, day = nights(case.rng, step), DAY // step
    for name, job in ("flow", 30), ("current", 3):
        columns[name][start : start + 1800 // step] += job
    result = run(case.table(step, **columns))
    assert len(pages(result, start, start + 8)) == 1
    assert not pages(result, start + day, start + day + 12), "the next day has no echo of it"


@pytest.mark.parametrize("period", [288, 100, 55, 1440, 701])
def test_a_period_is_found_without_a_time(case, period):
    period += case.pick("longer", 0, -23, 61)
    load, start = 20 + 60 * swell(17 * period, period), 15 * period + period // 14
    load[start : start + period * 6 // 7] = load[start]
    result = run(case.table(None, load=case.rng.normal(load, 1.5)))
    first = pages(result, start, start + period * 100 / 288)[0]
    assert pages(result, start, first.row + 100) == [first]
    assert len(pages(result, 6 * period, start, "load")) <= 1


def test_a_slow_leak(case):
    start, pace = case.pick("start", 3000, 1500, 8000), case.pick("pace", 0.015, -0.015, 0.05)
    leaked = pace * np.maximum(np.arange(start + 10_000) - start, 0)
    cpu = case.rng.normal(30, 3, len(leaked))
    result = run(case.table(10, memory=case.rng.normal(2000 + leaked, 10), cpu=cpu))
    assert 1 <= len(pages(result, start, name="memory")) <= 3


@pytest.mark.parametrize(("length", "size"), [(20, 12), (200, 7), (1, 14)])
def test_a_fault_that_returns_is_no_routine(case, length, size):
    starts, size = (3000, 7700, 10_150, 11_000, 17_900), size * case.pick("times", 1, -1, 3)
    faults = [(start, length, 1, size) for start in starts]
    result = run(faulty(case.rng, 20_000, *faults, width=case.pick("width", 3, 2, 12)))
    assert all(pages(result, start, start + 5) for start in starts), rows_of(pages(result))
    assert len(pages(result, name="x1")) <= 7


def test_a_fault_soon_after_the_start(rng):
    assert pages(run(faulty(rng, 400, (300, 50, 0, 20))), 300, 305, "x0")


@pytest.mark.parametrize("size", [6, 15, 1e6])
def test_an_incident_lasts_as_long_as_its_fault(rng, size):
    result = run(faulty(rng, 5000, (3000, 400, 0, size)))
    opened, ended = [event for event in result.events if 3000 <= event.row < 3500]
    assert (opened.row < 3005, ended.event) == (True, "recovered")
    assert 3400 < ended.row < 3460
    assert result.alarms[3005:3400].mean() > 0.9


@pytest.mark.parametrize(
    ("patience", "rows"), [(600, 600), (100, 100), (dt.timedelta(hours=5), 300)]
)
def test_patience_accepts_a_new_level_and_the_way_back_is_no_news(rng, patience, rows):
    result = run(faulty(rng, 7000, (3000, 2000, 0, 15)), patience=patience)
    opened, ended = [event for event in result.events if 3000 <= event.row < 5100]
    assert (opened.row < 3005, ended.event, ended.by) == (True, "accepted", "time")
    assert abs(ended.row - opened.row - rows) <= 2
    assert result.restarts[ended.row]
    assert result.alarms[ended.row + 50 : 5000].mean() < 0.04


def test_without_patience_an_incident_stays_open(rng):
    result = run(faulty(rng, 9000, (3000, 6000, 0, 15)), patience=None)
    assert course(result, 3000, "x0") == ["opened"]
    assert result.alarms[3000:].mean() > 0.95


def test_a_reason_never_quotes_a_range_that_holds_the_value(rng):
    x = np.sin(np.arange(6000) / 37) * 20 + rng.normal(size=6000).cumsum() / 5
    x[5000:5100] += rng.normal(0, 4, 100)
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
    assert rows_of(pages(result)) == rows_of(pages(run(pd.DataFrame(X)))) != []
    assert result.alarms[2000:2050].all()


def test_a_spike_of_seven_deviations_in_noise_with_no_tails(rng):
    noise = np.clip(rng.normal(size=6000), -3.5, 3.5)
    noise[5000] = 7
    assert rows_of(pages(run(table(flow=120 + noise)), 3000)) == [5000]
