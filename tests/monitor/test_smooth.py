"""The promises on readings whose noise carries over from one value to the next."""

import numpy as np
import pytest

from .streams import (
    course,
    monitor_for,
    numbered,
    open_rows,
    pages,
    run,
    smooth_noise,
    steps,
    swell,
    table,
)

CALM = 8000


def swaying(rng, n_rows, kept):
    return 300 + smooth_noise(rng, n_rows, kept)


def climb(size, n_rows):
    return np.r_[np.zeros(CALM), np.linspace(0, size, n_rows)]


@pytest.mark.parametrize("kept", [0.8, 0.9, 0.97])
@pytest.mark.parametrize("size, n_rows", [(30, 10_000), (-40, 40_000)])
def test_wear_stays_open_and_turns_critical(rng, kept, size, n_rows):
    wear = climb(size, n_rows)
    result = run(table(temp=wear + swaying(rng, len(wear), kept)))
    assert open_rows(result, len(wear))[abs(wear) > 18].all()
    assert pages(result)[-1].severity == "critical"


@pytest.mark.parametrize("kept", [0.9, 0.97, 0.99])
def test_a_larger_fault_hides_no_later_leap(rng, kept):
    fault = steps((0, CALM), (200, 100), (0, 700), (20, 20))
    result = run(table(temp=fault + swaying(rng, len(fault), kept)))
    assert pages(result, len(fault) - 20, len(fault) - 15)


@pytest.mark.parametrize("seed", range(4))
def test_the_repair_of_a_climb_under_a_daily_cycle_is_a_recovery(seed):
    fault = np.r_[climb(30, 1000), np.zeros(900)]
    load = fault + swaying(np.random.default_rng(seed), len(fault), 0.5)
    result = run(table(300, load=load + 20 * swell(len(fault), 288)))
    assert open_rows(result, len(fault))[CALM + 999]
    assert course(result, CALM + 1000)[:1] == ["recovered"]


def test_four_days_that_are_in_line_by_chance_excuse_no_wear(rng):
    wear = climb(40, 20_000)[CALM - 5760 :]
    noise = swaying(rng, len(wear), 0.9) - 300
    for day in range(4):
        one_day = noise[1440 * day : 1440 * (day + 1)]
        one_day += 0.15 * day - one_day.mean()
    assert pages(run(table(temp=300 + wear + noise)), 5760, 5760 + 6000)


@pytest.mark.parametrize("seed", range(3))
def test_spikes_on_a_long_climb_are_not_taken_for_modes(seed):
    wear = climb(-30, 45_000)
    spikes = np.exp(0.5 * (swaying(np.random.default_rng(seed), len(wear), 0.9) - 300)) / 0.6
    result = run(table(300, load=300 + wear + spikes + 20 * swell(len(wear), 288)))
    assert not [
        one for one in result.events if (one.event, one.severity) == ("accepted", "critical")
    ]


@pytest.mark.parametrize("seed", [113, 132, 1260])
def test_a_random_walk_that_began_slowly_is_not_critical(seed):
    walk = np.random.default_rng(seed).normal(size=3500).cumsum()
    assert {page.severity for page in pages(run(table(1, level=walk)))} <= {"warning"}


@pytest.mark.parametrize("seed", [253, 11188, 20020, 40024, 201404, 513040])
def test_a_random_walk_that_was_level_by_chance_alarms_on_few_rows(seed):
    walks = np.random.default_rng(seed).normal(size=(50_000, 3)).cumsum(0)
    assert run(table(1, **numbered(walks))).alarms[5000:].mean() < 0.04


def test_a_warning_about_a_walk_does_not_alarm_on_all_its_rows():
    walks = np.random.default_rng(600530).normal(size=(50_000, 3)).cumsum(0)
    result = run(table(1, **numbered(walks)))
    is_open = open_rows(result, 50_000)
    assert is_open.sum() > 5000 and result.alarms[is_open].mean() < 0.1


def test_accepting_such_a_warning_lowers_the_threshold_at_once():
    frame = table(1, **numbered(np.random.default_rng(600530).normal(size=(35_000, 3)).cumsum(0)))
    monitor = monitor_for(frame)
    before = monitor.monitor_many(frame[:-1])
    monitor.accept(pages(before)[-1].id)
    assert monitor.monitor_many(frame[-1:]).thresholds[0] < before.thresholds[-1]


def test_a_step_of_a_smooth_reading_alarms_for_as_long_as_it_is_open(rng):
    level = swaying(rng, 9000, 0.99)
    level[7000:] += 15 * level.std()
    assert run(table(level=level)).alarms[7000:].mean() > 0.95


@pytest.mark.parametrize("seed", [510034, 510486, 510969])
def test_a_range_does_not_run_away_along_a_trend_that_a_walk_made_by_chance(seed):
    walks = np.random.default_rng(seed).normal(size=(20_000, 3)).cumsum(0)
    assert run(table(1, **numbered(walks))).alarms[5000:].mean() < 0.1


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_slow_wear_pages_though_the_reading_sways_slowly(seed):
    wear = climb(40, 40_000)
    result = run(table(temp=wear + swaying(np.random.default_rng(seed), len(wear), 0.995)))
    assert open_rows(result, len(wear))[wear > 25].all()


def test_a_long_incident_does_not_sink_the_threshold():
    frame = table(1, **numbered(np.random.default_rng(513040).normal(size=(45_000, 3)).cumsum(0)))
    monitor = monitor_for(frame)
    result = monitor.monitor_many(frame[:-1])
    assert open_rows(result, len(frame))[25_000:].all()
    assert result.thresholds[25_000:].min() >= result.thresholds[25_000]
    monitor.alpha = 0.2
    assert monitor.monitor_many(frame[-1:]).thresholds[0] < result.thresholds[-1]


def test_a_step_has_not_recovered_when_the_reading_sways_into_its_range():
    courses = []
    for seed in range(12):
        level = 50 + swaying(np.random.default_rng(seed), 11_000, 0.98)
        level[9000:] += 4.5 * level.std()
        courses += course(run(table(level=level)), 9000)[1:2]
    assert courses.count("recovered") <= 3, courses


def test_a_steep_climb_pages_though_the_reading_may_be_a_walk():
    n_paged = 0
    for seed in range(12):
        temp = 60 + smooth_noise(np.random.default_rng(seed), 10_000, 0.999)
        temp[7000:] += np.linspace(0, 14, 3000)
        n_paged += bool(pages(run(table(temp=temp)), 7000))
    assert n_paged >= 9


def test_an_earlier_fault_does_not_hide_a_smaller_leap(rng):
    level = swaying(rng, 9000, 0.99)
    width = np.ptp(level[5000:])
    level[7000:7400] += 10 * width
    level[8900:] += level[5000:7000].max() + 1.1 * width - level[8900]
    assert pages(run(table(level=level), budget=0.01), 8900, 8910)
