"""Readings that only grow, as disks do, and those that fall back again."""

import numpy as np
import pytest

from .streams import answer, course, open_rows, pages, run, swell, table

ROWS = 14_000
HALF = ROWS // 2


def random_steps(rng):
    return (rng.random(ROWS) < 0.02) * rng.uniform(0.5, 1.5, ROWS)


def working_days(rng):
    return swell(ROWS, 288) * (np.arange(ROWS) // 288 % 7 < 5) * rng.gamma(4, size=ROWS)


def nightly_steps(rng):
    return (np.arange(ROWS) % 288 == 30) * rng.uniform(0.7, 1.3, ROWS)


def disk(rng, gains):
    """From 40 to 70, at five-minute rows."""
    total = gains(rng).cumsum()
    return rng.normal(40 + 30 * total / total[-1], 0.01)


uneven = pytest.mark.parametrize("gains", [random_steps, working_days, nightly_steps])


@uneven
@pytest.mark.parametrize("way", [1, -1])
def test_uneven_growth_becomes_routine(rng, gains, way):
    result = run(table(300, used=100 + way * disk(rng, gains)))
    assert len(pages(result, HALF)) <= 1
    assert open_rows(result, ROWS)[HALF:].mean() < 0.15


@uneven
def test_growth_that_runs_away_pages_and_stays_open(rng, gains):
    used = disk(rng, gains) + 0.02 * np.maximum(np.arange(ROWS) - 12_000, 0)
    result = run(table(300, used=used))
    assert pages(result, 12_000, 12_300)
    assert open_rows(result, ROWS)[12_300:].all()


@uneven
@pytest.mark.parametrize("size", [12, -12])
def test_a_leap_pages_and_its_repair_is_a_recovery(rng, gains, size):
    used = disk(rng, gains)
    used[10_000:10_900] += size
    result = run(table(300, used=used))
    assert open_rows(result, ROWS)[10_005:10_900].all()
    assert course([event for event in result.events if event.row < 11_200], 10_010) == ["recovered"]


@uneven
def test_an_accepted_leap_does_not_hide_the_next(rng, gains):
    used = disk(rng, gains)
    used[9000:] += 15
    used[12_000:] += 8
    found = pages(answer("accept", table(300, used=used), 9000, 9200))
    assert pages(found, 12_000, 12_005)
    assert not pages(found, 0, 12_000)


@uneven
def test_uneven_growth_after_a_calm_stays_open(rng, gains):
    used = np.r_[rng.normal(40, 0.01, 4000), disk(rng, gains)]
    assert open_rows(run(table(300, used=used)), len(used))[5000:].all()


def tank(rng, n_teeth, length=900):
    lengths = rng.integers(0.9 * length, 1.1 * length, n_teeth)
    return rng.normal(500 + 0.1 * np.concatenate([np.arange(n) for n in lengths]), 0.1)


@pytest.mark.parametrize("length", [400, 900, 2500])
def test_a_sawtooth_with_no_exact_period_becomes_routine(rng, length):
    assert len(pages(run(table(level=tank(rng, 20, length))), 8 * length)) <= 1


@pytest.mark.parametrize("length", [100, 400, 900])
@pytest.mark.parametrize("way", [1, -1])
def test_a_leap_among_the_teeth_pages(rng, length, way):
    level = tank(rng, 12 + 3000 // length, length)
    foot = np.flatnonzero(np.diff(level) < -0.05 * length)[-1] + 1
    leap = foot + length // 5
    level[leap:] += 0.04 * length
    assert pages(run(table(level=way * level[: leap + 10])), leap, leap + 3)


def test_a_sawtooth_that_begins_after_a_calm_is_told_each_time(rng):
    level = np.r_[rng.normal(500, 0.1, 5000), tank(rng, 6)]
    assert open_rows(run(table(level=level)), len(level))[level > 550].all()


@pytest.mark.parametrize("wait", [3, 15, 40])
def test_an_accepted_step_leaves_a_steady_climb_its_pace(rng, wait):
    row = np.arange(8000)
    frame = table(used=rng.normal(500 + 0.03 * row + 40 * (row >= 5000), 0.5))
    assert not pages(answer("accept", frame, 5000, 5000 + wait))
