"""What is routine does not page."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from .streams import DAY, MONDAY, nights, numbered, pages, rows_of, run, swell, table, working_weeks


def assert_quiet(frame, start, most, rate=0.025):
    result = run(frame)
    found = rows_of(pages(result, start, kind=None))
    assert len(found) <= most, f"{len(found)} pages, at {found[:12]}"
    assert result.alarms[start:].mean() <= rate


@pytest.mark.parametrize("width", [1, 4, 12])
def test_noise_spends_alpha_and_hardly_pages(case, width):
    result = run(case.table(1, **numbered(case.rng.normal(size=(60_000, width)))))
    assert 0.0085 <= result.alarms.mean() <= 0.0115
    assert len(pages(result, kind=None)) <= 2


@pytest.mark.parametrize(("memory", "width", "most"), [(0.9, 4, 8), (0.98, 2, 34)])
def test_smooth_readings(case, memory, width, most):
    """Those that wander furthest may use the budget, which is 34 pages here."""
    X = lfilter([1], [1, -memory], case.rng.normal(size=(DAY, width)), axis=0)
    assert_quiet(case.table(1, **numbered(X)), 0, most)


def test_random_walks(case):
    X = case.rng.normal(size=(50_000, case.pick("width", 3, 1, 6))).cumsum(0)
    assert_quiet(case.table(case.pick("step", 1, 60), **numbered(X)), 5000, 8, 0.04)


@pytest.mark.parametrize(("n_flags", "chance", "most"), [(20, 0.001, 5), (2, 0.002, 10)])
def test_flags_that_have_risen_dozens_of_times(case, n_flags, chance, most):
    flags = numbered((case.rng.random((50_000, n_flags)) < chance).astype(int))
    assert_quiet(case.table(1, flow=case.rng.normal(120, 4, 50_000), **flags), 25_000, most)


@pytest.mark.parametrize("turn", [300, 173])
def test_busy_and_idle(case, turn):
    idle = np.arange(12_000) // (turn + case.pick("longer", 0, -100, 150)) % 2
    cpu = case.rng.normal(80 - 73 * idle, 6 - 5 * idle)
    assert_quiet(case.table(15, cpu=cpu, free=case.rng.normal(4800 + 4300 * idle, 200)), 6000, 1)


@pytest.mark.parametrize(("step", "minutes"), [(300, 30), (60, 17), (900, 60)])
def test_a_nightly_job(case, step, minutes):
    columns = nights(case.rng, step, minutes=minutes, hour=case.pick("hour", 2, 0, 23.75))
    assert_quiet(case.table(step, **columns), 7 * DAY // step, 1 + (step == 60))


@pytest.mark.parametrize("period", [288, 96, 500])
def test_an_exact_cycle(period):
    load = np.tile(20 + 57.6 * np.sin(np.linspace(0, np.pi, period)) ** 4, 14)
    assert_quiet(table(300, load=load), 3 * period, 0)


def test_office_hours_when_the_clocks_change(case):
    step = case.pick("step", 600, 300, 900)
    day = DAY // step
    time = pd.date_range(MONDAY, periods=41 * day, freq=f"{step}s", tz="UTC")
    hours = time.tz_convert("Europe/Berlin")
    load = case.rng.normal(np.where((hours.hour >= 8) & (hours.hour < 18), 80, 20), 2)
    written = case.table(load=load).assign(time=[moment.isoformat() for moment in hours])
    assert_quiet(written, 27 * day, 1)
    epochs = written.assign(time=[moment.timestamp() for moment in time])
    assert np.array_equal(run(epochs, timezone="Europe/Berlin").scores, run(written).scores)
    assert pages(run(epochs), 27 * day), "by UTC the office opens an hour early"


def test_weekends(case):
    step = case.pick("step", 900, 300, 1800)
    hour = np.arange(8 * 7 * DAY // step) * step / 3600
    is_open = (hour % 24 >= 8) & (hour % 24 < 18) & (hour // 24 % 7 < 5)
    assert_quiet(case.table(step, load=case.rng.normal(20 + 60 * is_open, 2)), 21 * DAY // step, 1)


def test_a_holiday_leaves_no_echo(case):
    step, holiday = case.pick("step", 300, 600, 900), case.pick("holiday", 35, 37, 39)
    days = working_weeks(case.rng, 7, step, case.pick("peak", 400, 3000)).reshape(49, -1)
    days[holiday] = days[27]  # a Sunday
    result, day = run(case.table(step, requests=days.ravel())), days.shape[1]
    assert rows_of(pages(result, (holiday + 1) * day, (holiday + 9) * day, "requests")) == []


def test_a_batch_on_the_same_day_of_each_month(case):
    step, date = case.pick("step", 3600, 1800), case.pick("date", 1, 15, 28)
    day = DAY // step
    time = pd.date_range(MONDAY, periods=365 * day, freq=f"{step}s")
    is_batch = (time.day == date) & (time.hour < 4)
    level = 1000 + 500 * swell(len(time), day) + case.pick("size", 2000, 600) * is_batch
    result = run(case.table(step, rows=case.rng.normal(level, 30)))
    assert is_batch[rows_of(pages(result, 185 * day))].sum() <= 1


def test_a_flag_that_stops_failing_is_not_stuck(case):
    success, until = np.ones(3000), case.pick("until", 1000, 300, 2000)
    success[:until] = case.rng.random(until) > case.pick("failures", 0.2, 0.05, 0.5)
    frame = case.table(1, elapsed=case.rng.normal(300, 30, 3000)).assign(success=success)
    assert not pages(run(frame), kind="stuck")


def test_rows_without_readings_spend_no_alarms(case):
    every = case.pick("every", 10, 3)
    X = case.rng.normal(size=(30_000, case.pick("width", 2, 1, 6)))
    X[np.arange(len(X)) % every > 0] = np.nan
    assert 0.005 <= run(table(1, **numbered(X))).alarms[::every].mean() <= 0.02


def test_a_thousand_readings():
    rng = np.random.default_rng(1)
    assert_quiet(table(**numbered(rng.normal(size=(4000, 1000)))), 0, 1, 0.02)


def test_a_found_period_keeps_its_place_when_rows_are_lost(case):
    period, n_lost = case.pick("period", 370, 90), case.pick("lost", 15, 1, 500)
    frame = case.table(10, load=case.rng.normal(10 * (np.arange(16_000) % period < 60), 0.3))
    assert not pages(run(frame.drop(range(12_000, 12_000 + n_lost))), 5000, name="load")
