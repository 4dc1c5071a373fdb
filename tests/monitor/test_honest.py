"""An incident is open while things are wrong, and one answer does not hide what comes later."""

import numpy as np

from .streams import answer, course, open_rows, pages, rows_of, run, steps, table


def test_an_outage_stays_open_and_its_repair_is_no_page(case):
    start, length = case.pick("start", 3000, 500, 7000), case.pick("length", 2000, 700, 9000)
    level = steps((1, start), (case.pick("level", 95, 20, 5000), length), (1, 1000))
    errors = case.rng.normal(level, np.where(level > 1, 2, 0.1))
    result = run(case.table(errors=errors))
    assert open_rows(result, len(level))[start + 5 : start + length].all()
    assert course(result, start, "errors") == ["opened", "recovered"]
    assert not pages(result, start + length, start + length + 100)


def test_a_bearing_that_wears_stays_open(case):
    calm, wear = case.pick("calm", 10_000, 4000), case.pick("wear", 43_200, 10_000, 80_000)
    level = np.concatenate([np.full(calm, 2), np.linspace(2, 6, wear)])
    flow = case.rng.normal(120, 4, len(level))
    result = run(case.table(vibration=case.rng.normal(level, 0.1), flow=flow))
    assert open_rows(result, len(level))[level > 3].all()
    assert len(pages(result, calm)) <= 4


def test_a_fault_that_gets_far_worse_pages_again(case):
    mild, wait = case.pick("mild", 63.5, 62.5, 56.5), case.pick("wait", 60, 15, 400)
    level = steps((60, 3000), (mild, wait), (case.pick("worse", 120, 80, 0), 200))
    result = run(case.table(temp=case.rng.normal(level, 0.5)))
    assert [page.severity for page in pages(result, 3000 + wait, 3005 + wait)] == ["critical"]


def test_bursts_that_keep_coming_are_never_hidden(case):
    gap, length = case.pick("gap", 600, 200, 1200), case.pick("length", 5, 10, 30)
    starts = 6000 + np.cumsum(case.rng.integers(gap // 2, gap * 3 // 2, 50))
    errors, size = case.rng.normal(1, 0.2, starts[-1] + gap), case.pick("size", 60, 4)
    errors[starts[:, None] + np.arange(length)] += size
    result = run(case.table(errors=errors))
    assert starts[~open_rows(result, len(errors))[starts + 4]].tolist() == []
    assert len(pages(result, 6000, name="errors")) <= 10, "they become one incident"


def test_bursts_are_still_told_after_their_incident_is_superseded():
    rng = np.random.default_rng(2)  # in this stream, one episode outgrows the others
    errors, starts = rng.normal(1, 0.2, 42_000), 6000 + rng.integers(300, 900, 50).cumsum()
    errors[starts[:, None] + np.arange(5)] += 60
    assert open_rows(run(table(errors=errors)), len(errors))[starts + 4].all()


def test_a_change_that_is_accepted_at_once_pages_no_more(case):
    level = steps((100, 1500), (case.pick("level", 140, 60, 1000), 600))
    frame = case.table(load=case.rng.normal(level, 2), flow=case.rng.normal(120, 4, len(level)))
    assert rows_of(pages(answer("accept", frame, 1500, 1500 + case.pick("wait", 3, 8, 50)))) == []


def test_a_further_step_after_an_accepted_one_pages(case):
    size, between = case.pick("size", 8, -8, 30), case.pick("between", 1000, 200, 5000)
    level = steps((50, 3000), (50 + size, between), (50 + 2 * size, 100))
    result = answer("accept", case.table(memory=case.rng.normal(level, 0.4)), 3000, 3040)
    assert pages(result, 3000 + between, 3005 + between)


def test_a_dismissed_blip_hides_no_outage(case):
    blip, between = case.pick("blip", 3, 1, 6), case.pick("between", 2000, 500, 9000)
    level = steps((30, 3000), (80, blip), (30, between), (case.pick("outage", 85, 80, 60), 400))
    result = answer("dismiss", case.table(cpu=case.rng.normal(level, 2)), 3000, 3300)
    assert pages(result, len(level) - 400, len(level) - 370)


def test_a_young_reading_that_comes_only_part_of_the_way_back_stays_open(case):
    flow = case.rng.normal(steps((100, 400), (150, 50), (case.pick("left", 102.2, 98), 1050)), 0.1)
    assert course(run(case.table(flow=flow)), 400, "flow") == ["opened"]


def test_a_small_step_of_a_constant_is_a_warning_that_quotes_the_constant():
    (page,) = pages(run(table(memory=steps((12.5781, 1500), (12.707, 50)))))
    assert page.severity == "warning" and "12.707 (usual 12.5781)" in page.summary


def test_bursts_that_come_evenly_by_chance_for_a_while_do_not_become_routine(rng):
    gaps = [430, 405, 320, 566, 571, 577, 584, 571, 516, 367, 610, 720, 450, 830, 390, 700]
    starts = 6000 + np.cumsum(gaps)
    errors = rng.normal(1, 0.2, starts[-1] + 50)
    errors[starts[:, None] + np.arange(5)] += 60
    assert open_rows(run(table(errors=errors)), len(errors))[starts + 4].all()
