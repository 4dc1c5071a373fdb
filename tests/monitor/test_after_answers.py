"""A person has accepted a change. What comes next must be judged as well as before."""

import numpy as np
import pytest

from .streams import course, monitor_for, open_rows, pages, smooth_noise, steps, swell, table

START = 7000


def accepting(frame, *rows, undo_at=None):
    """The events of a stream whose open incident is accepted at each of these rows."""
    monitor, events, read = monitor_for(frame), [], 0
    for row in rows:
        events += monitor.monitor_many(frame[read:row]).events
        (page,) = monitor.open_incidents
        events, read = events + monitor.accept(), row
    if undo_at:
        events, read = events + monitor.monitor_many(frame[read:undo_at]).events, undo_at
        monitor.undo(page.id)
    return events + monitor.monitor_many(frame[read:]).events


@pytest.mark.parametrize("wait", [20, 700])
@pytest.mark.parametrize(("trend", "swing"), [(0, 0), (0.001, 0), (0, 10)])
def test_a_climb_that_begins_at_once_stays_open(rng, trend, swing, wait):
    row = np.arange(START + 9000)
    usual = 300 + trend * row + swing * swell(len(row), 1440)
    fault = 30 * (row >= START) + 0.02 * np.maximum(row - START - wait, 0)
    events = accepting(table(used=rng.normal(usual + fault)), START + wait)
    assert open_rows(events, len(row))[START + 2000 :].all()


def test_a_level_taken_from_one_value_does_not_page_as_it_is_corrected(rng):
    flow = rng.normal(steps((50, START), (80, 3000)))
    flow[START] = 82.5
    assert not pages(accepting(table(flow=flow), START + 1), START + 1)


def test_a_third_step_pages_after_two_were_accepted(rng):
    level = steps((50, START), (150, 1000), (250, 1000), (290, 30))
    events = accepting(table(flow=rng.normal(level)), START + 20, START + 1020)
    assert pages(events, START + 2000, START + 2005)


@pytest.mark.parametrize("start", [10_400, 10_800, 11_200])
def test_a_ramp_does_not_change_the_size_of_the_day(rng, start):
    row = np.arange(start + 5000)
    ramp = 60 * np.clip((row - start) / 1500, 0, 1)
    load = rng.normal(3000 + 20 * (row % 1440 > 800) - ramp)
    events = accepting(table(load=load), start + 1510)
    assert open_rows(events, len(row))[start + 1510 :].mean() < 0.05


def test_more_noise_is_allowed_for_at_every_hour(rng):
    noise = steps((1, START), (80, 3000))
    load = rng.normal(3000 + 80 * swell(len(noise), 288) ** 3, noise)
    events = accepting(table(300, load=load), START + 200)
    assert open_rows(events, len(noise))[START + 200 :].mean() < 0.05


@pytest.mark.parametrize("times", [4, 0.25])
@pytest.mark.parametrize("hour", [0, 6, 12])
def test_trade_of_another_size_is_normal_all_day_and_so_is_its_end(rng, times, hour):
    start = 25 * 288 + 12 * hour
    size = steps((1, start), (times, 1500), (1, 600))
    load = size * (20 + 80 * swell(len(size), 288)) * rng.normal(1, 0.03, len(size))
    events = accepting(table(300, load=load), start + 20)
    assert open_rows(events, len(size))[start + 20 :].mean() < 0.15


def test_a_reading_of_another_size_soon_has_a_range_of_that_size(rng):
    flow = steps((1, START), (5, 2000)) * rng.normal(50, 2, START + 2000)
    assert not pages(accepting(table(flow=flow), START + 20), START + 20)


def tied(rng, change):
    duty = 20 * swell(len(change), 288) + smooth_noise(rng, len(change), 0.5)
    return table(300, flow=100 + duty + change, current=rng.normal(duty / 2, 0.15))


def test_going_back_does_not_seem_to_break_a_tie(rng):
    frame = tied(rng, steps((0, START), (100, 2500), (0, 1000)))
    assert course(accepting(frame, START + 20), START) == ["opened", "accepted"]


def test_nor_does_a_repair_after_the_answer_was_undone(rng):
    frame = tied(rng, steps((0, START), (100, 2500), (0, 1000)))
    events = accepting(frame, START + 20, undo_at=START + 2400)
    assert course(events, START) == ["opened", "accepted", "opened", "recovered"]


def test_two_steps_are_no_climb(rng):
    level = steps((50, 3600), (150, 2500), (250, 3000)) + 2 * swell(9100, 12_000)
    events = accepting(table(300, flow=rng.normal(level)), 3900)
    assert open_rows(events, len(level))[6105:].all()


def test_a_small_step_back_does_not_mute_a_further_large_one(rng):
    level = steps((50, START), (150, 1000), (143, 1000), (243, 30))
    events = accepting(table(flow=rng.normal(level)), START + 300, START + 1300)
    assert pages(events, START + 2000, START + 2005)


@pytest.mark.parametrize("answers", [[100], [100, 1200]])
def test_a_small_fault_in_between_does_not_make_the_way_back_news(rng, answers):
    level = steps((50, START), (150, 1000), (156, 300), (53, 1), (50, 1000))
    events = accepting(table(flow=rng.normal(level)), *START + np.array(answers))
    assert not pages(events, START + 1300)
    assert not open_rows(events, len(level))[START + 1600 :].any()


def test_the_range_does_not_span_old_modes_and_a_far_level(rng):
    level = np.r_[np.repeat(rng.choice([0, 5, 10], 60), 100), steps((100, 2000), (200, 2000))]
    events = accepting(table(flow=rng.normal(level, 0.3)), 6300)
    assert open_rows(events, len(level))[8005:].all()


def test_an_undo_gives_a_growing_reading_its_old_range_back(rng):
    size = steps((1, START), (5, 200), (1, 1000))
    used = size * rng.normal(50 + 0.002 * np.arange(len(size)))
    used[START + 1000 :] += 12
    events = accepting(table(used=used), START + 30, undo_at=START + 100)
    assert pages(events, START + 1000, START + 1005)
