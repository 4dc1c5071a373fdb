"""Machines with operating modes. Each reading stays in its range, whatever is wrong."""

import pickle

import numpy as np
import pandas as pd
import pytest

from .streams import answer, course, monitor_for, open_rows, pages, rows_of, run, table

N_ROWS = 24_000
LOSSES = [14_000, 17_300, 20_600]


def speeds(rng, choices=(0, 0.6, 0.8, 1, 1)):
    return np.repeat(rng.choice(choices, 200), rng.integers(120, 300, 200))[:N_ROWS].astype(float)


def pump(rng, speed, turning=None, load=1):
    """The current is no line in the speed."""
    turning = speed if turning is None else turning
    flow, amps = rng.normal(120 * turning, 2), rng.normal(12 * load * turning**3, 0.15)
    return {"speed": 50 * speed, "flow": flow, "amps": amps}


def with_losses(rng, lead=100):
    speed, load = speeds(rng), np.ones(N_ROWS)
    for start in LOSSES:
        speed[start - lead - 60 : start - lead] = 0.6
        speed[start - lead : start + 200], load[start : start + 80] = 1, 0.65
    return pump(rng, speed, load=load)


@pytest.mark.parametrize("lead", [100, 0])
def test_a_reading_that_leaves_the_level_of_its_mode_pages_each_time(case, lead):
    result = run(table(**with_losses(case.rng, lead)), budget=0.01)
    for start in LOSSES:
        assert pages(result, start, start + 40, "amps"), rows_of(pages(result))
    assert len(pages(result, 10_000)) == len(LOSSES) and course(result)[-1] == "recovered"


def test_a_noisy_reading_has_its_levels_too():
    rng = np.random.default_rng(1)
    speed, wear = speeds(rng), np.ones(N_ROWS)
    speed[19_900:20_400], wear[20_000:20_300] = 0.6, 2.4
    shaking = (0.1 + 3 * speed**2) * wear * rng.lognormal(0, 0.06, N_ROWS)
    assert pages(run(table(speed=50 * speed, shaking=shaking)), 20_000, 20_100, "shaking")


def test_a_flow_while_the_pump_is_off(rng):
    running = np.repeat(np.tile([1.0, 0], 150), rng.integers(60, 120, 300))[:N_ROWS]
    flow = 100 * pd.Series(running).ewm(span=5, adjust=False).mean().to_numpy()
    flow[20_000:] = np.maximum(flow[20_000:], 30)
    result = run(table(amps=rng.normal(8 * running, 0.1), flow=rng.normal(flow, 1)), budget=0.01)
    assert pages(result, 20_000, 20_300, "flow") and not pages(result, 8000, 20_000)


@pytest.mark.parametrize("seed", range(8))
def test_a_late_mode_pages_at_its_first_visit_at_most(seed):
    rng = np.random.default_rng(seed)
    speed = speeds(rng, (0, 0.6, 1, 1))
    for start in range(9000, N_ROWS, 1700):
        speed[start + rng.integers(800) :][:300] = 0.8
    found = pages(run(table(**pump(rng, speed)), budget=16), 10_200)
    assert not found, rows_of(found)


@pytest.mark.parametrize("seed", [8, 23, 42])
def test_readings_that_follow_a_set_point_late_are_not_out_of_step(seed):
    rng = np.random.default_rng(seed)
    speed = np.repeat(rng.choice([0, 0.6, 0.8, 1, 1], 200), rng.integers(100, 400, 200))[:N_ROWS]
    turning = pd.Series(speed).ewm(alpha=0.1, adjust=False).mean().to_numpy()
    found = pages(run(table(**pump(rng, speed, turning))), 8000)
    assert sum("out of step" in page.summary for page in found) <= 2, rows_of(found)


@pytest.mark.parametrize("seed", range(1, 4))
def test_modes_that_repeat_for_two_days_make_no_week(seed):
    """These seeds page early for their modes, which is how a reading comes to know of them."""
    rng = np.random.default_rng(seed)
    speed = speeds(rng)
    speed[10_080:13_000] = speed[:2920]
    found = pages(run(table(**pump(rng, speed))), 10_000)
    assert not found, rows_of(found)


def test_a_set_point_that_is_followed_slowly_shows_its_modes(rng):
    target = np.repeat(rng.uniform(30, 80, 60), rng.integers(200, 600, 60))[:12_000]
    temp = rng.normal(pd.Series(target).ewm(span=15, adjust=False).mean(), 0.4)
    assert open_rows(run(table(target=target, temp=temp)), len(temp))[6000:].mean() < 0.2


def with_stay(rng, level):
    speed = np.repeat(rng.permuted([[0, 0.6, 0.8, 1]] * 30, axis=1), 200)
    speed[12_000:20_000] = level
    speed[20_000:20_200] = 1
    return table(**pump(rng, speed))


@pytest.mark.parametrize("level", [0, 0.6])
def test_a_machine_that_stays_in_one_mode_pages_until_it_moves_on(case, level):
    result = run(with_stay(case.rng, level), budget=0.01, patience=None)
    (page,) = pages(result, 10_000)
    assert page.row < 15_000 and "(in one mode for longer than usual)" in page.summary
    is_open = open_rows(result, N_ROWS)
    assert is_open[page.row : 20_000].all() and not is_open[21_000:].any()


def test_an_accepted_stay_pages_no_more(rng):
    frame = with_stay(rng, 0.6)
    (page,) = pages(run(frame), 12_000)
    assert not pages(answer("accept", frame, 12_000, page.row + 10))


def test_modes_are_saved(rng):
    frame = table(**with_losses(rng))
    monitor = monitor_for(frame)
    monitor.monitor_many(frame[:13_950])
    loaded = pickle.loads(pickle.dumps(monitor))
    result = loaded.monitor_many(frame[13_950:])
    assert pages(result, LOSSES[0], LOSSES[0] + 40, "amps")
    assert result.events == monitor.monitor_many(frame[13_950:]).events
