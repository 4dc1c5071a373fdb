"""What follows the day follows the year too, and that is no fault."""

import numpy as np
import pytest

from .streams import open_rows, pages, run, smooth_noise, swell, table

YEAR = 8760  # hours


def season(rng, n_rows, period):
    return np.sin(2 * np.pi * (np.arange(n_rows) / period + rng.random()))


def solar(rng, n_rows):
    clear = 1 / (1 + np.exp(-1 - 1.5 * smooth_noise(rng, n_rows, 0.97)))
    sun = (2 * swell(n_rows, 24) - 1).clip(0)
    return table(3600, x=sun * clear * (2 + 1.3 * season(rng, n_rows, YEAR)))


def load(rng, n_rows):
    usual = (100 + 25 * season(rng, n_rows, 2 * YEAR)) * (0.7 + 0.6 * swell(n_rows, 48))
    return table(1800, x=usual * (1 + 0.03 * smooth_noise(rng, n_rows, 0.98)))


def weather(rng, n_rows):
    usual = 9 * season(rng, n_rows, YEAR) + 8 * swell(n_rows, 24)
    return table(3600, x=usual + 3 * smooth_noise(rng, n_rows, 0.99))


@pytest.mark.parametrize(("kind", "most"), [(solar, 0.25), (load, 0.05), (weather, 0.12)])
def test_the_seasons_seldom_keep_an_incident_open(rng, kind, most):
    shares = [open_rows(run(kind(rng, 40_000)), 40_000).mean() for _ in range(15)]
    assert np.mean(shares) < most


def test_hourly_solar_panels_are_expected_to_rest_at_night(rng):
    frame, midnight = solar(rng, 2000), 24 * 60
    frame.loc[midnight - 2 : midnight + 2, "x"] = 0.1 * frame.x.mean()
    assert pages(run(frame), midnight - 2, midnight + 3)


def test_a_leak_under_a_daily_rhythm_pages_when_it_outruns_any_season(rng):
    leak = np.r_[np.zeros(3000), np.linspace(0, 60, 6000)]
    values = rng.normal(50 + 8 * swell(len(leak), 24) + leak, 0.5)
    assert open_rows(run(table(3600, x=values)), len(leak))[5000:].all()


def test_noise_that_follows_the_day_is_soon_learned_from_quick_rows(rng):
    values = rng.normal(50, 0.5 + 3 * swell(6 * 8640, 8640))
    assert open_rows(run(table(10, x=values)), len(values))[3 * 8640 :].mean() < 0.05
