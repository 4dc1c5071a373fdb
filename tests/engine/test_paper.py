import numpy as np
import pytest
from numpy.testing import assert_allclose

from river_sonar import SONAR, SONARC, MarginFilter, RandomFourierFeatures
from river_sonar.baselines import SGDOneClassSVM
from tests.detectors.streams import alarms_by_row, clusters, dicts, noise
from tests.engine.transcriptions import Algorithm1, Algorithm2, AuthorsRecipe, OneClassSVM

# With a round λ, w·z and ρ can tie exactly at 0, and rounding would decide the step.
NU = 0.1037
KERNELS = ["rbf", "laplacian", "linear"]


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


@pytest.mark.parametrize("ours", [SONAR, SGDOneClassSVM])
def test_adagrad_is_the_authors_recipe(ours):
    model = ours(**paper(schedule="adagrad"))
    assert (np.linalg.norm(model.weights), model.rho) == pytest.approx((1, 1))
    plain = AuthorsRecipe(NU, model.weights.copy(), svm=ours is SGDOneClassSVM)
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
