"""A reading that an incident has held for long is still watched."""

import numpy as np
import pytest

from .streams import course, monitor_for, open_rows, pages, run, steps, swell, table

START, LATER = 3000, 7000

FURTHER = {
    "spike": lambda row: 20.0 * (row < 3),
    "step": lambda row: 20.0 * (row < 200),
    "ramp": lambda row: row / 15 * (row < 300),
}


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("fault", FURTHER)
def test_a_plain_fault_pages_though_it_is_smaller_than_the_first(rng, fault, way):
    extra = steps((0, START), (50, 6000))
    extra[LATER:] += FURTHER[fault](np.arange(len(extra) - LATER))
    result = run(table(load=rng.normal(300 + way * extra)))
    assert len(pages(result, START + 10)) == len(pages(result, LATER, LATER + 300)) == 1


@pytest.mark.parametrize("left", [0, 25])
def test_a_repair_in_full_or_in_part_is_no_page(rng, left):
    load = rng.normal(300 + steps((0, START), (50, LATER - START), (left, 2000)))
    assert not pages(run(table(load=load)), START + 10)


def test_a_monday_is_no_news_after_a_weekend_that_filled_the_chart(rng):
    busy = np.tile(np.repeat([1, 1, 1, 1, 1, 0.1, 0.1], 1440), 6)
    load = rng.normal(100 + 60 * busy * swell(len(busy), 1440))
    load[30 * 1440 :] += 200
    assert len(pages(run(table(load=load)), 30 * 1440)) == 1


def test_a_monitor_that_does_not_learn_pages_once_for_one_step(rng):
    frame = table(load=rng.normal(300 + steps((0, START), (50, 5000))))
    monitor = monitor_for(frame)
    monitor.monitor_many(frame[:START])
    assert course(monitor.monitor_many(frame[START:], learn=False)) == ["opened"]


def coming_back(rng, size, n_rows=40_000):
    """Returns the values, and the row by which its six episodes are over."""
    load, starts = rng.normal(size=n_rows), 9000 + np.cumsum([0, 700, 400, 900, 500, 800])
    for start in starts:
        load[start : start + 40] += size
    return load, starts[-1] + 100


def test_small_faults_do_not_keep_open_an_incident_about_large_ones(rng):
    load, end = coming_back(rng, 500)
    for start in end + np.cumsum(rng.integers(700, 2500, 10)):
        load[start : start + 10] += 15
    load[end + 9000 : end + 9040] += 300
    result = run(table(load=load))
    assert open_rows(result, len(load))[end - 800 : end + 2000].all()
    assert pages(result, end + 9000, end + 9010)


def test_an_episode_that_is_critical_is_not_hidden_by_a_warning(rng):
    load, end = coming_back(rng, 7.5)
    load[end + 500 : end + 540] = rng.normal(11.7, 0.1, 40)
    found = pages(run(table(load=load)), 9000, end + 540)
    assert [page.severity for page in found][-2:] == ["warning", "critical"]
