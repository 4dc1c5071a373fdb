"""Readings that swing gently and at their own pace, so that no period fits them for long."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from .streams import course, open_rows, pages, rows_of, run, steps, table

N_ROWS, START, END = 26_000, 22_000, 22_400


def pressure(rng, step=0.2, pace=1, size=1):
    """The pace wanders by a twentieth."""
    wander = lfilter([0.141], [1, -0.99], rng.normal(size=N_ROWS + 3000))[3000:]
    return rng.normal(5 + size * np.sin(np.cumsum(step * pace * (1 + wander / 20))), 0.05)


def during_fault(value):
    return steps((1, START), (value, END - START), (1, N_ROWS - END))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("fault", [{"size": during_fault(0.1)}, {"pace": during_fault(3)}])
def test_a_swing_that_dies_or_races_pages_on_any_budget(seed, fault):
    result = run(table(bar=pressure(np.random.default_rng(seed), **fault)), budget=0.01)
    assert len(pages(result, START, START + 200)) == 1, rows_of(pages(result))
    is_open = open_rows(result, N_ROWS)
    assert is_open[START + 200 : END].all() and not is_open[END + 700 :].any()


@pytest.mark.parametrize(("seed", "step"), [(8, 0.1), (8, 0.2), (39, 0.2)])
def test_a_period_that_slips_leaves_no_incident_open(seed, step):
    result = run(table(bar=pressure(np.random.default_rng(seed), step)))
    assert not open_rows(result, N_ROWS)[8000:].any(), rows_of(pages(result))


def test_a_small_shift_of_an_exact_swing_is_no_slip(rng):
    shift = steps((0, 3000), (0.2, 8000))
    bar = rng.normal(5 + np.sin(np.arange(11_000) * np.pi / 25) + shift, 0.01)
    assert course(run(table(bar=bar), patience=None), 3000) == ["opened"]


def test_a_heater_that_no_longer_heats(rng):
    power = np.repeat(np.tile([1.0, 0], 200), rng.integers(90, 150, 400))[:N_ROWS]
    power[START:] = 0
    temp = 20 + 40 * pd.Series(power).ewm(span=50, adjust=False).mean()
    (page,) = pages(run(table(temp=rng.normal(temp, 0.2)), budget=0.01), 12_000)[:1]
    assert START - 150 < page.row < START + 400 and "low for longer" in page.summary


def test_a_tank_that_ran_empty_pages_no_more_once_it_is_full(rng):
    level, is_filling, levels = 50.0, False, []
    for row, draw in enumerate(rng.normal(0.3, 0.05, N_ROWS // 200).repeat(200)):
        is_filling = (level < 30 or (is_filling and level < 70)) and not START <= row < START + 500
        levels.append(level := max(0, level + is_filling - draw))
    result = run(table(level=rng.normal(levels, 0.2)))
    assert pages(result, START, START + 300) and not pages(result, START + 600)
