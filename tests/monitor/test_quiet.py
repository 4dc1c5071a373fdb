"""What is routine does not page."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from .streams import nights, numbered, pages, run, table


def assert_quiet(frame, start, most, rate=0.025):
    result = run(frame)
    assert len(pages(result, start)) <= most
    assert result.alarms[start:].mean() <= rate


@pytest.mark.parametrize("width", [1, 4, 12])
def test_noise_spends_alpha_and_hardly_pages(rng, width):
    result = run(table(1, **numbered(rng.normal(size=(60_000, width)))))
    assert 0.0085 <= result.alarms.mean() <= 0.0115
    assert len(pages(result)) <= 2


@pytest.mark.parametrize(("memory", "width", "most"), [(0.9, 4, 8), (0.98, 2, 34)])
def test_smooth_readings(rng, memory, width, most):
    """Those that wander furthest may use the budget, which is 34 pages here."""
    X = lfilter([1], [1, -memory], rng.normal(size=(86_400, width)), axis=0)
    assert_quiet(table(1, **numbered(X)), 0, most)


def test_random_walks(rng):
    assert_quiet(table(1, **numbered(rng.normal(size=(50_000, 3)).cumsum(0))), 5000, 8, 0.04)


@pytest.mark.parametrize(("n_flags", "chance", "most"), [(20, 0.001, 5), (2, 0.002, 10)])
def test_flags_that_have_risen_dozens_of_times(rng, n_flags, chance, most):
    flags = numbered((rng.random((50_000, n_flags)) < chance).astype(int))
    assert_quiet(table(1, flow=rng.normal(120, 4, 50_000), **flags), 25_000, most)


@pytest.mark.parametrize("turn", [300, 173])
def test_busy_and_idle(rng, turn):
    idle = np.arange(12_000) // turn % 2
    cpu, free = rng.normal(80 - 73 * idle, 6 - 5 * idle), rng.normal(4800 + 4300 * idle, 200)
    assert_quiet(table(15, cpu=cpu, free=free), 6000, 1)


@pytest.mark.parametrize(("step", "minutes"), [(300, 30), (60, 17), (900, 60)])
def test_a_nightly_job(rng, step, minutes):
    assert_quiet(nights(rng, step, minutes=minutes), 7 * 86_400 // step, 1 + (step == 60))


@pytest.mark.parametrize("period", [288, 96, 500])
def test_an_exact_cycle(period):
    load = np.tile(20 + 57.6 * np.sin(np.linspace(0, np.pi, period)) ** 4, 14)
    assert_quiet(table(300, load=load), 3 * period, 0)


def test_office_hours_when_the_clocks_change(rng):
    time = pd.date_range("2025-03-03", periods=41 * 144, freq="600s", tz="UTC")
    hours = time.tz_convert("Europe/Berlin")
    load = rng.normal(np.where((hours.hour >= 8) & (hours.hour < 18), 80, 20), 2)
    written = pd.DataFrame({"time": [moment.isoformat() for moment in hours], "load": load})
    assert_quiet(written, 27 * 144, 1)
    epochs = written.assign(time=[moment.timestamp() for moment in time])
    assert np.array_equal(run(epochs, timezone="Europe/Berlin").scores, run(written).scores)
    assert pages(run(epochs), 27 * 144), "by UTC the office opens an hour early"


def test_weekends(rng):
    hour = np.arange(8 * 7 * 96) / 4
    is_open = (hour % 24 >= 8) & (hour % 24 < 18) & (hour // 24 % 7 < 5)
    assert_quiet(table(900, load=rng.normal(20 + 60 * is_open, 2)), 3 * 7 * 96, 1)


def test_rows_without_readings_spend_no_alarms(rng):
    X = np.where(np.arange(30_000)[:, None] % 10, np.nan, rng.normal(size=(30_000, 2)))
    assert 0.005 <= run(table(1, **numbered(X))).alarms[::10].mean() <= 0.02


def test_a_thousand_readings():
    X = np.random.default_rng(1).normal(size=(4000, 1000))
    assert_quiet(table(**numbered(X)), 0, 1, 0.02)
