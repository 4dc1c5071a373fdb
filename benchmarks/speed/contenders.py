"""Each contender scores and then learns rows, by its own natural interface."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from rcf3 import Forest
from river import anomaly, preprocessing
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import SGDOneClassSVM

from river_sonar import SONAR, SONARC, FalseAlarmFilter

YARDSTICK = "River HalfSpaceTrees"
FILTERED_YARDSTICK = "River HalfSpaceTrees in QuantileFilter"
SONAR_ROWS, SONAR_BATCH = "SONAR, rows", "SONAR.score_learn_many"
MONITOR_ROWS, MONITOR_BATCH = "Default monitor, rows", "Default monitor, monitor_many"
OURS = (SONAR_ROWS, MONITOR_ROWS, SONAR_BATCH, MONITOR_BATCH)


def _dicts(rows: np.ndarray) -> list[Any]:
    names = [f"x{j}" for j in range(rows.shape[1])]
    return [dict(zip(names, row, strict=True)) for row in rows.tolist()]


def _one_batch(rows: np.ndarray) -> list[Any]:
    return [rows]


def _score_learn(model: Any, x: Any) -> None:
    model.score_one(x)
    model.learn_one(x)


def _classify_learn(model: Any, x: Any) -> None:
    model.classify(model.score_one(x))
    model.learn_one(x)


class Contender(NamedTuple):
    make: Callable[[int], Any]  # from the number of features
    step: Callable[[Any, Any], Any] = _score_learn
    inputs: Callable[[np.ndarray], list[Any]] = _dicts  # made before the clock starts
    by_row: bool = True


class ScikitLearn:
    def __init__(self, width: int) -> None:
        self.features = RBFSampler(gamma=1 / width, random_state=1).fit(np.zeros((1, width)))
        self.svm = SGDOneClassSVM(nu=0.1, random_state=1)

    def step(self, rows: np.ndarray) -> None:
        z = self.features.transform(rows)
        if hasattr(self.svm, "coef_"):
            self.svm.decision_function(z)
        self.svm.partial_fit(z)


def _trees(width: int) -> Any:
    return preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1)


def _monitor(width: int) -> FalseAlarmFilter:
    return FalseAlarmFilter(SONARC(seed=1))


CONTENDERS = {
    SONAR_ROWS: Contender(lambda _: SONAR(seed=1)),
    MONITOR_ROWS: Contender(_monitor, _classify_learn),
    SONAR_BATCH: Contender(lambda _: SONAR(seed=1), SONAR.score_learn_many, _one_batch, False),
    MONITOR_BATCH: Contender(_monitor, FalseAlarmFilter.monitor_many, _one_batch, False),
    YARDSTICK: Contender(_trees),
    FILTERED_YARDSTICK: Contender(
        lambda n: anomaly.QuantileFilter(_trees(n), q=0.99), _classify_learn
    ),
    "River LODA": Contender(lambda _: anomaly.LODA(seed=1)),
    "River OneClassSVM": Contender(
        lambda _: preprocessing.StandardScaler() | anomaly.OneClassSVM()
    ),
    "scikit-learn, rows": Contender(ScikitLearn, ScikitLearn.step, lambda X: list(X[:, None])),
    "scikit-learn, batches": Contender(ScikitLearn, ScikitLearn.step, _one_batch, False),
    "rcf3": Contender(lambda n: Forest(n, seed=1), Forest.update_and_score, np.ndarray.tolist),
}


def stored_bytes(model: Any) -> int:
    """Pickled, or as JSON for rcf3, which saves itself that way."""
    return len(model.to_json() if isinstance(model, Forest) else pickle.dumps(model))
