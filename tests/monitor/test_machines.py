"""A reading that goes between levels, or moves by whole digits, hides no creep and no repeat."""

import numpy as np
import pytest
from scipy.signal import lfilter

from .streams import monitor_for, open_rows, pages, run, table

START = 9000


def stays(rng, levels, length):
    return np.repeat(levels, rng.integers(length // 2, 2 * length, len(levels)))


def modes(rng, n):
    return rng.normal(stays(rng, 10 * rng.integers(3, size=n // 70), 150)[:n])


def many_modes(rng, n):
    return rng.normal(stays(rng, 25 * rng.integers(5, size=n // 35), 80)[:n])


def long_modes(rng, n):
    return rng.normal(stays(rng, 20 * rng.integers(3, size=n // 250), 500)[:n])


def teeth(rng, n):
    lengths = rng.integers(150, 600, n // 140)
    return rng.normal(np.concatenate([np.linspace(0, 20, k) for k in lengths])[:n], 0.2)


def duty(rng, n):
    return stays(rng, np.arange(n // 9) % 2, 20)[:n] * rng.normal(20, 1, n)


def ramp(length):
    return np.r_[np.zeros(START), np.linspace(0, 1, length)]


def frame_of(values):
    return table(300, load=1000 + values)


MACHINES = [modes, many_modes, teeth]


@pytest.mark.parametrize("length", [3000, 12_000])
@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("normal", MACHINES)
def test_a_ramp_pages_and_stays_open(rng, normal, way, length):
    values = normal(rng, START + length)
    result = run(frame_of(values + way * 5 * np.ptp(values) * ramp(length)))
    assert open_rows(result, len(values))[-length // 4 :].all()


@pytest.mark.parametrize("length", [4000, 12_000])
@pytest.mark.parametrize("daily", [0, 3])
def test_a_thermometer_that_shows_whole_degrees_pages_when_it_creeps(rng, daily, length):
    n = START + length
    weather = lfilter([0.2], [1, -0.98], rng.normal(size=n))
    degrees = 20 + weather + daily * np.sin(np.arange(n) * 2 * np.pi / 288) + 40 * ramp(length)
    assert open_rows(run(table(300, temp=degrees.round())), n)[-length // 4 :].all()


@pytest.mark.parametrize("seed", range(4))
def test_a_rounded_random_walk_is_no_creep(seed):
    walk = np.random.default_rng(seed).normal(0, 0.1, 50_000).cumsum().round()
    assert open_rows(run(frame_of(walk)), len(walk)).mean() < 0.04


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("normal", [modes, many_modes, long_modes])
def test_a_fault_that_comes_back_does_not_become_a_mode(normal, seed):
    rng = np.random.default_rng(seed)
    values = normal(rng, 32_000)
    size, starts = 2 * np.ptp(values), START + np.cumsum(rng.integers(700, 2800, 8))
    for start in starts:
        values[start : start + 150] += size * np.minimum(1, np.arange(1, 151) / 8)
    is_open = open_rows(run(frame_of(values)), len(values))
    assert [start for start in starts if not is_open[start : start + 150].any()] == []


@pytest.mark.parametrize("normal", MACHINES)
def test_a_large_swing_is_no_wandering_and_time_does_not_end_it(rng, normal):
    values = normal(rng, START + 3000)
    values[START:] += 2.2 * np.ptp(values) * np.sin(np.arange(3000) / 9)
    assert open_rows(run(frame_of(values)), len(values))[START + 100 :].all()


@pytest.mark.parametrize("normal", [many_modes, duty])
def test_it_recovers_soon_after_a_long_fault_that_hid_its_leaps(rng, normal):
    values = normal(rng, START + 4000)
    values[START : START + 3000] += rng.normal(0, 2 * np.ptp(values), 3000)
    is_open = open_rows(run(frame_of(values)), len(values))
    assert is_open[START + 2999] and not is_open[START + 3400]


def shifted_and_accepted(rng, normal):
    values = normal(rng, 20_000)
    values[START:] += 3 * np.ptp(values)
    frame = frame_of(values)
    monitor = monitor_for(frame)
    page = pages(monitor.monitor_many(frame[: START + 700]), START)[-1]
    monitor.accept(page.id)
    return monitor, page, frame[START + 700 :]


@pytest.mark.parametrize("normal", [*MACHINES, duty])
def test_accepting_a_shift_accepts_all_its_levels(rng, normal):
    monitor, _, rest = shifted_and_accepted(rng, normal)
    assert len(pages(monitor.monitor_many(rest))) <= 1


@pytest.mark.parametrize("normal", [*MACHINES, duty])
def test_that_can_be_undone(rng, normal):
    monitor, page, rest = shifted_and_accepted(rng, normal)
    monitor.undo(page.id)
    assert pages(monitor.monitor_many(rest[:50]))


@pytest.mark.parametrize("seed", range(20))
def test_teeth_are_learned_though_the_first_was_the_longest(seed):
    values = teeth(np.random.default_rng(seed), 8000)
    assert open_rows(run(frame_of(values)), len(values))[4000:].mean() < 0.5
