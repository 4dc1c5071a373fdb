"""Other libraries' detectors and three plain baselines, as River detectors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from river import anomaly, preprocessing

from river_sonar.compat import AnomalyDetector

Row = dict[Any, Any]


def _vector(x: Row) -> np.ndarray:
    return np.fromiter(x.values(), np.float64, len(x))


class ZScores(AnomalyDetector):
    """The norm of the running z-scores. A feature that has not varied is left unscaled."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.count = 0
        self.mean, self.squares, self.scale = np.zeros(width), np.zeros(width), np.ones(width)

    def learn_one(self, x: Row) -> None:
        self._learn(_vector(x))

    def score_one(self, x: Row) -> float:
        return self._distance(_vector(x)) if self.count > 1 else 0.0

    def _learn(self, row: np.ndarray) -> None:
        self.count += 1
        offset = row - self.mean
        self.mean += offset / self.count
        self.squares += offset * (row - self.mean)
        self.scale = np.where(self.squares > 0, np.sqrt(self.squares / self.count), 1.0)

    def _distance(self, row: np.ndarray) -> float:
        return float(np.linalg.norm((row - self.mean) / self.scale))


class Mahalanobis(ZScores):
    RIDGE = 1e-3  # added to the correlations, which are often singular

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.scatter = np.zeros((width, width))

    def _learn(self, row: np.ndarray) -> None:
        offset = row - self.mean
        super()._learn(row)
        self.scatter += np.outer(offset, row - self.mean)

    def _distance(self, row: np.ndarray) -> float:
        correlations = self.scatter / np.outer(self.scale * self.count, self.scale)
        correlations.flat[:: self.width + 1] += self.RIDGE
        z = (row - self.mean) / self.scale
        return float(np.sqrt(z @ np.linalg.solve(correlations, z)))


class Neighbours(ZScores):
    """The mean distance, in running z-scores, to the five nearest of the last `window` rows."""

    def __init__(self, width: int, window: int = 1000) -> None:
        super().__init__(width)
        self.window = window
        self.recent = np.zeros((window, width))

    def _learn(self, row: np.ndarray) -> None:
        self.recent[self.count % self.window] = row
        super()._learn(row)

    def _distance(self, row: np.ndarray) -> float:
        offsets = self.recent[: self.count] - row
        squares = np.square(offsets, offsets) @ self.scale**-2
        k = min(5, len(squares))
        return float(np.sqrt(np.partition(squares, k - 1)[:k]).mean())


class PySADTrees(AnomalyDetector):
    """It needs the ranges in advance, so it goes behind a `MinMaxScaler` as River's does."""

    def __init__(self, width: int, seed: int) -> None:
        from pysad.models import HalfSpaceTrees

        self.width, self.seed = width, seed
        self.trees = HalfSpaceTrees(np.zeros(width), np.ones(width), random_state=seed)

    def learn_one(self, x: Row) -> None:
        self.trees.fit_partial(_vector(x))

    def score_one(self, x: Row) -> float:
        return float(self.trees.score_partial(_vector(x)))


class RandomCutForest(AnomalyDetector):
    def __init__(self, width: int, seed: int) -> None:
        from rcf3 import Forest

        self.width, self.seed = width, seed
        self.forest = Forest(width, seed=seed)

    def learn_one(self, x: Row) -> None:
        self.forest.update(list(x.values()))

    def score_one(self, x: Row) -> float:
        return self.forest.score(list(x.values()))


class Peer(NamedTuple):
    package: str
    seeded: bool
    make: Callable[[int, int], Any]  # from the number of features and the seed


_MinMax, _Standard = preprocessing.MinMaxScaler, preprocessing.StandardScaler

PEERS = {
    "river-hst": Peer("river", True, lambda _, s: _MinMax() | anomaly.HalfSpaceTrees(seed=s)),
    "river-loda": Peer("river", True, lambda _, s: anomaly.LODA(seed=s)),
    "river-ocsvm": Peer("river", False, lambda _, s: _Standard() | anomaly.OneClassSVM()),
    "pysad-hst": Peer("pysad", True, lambda n, s: _MinMax() | PySADTrees(n, s)),
    "rcf3": Peer("rcf3", True, RandomCutForest),
    "z-scores": Peer("numpy", False, lambda n, _: ZScores(n)),
    "mahalanobis": Peer("numpy", False, lambda n, _: Mahalanobis(n)),
    "neighbours": Peer("numpy", False, lambda n, _: Neighbours(n)),
}
