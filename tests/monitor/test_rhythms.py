"""A rhythm is learned whenever the stream begins, however fast its rows, and wherever its steps."""

import pickle

import numpy as np
import pandas as pd
import pytest

from river_sonar import Monitor
from tests.shared import shared_path

from .streams import DAY, monitor_for, open_rows, pages, rows_of, run, smooth_noise, swell, table


def widths(result, name, start):
    low, high = result.expected[name][start:].T
    return high - low


@pytest.mark.parametrize("phase", np.arange(8) / 8 + 0.01)
@pytest.mark.parametrize("day", [96, 1440, 2880])
def test_a_daily_cycle_gets_a_tight_range_whenever_it_begins(day, phase):
    turn = 2 * np.pi * (np.arange(9 * day) / day + phase)
    result = run(
        table(DAY // day, temp=np.random.default_rng(1).normal(60 + 10 * np.sin(turn), 0.5))
    )
    assert not open_rows(result, 9 * day)[4 * day :].any()
    assert widths(result, "temp", 7 * day).max() < 7


@pytest.mark.parametrize("minute", [1.5, 3, 4.5])
def test_a_shift_that_starts_between_round_times_is_routine(minute):
    hour = (np.arange(8 * 8640) / 360 - minute / 60) % 24
    load = np.random.default_rng(1).normal(np.where((hour > 8) & (hour < 17), 140, 60), 0.5)
    load[-4000:-3970] -= 8
    assert rows_of(pages(run(table(10, load=load)), 4 * 8640)) == [len(load) - 4000]


@pytest.mark.parametrize("first_day", [0, 3, 5])
@pytest.mark.parametrize("seed", range(3))
def test_a_week_is_known_by_its_fourth_turn(first_day, seed):
    shape = np.tile(np.repeat([1, 1, 1, 1, 1, 0.15, 0.15], 96), 5) * swell(35 * 96, 96)
    load = np.random.default_rng(seed).normal(20 + 400 * shape, 3)[first_day * 96 :][: 28 * 96]
    assert np.median(widths(run(table(900, load=load)), "load", 21 * 96)) < 40


def test_rows_that_lack_their_time_are_taken_to_follow_the_last():
    load = np.random.default_rng(1).normal(20 + 60 * swell(10 * 288, 288), 1)
    times, noon = 300.0 * np.arange(len(load)), 9 * 288 + 140
    times[noon : noon + 4] = np.nan
    assert not pages(Monitor(seed=1).monitor_many(load[:, None], times=times), noon)


def growth_that_stops(rng, pace):
    return table(disk=rng.normal(20 + pace * np.minimum(np.arange(9000), 6000), 0.5))


@pytest.mark.parametrize("pace", [0.03, 0.2])
def test_growth_that_stops_pages_and_can_be_accepted(rng, pace):
    frame = growth_that_stops(rng, pace)
    found = pages(run(frame), 6000, 6200)
    assert found
    monitor, at = monitor_for(frame), found[0].row + 30
    monitor.monitor_many(frame[:at])
    monitor = pickle.loads(pickle.dumps(monitor))  # as `river-sonar accept` finds it
    monitor.accept(found[0].id)
    assert not pages(monitor.monitor_many(frame[at:]))


def test_one_wild_value_on_a_steep_trend_pages(rng):
    level = rng.normal(np.arange(5000.0), 0.01)
    level[4500] += 50
    assert pages(run(table(level=level)), 4500, 4501)


@pytest.mark.parametrize("seed", [9, 12, 30, 147])
def test_nights_of_exactly_nothing_get_a_narrow_range_whatever_the_weather(seed):
    rng, sun = np.random.default_rng(seed), np.clip(2 * swell(22 * 288, 288) - 1, 0, None)
    watts = 5000 * sun * np.repeat(rng.uniform(0.45, 1, 22), 288) * rng.uniform(0.8, 1, len(sun))
    watts[20 * 288 + 6 :][:36] = 120
    result = run(table(300, watts=watts.round()))
    assert widths(result, "watts", 20 * 288)[:6].max() < 30
    assert pages(result, 20 * 288 + 6, 20 * 288 + 10)


def test_a_weekly_job_in_nights_of_exactly_nothing_becomes_routine(rng):
    hour = np.arange(10 * 7 * 96) / 4
    is_job = (hour % 168 >= 50) & (hour % 168 < 52)
    is_on = ((hour % 24 >= 8) & (hour % 24 < 18)) | is_job
    assert not pages(run(table(900, watts=is_on * rng.normal(500, 10, len(hour)))), 5 * 7 * 96)


@pytest.mark.parametrize("is_timed", [True, False])
def test_a_faint_rhythm_on_a_trend_is_learned(rng, is_timed):
    load = rng.normal(50 + 6 * swell(6000, 288) + 0.01 * np.arange(6000))
    assert np.median(widths(run(table(300 if is_timed else None, load=load)), "load", 5000)) < 10


@pytest.mark.parametrize("length", [25, 53])
def test_a_fault_does_not_spoil_a_period_that_was_found(length):
    load = np.random.default_rng(length).normal(20 * swell(4000, 96))
    load[2000 : 2000 + length] += 1000
    assert rows_of(pages(run(table(None, load=load)), 1000)) == [2000]


def test_two_faults_are_no_period(rng):
    load = rng.normal(size=5000)
    load[1200:1260] = load[1960:2020] = 1e6
    assert widths(run(table(load=load)), "load", 2100).max() < 10


def test_a_rhythm_that_lasted_a_few_days_is_not_missed_for_good():
    """A spare pump runs by the clock for three days, after five months of rest."""
    plant = pd.read_csv(shared_path("data/streams/batadal_ctown.csv.gz"))
    assert not open_rows(run(plant.iloc[:, [0, 18]]), len(plant))[4300:5300].any()


@pytest.mark.parametrize("seed", range(4))
def test_a_faint_period_is_not_given_up_for_a_multiple_of_it(seed):
    load = np.random.default_rng(seed).normal(6 * swell(4000, 96))
    frame = table(None, load=load)
    middle = monitor_for(frame).monitor_many(frame, expected=True).expected["load"].mean(1)
    assert np.abs(middle - 6 * swell(4000, 96))[1900:2500].mean() < 0.6


@pytest.mark.parametrize("seed", range(8))
def test_a_day_is_found_under_noise_that_lasts_for_hours(seed):
    noise = smooth_noise(np.random.default_rng(seed), 10 * 1440, 0.98)
    frame = table(load=(30 + 60 * swell(len(noise), 1440)) * np.exp(0.15 * noise))
    _, at_midnight = monitor_for(frame).monitor_many(frame, expected=True).expected["load"][-1]
    assert at_midnight < 90  # which is usual at noon


def test_a_rough_spell_does_not_cost_a_job_its_period(rng):
    load = rng.normal(10 + 30 * (np.arange(12_000) % 60 < 3))
    load[8000:10_500] += rng.normal(0, 9, 2500)
    is_open = open_rows(run(table(load=load)), len(load))
    assert is_open[8030:10_500].all() and not is_open[10_800:].any()
