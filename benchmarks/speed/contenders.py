"""Each contender scores and then learns rows, by its own natural interface."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from rcf3 import Forest, MStream, OnlineIForest
from river import anomaly, preprocessing
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import SGDOneClassSVM

from river_sonar import SONAR, SONARC, FalseAlarmFilter, Monitor

YARDSTICK = "River HalfSpaceTrees"
SONAR_ROWS, SONAR_BATCH = "SONAR, rows", "SONAR, batches"
FILTER_ROWS, FILTER_BATCH = "Filter, rows", "Filter, batches"
MONITOR_ROWS, MONITOR_BATCH = "Monitor, rows", "Monitor, batches"
OURS = (SONAR_ROWS, SONAR_BATCH, FILTER_ROWS, FILTER_BATCH, MONITOR_ROWS, MONITOR_BATCH)
_MSTREAM_TICK = 100  # rows between two decays of its counts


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


def _filter(width: int) -> FalseAlarmFilter:
    return FalseAlarmFilter(SONARC(seed=1))


def _monitor(width: int) -> Monitor:
    return Monitor(seed=1)


def _mstream_step(model: MStream, x: list[float]) -> None:
    model.update_and_score(x, (), 1 + model.entries_seen() // _MSTREAM_TICK)


CONTENDERS = {
    SONAR_ROWS: Contender(lambda _: SONAR(seed=1)),
    SONAR_BATCH: Contender(lambda _: SONAR(seed=1), SONAR.score_learn_many, _one_batch, False),
    FILTER_ROWS: Contender(_filter, _classify_learn),
    FILTER_BATCH: Contender(_filter, FalseAlarmFilter.monitor_many, _one_batch, False),
    MONITOR_ROWS: Contender(_monitor, Monitor.watch_one),
    MONITOR_BATCH: Contender(_monitor, Monitor.monitor_many, _one_batch, False),
    YARDSTICK: Contender(_trees),
    "River LODA": Contender(lambda _: anomaly.LODA(seed=1)),
    "River OneClassSVM": Contender(
        lambda _: preprocessing.StandardScaler() | anomaly.OneClassSVM()
    ),
    "scikit-learn, rows": Contender(ScikitLearn, ScikitLearn.step, lambda X: list(X[:, None])),
    "scikit-learn, batches": Contender(ScikitLearn, ScikitLearn.step, _one_batch, False),
    "rcf3 MStream": Contender(lambda n: MStream(n, 0, seed=1), _mstream_step, np.ndarray.tolist),
    "rcf3 OnlineIForest": Contender(
        lambda n: OnlineIForest(n, seed=1), OnlineIForest.update_and_score, np.ndarray.tolist
    ),
    "rcf3 Forest": Contender(
        lambda n: Forest(n, seed=1), Forest.update_and_score, np.ndarray.tolist
    ),
}


def stored_bytes(model: Any) -> int:
    """Pickled, or as JSON for rcf3, which saves itself that way."""
    return len(model.to_json() if hasattr(model, "to_json") else pickle.dumps(model))
