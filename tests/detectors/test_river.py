import copy
import pickle
import warnings

import numpy as np
import pytest
from river import anomaly, checks, datasets, evaluate, metrics, preprocessing

from river_sonar import SONAR, SONARC, FalseAlarmFilter, MarginFilter, RandomFourierFeatures
from river_sonar.baselines import SGDOneClassSVM
from river_sonar.metrics import TypeIError, TypeIIError
from tests.detectors.streams import alarms_by_row, default_monitor, labelled, score_then_learn

MODELS = [
    SONAR(seed=1),
    SONARC(seed=1),
    SGDOneClassSVM(seed=1),
    SONAR(kernel="laplacian", n_components=64, seed=1),
    FalseAlarmFilter(SONARC(seed=1), alpha=0.02, patience=77),
    MarginFilter(SONAR(seed=1), epsilon=0.1),
]
ROWS = [x for x, _ in labelled(900)]


class OfflineCreditCard:
    def take(self, n_rows):
        return iter(labelled(n_rows))


@pytest.mark.parametrize("model", [*MODELS, RandomFourierFeatures(n_components=16)], ids=str)
def test_rivers_estimator_checks_pass(model, monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", OfflineCreditCard)
    checks.check_estimator(model)


@pytest.mark.parametrize("kind", [SONAR, SONARC, SGDOneClassSVM])
def test_detectors_are_rivers_own_kind(kind):
    (rivers_base,) = anomaly.HalfSpaceTrees.__bases__
    assert issubclass(kind, rivers_base)


@pytest.mark.parametrize("scaled", [False, True])
def test_rivers_coarse_roc_auc_can_use_the_scores(scaled):
    model = preprocessing.StandardScaler() | SONAR(seed=1) if scaled else SONAR(seed=1)
    assert evaluate.progressive_val_score(labelled(2000), model, metrics.ROCAUC()).get() > 0.95


def test_progressive_val_score_takes_our_metrics():
    both = TypeIError() + TypeIIError()
    type1, type2 = evaluate.progressive_val_score(
        labelled(3000), default_monitor(alpha=0.05), both
    ).get()
    assert 0 < type1 < 0.06
    assert type2 < 0.1


def test_rivers_quantile_filter_does_not_starve_the_detector():
    rows, labels = zip(*labelled(3000), strict=True)
    alarms = alarms_by_row(anomaly.QuantileFilter(SONAR(seed=1), q=0.95), rows)[1000:]
    labels = np.array(labels[1000:], bool)
    assert alarms[labels].mean() > 0.9
    assert alarms[~labels].mean() < 0.1


def test_rivers_threshold_filter_does_not_starve_the_detector():
    rows, labels = zip(*labelled(3000), strict=True)
    alarms = alarms_by_row(anomaly.ThresholdFilter(SONAR(seed=1), threshold=0.7), rows)[1000:]
    labels = np.array(labels[1000:], bool)
    assert alarms[labels].mean() > 0.9
    assert alarms[~labels].mean() < 0.1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_copy_continues_bit_for_bit(model, duplicate):
    model = model.clone()
    score_then_learn(model, ROWS[:555])
    model.score_one(ROWS[555])
    twin = duplicate(model)
    assert np.array_equal(score_then_learn(model, ROWS[555:]), score_then_learn(twin, ROWS[555:]))


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_clone_has_the_settings_and_none_of_the_learning(model):
    model = model.clone()
    first = score_then_learn(model, ROWS[:200])
    assert repr(model.clone()) == repr(model)
    assert np.array_equal(score_then_learn(model.clone(), ROWS[:200]), first)


def test_repr_shows_the_settings():
    assert "nu=0.25" in repr(FalseAlarmFilter(SONARC(nu=0.25)))


def test_a_scalers_nan_does_no_harm():
    model = preprocessing.StandardScaler() | SONAR(seed=1)
    score_then_learn(model, ROWS[:400])
    with warnings.catch_warnings(action="error"):
        scores = score_then_learn(model, [ROWS[400] | {"flow": float("nan")}, *ROWS[401:]])
    assert np.isfinite(scores).all()
    assert model.score_one(ROWS[0] | {"temp": 70}) > np.quantile(scores, 0.95)
