"""Numbers such as -9999, which a logger writes when it has no reading."""

import pickle

import numpy as np
import pytest

from .streams import monitor_for, open_rows, pages, rows_of, run, steps, table


def logged(rng, values, code=-9999, share=0.02, end=None):
    is_lost = rng.random(len(values)) < share
    is_lost[end or len(values) :] = False
    return table(temp=np.where(is_lost, code, values))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("code", "share"), [(-9999, 0.02), (-999.9, 0.2), (65535, 0.005)])
def test_codes_that_have_always_come_widen_no_range_and_hide_no_step(seed, code, share):
    rng = np.random.default_rng(seed)
    frame = logged(rng, rng.normal(steps((20, 5000), (30, 50)), 0.5), code, share, end=4990)
    result = monitor_for(frame).monitor_many(frame, expected=True)
    assert 16 < result.expected["temp"][4000:].min() < result.expected["temp"][4000:].max() < 24
    assert rows_of(pages(result, 3000)) == [5000]


def test_a_long_run_of_them_pages_although_single_ones_are_a_habit(rng):
    frame = logged(rng, rng.normal(20, 0.5, 5000))
    frame.loc[4000:4300, "temp"] = -9999
    result = run(frame)
    assert open_rows(result, len(frame))[4030:4300].all()
    assert not open_rows(result, len(frame))[4400:].any()


def test_one_that_is_new_pages(rng):
    temp = rng.normal(20, 0.5, 3000)
    temp[2500] = -9999
    assert rows_of(pages(run(table(temp=temp)), 1000)) == [2500]


def test_a_reading_that_lies_about_such_a_number_is_judged_as_any_other(rng):
    frame = table(count=rng.normal(steps((9999, 3000), (10_020, 20)), 0.6).round())
    assert rows_of(pages(run(frame), 1000))[0] in range(3000, 3004)


def test_rows_batches_and_a_saved_monitor_agree(rng):
    frame = logged(rng, rng.normal(20, 0.5, 900), share=0.1).assign(flow=rng.normal(size=900))
    monitor, scores = monitor_for(frame), []
    for row, x in enumerate(frame.to_dict("records")):
        monitor = pickle.loads(pickle.dumps(monitor)) if row % 97 == 0 else monitor
        scores.append(monitor.score_one(x))
        monitor.learn_one(x)
    assert scores == pytest.approx(run(frame).scores, abs=1e-4)
