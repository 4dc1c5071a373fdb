import math
import pickle
import random

import numpy as np
import pytest

from river_sonar import SONAR, SONARC, FalseAlarmFilter, MarginFilter, RandomFourierFeatures
from river_sonar.baselines import SGDOneClassSVM
from tests.detectors.streams import default_monitor, dicts, eventful, noise, score_then_learn

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=[SONAR(seed=1), SONAR(kernel="rbf", seed=1), default_monitor()], ids=str)
def model(request):
    return request.param.clone()


def assert_same_scores(model, rows, other_rows):
    scores = score_then_learn(model.clone(), rows)
    assert np.array_equal(scores, score_then_learn(model.clone(), other_rows))
    assert scores.std() > 0


def test_key_order_never_matters(model):
    rows, rng = dicts(noise(300, 5)), random.Random(0)
    assert_same_scores(model, rows, [dict(rng.sample(list(x.items()), 5)) for x in rows])


@pytest.mark.parametrize("blank", [None, math.nan, math.inf, -math.inf, np.float32("nan")])
def test_none_nan_and_infinity_are_the_same_as_missing(model, blank):
    absent, blanked = dicts(noise(200)), dicts(noise(200))
    for i in range(0, 200, 7):
        del absent[i][i % 3]
        blanked[i][i % 3] = blank
    assert_same_scores(model, absent, blanked)


def test_booleans_and_numpy_scalars_are_numbers(model):
    kinds = [bool, np.bool_, int, np.int64, np.uint8, np.float32, np.float16]
    values = np.random.default_rng(0).integers(0, [2, 2, 99, 99, 255, 99, 99], (300, 7))
    typed = [{j: kinds[j](v) for j, v in x.items()} for x in dicts(values)]
    assert_same_scores(model, dicts(values.astype(float)), typed)


def test_a_late_feature_joins_in(model):
    model.learn_many(noise(2000, 2))
    usual = score_then_learn(model, dicts(noise(1000, seed=1) + [0, 0, 500]))
    odd = {0: 0.0, 1: 0.0, 2: 510.0}
    assert model.score_one(odd) > np.quantile(usual, 0.99)
    assert next(iter(model.explain_one(odd))) == 2


@pytest.mark.parametrize("method", ["score_one", "learn_one", "explain_one", "learn_many"])
@pytest.mark.parametrize("value", ["high", "1.5", [1.0], 1j])
def test_a_value_that_is_no_number_is_named_and_changes_nothing(model, method, value):
    rows = [{"flow": a, "temp": b} for a, b in noise(200, 2).tolist()]
    model.learn_many(rows[:100])
    twin = pickle.loads(pickle.dumps(model))
    for bad in {"flow": 1.0, "temp": value}, {"new": 2.0, "flow": 1.0, "temp": value}:
        with pytest.raises((TypeError, ValueError), match="temp"):
            getattr(model, method)([*rows[:20], bad] if method == "learn_many" else bad)
    assert np.array_equal(score_then_learn(model, rows[100:]), score_then_learn(twin, rows[100:]))


@pytest.mark.parametrize(
    "name, value",
    [
        *[("nu", v) for v in (0, 1.5, math.nan, "0.1")],
        *[("n_components", v) for v in (0, 7, 8.5)],
        *[("gamma", v) for v in (0, -1, math.inf)],
        *[(n, "nonsense") for n in ("kernel", "schedule", "standardize", "seed", "restart")],
        ("threshold", -1),
    ],
)
def test_a_bad_detector_parameter_raises_at_construction(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        SONARC(**{name: value})


@pytest.mark.parametrize(
    "kind, name, value",
    [
        *[(FalseAlarmFilter, "alpha", v) for v in (0, 1, math.nan)],
        *[(FalseAlarmFilter, "patience", v) for v in (-1, 2.5)],
        (FalseAlarmFilter, "context", "time"),
        (FalseAlarmFilter, "anomaly_detector", SONAR),
        (MarginFilter, "epsilon", -0.1),
        (MarginFilter, "anomaly_detector", RandomFourierFeatures()),
    ],
)
def test_a_bad_filter_parameter_raises_at_construction(kind, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        kind(**{"anomaly_detector": SONAR(), name: value})


@pytest.mark.parametrize("kind", [SONAR, SONARC, SGDOneClassSVM])
def test_the_score_before_any_learning_is_zero(kind):
    assert kind().score_one({"flow": 3.0}) == kind().score_one({}) == 0.0
    assert kind().score_many(noise(5)).tolist() == [0.0] * 5


def test_scores_are_floats_from_zero_to_one_whatever_the_row(model):
    for x in [{}, *dicts(eventful(untidy=True)), {0: 10**400}, {0: -1.7e308, 1: 1.7e308}, {}]:
        score = model.score_one(x)
        assert type(score) is float and 0 <= score <= 1
        model.learn_one(x)


def test_scoring_and_explaining_do_not_change_later_scores(model):
    rows, scores = dicts(noise(300)), []
    expected = score_then_learn(model.clone(), rows)
    for x in rows:
        model.explain_one({0: 9.0, 2: None})
        scores.append(model.score_one(x))
        model.score_one({0: 50.0, 1: 1.0, 2: 1.0, "unseen": 1.0})
        model.learn_one(x)
    assert np.array_equal(scores, expected)


def test_a_dict_changed_between_scoring_and_learning_is_learned_as_it_now_is(model):
    rows, twin, reused = dicts(noise(300)), model.clone(), {0: 0.0, 1: 0.0, 2: 0.0}
    for x in rows:
        model.score_one(reused)
        reused.update(x)
        model.learn_one(reused)
        twin.learn_one(x)
    assert model.score_one(rows[0]) == twin.score_one(rows[0])


def test_more_than_ten_thousand_names_are_refused(model):
    with pytest.raises(ValueError, match="10,000"):
        model.learn_one(dict.fromkeys(range(10_001), 1.0))
    with pytest.raises(ValueError, match="10,000"):
        model.learn_many(np.ones((3, 10_001)))


def test_names_that_keep_coming_are_refused_too():
    model = default_monitor()
    with pytest.raises(ValueError, match="10,000"):
        for i in range(101):
            model.learn_one({f"id{i}-{j}": 1.0 for j in range(100)})
