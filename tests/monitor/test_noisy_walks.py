"""A level that has always wandered, under noise that makes each step look like chance."""

import numpy as np

from .streams import open_rows, pages, run, steps, table


def noisy_walk(rng, n_rows):
    return rng.normal(100 + rng.normal(0, 0.1, n_rows).cumsum(), 0.5)


def test_its_wandering_seldom_keeps_an_incident_open(rng):
    shares = [
        open_rows(run(table(level=noisy_walk(rng, 20_000))), 20_000)[10_000:].mean()
        for _ in range(15)
    ]
    assert np.median(shares) < 0.1


def test_a_plain_step_pages_and_stays_open(rng):
    level = noisy_walk(rng, 10_000) + steps((0, 8000), (60, 2000))
    result = run(table(level=level))
    assert [page.severity for page in pages(result, 8000, 8010)] == ["critical"]
    assert open_rows(result, len(level))[8010:].all()


def test_a_climb_that_no_walk_would_make_stays_open(rng):
    level = noisy_walk(rng, 11_000) + steps((0, 8000), (0.03, 3000)).cumsum()
    assert open_rows(run(table(level=level)), len(level))[10_500:].all()
