"""Readings that have always climbed, under a rhythm or not, and trends that change."""

import numpy as np
import pytest

from .streams import open_rows, pages, rows_of, run, smooth_noise, steps, swell, table


@pytest.mark.parametrize("pace", [0.5, -0.3])
def test_a_climb_under_a_weekly_rhythm_leaves_no_incident_open(rng, pace):
    day, n_days = 288, 42
    share = np.repeat(np.tile([1, 1, 1, 1, 1, 0.3, 0.3], n_days // 7), day)
    days = np.arange(len(share)) / day
    load = rng.normal(100 + 20 * share * swell(len(share), day) + pace * days, 0.5)
    assert open_rows(run(table(300, load=load)), len(load))[28 * day :].mean() < 0.05


@pytest.mark.parametrize("phase", [0.1, 0.2, 0.35, 0.6, 0.7, 0.85])
def test_a_page_on_the_first_day_does_not_hide_the_climb(rng, phase):
    row = np.arange(14 * 1440)
    used = rng.normal(500 + 0.004 * row + 20 * np.sin(np.pi * (row / 1440 + phase)) ** 2)
    assert open_rows(run(table(used=used)), len(row))[10 * 1440 :].mean() < 0.05


def test_a_trend_takes_both_levels_of_a_shift_along(rng):
    row = np.arange(9000)
    load = rng.normal(300 + 80 * (row % 96 > 40) + row / 200)
    result = run(table(900, load=load))
    assert open_rows(result, len(row))[2000:].mean() < 0.05, rows_of(pages(result))


@pytest.mark.parametrize("kept", [0, 0.9])
@pytest.mark.parametrize(("pace", "new_pace"), [(0.005, 0.02), (-0.0005, 0.01), (0.005, -0.01)])
def test_a_trend_that_turns_or_speeds_up_pages_and_its_repair_does_not(rng, pace, new_pace, kept):
    extra = np.r_[np.zeros(7500), (new_pace - pace) * np.arange(2000), np.zeros(1000)]
    used = 300 + pace * np.arange(len(extra)) + extra + smooth_noise(rng, len(extra), kept)
    result = run(table(30, used=used))
    is_open = open_rows(result, len(used))
    assert is_open[9300:9500].all() and not is_open[-1]
    assert not pages(result, 9600)


def test_a_climb_in_whole_digits_pages(rng):
    row = np.arange(9500)
    climb = steps((0, 7500), (0.02, 2000)).cumsum()
    level = 2 * np.round((300 + 6 * (row % 96 < 4) + climb + smooth_noise(rng, len(row), 0.5)) / 2)
    assert open_rows(run(table(900, level=level)), len(row))[8800:].all()


@pytest.mark.parametrize("pace", [0.03, -0.03])
def test_a_new_pace_after_a_step_of_a_trend_is_never_taken_for_a_recovery(rng, pace):
    row = np.arange(17_000)
    used = 300 + row / 1000 - 6 * (row >= 8000) + pace * np.maximum(row - 9200, 0)
    assert open_rows(run(table(used=rng.normal(used))), len(row))[10_000:].all()


@pytest.mark.parametrize("start", [3600, 4000, 4400, 4800])
def test_a_climb_that_begins_as_a_period_is_found_stays_open(rng, start):
    row = np.arange(start + 6000)
    load = 300 + 30 * swell(len(row), 1440) + 0.01 * np.maximum(row - start, 0)
    load += smooth_noise(rng, len(row), 0.5)
    assert open_rows(run(table(None, load=load)), len(row))[-1500:].all()


def test_a_trend_that_gently_turns_round_under_a_day_pages(rng):
    row = np.arange(17_000)
    used = 300 + row / 1000 + 6 * swell(len(row), 1440) - 0.004 * np.maximum(row - 9500, 0)
    assert open_rows(run(table(used=rng.normal(used))), len(row))[-1000:].all()


def test_a_faint_climb_since_the_start_seldom_keeps_an_incident_open():
    row = np.arange(7000)
    loads = [np.random.default_rng(seed).normal(300 + row / 2000) for seed in range(60)]
    shares = [open_rows(run(table(900, load=load)), len(row))[3000:].mean() for load in loads]
    assert np.mean(shares) < 0.003
