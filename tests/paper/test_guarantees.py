"""The paper's guarantees. Each is checked on the product, and must fail once that is broken."""

import functools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from river_sonar import SONAR, SONARC, MarginFilter, RandomFourierFeatures
from river_sonar.detectors import features
from river_sonar.engine.sonar import model

NU, EPSILON = 0.1, 0.05
THEOREMS = {"nu": NU, "kernel": "linear", "standardize": False, "schedule": "inverse_time"}


def cap(centre, n_rows, seed, spread=0.3):
    """Unit vectors around a centre, as the paper assumes."""
    rows = np.random.default_rng(seed).normal(centre, spread, (n_rows, 3))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


# Streams are drawn evenly from these points, so the optimum and the errors are exact.
SUPPORT = cap((0, 0, 1), 100, seed=0)


def sample(n_rows, seed):
    return np.random.default_rng(seed).choice(SUPPORT, n_rows)


@functools.cache
def optimum():
    """(w, ρ) from the objective's dual, a quadratic programme over a box."""
    signed = np.column_stack([SUPPORT, -np.ones(len(SUPPORT))]) / len(SUPPORT)
    target = [0, 0, 0, -NU]
    dual = optimize.lsq_linear(signed.T, target, (0, 1), method="bvls", tol=1e-14).x
    solution = signed.T @ dual - target
    return solution[:3], solution[3]


def trained(n_rows, seed):
    detector = SONAR(**THEOREMS)
    detector.learn_many(sample(n_rows, seed))
    return detector


def type_1(detector, rows, epsilon=0.0):
    return np.mean(rows @ detector.weights < detector.rho * (1 - epsilon))


def type_1_is_under_nu():
    assert all(0 < type_1(trained(10_000, seed), SUPPORT) < NU for seed in range(5))


def the_relaxed_rule_is_under_nu_after_few_rows():
    for seed in range(5):
        rule = MarginFilter(trained(1000, seed), epsilon=EPSILON)
        alarms = [rule.classify(rule.score_one(dict(enumerate(z)))) for z in SUPPORT.tolist()]
        assert np.mean(alarms) < NU


def the_margin_nears_the_optimum_and_beats_the_support():
    weights, rho = optimum()
    best = rho / np.linalg.norm(weights)
    hull = optimize.nnls(np.vstack([SUPPORT.T, np.ones(len(SUPPORT))]), [0, 0, 0, 1])[0]
    support_margin = np.linalg.norm(hull @ SUPPORT / hull.sum())
    assert best >= support_margin >= 0.5
    assert all(trained(10_000, seed).margin >= best * (1 - EPSILON) for seed in range(5))


def the_distance_to_the_optimum_falls_as_log_t_over_t():
    for n_rows in (200, 2000, 20_000):
        detectors = [trained(n_rows, seed) for seed in range(5)]
        gaps = np.array([np.append(d.weights, d.rho) for d in detectors]) - np.append(*optimum())
        assert np.vecdot(gaps, gaps).max() <= 0.02 * math.log(n_rows) / n_rows


def after_a_shift(detector):
    """Yields each target row just before it is learned."""
    for z in cap((0.1, 0, 1), 300, seed=1, spread=0.2):
        yield z
        detector.learn_one(dict(enumerate(z.tolist())))


def type_1_transfers_from_the_past_iterate():
    detector, start = trained(1000, seed=0), 1000
    probes = cap((0, 0, 1), 2000, seed=2)
    past = probes @ detector.weights - detector.rho
    for _ in after_a_shift(detector):
        alarms = probes @ detector.weights < detector.rho
        assert past[alarms].max() < NU * (detector.n_learned - start) / start + 1e-12


def the_margin_transfers_from_the_past_iterate():
    detector = trained(1000, seed=0)
    bound = detector.margin
    for z in after_a_shift(detector):
        assert detector.margin >= bound - 1e-9
        count, violated = detector.n_learned, z @ detector.weights <= detector.rho
        norm = np.linalg.norm(detector.weights + violated * z / count)
        bound += (NU - violated * (1 + abs(detector.margin))) / (count * norm)


def random_features_approximate_each_kernel():
    points = np.random.default_rng(0).normal(0, 0.7, (12, 3))
    gaps = points[:, None] - points
    for kernel, distances in (("rbf", gaps**2), ("laplacian", abs(gaps))):
        mapping = RandomFourierFeatures(kernel=kernel, gamma=0.4, n_components=8000, seed=1)
        z = np.array([[*mapping.transform_one(dict(enumerate(p))).values()] for p in points])
        assert abs(z @ z.T - np.exp(-0.4 * distances.sum(axis=2))).max() < 0.05


def a_stationary_stream_causes_no_restart():
    for threshold, n_rows in ((None, 20_000), (2.0, 1500)):
        detector = SONARC(**THEOREMS, threshold=threshold, restart="cold")
        detector.learn_many(sample(n_rows, seed=0))
        assert detector.n_restarts == 0


def sonarc_is_close_to_the_oracle_in_each_phase():
    detector = SONARC(**THEOREMS, restart="cold")
    for seed, centre in enumerate([(0, 0, 1), (1, 0, 0), (0, -1, 0), (-1, 0, 0)]):
        oracle, unseen = SONAR(**THEOREMS), cap(centre, 5000, seed + 10)
        for quarter, rows in enumerate(np.split(cap(centre, 8000, seed), 4)):
            detector.learn_many(rows)
            oracle.learn_many(rows)
            if quarter >= 2:
                assert type_1(detector, unseen, EPSILON) <= NU
                assert type_1(detector, unseen) == pytest.approx(type_1(oracle, unseen), abs=0.03)
                assert detector.margin >= oracle.margin * (1 - EPSILON)


def alarms_stay_within_the_cap(rows, nu):
    rule = MarginFilter(SONAR(**THEOREMS | {"nu": nu}))
    alarms = 0
    for t, row in enumerate(rows, 1):
        x = dict(enumerate(row))
        alarms += rule.classify(rule.score_one(x)) and rule.anomaly_detector.rho >= 0
        rule.learn_one(x)
        assert alarms <= nu * t + 1


def alarms_are_capped():
    alarms_stay_within_the_cap(sample(500, seed=0).tolist(), NU)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 2), max_size=80), st.floats(0.01, 1))
def test_alarms_are_capped_on_any_stream(rows, nu):
    alarms_stay_within_the_cap(rows, nu)


def with_nu_times(factor, patch, maker="make_rule"):
    def make(settings, other):
        return right(settings._replace(nu=settings.nu * factor), other)

    right = getattr(model, maker)
    patch.setattr(model, maker, make)


def rho_rises_too_fast(patch):
    with_nu_times(5, patch)


def rho_rises_too_slowly(patch):
    with_nu_times(0.1, patch)


def bases_solve_another_problem(patch):
    with_nu_times(9, patch, "make_test")


def no_change_is_found(patch):
    patch.setattr(model, "make_test", lambda *_: None)


def frequencies_are_too_high(patch):
    class Stretched:
        def __init__(self, *arguments):
            self.map = right(*arguments)
            self.widen = self.map.widen

        def features(self, point, gamma):
            return self.map.features(point, 2 * gamma)

    right = features.FourierMap
    patch.setattr(features, "FourierMap", Stretched)


BREAKAGES = {
    type_1_is_under_nu: rho_rises_too_fast,
    the_relaxed_rule_is_under_nu_after_few_rows: rho_rises_too_fast,
    the_margin_nears_the_optimum_and_beats_the_support: rho_rises_too_slowly,
    the_distance_to_the_optimum_falls_as_log_t_over_t: rho_rises_too_slowly,
    type_1_transfers_from_the_past_iterate: rho_rises_too_fast,
    the_margin_transfers_from_the_past_iterate: rho_rises_too_slowly,
    random_features_approximate_each_kernel: frequencies_are_too_high,
    a_stationary_stream_causes_no_restart: bases_solve_another_problem,
    sonarc_is_close_to_the_oracle_in_each_phase: no_change_is_found,
    alarms_are_capped: rho_rises_too_fast,
}


@pytest.mark.parametrize("guarantee", BREAKAGES)
def test_the_guarantee_holds(guarantee):
    guarantee()


@pytest.mark.parametrize("guarantee", BREAKAGES)
def test_the_guarantee_fails_when_the_update_is_broken(guarantee, monkeypatch):
    BREAKAGES[guarantee](monkeypatch)
    with pytest.raises(AssertionError):
        guarantee()
