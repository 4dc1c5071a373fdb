"""What a reading has done since its start is routine, even if it paged before that could show."""

import numpy as np
import pytest
from scipy.signal import lfilter

from .streams import course, numbered, open_rows, pages, rows_of, run, steps, swell, table


@pytest.mark.parametrize("step", [60, None])
@pytest.mark.parametrize("phase", [0, 0.3, 0.55, 0.8])
@pytest.mark.parametrize(("swing", "pace"), [(6, -0.002), (20, 0.004), (6, 0.01)])
def test_a_climb_under_a_daily_cycle_leaves_no_incident_open(rng, step, phase, swing, pace):
    row = np.arange(13 * 1440)
    used = rng.normal(500 + pace * row + swing * np.sin(np.pi * (row / 1440 + phase)) ** 2)
    assert not open_rows(run(table(step, used=used)), len(row))[10 * 1440 :].any()


def test_a_climb_that_begins_on_the_third_day_stays_open(rng):
    row = np.arange(12 * 1440)
    used = rng.normal(500 + 0.01 * np.maximum(row - 2 * 1440, 0) + 6 * swell(len(row), 1440))
    assert open_rows(run(table(used=used)), len(row))[5 * 1440 :].all()


@pytest.mark.parametrize("way", [1, -1])
def test_a_long_sawtooth_is_accepted_after_its_second_fall_and_still_watched(rng, way):
    teeth = [np.arange(length) for length in (3000, 2600, 3300, 2900, 9000)]
    level = rng.normal(500 + way * 0.05 * np.concatenate(teeth), 0.5)
    is_open = open_rows(run(table(level=level)), len(level))
    assert is_open[3005:5600].all()
    assert is_open[6400:14_000].mean() < 0.1
    assert is_open[-1]


def test_two_outages_of_a_reading_that_climbs_are_no_sawtooth(rng):
    is_up = steps((1, 3000), (0, 200), (1, 2000), (0, 3000))
    used = rng.normal(is_up * (500 + 0.02 * np.arange(len(is_up))))
    assert open_rows(run(table(used=used)), len(used))[5205:].all()


def test_a_machine_that_never_returns_to_its_first_mode_is_learned(rng):
    modes = [70, 120, 96, 0, 120, 96, 120, 0, 96, 0, 120, 96, 0, 120, 0, 96, 120, 96]
    flow = rng.normal(np.repeat(modes, rng.integers(200, 400, len(modes))), 2)
    result = run(table(None, flow=flow))
    assert course(result.events)[-1] == "accepted"
    assert not open_rows(result, len(flow))[3500:].any()


def test_a_reading_that_starts_to_switch_after_a_long_calm_stays_open(rng):
    modes = np.repeat([120, 96, 0, 120, 96, 120, 0, 96, 0, 120], rng.integers(200, 400, 10))
    flow = rng.normal(np.r_[np.full(5000, 70), modes], 2)
    assert open_rows(run(table(flow=flow)), len(flow))[5005:].all()


def test_a_mode_that_was_found_late_is_kept_through_a_long_absence(rng):
    early, late = [120, 96, 120, 72, 120, 96, 120, 72, 96, 120], [0, 120, 0, 96, 72, 0, 120, 0]
    modes = [*early[:5], *late * 2, *early, 96, 72, 0]
    flow = rng.normal(np.repeat(modes, lengths := rng.integers(250, 350, len(modes))), 2)
    assert rows_of(pages(run(table(None, flow=flow)), lengths[:-1].sum())) == []


def test_modes_that_took_turns_for_a_while_by_chance_make_no_lasting_period(rng):
    early, turns = [96, 120, 0, 72, 120, 96, 0, 120, 72, 120], [0, 120] * 4
    modes = [*early, *turns, *rng.choice([0, 72, 96, 120, 120], 60)]
    flow = rng.normal(np.repeat(modes, 300), 2)
    result = run(table(None, flow=flow))
    assert not open_rows(result, len(flow))[3500:5400].any()
    assert [page.row for page in pages(result, 9000) if page.severity == "critical"] == []


def test_a_chance_period_is_dropped_once_it_has_missed_whole_modes():
    rng = np.random.default_rng(4212)
    speed = np.repeat(rng.choice([0, 0.6, 0.8, 1, 1], 100), 300)[:15_000]
    assert len(pages(run(table(speed=50 * speed, flow=rng.normal(120 * speed, 2))), 7000)) <= 1


@pytest.mark.parametrize("seed", [6009, 6170])
def test_four_ever_brighter_days_are_no_trend(seed):
    rng = np.random.default_rng(seed)
    sun = np.maximum(-np.cos(2 * np.pi * np.arange(22 * 288) / 288), 0)
    weather = rng.uniform(0.45, 1, 22)
    watts = 5000 * sun * np.repeat(weather, 288) * rng.uniform(0.8, 1, len(sun))
    assert open_rows(run(table(300, watts=watts.round())), len(sun))[10 * 288 :].mean() < 0.1


def test_a_machine_whose_first_turns_were_even_by_chance_is_learned():
    rng = np.random.default_rng(7051)
    lengths = np.column_stack([rng.integers(10, 18, 9000), rng.integers(20, 40, 9000)]).ravel()
    running = np.repeat(np.tile([1, 0], 9000), lengths)[:9000]
    result = run(table(watts=rng.normal(4 + 140 * running, 0.3 + 3 * running)))
    assert not open_rows(result, len(running))[3000:].any()


@pytest.mark.parametrize("seed", [7007, 7076])
def test_a_tie_outlives_a_near_row_and_an_accepted_page_in_which_it_held(seed):
    rng = np.random.default_rng(seed)
    speed, loss = np.repeat(rng.choice([0, 0.6, 0.8, 1, 1], 100), 300), np.ones(30_000)
    for start in (starts := range(15_100, 30_000, 3300)):
        speed[start - 100 : start + 200], loss[start : start + 45] = rng.choice([0.6, 0.8, 1]), 0.7
    flow, amps = rng.normal(120 * speed, 2) * loss, rng.normal(12 * speed**3, 0.15)
    result = run(table(speed=50 * speed, flow=flow, amps=amps))
    assert all(pages(result, start, start + 45) for start in starts)


@pytest.mark.parametrize("pace, seed", [(0.001, 93), (0.001, 121), (0.002, 190), (0.005, 14)])
def test_a_faint_trend_from_the_start_is_no_fault(pace, seed):
    X = np.random.default_rng(seed).normal(size=(5000, 3))
    X[:, 0] += pace * np.arange(len(X))
    assert open_rows(run(table(**numbered(X))), len(X)).mean() < 0.02


def test_a_motor_that_was_first_seen_cold_ends_its_incident(rng):
    for _ in range(20):
        is_on = np.repeat(np.tile([0, 1], 100), rng.integers(30, 90, 200))[:6000]
        heat = rng.normal(20 + 20 * lfilter([0.03], [1, -0.97], is_on), 0.1)
        assert open_rows(run(table(heat=heat)), len(heat))[5000:].mean() < 0.5
