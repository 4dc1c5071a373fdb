"""A fault in proportion to the day's rhythm is not over when the night hides it."""

import numpy as np
import pytest

from .streams import answer, course, open_rows, pages, run, steps, table

DAY = 288
START, LENGTH, AFTER = 32 * DAY, 10 * DAY, 4 * DAY
END = START + LENGTH


def sun(n_rows):
    return np.sin(2 * np.pi * np.arange(n_rows) / DAY)


def shop(rng, share):
    return rng.poisson(40 * sun(len(share)).clip(0) * share)


def site(rng, share):
    return rng.poisson((3 + 100 * sun(len(share)).clip(0)) * share)


def solar(rng, share):
    return sun(len(share)).clip(0) * rng.normal(1, 0.05, len(share)) * share


def office(rng, share):
    return rng.normal(10 + 40 * (sun(len(share)) > 0.3) * share)


def heating(rng, share):
    return rng.normal(50 + 10 * sun(len(share)) * share)


def frame_of(rng, kind, share):
    return table(300, x=kind(rng, steps((1, START), (share, LENGTH), (1, AFTER))))


@pytest.mark.parametrize(
    ("kind", "share"),
    [*((kind, share) for kind in (shop, site, solar, office) for share in (0, 4)), (heating, 4)],
)
def test_it_stays_open_by_night_and_its_repair_is_no_page(rng, kind, share):
    result = run(frame_of(rng, kind, share))
    anomalies = [event for event in result.events if event.kind == "anomaly"]
    is_open = open_rows(anomalies, END + AFTER)
    assert is_open[START + DAY // 2 : END].all()
    assert not is_open[END + DAY :].any()
    assert not pages(result, END)


@pytest.mark.parametrize("kind", [shop, site, solar, office])
def test_a_fault_that_is_repaired_by_day_does_not_wait_for_the_morning(rng, kind):
    noon = START + DAY // 4
    values = kind(rng, steps((1, START), (4, noon - START), (1, DAY)))
    is_open = open_rows(run(table(300, x=values)), len(values))
    assert is_open[noon - 1]
    assert not is_open[noon + DAY // 4 :].any()


@pytest.mark.parametrize("seed", range(8))
def test_a_shop_that_loses_most_of_its_trade_pages_that_day(seed):
    assert pages(run(frame_of(np.random.default_rng(seed), shop, 0.3)), START, START + DAY // 3)


@pytest.mark.parametrize("kind", [site, office])
def test_accepting_a_smaller_rhythm_keeps_the_nights_and_the_way_back(rng, kind):
    result = answer("accept", frame_of(rng, kind, 0.3), START, START + DAY + DAY // 4)
    assert course(result) == []
