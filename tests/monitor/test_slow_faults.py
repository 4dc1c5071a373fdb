"""Faults that move no level, and come so slowly that the range would go along with them."""

import numpy as np
import pytest

from .streams import course, open_rows, pages, run, smooth_noise, swell, table

START, AFTER, DAY = 9000, 1500, 288


def wear(length):
    """From 0 to 1, and then repaired."""
    return np.r_[np.zeros(START), np.linspace(0, 1, length), np.zeros(AFTER)]


def noise(rng, size):
    return rng.normal(50, size)


def swaying(rng, size):
    return 50 + size * smooth_noise(rng, len(size), 0.9)


def noise_on_a_day(rng, size):
    return rng.normal(50 + 10 * swell(len(size), DAY), size)


def daily_swing(rng, size):
    return rng.normal(50 + size * (10 * swell(len(size), DAY) - 5), 0.5)


def vibration(rng, size):
    return rng.normal(50 + size * np.sin(np.arange(len(size)) / 3.3), 0.1)


def mostly_zeros(rng, size):
    return size * rng.gamma(4, 1, len(size)) * (rng.random(len(size)) < 0.2)


def spikes(rng, size):
    return rng.normal(20 + size * rng.gamma(4, 2, len(size)) * (rng.random(len(size)) < 0.05))


def width_of(page):
    return page.features[0].high - page.features[0].low


KINDS = [noise, swaying, noise_on_a_day, daily_swing, vibration, mostly_zeros, spikes]


@pytest.mark.parametrize("kind", KINDS)
def test_a_swell_stays_open_until_its_repair_which_is_no_page(rng, kind):
    values, end = kind(rng, 1 + 11 * wear(12_000)), START + 12_000
    result = run(table(300, x=values))
    is_open = open_rows(result, len(values))
    assert is_open[end - 3000 : end].all()
    assert not is_open[-1]
    assert not pages(result, end, end + 500)


@pytest.mark.parametrize("kind", [noise, swaying, noise_on_a_day])
def test_time_does_not_end_a_quicker_swell(rng, kind):
    result = run(table(300, x=kind(rng, 1 + 9 * wear(4000))[:-AFTER]))
    assert open_rows(result, START + 4000)[-1000:].all()
    assert "accepted" not in [event.event for event in result.events]


def test_a_bad_start_does_not_hide_a_swell(rng):
    for _ in range(3):
        values = noise(rng, 1 + 11 * wear(12_000))
        values[:25] = rng.normal(500, 100, 25)
        assert open_rows(run(table(300, x=values)), len(values))[18_000:21_000].all()


@pytest.mark.parametrize("kind", [noise, daily_swing, vibration])
def test_the_page_for_a_swell_quotes_the_old_range_and_says_since_when(rng, kind):
    values = kind(rng, 1 + 3 * wear(30_000))[:-AFTER]
    page = pages(run(table(300, x=values)))[-1]
    assert (page.time - page.since) / 300 > (page.row - START) / 3
    old = pages(run(table(300, x=np.r_[values[:START], np.full(5, 1000)])), START)[0]
    assert width_of(page) < 1.5 * width_of(old)


@pytest.mark.parametrize(
    ("kind", "length"), [(noise, 8000), (daily_swing, 4000), (vibration, 8000)]
)
def test_a_fade_stays_open_until_its_repair_which_is_no_page(rng, kind, length):
    size = 1 - (0.9 if kind is vibration else 0.97) * wear(length)  # or its phase is lost
    result = run(table(300, x=kind(rng, 2 * size)))
    is_open, end = open_rows(result, len(size)), START + length
    assert is_open[end - 500 : end].all()
    assert not is_open[-1]
    assert not pages(result, end)


@pytest.mark.parametrize(
    ("kind", "end", "words"), [(swaying, 4, "swinging ever wider"), (noise, 0.03, "dying away")]
)
def test_a_page_inside_the_old_range_says_what_has_changed(rng, kind, end, words):
    sizes = 1 + (end - 1) * wear(30_000)[:-AFTER]
    found = [page for _ in range(6) for page in pages(run(table(300, x=kind(rng, sizes))))]
    assert any(words in page.summary for page in found)


def test_spikes_that_slowly_come_more_often_stay_open(rng):
    rate = 0.005 + 0.2 * wear(12_000)
    result = run(table(300, x=rng.normal(10 * (rng.random(len(rate)) < rate))))
    assert open_rows(result, len(rate))[START + 11_500 : START + 12_000].all()
    assert result.events[-1].event == "recovered"


def test_a_heap_that_is_collected_ever_more_often_is_one_incident(rng):
    pace = (1 + 9 * wear(12_000)) * rng.uniform(0.8, 1.2, START + 12_000 + AFTER)
    result = run(table(300, heap=rng.normal(pace.cumsum() % 300, 1.5)))
    assert open_rows(result, len(pace))[START + 9000 : START + 12_000].all()
    assert course(result, START + 9000) == ["recovered"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_size_that_stays_is_no_swell(rng, kind):
    assert open_rows(run(table(300, x=kind(rng, np.ones(40_000)))), 40_000)[3000:].mean() < 0.02


def test_noise_and_a_rhythm_that_grow_with_trade_are_no_swell(rng):
    growth = np.linspace(1, 4, 40_000)
    orders = rng.poisson(growth * (20 + 80 * swell(len(growth), DAY)))
    assert open_rows(run(table(300, orders=orders)), len(orders))[3000:].mean() < 0.02


def test_a_price_that_wanders_in_proportion_is_no_swell():
    walks = np.random.default_rng(0).normal(0, 0.003, (8, 50_000)).cumsum(axis=1)
    shares = [open_rows(run(table(300, price=100 * np.exp(w))), len(w)).mean() for w in walks]
    assert np.mean(shares) < 0.04


@pytest.mark.parametrize("length", [4000, 12_000])
def test_a_pump_that_slowly_delivers_less_for_its_speed_stays_open(rng, length):
    loss, shares = 0.4 * wear(length)[:-AFTER], []
    for _ in range(12):
        speed = 50 + 15 * smooth_noise(rng, len(loss), 0.99)
        pump = table(300, flow=rng.normal(2 * speed * (1 - loss)), speed=rng.normal(speed, 0.3))
        shares.append(open_rows(run(pump), len(loss))[-length // 2 :].mean())
    assert np.mean(shares) > 0.8


def test_time_does_not_end_a_leak_for_which_a_compressor_runs_ever_longer(rng):
    leak, is_on = wear(4000)[:-AFTER], []
    while len(is_on) < len(leak):
        lengths = np.array([80, 20]) + np.array([-72, 70]) * leak[len(is_on)]
        is_on.extend(np.repeat([0, 1], (lengths * rng.uniform(0.85, 1.15, 2)).astype(int)))
    amps = rng.normal(20.0 * np.array(is_on[: len(leak)]), 0.5)
    assert open_rows(run(table(300, amps=amps)), len(leak))[-1000:].all()
