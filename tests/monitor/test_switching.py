"""Machines that switch on and off. A fault in their turns shows no value that is new."""

import numpy as np
import pytest

from .streams import course, open_rows, pages, rows_of, run, steps, table

ON, OFF = (10, 18), (20, 40)


def turns(rng, n_rows, on=ON, off=OFF):
    lengths = np.c_[rng.integers(*on, n_rows), rng.integers(*off, n_rows)].ravel()
    return np.repeat(np.tile([1, 0], n_rows), lengths)[:n_rows]


def watts(rng, *running):
    running = np.concatenate(running)
    return rng.normal(4 + 140 * running, 0.3 + 3 * running)


@pytest.mark.parametrize(
    ("on", "off", "note"),
    [
        ((900, 901), OFF, "high for longer than usual"),
        ((0, 1), OFF, "low for longer than usual"),
        (ON, (1, 4), "staying low for less time than usual"),
        ((2, 5), (4, 9), "switching more often than usual"),
    ],
)
def test_odd_turns_page_and_last_until_they_are_usual_again(case, on, off, note):
    rng = case.rng
    load = watts(rng, turns(rng, 8000), turns(rng, 400, on, off), turns(rng, 1000))
    result = run(case.table(watts=load), budget=0.01)
    (page,) = pages(result, 8000)
    assert page.row < 8200 and f"({note})" in page.summary
    is_open = open_rows(result, len(load), "watts")
    assert is_open[page.row : 8400].all() and not is_open[8700:].any()
    assert course(result.events)[-1] == "recovered"


@pytest.mark.parametrize("seed", range(6))
def test_a_valve_that_starts_to_chatter(seed):
    rng = np.random.default_rng(seed)
    valve = np.r_[turns(rng, 8000, (60, 200), (60, 200)), rng.integers(2, size=400)]
    result = run(table(valve=valve))
    assert pages(result, 8000, 8060, "valve") and open_rows(result, len(valve))[8060:].all()


@pytest.mark.parametrize("seed", range(4))
def test_nearly_even_turns_are_not_taken_for_a_rhythm(seed):
    rng = np.random.default_rng(seed)
    result = run(table(watts=watts(rng, turns(rng, 30_000, (135, 165), (370, 455)))))
    assert len(pages(result, 8000)) <= 1, rows_of(pages(result))
    assert np.max(result.expected["watts"][12_000:]) < 350


def test_a_fault_that_came_again_and_again_is_not_missed_when_it_stops(rng):
    bursts = np.r_[np.zeros(6000), turns(rng, 12_000, (8, 12), (300, 500)), np.zeros(8000)]
    assert not pages(run(table(errors=rng.normal(1 + 60 * bursts, 0.2))), 18_000)


def test_a_rest_is_no_fault_where_only_up_counts(rng):
    load = watts(rng, turns(rng, 8000), np.zeros(500))
    assert not pages(run(table(watts=load), direction={"watts": "up"}), 8000)


@pytest.mark.parametrize("share", [0.7, 1.2])
def test_a_level_that_moves_is_one_incident_through_the_rests(case, share):
    rng = case.rng
    running = turns(rng, 9500, (40, 120), (40, 120))
    load = running * steps((1, 8000), (share, 500), (1, 1000))
    result = run(case.table(amps=rng.normal(10 * load, 0.1)), budget=0.01)
    assert pages(result, 8000, 8160, "amps") and course(result, 8000) == ["opened", "recovered"]
    is_open = open_rows(result, len(load))
    assert is_open[8160:8500].all() and not is_open[8800:].any()


def test_a_filter_that_clogs_stays_open_while_the_pump_rests(rng):
    running = turns(rng, 26_000, (300, 600), (100, 200))
    clog = 1 + np.r_[np.zeros(22_000), np.linspace(0, 1, 3000), np.zeros(1000)]
    result = run(table(flow=rng.normal(100 * running, 1), bar=rng.normal(running * clog, 0.02)))
    is_open = open_rows(result, len(clog), "bar")
    assert is_open[23_000:25_000].all() and not is_open[25_500:].any()


def test_an_hourly_job_that_stops(rng):
    job = np.zeros(23_000)
    for start in range(0, 22_000, 60):
        job[start + rng.integers(10) :][: rng.integers(3, 9)] = 60
    found = pages(run(table(cpu=10 + job + rng.gamma(2, 1, len(job))), budget=0.01), 14_000)
    assert len(found) == 1 and 22_000 < found[0].row < 22_400, rows_of(found)


def test_pulses_that_stop_page_if_they_came_at_a_steady_rate(rng):
    rate = steps((0.1, 12_000), (0, 800))
    lengths = rng.integers(300, 900, 50)  # even ones would be a rhythm, and its missed burst pages
    bursts = np.repeat(np.tile([2, 0], 25), lengths)[: len(rate)]
    assert pages(run(table(beats=rng.random(len(rate)) < rate), budget=0.01), 12_000)
    assert not pages(run(table(errors=rng.random(len(rate)) < rate * bursts), budget=0.01), 12_000)


def test_a_machine_recovers_soon_after_a_long_rough_spell(rng):
    flow = rng.normal(np.repeat(np.tile([20, 60], 150), rng.integers(30, 70, 300))[:13_000])
    flow[8000:10_500] += rng.normal(0, 12, 2500)
    result = run(table(flow=flow))
    assert pages(result, 8000, 8050) and not open_rows(result, len(flow))[11_300:].any()
