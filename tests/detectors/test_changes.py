import numpy as np
import pytest

from river_sonar import SONARC
from tests.detectors.streams import clusters, dicts, noise


def test_nine_changes_in_ten_are_found_within_300_rows():
    found = []
    for seed in range(4):
        model = SONARC(seed=seed)
        for phase, centres in enumerate(np.random.default_rng(seed).uniform(-5, 5, (10, 2, 2))):
            rows, before = clusters(10_000, centres, seed=10 * seed + phase), model.n_restarts
            model.learn_many(rows[:300])
            if phase:
                found.append(model.n_restarts > before)
            model.learn_many(rows[300:])
    assert np.mean(found) >= 0.9


@pytest.mark.parametrize("centres", [[(-2, 2), (2, -2)], [(0,) * 8], [(0,)]], ids=str)
def test_at_most_one_restart_in_200_000_stationary_rows(centres):
    model = SONARC(seed=1)
    model.learn_many(clusters(200_000, centres))
    assert model.n_restarts <= 1


def restarted(**settings):
    model = SONARC(seed=1, **settings)
    model.learn_many(noise(4000))
    for x in dicts(noise(1000, seed=1) + 10):
        model.learn_one(x)
        if model.drift_detected:
            return model
    pytest.fail("a shift of ten standard deviations caused no restart")


def test_a_warm_restart_scores_usefully_from_the_next_row():
    model, usual = restarted(), noise(500, seed=2) + 10
    odd = model.score_many(usual + [0, 7, 0])
    assert np.mean(odd > np.quantile(model.score_many(usual), 0.95)) > 0.9


def test_a_cold_restart_starts_from_nothing():
    model = restarted(restart="cold")
    assert not model.weights.any()
    assert model.score_one({0: 99.0, 1: 0.0, 2: 0.0}) == 0.0
    assert model.n_learned > 4000


def test_drift_detected_lasts_one_row():
    model = restarted()
    model.learn_one({0: 10.0, 1: 10.0, 2: 10.0})
    assert (model.drift_detected, model.n_restarts) == (False, 1)
