"""A change has been accepted, and the reading then goes back to what it was, or further away."""

import numpy as np
import pytest

from river_sonar import state

from .streams import answer, course, monitor_for, open_rows, pages, run, smooth_noise, steps, table

START = 6000


def easing(size):
    return np.concatenate([steps((0, START), (size, 2000)), np.linspace(size, 0, 1000), [0] * 2500])


@pytest.mark.parametrize("size", [5, -5])
def test_a_mild_change_that_eases_off_pages_once(rng, size):
    frame = table(flow=rng.normal(50 + easing(size)))
    result = monitor_for(frame).monitor_many(frame, expected=True)
    assert course(result, START) == ["opened", "accepted"]
    low, high = result.expected["flow"][-2000]
    assert 45 < low < 48 and 52 < high < 55


def test_two_mild_steps_are_repaired_in_one(rng):
    level = steps((50, START), (55, 2000), (60, 2000), (50, 2000))
    assert course(run(table(flow=rng.normal(level))), START) == ["opened", "accepted"] * 2


def test_a_reading_that_was_pinned_gets_its_old_range_back(rng):
    flow = rng.normal(steps((50, START + 4000), (62, 20)))
    flow[START : START + 1500] = 57
    result = run(table(flow=flow))
    assert [page.row for page in pages(result, START + 10)] == [START + 4000]


def test_wear_after_a_large_accepted_change_pages(rng):
    result = answer("accept", table(flow=rng.normal(50 + easing(60))), START, START + 100)
    assert pages(result, START + 2000, START + 2300)


def test_a_fault_that_lands_past_the_old_level_pages(rng):
    level = steps((50, START), (55, 2000), (38, 20))
    assert pages(run(table(flow=rng.normal(level))), START + 2000, START + 2005)


def test_the_way_back_is_saved(rng):
    frame = table(flow=rng.normal(50 + easing(5)))
    monitor = monitor_for(frame)
    monitor.monitor_many(frame[: START + 1900])
    loaded = state.from_bytes(state.to_bytes(monitor))
    own, other = (one.monitor_many(frame[START + 1900 :]) for one in (monitor, loaded))
    assert np.array_equal(own.scores, other.scores)
    assert not other.events


def test_a_climb_that_goes_on_after_it_was_accepted_pages_again():
    n_open = 0
    for seed in range(10):
        level = steps((50, 9000), (59, 8000), (50, 1000))
        level[11_000:17_000] += 0.01 * np.arange(6000)
        temp = level + 2 * smooth_noise(np.random.default_rng(seed), len(level), 0.998)
        is_open = open_rows(run(table(temp=temp)), len(temp))
        n_open += is_open[16_800:17_000].all() and not is_open[-500:].any()
    assert n_open >= 8


def test_noise_that_comes_back_leaves_no_incident_open(rng):
    noise = 2 * smooth_noise(rng, 14_000, 0.98)
    slow = np.convolve(noise, np.ones(61) / 61, "same")
    temp = 50 + slow + (noise - slow) * steps((1, 9000), (0.15, 2500), (1, 2500))
    assert not open_rows(run(table(temp=temp)), len(temp))[11_900:].any()
