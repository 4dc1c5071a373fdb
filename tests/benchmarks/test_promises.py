import numpy as np

from benchmarks.quality import promises
from benchmarks.quality.data import Data


def noise(fault=0):
    readings = np.random.default_rng(0).normal(50, 1, (9000, 1))
    readings[3000:] += fault
    return Data(readings, np.zeros(9000, bool))


def test_plain_noise_passes_every_trial():
    assert promises.try_reading(noise(), 1) == [True] * len(promises.TRIALS)


def test_faults_that_nobody_could_see_fail_the_trials_that_ask_for_a_page(monkeypatch):
    monkeypatch.setattr(promises, "SPANS", 0.001)
    assert promises.try_reading(noise(), 1) == [False, True, False, False, False, False, True]


def test_a_reading_in_trouble_of_its_own_is_left_out():
    assert promises.try_reading(noise(fault=40), 1) is None
