"""One reading follows another along a curve, at a speed that varies freely."""

import pickle

import numpy as np
import pytest

from .streams import course, monitor_for, pages, rows_of, run, smooth_noise, table

N_ROWS = 24_000
LOSSES = [14_000, 17_300, 20_600]
CURVES = {
    "cube": lambda speed: 12 * speed**3,
    "falling": lambda speed: 20 * np.exp(-3 * speed),
    "hump": lambda speed: 10 - 60 * (speed - 0.65) ** 2,
}


def wandering(rng, memory):
    swing = smooth_noise(rng, N_ROWS, memory)
    return 0.65 + 0.35 * np.tanh(0.7 * swing)


def motor(rng, curve, losses=LOSSES):
    """Each loss leaves the current well inside its range."""
    speed = wandering(rng, 0.99)
    amps = CURVES[curve](speed)
    for start in losses:
        rows = slice(start, start + 100)
        amps[rows] += 0.2 * np.ptp(amps) * np.sign(amps.mean() - amps[start])
    return table(speed=rng.normal(50 * speed, 0.1), amps=rng.normal(amps, 0.05))


@pytest.mark.parametrize("curve", CURVES)
def test_a_reading_that_leaves_the_curve_pages_and_recovers(rng, curve):
    result = run(motor(rng, curve), budget=0.01)
    for start in LOSSES:
        assert pages(result, start, start + 100), rows_of(pages(result))
    assert len(pages(result, 10_000)) == len(LOSSES) and course(result)[-1] == "recovered"


def test_the_reading_that_leapt_is_mostly_named(rng):
    """Now and then the speed makes as sharp a move by chance."""
    result = run(motor(rng, "cube"), budget=0.01)
    assert len(pages(result, 10_000, name="amps")) >= len(LOSSES) - 1


@pytest.mark.parametrize("curve", CURVES)
def test_readings_on_their_curve_are_quiet(rng, curve):
    found = pages(run(motor(rng, curve, losses=[])), 8000)
    assert len(found) <= 1, rows_of(found)


def test_readings_that_wander_apart_are_not_tied_by_chance(rng):
    frame = table(**{name: 50 * wandering(rng, 0.9995) for name in "abcdef"})
    assert not [page.row for page in pages(run(frame)) if "out of step" in page.summary]


def test_a_curve_is_saved(rng):
    frame = motor(rng, "cube")
    monitor = monitor_for(frame, budget=0.01)
    monitor.monitor_many(frame[:13_950])
    loaded = pickle.loads(pickle.dumps(monitor))
    result = loaded.monitor_many(frame[13_950:])
    assert pages(result, LOSSES[0], LOSSES[0] + 100)
    assert result.events == monitor.monitor_many(frame[13_950:]).events
