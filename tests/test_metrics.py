import pickle
import random

import numpy as np
import pytest
from river import anomaly, evaluate, preprocessing

from river_sonar.evaluate import progressive_errors
from river_sonar.metrics import TypeIError, TypeIIError

both = pytest.mark.parametrize("metric_class", [TypeIError, TypeIIError])


def quantile_filter():
    return anomaly.QuantileFilter(anomaly.HalfSpaceTrees(3, 5, 50, seed=1), q=0.9)


def test_errors_are_weighted_shares_of_their_own_class():
    type1, type2 = TypeIError(), TypeIIError()
    for label, alarm, weight in [
        (0, True, 1),
        (False, np.False_, 3),
        (1.0, 0, 1),
        (np.True_, 1, 4),
    ]:
        type1.update(label, alarm, weight)
        type2.update(label, alarm, weight)
    assert (type1.get(), type2.get()) == (0.25, 0.2)


@both
def test_revert_clone_and_pickle(metric_class):
    metric = metric_class()
    metric.update(0, True)
    metric.update(1, False)
    assert pickle.loads(pickle.dumps(metric)).get() == 1
    assert metric_class().is_better_than(metric)
    assert metric.clone().get() == 0
    metric.revert(0, True)
    metric.revert(1, False)
    assert metric.get() == 0


def test_rivers_validation_agrees_with_ours():
    rng = random.Random(0)
    rows = [({"x": rng.gauss(0.6 if i % 9 == 0 else 0.4, 0.1)}, i % 9 == 0) for i in range(600)]
    type1, type2 = evaluate.progressive_val_score(
        rows, quantile_filter(), TypeIError() + TypeIIError()
    )
    report = progressive_errors(rows, quantile_filter())
    assert 0 < type1.get() == report.type1 < 1
    assert 0 < type2.get() == report.type2 < 1


@both
@pytest.mark.parametrize(
    "model", [anomaly.HalfSpaceTrees(), preprocessing.MinMaxScaler() | quantile_filter()]
)
def test_a_model_with_no_classify_is_refused(metric_class, model):
    with pytest.raises(ValueError, match="not compatible"):
        evaluate.progressive_val_score([({"x": 1.0}, 0)], model, metric_class())


@both
def test_a_score_is_not_taken_for_a_decision(metric_class):
    with pytest.raises(ValueError, match="needs a decision.*0.7"):
        metric_class().update(True, 0.7)


@pytest.mark.parametrize("label", ["0", "normal", None, -1, float("nan")])
def test_an_ambiguous_label_is_refused(label):
    with pytest.raises(ValueError, match="A label must be"):
        TypeIError().update(label, True)
