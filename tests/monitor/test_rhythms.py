"""A rhythm is learned whenever the stream begins, however fast its rows, and wherever its steps."""

import pickle

import numpy as np
import pytest

from river_sonar import Monitor

from .streams import DAY, monitor_for, open_rows, pages, rows_of, run, swell, table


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
def test_a_week_is_known_by_its_fourth_turn(first_day):
    shape = np.tile(np.repeat([1, 1, 1, 1, 1, 0.15, 0.15], 96), 5) * swell(35 * 96, 96)
    load = np.random.default_rng(1).normal(20 + 400 * shape, 3)[first_day * 96 :][: 28 * 96]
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
