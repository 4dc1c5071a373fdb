"""Hourly and daily rows, and small counts, in which a fault has few values to show itself."""

import numpy as np
import pytest

from .streams import open_rows, pages, run, smooth_noise, steps, swell, table


def sun(n_rows, day):
    return (2 * swell(n_rows, day) - 1).clip(0)


def shop(rng, share, day):
    is_open = np.arange(len(share)) // day % 7 < 6
    return rng.poisson(60 * sun(len(share), day) * is_open * share)


def solar(rng, share, day):
    clear = 0.75 + 0.2 * np.tanh(smooth_noise(rng, len(share), 0.97 ** (24 / day)))
    return rng.normal(5, 0.25, len(share)) * sun(len(share), day) * clear * share


def job(rng, share, day):
    return rng.normal(800, 40, len(share)) * (np.arange(len(share)) % day == 12) * share


def few_orders(rng, share, day):
    return rng.poisson((1 + 7 * swell(len(share), day)) * share)


@pytest.mark.parametrize(
    ("kind", "day"), [(shop, 24), (shop, 96), (solar, 24), (job, 24), (few_orders, 24)]
)
def test_an_outage_pages_that_day_and_stays_open_until_its_repair(rng, kind, day):
    start = 42 * day + 10 * day // 24
    end = start + 10 * day
    values = kind(rng, steps((1, start), (0, end - start), (1, 16 * day)), day)
    result = run(table(86_400 // day, x=values))
    is_open = open_rows([event for event in result.events if event.kind == "anomaly"], len(values))
    assert is_open[start + day // 2 : end].all()
    assert not is_open[end + (15 if kind is solar else 3) * day]  # the weather may have turned
    assert not pages(result, end, end + 9 * day)


@pytest.mark.parametrize("kind", [shop, solar])
def test_a_leak_that_only_the_nights_show_is_not_over_by_day(rng, kind):
    start, end = 44 * 96, 49 * 96
    values = kind(rng, np.ones(60 * 96), 96).astype(float)
    values[start:end] += 0.25 * values.max() * rng.normal(1, 0.05, end - start)
    result = run(table(900, x=values))
    assert open_rows(result, len(values))[start + 10 : end].all()
    assert not pages(result, end)


def test_a_small_count_that_dries_up_is_critical(rng):
    counts = rng.poisson(0.5 * steps((1, 5000), (0, 1500), (1, 500)))
    result = run(table(orders=counts))
    assert pages(result, 5000, 5100)[0].severity == "critical"
    assert open_rows(result, len(counts))[5100:6500].all()
    assert result.events[-1].event == "recovered"


def test_a_daily_figure_recovers_although_it_has_grown_meanwhile(rng):
    days = np.arange(200)
    sales = (1000 + 3 * days) * np.where(days % 7 < 5, 1, 0.7) * rng.normal(1, 0.03, len(days))
    sales[93:107] = 0
    is_open = open_rows(run(table(86_400, sales=sales)), len(days))
    assert is_open[93:107].all()
    assert not is_open[125:150].all()
