"""Other libraries' detectors, and two plain baselines."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from river import anomaly, preprocessing

from benchmarks.quality.data import Data
from benchmarks.quality.figures import Answers, Span, spans_of
from river_sonar import FalseAlarmFilter
from river_sonar.compat import AnomalyDetector
from river_sonar.incidents import IncidentTracker

Row = dict[Any, Any]
Contender = Callable[[Data, int], Answers]  # from a file and a seed

_SHINGLE, _MEDIAN_ROWS, _QUIET_ROWS = 4, 100, 50


def filtered(detector: Any, rows: Any, data: Data, **options: Any) -> Answers:
    """Behind `FalseAlarmFilter`, with incidents by its rule of counting alarms."""
    result = FalseAlarmFilter(detector, **options).monitor_many(rows)
    events = IncidentTracker().update(range(data.readings.shape[1]), data.readings, result)
    return Answers(result.scores, result.alarms, spans_of(events, len(rows)))


class ShingledForest(AnomalyDetector):
    """Random Cut Forest over rows that hold the last few readings, so that hold-out splits none."""

    def __init__(self, width: int, seed: int) -> None:
        from rcf3 import Forest

        self.width, self.seed = width, seed
        self.forest = Forest(width, seed=seed)

    def learn_one(self, x: Row) -> None:
        self.forest.update(list(x.values()))

    def score_one(self, x: Row) -> float:
        return self.forest.score(list(x.values()))


class GivenScores(AnomalyDetector):
    def learn_one(self, x: Row) -> None:
        pass

    def score_one(self, x: Row) -> float:
        return float(x["score"])


def river_peer(make: Callable[[int], Any]) -> Contender:
    def answer(data: Data, seed: int) -> Answers:
        return filtered(make(seed), [dict(enumerate(x)) for x in data.filled().tolist()], data)

    return answer


def forest(data: Data, seed: int) -> Answers:
    values = data.filled().tolist()
    recent, rows = deque(values[:1] * _SHINGLE, _SHINGLE), []
    for row in values:
        recent.append(row)
        rows.append(dict(enumerate(value for past in recent for value in past)))
    return filtered(ShingledForest(len(rows[0]), seed), rows, data)


def median_scores(readings: np.ndarray) -> np.ndarray:
    """The distance from each reading's recent median, in its usual such distances."""
    table = pd.DataFrame(readings)
    misses = (table - table.rolling(_MEDIAN_ROWS, min_periods=1).median().shift()).abs()
    usual = misses.expanding().mean().shift()
    return np.asarray(np.linalg.norm((misses / usual.where(usual > 0)).fillna(0), axis=1))


def rolling_median(data: Data, seed: int) -> Answers:
    rows = [{"score": score} for score in median_scores(data.readings).tolist()]
    return filtered(GivenScores(), rows, data)


def records(data: Data, seed: int) -> Answers:
    """A row alarms if a reading is its highest or lowest yet, and scores by how near it comes."""
    table = pd.DataFrame(data.filled())
    low, high = table.cummin().shift(), table.cummax().shift()
    alarms = ((table < low) | (table > high)).any(axis=1).to_numpy(copy=True)
    alarms[:_MEDIAN_ROWS] = False
    reach = (2 * table - low - high).abs() / (high - low).where(high > low)
    spans: list[Span] = []
    for row in np.flatnonzero(alarms).tolist():
        start = spans.pop()[0] if spans and row < spans[-1][1] else row
        spans.append(Span(start, row + _QUIET_ROWS + 1))
    return Answers(reach.max(axis=1).fillna(0).to_numpy(), alarms, spans)


_MinMax, _Standard = preprocessing.MinMaxScaler, preprocessing.StandardScaler

PEERS: dict[str, Contender] = {
    "HalfSpaceTrees": river_peer(lambda seed: _MinMax() | anomaly.HalfSpaceTrees(seed=seed)),
    "OneClassSVM": river_peer(lambda seed: _Standard() | anomaly.OneClassSVM()),
    "LODA": river_peer(lambda seed: anomaly.LODA(seed=seed)),
    "rcf3-shingled": forest,
    "rolling-median": rolling_median,
    "records": records,
}
