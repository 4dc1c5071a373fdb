"""A real reading has spikes, small steps and habits of its own. None may hide a large fault."""

import numpy as np
import pandas as pd
import pytest

from ..shared import shared_path
from .streams import course, open_rows, pages, run, steps, swell, table

START = 6000


def ramp(n_rows, pace):
    return pace * np.maximum(np.arange(n_rows) - START, 0)


@pytest.mark.parametrize("way", [1, -1])
def test_a_spike_the_other_way_does_not_end_a_creep(rng, way):
    flow = rng.normal(500 + ramp(START + 4000, way * 0.003))
    flow[START + 2300] -= way * 60
    assert open_rows(run(table(flow=flow)), len(flow))[START + 2200 :].all()


@pytest.mark.parametrize(
    ("stream", "column", "start", "pace"), [("asd_12", 10, 3710, 7.5e-5), ("asd_9", 9, 5610, 5e-5)]
)
def test_a_creep_does_not_cost_a_reading_its_period_and_so_recover(stream, column, start, pace):
    load = pd.read_csv(shared_path(f"data/streams/{stream}.csv.gz")).iloc[: start + 5000, column]
    load = load.to_numpy() + pace * np.maximum(np.arange(len(load)) - start, 0)
    assert open_rows(run(table(None, load=load)), len(load))[start + 2600 :].all()


def test_small_steps_of_its_own_do_not_make_an_outage_a_mode(rng):
    own = np.tile(steps((0, 900), (4, 700)), 6)
    own[:3000] = 0
    delay = rng.normal(200 + own + steps((0, 2800), (70, 6800)), 0.2)
    assert open_rows(run(table(delay=delay)), len(delay))[2810:].all()


def test_a_short_period_that_has_just_been_found_does_not_take_in_a_fault():
    row = np.arange(9000)
    calm = np.random.default_rng(1).normal(50 + (row > 3000) * (row % 6 < 3), 0.3)
    for start in range(5000, 5800, 12):
        load = (calm + 200 * (row >= start))[: start + 200]
        assert open_rows(run(table(None, load=load)), len(load))[start + 5 :].all(), start


def test_one_long_fault_does_not_disprove_a_period(rng):
    load = rng.normal(100 * swell(START + 4000, 288))
    load[START : START + 2000] += 400
    for start in (START + 2300, START + 2600):
        load[start : start + 5] += 100
    load[START + 3168 : START + 3200] += 40
    assert pages(run(table(None, load=load)), START + 3168, START + 3175)


def test_a_leap_to_twice_as_far_pages_however_often_it_has_paged(rng):
    level = steps((50, START), (56, 400), (80, 400), (190, 400), (400, 50))
    assert pages(run(table(flow=rng.normal(level))), START + 1200, START + 1205)


def test_a_count_that_is_back_at_rest_recovers():
    errors = np.zeros(START)
    errors[1600], errors[1772:1779], errors[1809:1812] = 1, (5, 1, 12, 5, 11, 3, 5), (30, 15, 40)
    assert not open_rows(run(table(None, errors=errors)), START)[2000:].any()


# What is left of a critical fault.


def test_a_spike_does_not_keep_a_mild_step_open_for_ever(rng):
    flow = rng.normal(steps((50, START), (55, 3000)))
    flow[START + 200 : START + 204] = 150
    assert course(run(table(flow=flow)), START)[-1] == "accepted"


def test_a_repair_that_leaves_a_mild_change_ends_in_time(rng):
    result = run(table(flow=rng.normal(steps((50, START), (150, 1000), (55, 3000)))))
    assert course(result, START) == ["opened", "accepted"]
    assert open_rows(result, START + 4000)[START + 5 : START + 1850].all()


def test_the_same_fault_pages_again_after_such_a_repair(rng):
    level = steps((50, START), (150, 1000), (55, 500), (150, 50))
    assert pages(run(table(flow=rng.normal(level))), START + 1500, START + 1505)


def test_a_repair_that_leaves_a_plain_fault_does_not(rng):
    result = run(table(flow=rng.normal(steps((50, START), (150, 1000), (68, 5000)))))
    assert course(result, START) == ["opened"]


def test_nor_does_the_night_of_a_shop_that_has_twice_its_trade(rng):
    size = steps((1, 10 * 1440 + 700), (2.5, 4 * 1440))
    sales = rng.normal(size * 200 * swell(len(size), 1440) ** 4 + 20, 2)
    assert open_rows(run(table(sales=sales)), len(size))[10 * 1440 + 710 :].all()


def test_patience_does_not_wait_a_day_for_a_swell_to_prove_that_it_is_over():
    size = 1 + np.maximum(np.arange(24_000) - 12_000, 0) / 3000
    day, noise = 20 * swell(24_000, 1440) - 10, np.random.default_rng(1).normal(100, 3, 24_000)
    page = pages(run(table(load=noise + size * day)), 12_000)[0]
    size[page.row + 100 :] = 1
    result = run(table(load=noise + size * day), patience=600)
    assert not open_rows(result, 24_000)[page.row + 700 :].any()
