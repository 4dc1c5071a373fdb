"""Lasting changes that stay inside a reading's range, and wild values that could stretch it."""

import numpy as np
import pytest

from .streams import (
    DAY,
    monitor_for,
    numbered,
    open_rows,
    pages,
    rows_of,
    run,
    steps,
    swell,
    table,
)


def assert_pages_and_stays_open(frame, start, within, name):
    result = run(frame)
    assert pages(result, start, start + within, name), rows_of(pages(result))
    assert open_rows(result, len(frame), name)[start + within : start + 400].all()


def test_a_flag_that_starts_to_flap_or_stays_up(case):
    chance = steps((case.pick("rare", 0.003, 0.01), 8000), (case.pick("often", 0.5, 1), 400))
    frame = case.table(flow=case.rng.normal(100, 5, 8400))
    frame["fault"] = 1.0 * (case.rng.random(8400) < chance)
    assert_pages_and_stays_open(frame, 8000, 100, "fault")


@pytest.mark.parametrize(("width", "swing"), [(1, 20), (20, 20), (20, 0)])
def test_a_plain_step_alarms_for_as_long_as_it_lasts(rng, width, swing):
    X = rng.normal(size=(7000, width)) + swing * swell(7000, 288)[:, None]
    X[5000:, 0] += 15
    assert run(table(300, **numbered(X))).alarms[5005:].mean() > 0.95


def test_a_set_point_that_is_back_stays_recovered():
    speed = steps((30, 600), (50, 300), (0, 300), (50, 600), (0, 600), (30, 1000))
    flow = np.random.default_rng(2).normal(2.4 * speed, 2)
    assert not open_rows(run(table(speed=speed, flow=flow)), len(speed))[2440:].any()


def test_noise_that_dies_away(case):
    level = case.rng.normal(50, steps((1, 5000), (case.pick("left", 0.03, 0.01), 400)))
    assert_pages_and_stays_open(case.table(level=level), 5000, 200, "level")


@pytest.mark.parametrize("code", [-9999, 65_535])
def test_a_step_among_far_codes(case, code):
    temp = case.rng.normal(steps((20, 4000), (20 + case.pick("size", 10, -10), 400)), 0.5)
    temp[case.rng.random(len(temp)) < case.pick("share", 0.02, 0.01)] = code
    assert_pages_and_stays_open(table(temp=temp), 4000, 100, "temp")


def test_a_small_step_in_every_reading(case):
    X = case.rng.normal(size=(5200, case.pick("width", 8, 16)))
    X[5000:] += 2
    assert pages(run(table(**numbered(X))), 5000, 5100)


@pytest.mark.parametrize("wild_at", [150, 4500])
def test_one_wild_value_hides_no_later_step(case, wild_at):
    level = case.rng.normal(steps((50, wild_at + 300), (62, 100)))
    level[wild_at] = case.pick("wild", 1e6, -9999)
    assert pages(run(case.table(level=level)), wild_at + 300, wild_at + 330, "level")


def test_an_outage_in_daylight_leaves_the_next_days_range_as_it_was(rng):
    watts = 5000 * np.repeat(rng.uniform(0.6, 1, 23), 288) * rng.uniform(0.8, 1, 23 * 288)
    watts *= np.clip(2 * swell(len(watts), 288) - 1, 0, None)
    starts = [20 * 288 + 120, 22 * 288 + 120]
    for start in starts:
        watts[start : start + 60] = 0
    result = run(table(300, watts=watts.round()))
    assert [bool(pages(result, start, start + 36)) for start in starts] == [True, True]


def open_share_of_modes(seed):
    """Of a pump that changes its speed at random, once it has shown each speed many times."""
    rng = np.random.default_rng(seed)
    speed = np.repeat(rng.choice([0, 0.6, 0.8, 1], 200), rng.integers(50, 400, 200))
    result = run(table(speed=50 * speed, flow=rng.normal(120 * speed, 2)))
    return open_rows(result, len(speed))[25_000:].mean()


def test_modes_that_seem_periodic_for_a_while_leave_no_incident_open_for_good():
    shares = np.array([open_share_of_modes(seed) for seed in range(40)])
    assert shares.max() < 0.9, shares.round(2)
    assert shares.mean() < 0.1


def unpunctual_load(seed):
    rng, day = np.random.default_rng(seed), DAY // 300
    load = rng.normal(100, 2, 40 * day)
    for start in np.arange(40) * day + rng.integers(24, 32, 40):
        load[start : start + rng.integers(5, 10)] += 60
    return load, day


def unpunctual_job(seed):
    """After two weeks: its pages, whether the same job pages in an afternoon, and the mutes."""
    load, day = unpunctual_load(seed)
    afternoon = 38 * day + 170
    load[afternoon : afternoon + 6] += 60
    monitor = monitor_for(frame := table(300, load=load))
    result = monitor.monitor_many(frame)
    is_caught = bool(pages(result, afternoon, afternoon + 8))
    return len(pages(result, 14 * day, afternoon)), is_caught, monitor.mutes


def test_an_unpunctual_job_becomes_a_listed_mute_and_another_hour_mostly_pages():
    n_pages, is_caught, mutes = zip(*map(unpunctual_job, range(30)), strict=True)
    assert np.mean(n_pages) <= 3
    assert np.mean(is_caught) >= 0.7
    assert {mute.reason for some in mutes for mute in some} == {"routine"}


def test_a_jobs_mute_that_is_undone_does_not_come_straight_back():
    load, day = unpunctual_load(3)
    monitor, n_days = monitor_for(frame := table(300, load=load)), 0
    while not monitor.mutes:
        assert n_days < 20
        monitor.monitor_many(frame[n_days * day : (n_days := n_days + 1) * day])
    for mute in monitor.mutes:
        monitor.undo(mute.id)
    assert pages(monitor.monitor_many(frame[n_days * day : (n_days + 4) * day]))
    assert not monitor.mutes


@pytest.mark.parametrize("left", [0.15, 0.02])
def test_noise_that_dies_at_once_pages_once_among_others(rng, left):
    columns = {f"x{j}": rng.normal(50, 1, 8000) for j in range(5)}
    columns["x0"] = rng.normal(50, steps((1, 5000), (left, 3000)))
    result = run(table(**columns), budget=0.01)
    assert len(pages(result, 5000, name="x0")) == 1
    assert open_rows(result, 8000, "x0")[5100:5600].all()


@pytest.mark.parametrize("calm", [700, 1000, 1500, 2000])
def test_a_flag_whose_first_values_were_calm_does_not_drift(rng, calm):
    flag = 1.0 * (rng.random(8000) < steps((0, calm), (0.004, 8000 - calm)))
    flag[calm // 2] = 1
    assert not open_rows(run(table(flag=flag)), 8000)[5000:].all()


def test_scattered_bursts_get_no_daily_rest(rng):
    """Or each would page, at an hour that had been quiet for days."""
    n_pages = 0
    for _ in range(20):
        errors = np.repeat(rng.random(4000) < 0.01, 5) * rng.poisson(4, 20_000)
        result = run(table(errors=errors), budget=0.01)
        n_pages = max(n_pages, len(pages(result, 12_000)))
    assert n_pages < 4
