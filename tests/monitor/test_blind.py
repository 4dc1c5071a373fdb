"""Faults that anyone would see on a chart, and that an average or an old peak could hide."""

import itertools

import numpy as np
import pytest
from river import datasets
from scipy.signal import lfilter

from river_sonar import Monitor

from .streams import (
    DAY,
    Case,
    faulty,
    numbered,
    open_rows,
    pages,
    rows_of,
    run,
    steps,
    swell,
    table,
    working_weeks,
)


def assert_pages(frame, start, within, **options):
    later = rows_of(pages(run(frame, **options), start, kind=None))
    assert later and later[0] < start + within, f"from row {start}, pages at {later[:5]}"


def test_each_loss_in_rivers_water_flow():
    rows = [x | {"flow": flow} for x, flow in datasets.WaterFlow()]
    result = Monitor(time="Time", seed=1).monitor_many(rows)
    assert all(pages(result, loss, loss + 6) for loss in (92, 210, 871)), rows_of(pages(result))
    assert len(pages(result)) <= 6


def test_odd_values_at_boot_hide_no_later_fault(case):
    X, size = case.rng.normal(50, 1, (21_000, 2)), case.pick("size", 8, -8, 15)
    X[: case.pick("odd_rows", 10, 1, 25), 0] = case.pick("odd_value", 65_535, 0, -9999)
    starts = [2500, 5000, 10_000, 20_000]
    for start in starts:
        X[start : start + 30, 0] += size
    result = run(case.table(**numbered(X)))
    assert [start for start in starts if not pages(result, start, start + 30)] == []


def test_an_outage_at_the_weekend(case):
    step = case.pick("step", 300, 120, 600)
    requests = working_weeks(case.rng, 6, step, case.pick("peak", 400, 1000, 5000))
    start = (case.pick("day", 40, 33, 41) * DAY + case.pick("hour", 10, 12) * 3600) // step
    requests[start : start + 4 * 3600 // step] = 0
    assert_pages(case.table(step, requests=requests), start, 12)


def test_solar_output_in_the_dark(case):
    step, n_days = case.pick("step", 300, 120, 600), case.pick("days", 22, 12, 40)
    day = DAY // step
    clouds = np.repeat(case.rng.uniform(0.45, 1, n_days), day)
    clouds *= case.rng.uniform(0.8, 1, len(clouds))
    watts = 5000 * clouds * np.clip(2 * swell(len(clouds), day) - 1, 0, None)
    start, length = (n_days - 2) * day + 1800 // step, 3 * 3600 // step
    watts[start : start + length] = case.rng.normal(case.pick("watts", 300, 150, 900), 10, length)
    assert_pages(case.table(step, watts=watts.round()), start, length)


def test_a_step_among_dropouts_that_have_always_come(case):
    level = case.rng.normal(steps((100, 4000), (100 + case.pick("size", 20, 50), 300)))
    level[case.rng.random(len(level)) < case.pick("share", 0.02, 0.05)] = 0
    assert_pages(case.table(level=level), 4000, 60)


def test_a_compressor_that_no_longer_rests(case):
    pace, rng = case.pick("pace", 1, 2, 3), case.rng
    running = []
    while len(running) < 8000:
        running += [1] * pace * rng.integers(10, 18) + [0] * pace * rng.integers(20, 40)
    running = np.array(running[:8000] + [1] * 480)
    watts = rng.normal(np.where(running, 144, 4), np.where(running, 3.3, 0.3))
    assert_pages(case.table(watts=watts), 8000, 120 * pace)


def test_a_heap_whose_floor_rises(case):
    """Less is freed at each collection, and the page comes before 700 of 900 MB survive."""
    climb, pace = case.pick("climb", 4000, 2500, 8000), case.pick("pace", 3, 2, 6)
    survivors = 200 + 650 * np.clip((np.arange(5000 + climb) - 5000) / climb, 0, 1)
    allocations = case.rng.gamma(4, pace, len(survivors))
    heap = itertools.accumulate(
        zip(allocations, case.rng.normal(survivors, 10), strict=True),
        lambda used, row: used + row[0] if used + row[0] < 900 else row[1],
        initial=200,
    )
    assert_pages(case.table(heap=list(heap)[1:]), 5000, climb * 500 / 650)


def test_a_daily_total_that_falls_short_on_a_weekday(case):
    day, failure = np.arange(150), case.pick("day", 142, 101, 126)
    total = 50_000 + case.pick("growth", 150, 0, 300) * day
    total = total * np.where(day % 7 >= 5, 0.3, 1) * case.rng.normal(1, 0.03, len(day))
    total[failure] *= case.pick("share", 0.4, 0.3, 0.5)
    assert_pages(table(DAY, loaded=total.round() * case.unit), failure, 1)


def test_a_pump_that_delivers_too_little_for_its_speed(case):
    rng, turn, share = case.rng, case.pick("turn", 300, 150, 500), case.pick("share", 0.7, 0.6)
    speed = np.repeat(rng.choice([0, 0.6, 0.8, 1], 30_000 // turn, p=[0.2, 0.2, 0.2, 0.4]), turn)
    starts, efficiency = range(15_100, 30_000, 3300), np.ones(len(speed))
    for start in starts:
        speed[start - 100 : start + 200] = rng.choice([0.6, 0.8, 1])
        efficiency[start : start + 45] = share
    flow, amps = efficiency * rng.normal(120 * speed, 2), rng.normal(12 * speed**3, 0.15)
    result = run(case.table(speed=50 * speed, flow=flow, amps=amps))
    caught = [page for start in starts for page in pages(result, start, start + 45)[:1]]
    assert [page.features[0].name for page in caught] == ["flow"] * len(caught)
    n_caught = len(caught)
    assert n_caught >= 4
    assert len(pages(result, 10_000)) - n_caught <= 4


@pytest.mark.parametrize("seed", [336, 425, 462])
def test_that_pump_when_its_modes_seem_periodic_or_one_is_rare(seed):
    test_a_pump_that_delivers_too_little_for_its_speed(Case(seed, False, ""))


def test_a_least_change_on_every_reading(case):
    calm = case.pick("calm", 5000, 300, 1500)
    frame = case.table(cpu=case.rng.normal(steps((18, calm), (92, 400), (18, 600)), 1.5))
    sizes = dict.fromkeys(frame.columns.drop("time"), 15) | {"cpu": 15 * case.unit}
    assert_pages(frame, calm, 5, least_change=sizes, direction={"cpu": "up"})
    assert run(frame, least_change=sizes).alarms[calm + 5 : calm + 400].all()


def test_a_plant_that_rests_at_night_and_falls_silent_by_day(case):
    step, stop = case.pick("step", 60, 30, 120), case.pick("hour", 9, 7, 14)
    frame = case.table(step, flow=case.rng.normal(120, 4, 12 * DAY // step))
    hour, day = frame.time.dt.hour, (frame.time - frame.time[0]).dt.days
    frame = frame[hour.between(6, 21) & ~((day == 10) & hour.between(stop, stop + 5))]
    shift = 16 * 3600 // step
    silences = pages(run(frame), 6 * shift, kind="silent")
    assert rows_of(silences) == [10 * shift + (stop - 6) * 3600 // step]


def test_a_weekday_of_small_counts_at_a_tenth_of_its_load(case):
    requests = working_weeks(case.rng, 7, 1800, peak=case.pick("peak", 52, 100))
    friday = slice(46 * 48, 47 * 48)
    requests[friday] = case.rng.binomial(requests[friday], 0.1)
    assert pages(run(case.table(1800, requests=requests)), friday.start, friday.start + 29)


def test_a_tie_is_found_among_many_readings(case):
    rng, width = case.rng, case.pick("width", 12, 7, 30)
    load = lfilter([1], [1, -0.9], rng.normal(size=5300))
    readings = numbered(rng.normal(size=(5300, width)))
    first, second = rng.choice(list(readings), 2, replace=False)
    readings[first] = rng.normal(load, 0.05)
    readings[second] = rng.normal(load + 1.5 * (np.arange(5300) >= 5000), 0.05)
    assert pages(run(case.table(**readings)), 5000, 5050)


def test_the_way_back_from_an_accepted_change_hides_no_later_fault(rng):
    frame = faulty(rng, 4100, (2000, 700, 0, -100), (4000, 100, 0, 30), width=1)
    assert rows_of(pages(run(frame, patience=600), 2000)) == [2000, 4000]


@pytest.mark.parametrize("seed", range(6))
def test_a_leap_of_a_wandering_reading_pages_on_any_budget_even_inside_its_range(seed):
    walk = np.random.default_rng(seed).normal(size=5020).cumsum()
    walk[5000:] -= 30 * np.sign(walk[5000] - walk[3000:5000].mean())
    assert pages(run(table(walk=walk), budget=0.01), 5000, 5005)


@pytest.mark.parametrize("way", [1, -1])
def test_a_floor_that_closes_in_pages_on_any_budget_and_lasts_until_a_restart(rng, way):
    floors = np.r_[np.interp(np.arange(8500), (5000, 9000), (200, 850)), np.full(600, 200)]
    used = [200.0]
    for floor, step in zip(floors, rng.gamma(4, 3, len(floors)), strict=True):
        used.append(used[-1] + step if used[-1] + step < 900 else rng.normal(floor, 10))
    is_open = open_rows(run(table(heap=1000 + way * np.array(used)), budget=0.01), len(used))
    assert is_open[7300:8500].all()
    assert not is_open[8900:].any()


@pytest.mark.parametrize("length", [2000, 8000])
def test_a_reading_that_used_to_keep_coming_back_and_climbs_away(rng, length):
    wander = lfilter([0.243], [1, -0.97], rng.normal(size=12_000 + length))
    ramp = np.interp(np.arange(12_000 + length), (12_000, 12_000 + length), (0, 14))
    assert pages(run(table(temp=50 + wander + ramp)), 12_000)
