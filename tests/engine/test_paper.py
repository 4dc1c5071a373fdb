import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from river_sonar import SONAR, SONARC, MarginFilter, RandomFourierFeatures, load, save
from river_sonar.baselines import SGDOneClassSVM
from tests.detectors.streams import alarms_by_row, clusters, dicts, noise
from tests.engine.transcriptions import (
    Algorithm1,
    Algorithm2,
    AuthorsRecipe,
    AuthorsTest,
    FrequentTest,
    OneClassSVM,
)

# With a round λ, w·z and ρ can tie exactly at 0, and rounding would decide the step.
NU = 0.1037
KERNELS = ["rbf", "laplacian", "linear"]
SCHEDULES = ["inverse_time", "bottou", "adagrad"]
THREE_PHASES = np.vstack([clusters(900, [(c, -c)], seed=c) for c in (0, 3, 6)])


def paper(kernel="rbf", **more):
    settings = {"kernel": kernel, "gamma": 0.5, "n_components": 40, "seed": 7}
    return settings | {"nu": NU, "standardize": False, "schedule": "inverse_time"} | more


def mapped(rows, kernel="rbf"):
    features = RandomFourierFeatures(kernel=kernel, gamma=0.5, n_components=40, seed=7)
    return [(x, np.array(list(features.transform_one(x).values()))) for x in dicts(rows)]


def assert_same_iterate(model, plain):
    assert_allclose(model.weights, plain.w, atol=1e-6)
    assert model.rho == pytest.approx(plain.rho, abs=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("ours, theirs", [(SONAR, Algorithm1), (SGDOneClassSVM, OneClassSVM)])
def test_each_step_is_the_papers(ours, theirs, kernel):
    stream = mapped(clusters(500, [(0.5, 0.5), (0.2, 0.9)]), kernel)
    model, plain = ours(**paper(kernel)), theirs(NU, len(stream[0][1]))
    for x, z in stream:
        model.learn_one(x)
        plain.step(z)
        assert_same_iterate(model, plain)
    assert model.margin == pytest.approx(plain.rho / np.linalg.norm(plain.w), abs=1e-5)
    assert model.n_learned == 500


@pytest.mark.parametrize("schedule", ["bottou", "adagrad"])
@pytest.mark.parametrize("ours", [SONAR, SGDOneClassSVM])
def test_the_experiments_steps_are_the_authors_recipe(ours, schedule):
    model = ours(**paper(schedule=schedule))
    assert (np.linalg.norm(model.weights), model.rho) == pytest.approx((1, 1))
    plain = AuthorsRecipe(NU, model.weights.copy(), ours is SGDOneClassSVM, schedule == "adagrad")
    for x, z in mapped(noise(500, 2)):
        model.learn_one(x)
        plain.step(z)
        assert_same_iterate(model, plain)


@pytest.mark.parametrize("threshold", [0.5, 0.7])
def test_sonarc_restarts_on_the_rows_that_algorithm_2_does(threshold):
    rows = np.vstack([clusters(600, [(c, -c)], seed=c) for c in (0, 3, 6)])
    model = SONARC(**paper(threshold=threshold, restart="cold"))
    plain = Algorithm2(NU, 40, threshold, horizon=len(rows))
    restarts = 0
    for x, z in mapped(rows):
        model.learn_one(x)
        restarted = plain.step(z)
        restarts += restarted
        assert model.drift_detected == restarted
        assert_same_iterate(model, plain.main)
    assert model.n_restarts == restarts > 0
    assert model.n_learned == len(rows)


@pytest.mark.parametrize("threshold", [0.2, None])
@pytest.mark.parametrize("restart", ["step", "cold"])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_long_bases_restart_on_the_rows_that_a_transcription_does(schedule, restart, threshold):
    options = {"threshold": threshold, "restart": restart, "shortest_base": 90}
    model = SONARC(**paper(schedule=schedule, **options))
    fresh = Algorithm1(NU, 40)
    if schedule != "inverse_time":
        fresh = AuthorsRecipe(NU, model.weights.copy(), adagrad=schedule == "adagrad")
    if threshold:
        plain = AuthorsTest(threshold, fresh, 90, restart)
    else:
        plain = FrequentTest(8 if schedule == "bottou" else 1, fresh, 90, restart)
    for x, z in mapped(THREE_PHASES):
        model.learn_one(x)
        assert model.drift_detected == plain.step(z)
        assert np.abs(np.append(model.weights, model.rho) - plain.main.iterate()).max() < 1e-5
    assert model.n_restarts >= 2


@pytest.mark.parametrize("schedule", ["bottou", "adagrad"])
def test_a_step_restart_keeps_the_boundary(schedule):
    model = SONARC(**paper(schedule=schedule, restart="step", shortest_base=256))
    lifelong = SONAR(**paper(schedule=schedule))
    for x in dicts(THREE_PHASES):
        model.learn_one(x)
        lifelong.learn_one(x)
        if model.drift_detected:
            break
    assert 900 < model.n_learned < 1000
    assert (model.weights.tolist(), model.rho) == (lifelong.weights.tolist(), lifelong.rho)


@pytest.mark.parametrize("threshold", [0.03, None])
@pytest.mark.parametrize(
    "settings",
    [
        *(paper(schedule=schedule, restart="step") for schedule in SCHEDULES),
        paper("linear", schedule="adagrad", restart="step"),
        {"schedule": "bottou", "restart": "warm", "n_components": 40, "seed": 1},
        {"restart": "step", "seed": 1},
        {"restart": "warm", "seed": 1},
    ],
)
def test_long_bases_continue_bit_for_bit_from_any_row(settings, threshold, tmp_path):
    rows = np.column_stack([THREE_PHASES, noise(len(THREE_PHASES), 1) / 10])
    rows[:200, 2] = np.nan  # a feature that joins just as a base has been reset
    whole = SONARC(**settings, threshold=threshold, shortest_base=100)
    stored = whole.clone()
    expected, scores = whole.score_learn_many(rows), []
    for piece in np.split(rows, len(rows) // 50):
        scores += stored.score_learn_many(piece).tolist()
        save(pickle.loads(pickle.dumps(stored)), tmp_path / "model")
        stored = load(tmp_path / "model")
    assert scores == expected.tolist()
    assert stored.n_restarts == whole.n_restarts > 0
    assert stored.shortest_base == 100


@pytest.mark.parametrize("shortest_base", [1, -128, 128.0, True, "128", 2**41])
def test_a_shortest_base_that_is_no_number_of_rows_is_refused(shortest_base):
    with pytest.raises(ValueError, match="shortest_base must be a number of rows"):
        SONARC(shortest_base=shortest_base)


@pytest.mark.parametrize("epsilon", [0.0, 0.3])
def test_margin_filter_is_the_papers_rule(epsilon):
    model, plain = MarginFilter(SONAR(**paper()), epsilon=epsilon), Algorithm1(NU, 40)
    expected = []
    stream = mapped(noise(800, 2) / 2)
    for _, z in stream:
        expected.append(plain.w @ z < plain.rho * (1 - epsilon))
        plain.step(z)
    assert alarms_by_row(model, [x for x, _ in stream]).tolist() == expected
    assert any(expected)


@pytest.mark.parametrize("kernel, power", [("rbf", 2), ("laplacian", 1)])
def test_features_have_unit_norm_and_approximate_the_joint_kernel(kernel, power):
    features = RandomFourierFeatures(kernel=kernel, gamma=0.3, n_components=20_000, seed=1)
    rows = noise(6) * 0.7
    z = np.array([list(features.transform_one(x).values()) for x in dicts(rows)])
    exact = np.exp(-0.3 * (np.abs(rows[:, None] - rows) ** power).sum(axis=2))
    assert z.shape == (6, 20_000)
    assert_allclose(np.linalg.norm(z, axis=1), 1, atol=1e-5)
    assert_allclose(z @ z.T, exact, atol=0.03)
