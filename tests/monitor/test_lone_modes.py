"""A reading changes its mode at random, and no other reading says which mode it should be in."""

import numpy as np
import pandas as pd
import pytest

from .streams import answer, course, open_rows, pages, rows_of, run, table

N_ROWS = 40_000
LEVELS = [0, 60, 80, 100, 100]


def modes(rng, levels=LEVELS, stays=(120, 300), n_rows=N_ROWS):
    return np.repeat(rng.choice(levels, 400), rng.integers(*stays, 400))[:n_rows].astype(float)


def lagging(values, lag):
    return pd.Series(values).ewm(alpha=1 / lag, adjust=False).mean()


@pytest.mark.parametrize(
    ("levels", "lag", "noise"),
    [(LEVELS, 1, 1.5), (LEVELS, 10, 1.5), (LEVELS, 1, 4), (range(100), 1, 1.5)],
    ids=["clean", "lagging", "noisy", "at any level"],
)
def test_its_changes_of_mode_are_quiet(rng, levels, lag, noise):
    flow = lagging(modes(rng, levels), lag)
    result = run(table(flow=rng.normal(flow, noise)))
    assert len(pages(result, 15_000)) <= 1, rows_of(pages(result))
    assert open_rows(result, N_ROWS)[15_000:].mean() < 0.05


@pytest.mark.parametrize(
    ("lag", "stays"), [(1, (400, 1200)), (50, (400, 900)), (150, (900, 1800))], ids=str
)
def test_slow_changes_of_mode_are_quiet_for_months(rng, lag, stays):
    flow = lagging(modes(rng, stays=stays, n_rows=150_000), lag)
    result = run(table(flow=rng.normal(flow, 1)))
    assert len(pages(result, 80_000)) <= 2, rows_of(pages(result))
    assert open_rows(result, len(flow))[80_000:].mean() < 0.08


@pytest.mark.parametrize("stays", [(120, 300), (30, 90)], ids=str)
def test_its_leaps_do_not_hide_that_it_has_turned_rough(rng, stays):
    flow = rng.normal(modes(rng, stays=stays, n_rows=20_000), 1.5)
    flow[18_000:18_300] += rng.normal(0, 8, 300)
    assert pages(run(table(flow=flow)), 18_000, 18_300)


@pytest.mark.parametrize(("lag", "by"), [(1, 33_000), (10, 35_000)])
def test_it_pages_if_it_stays_in_one_mode(rng, lag, by):
    """A lag hides some small leaps, so that its usual stays seem longer."""
    flow = modes(rng)
    flow[25_000:36_000] = 60
    result = run(table(flow=rng.normal(lagging(flow, lag), 1.5)), budget=0.01, patience=None)
    assert open_rows(result, N_ROWS)[by:36_000].all() and course(result)[-1] == "recovered"


def test_an_accepted_stay_pages_no_more(rng):
    flow = modes(rng)
    flow[25_000:] = 60
    frame = table(flow=rng.normal(flow, 1.5))
    first = pages(run(frame), 25_000)[0]
    assert not pages(answer("accept", frame, 25_000, first.row + 10))


@pytest.mark.parametrize("seed", [1, 9, 66, 142, 146])
def test_outages_that_keep_coming_are_no_habit(seed):
    """In three of these they meet at one hour by chance. In the last, a blip pages before them."""
    rng = np.random.default_rng(seed)
    flow, starts = np.full(N_ROWS, 100.0), np.cumsum(rng.integers(400, 2000, 16)) + 5000
    for start in starts:
        flow[start : start + 250] = 0
    is_open = open_rows(run(table(flow=rng.normal(flow, 1.5))), N_ROWS)
    assert is_open[starts + 125].all()


@pytest.mark.parametrize("width", [1, 3])
def test_it_pages_if_it_chatters_between_its_modes(rng, width):
    flow = modes(rng)
    flow[30_000:30_300] = np.repeat(np.tile([0, 100], 50), 3)
    frame = table(**{f"x{j}": rng.normal((1 + j) * flow, 1.5) for j in range(width)})
    assert pages(run(frame), 30_000, 30_300)


def test_a_level_beyond_its_modes_pages(rng):
    flow = modes(rng)
    flow[30_000:30_200] = 170
    assert pages(run(table(flow=rng.normal(flow, 1.5))), 30_000, 30_200)


def test_a_machine_that_is_rough_only_while_it_runs(rng):
    is_on = np.repeat(np.arange(400) % 2, rng.integers(60, 200, 400))[:18_000]
    noise = 0.3 + is_on * np.where(np.arange(18_000) < 16_000, 1, 4)
    assert pages(run(table(flow=rng.normal(50 * is_on, noise))), 16_000)
