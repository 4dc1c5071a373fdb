"""What happens before a daily rhythm has been learned must not spoil the days that follow."""

import numpy as np
import pytest

from .streams import nights, open_rows, pages, rows_of, run, swell, table, working_weeks

DAY = 1440


def days(rng, phase, rising=0.5, n_days=8, day=DAY):
    """A straight climb for this share of each day, and a straight fall for the rest."""
    hours = (np.arange(n_days * day) / day + phase) % 1
    return rng.normal(np.interp(hours, [0, rising, 1], [30, 90, 30]))


@pytest.mark.parametrize("start", [800, 1200, 2200, 2600])
@pytest.mark.parametrize("phase", [0.1, 0.4, 0.7])
def test_a_fault_in_the_first_two_days_is_not_expected_again(rng, phase, start):
    load = days(rng, phase)
    load[start : start + 120] += 150
    result = run(table(load=load))
    assert open_rows(result, len(load))[start + 10 : start + 120].all()
    assert rows_of(pages(result, 3 * DAY)) == []
    assert not open_rows(result, len(load))[6 * DAY :].any()


@pytest.mark.parametrize("start", [2300, 2500, 2700])
def test_a_fault_at_an_hour_that_has_been_seen_only_in_an_incident_stays_open(rng, start):
    load = days(rng, 0)
    load[start : start + 150] += 100
    assert open_rows(run(table(load=load)), len(load))[start + 10 : start + 150].all()


def test_a_morning_that_climbs_unevenly_is_not_a_trend_for_ever():
    day, n_stuck = 2 * DAY, 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        hours = np.arange(8 * day) / day % 1
        paces = np.repeat(rng.uniform(0.3, 1.7, 36), day // 36).cumsum()
        morning = np.tile(paces / paces[day * 3 // 4], 8)
        load = rng.normal(100 + 200 * np.minimum(morning, 4 * (1 - hours)), 0.5)
        n_stuck += open_rows(run(table(30, load=load)), len(load))[-2 * day :].all()
    assert n_stuck == 0


@pytest.mark.parametrize("start", [150, 400, 700])
def test_a_young_smooth_reading_that_leaps_out_of_its_range_pages(rng, start):
    load = rng.normal(100 + 60 * swell(2000, 288))
    load[start : start + 20] += 180
    assert open_rows(run(table(300, load=load)), len(load))[start + 3 : start + 20].all()


def test_a_fall_to_where_it_began_is_no_such_leap():
    rng = np.random.default_rng(4)
    heap = rng.normal(rng.uniform(0.8, 1.2, 22_500).cumsum() % 300, 1.5)[:500]
    assert not pages(run(table(300, heap=heap)))


@pytest.mark.parametrize("night", range(4, 9))
def test_an_early_fault_does_not_become_the_level_of_a_job(rng, night):
    flow = nights(rng, minutes=60)["flow"]
    flow[night * 288 + 100 : night * 288 + 160] += 120
    assert rows_of(pages(run(table(300, flow=flow)), 11 * 288)) == []


def test_an_early_fault_does_not_lift_the_nights_of_solar_panels():
    row, n_stuck = np.arange(20 * 96), 0
    sun = np.maximum(0, np.sin(2 * np.pi * row / 96))
    for seed in range(150):
        rng = np.random.default_rng(seed)
        power, start = sun * rng.normal(100, 4, len(row)), rng.integers(7, 10) * 96 + seed % 20
        power[start : start + 13] += 400
        n_stuck += open_rows(run(table(900, power=power)), len(row))[-200:].all()
    assert n_stuck == 0


def test_a_chance_surprise_does_not_let_a_holiday_into_the_day():
    requests, start = working_weeks(np.random.default_rng(502), 7, 300), 35 * 288
    requests[start : start + 288] = requests[start - 8 * 288 : start - 7 * 288]
    assert rows_of(pages(run(table(300, requests=requests)), start + 288)) == []
