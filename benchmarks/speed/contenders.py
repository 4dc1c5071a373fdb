"""Each contender scores and then learns rows, by its own natural interface."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rcf3 import Forest, MStream, OnlineIForest
from river import anomaly, preprocessing
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import SGDOneClassSVM

from benchmarks.speed.rows import Daily, Noise, moments, names
from river_sonar import SONAR, SONARC, FalseAlarmFilter, Monitor

YARDSTICK = "River HalfSpaceTrees"
SONAR_ROWS, SONAR_BATCH = "SONAR, rows", "SONAR, batches"
FILTER_ROWS, FILTER_BATCH = "Filter, rows", "Filter, batches"
MONITOR_ROWS, MONITOR_BATCH = "Monitor, rows", "Monitor, batches"
OURS = (SONAR_ROWS, SONAR_BATCH, FILTER_ROWS, FILTER_BATCH, MONITOR_ROWS, MONITOR_BATCH)
DAILY_ROWS, DAILY_BATCH = "Monitor with a daily cycle, rows", "Monitor with a daily cycle, batches"
DAILY_YARDSTICK = f"{YARDSTICK} with a daily cycle"
_MSTREAM_TICK = 100  # rows between two decays of its counts


def _dicts(rows: np.ndarray) -> list[Any]:
    fields = names(rows.shape[1])
    return [dict(zip(fields, row, strict=True)) for row in rows.tolist()]


def _dicts_with_times(rows: np.ndarray) -> list[Any]:
    times = moments(rows[:, 0]).tolist()
    return [{"time": time, **x} for time, x in zip(times, _dicts(rows[:, 1:]), strict=True)]


def _frame_with_times(rows: np.ndarray) -> list[Any]:
    frame = pd.DataFrame(rows[:, 1:], columns=names(rows.shape[1] - 1))
    return [frame.assign(time=moments(rows[:, 0]))]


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
    stream: type[Noise] = Noise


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


def _timed_monitor(width: int) -> Monitor:
    return Monitor(time="time", seed=1)


def _mstream_step(model: MStream, x: list[float]) -> None:
    model.update_and_score(x, (), 1 + model.entries_seen() // _MSTREAM_TICK)


ON_NOISE = {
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
ON_A_DAILY_CYCLE = {
    DAILY_ROWS: Contender(_timed_monitor, Monitor.watch_one, _dicts_with_times, True, Daily),
    DAILY_BATCH: Contender(_timed_monitor, Monitor.monitor_many, _frame_with_times, False, Daily),
    DAILY_YARDSTICK: Contender(_trees, inputs=lambda rows: _dicts(rows[:, 1:]), stream=Daily),
}
CONTENDERS = ON_NOISE | ON_A_DAILY_CYCLE
