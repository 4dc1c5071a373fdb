"""What every detector shares: River's protocol, the batch methods and explanations."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from .. import parameters
from ..compat import AnomalyDetector
from ..core.arrays import Floats, unpacked
from ..core.change import ChangeTest
from ..core.model import CERTAIN, Look, Model, Settings
from ..inputs import Columns, Reading, Row, as_matrix, as_row, digest

KERNELS = ("auto", "landmarks", "rbf", "laplacian", "linear")
SCHEDULES = ("auto", "forgetting", "inverse_time", "adagrad")
LANDMARK_COMPONENTS = 64
FOURIER_COMPONENTS = 512

Explanation = dict[Hashable, float]
Ranges = dict[Hashable, tuple[float, float]]


class Detector(AnomalyDetector):
    _is_svm = False

    def __init__(
        self,
        *,
        nu: float = 0.1,
        kernel: str = "auto",
        gamma: float | None = None,
        n_components: int | None = None,
        standardize: bool = True,
        schedule: str = "auto",
        seed: int | None = None,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.gamma = gamma
        self.n_components = n_components
        self.standardize = standardize
        self.schedule = schedule
        self.seed = seed
        self._columns = Columns()
        self._model = Model(self._settings(), *self._restart_policy())
        # The row that was scored last, so that learning it next costs little.
        self._last_row: Row | None = None
        self._last_reading: Reading = (b"", False, ())
        self._last_look: Look = (0.0, None, 0.0, 0.0)

    def _settings(self) -> Settings:
        parameters.require_number("nu", self.nu, lambda nu: 0 < nu <= 1, "in (0, 1]")
        parameters.require_choice("kernel", self.kernel, KERNELS)
        parameters.require_gamma(self.gamma)
        parameters.require_choice("standardize", self.standardize, (True, False))
        parameters.require_choice("schedule", self.schedule, SCHEDULES)
        schedule, kernel, size = self.schedule, self.kernel, self.n_components
        if schedule == "auto":
            usual = "forgetting" if self.standardize else "inverse_time"
            schedule = "adagrad" if self._is_svm else usual
        suits_landmarks = self.standardize and schedule != "adagrad"
        if kernel == "auto":
            kernel = "landmarks" if suits_landmarks else "rbf"
        if kernel == "landmarks" and not suits_landmarks:
            raise ValueError(
                "kernel='landmarks' needs standardize=True, and schedule='forgetting' or "
                f"'inverse_time'; got standardize={self.standardize} and schedule={schedule!r}"
            )
        if size is None:
            size = LANDMARK_COMPONENTS if kernel == "landmarks" else FOURIER_COMPONENTS
        parameters.require_components(size)
        return Settings(
            nu=float(self.nu),
            kernel=kernel,
            gamma=None if self.gamma is None else float(self.gamma),
            size=int(size),
            standardize=bool(self.standardize),
            schedule=schedule,
            svm=self._is_svm,
            seed=parameters.settled_seed(self.seed),
        )

    def _restart_policy(self) -> tuple[ChangeTest | None, bool]:
        """The change test, if any, and whether its restarts are warm."""
        return None, True

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if not k.startswith("_last_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._last_row = None
        self._last_reading = (b"", False, ())
        self._last_look = (0.0, None, 0.0, 0.0)

    @property
    def weights(self) -> Floats:
        """The paper's w."""
        return self._model.rule.weights

    @property
    def rho(self) -> float:
        """The paper's ρ."""
        return float(self._model.rule.rho)

    @property
    def margin(self) -> float:
        """ρ/‖w‖, or 0 while w is 0."""
        rule = self._model.rule
        return rule.rho * rule.unit / rule.norm if rule.norm else 0.0

    @property
    def n_learned(self) -> int:
        """All rows learned, restarts or not."""
        return self._model.n_learned

    def score_one(self, x: Row) -> float:
        """How strange the row is, from 0 to 1. Features not yet learned are ignored."""
        reading = self._columns.read(x)
        look = self._model.look(reading[0], reading[1])
        self._last_row, self._last_reading, self._last_look = {**x}, reading, look
        return look[0]

    def learn_one(self, x: Row) -> None:
        """Learn one row."""
        self._recall(x)
        row, _, new = self._last_reading
        if new:
            self._add_features(new)
            self.score_one(x)
            row = self._last_reading[0]
        self._last_row = None
        self._model.learn_one(row, self._last_look)

    def _recall(self, x: Row) -> float:
        """`score_one`, at no cost if this is the row that was scored last."""
        try:
            if x == self._last_row and x is not None:
                return self._last_look[0]
        except (TypeError, ValueError):  # an array or pandas' NA among the values
            pass
        return self.score_one(x)

    def explain_one(self, x: Row) -> Explanation:
        """Each observed feature's share of the score, largest first. The shares sum to 1."""
        row, _, new = self._columns.read(x)
        return self._explain(unpacked(row), new)[0]

    def score_many(self, X: Any) -> Floats:
        """Score each row of a data frame, a 2-D array or a list of dicts. Learns nothing."""
        names, n_rows, chunks = self._open(X)
        scores = np.empty(n_rows)
        done = 0
        for chunk in chunks:
            rows = self._columns.arrange(names, chunk)
            scores[done : done + len(chunk)] = self._model.score_many(rows)
            done += len(chunk)
        return scores

    def learn_many(self, X: Any) -> None:
        """Learn each row in turn."""
        names, _, chunks = self._open(X)
        for chunk in chunks:
            self._score_learn(names, chunk, np.empty(len(chunk)))

    def score_learn_many(self, X: Any) -> Floats:
        """Learn each row in turn, and return the score that each had just before."""
        names, n_rows, chunks = self._open(X)
        scores = np.empty(n_rows)
        done = 0
        for chunk in chunks:
            self._score_learn(names, chunk, scores[done : done + len(chunk)])
            done += len(chunk)
        return scores

    def _open(self, X: Any) -> tuple[list[Any], int, Iterator[Floats]]:
        table = as_matrix(X)
        self._columns.check(table)
        self._last_row = None
        width = max(self._columns.width, self._model.space.size)
        return table.names, len(table.values), table.chunks(width)

    def _score_learn(self, names: list[Any], chunk: Floats, scores: Floats) -> None:
        model = self._model
        for start, rows in self._stretches(names, chunk):
            if rows is None:
                x = as_row(names, chunk[start].tolist())
                scores[start] = self.score_one(x)
                self.learn_one(x)
                continue
            model.score_learn_many(rows, scores[start:])

    def _stretches(self, names: list[Any], chunk: Floats) -> Iterator[tuple[int, Floats | None]]:
        """Runs of rows by column, with their starts. None is one row that has a new feature."""
        start = 0
        while start < len(chunk):
            length = self._columns.first_new(names, chunk[start:])
            if length:
                yield start, self._columns.arrange(names, chunk[start : start + length])
            else:
                yield start, None
            start += length or 1

    def _add_features(self, names: Any) -> None:
        self._columns.add(names)
        self._model.widen([digest(name) for name in names])

    # What follows is for our filters.

    def _explain(self, rows: Floats, new: Any = ()) -> list[Explanation]:
        names = self._columns.names
        explanations = []
        for row, parts in zip(rows.tolist(), self._model.blame(rows).tolist(), strict=True):
            blame = {n: p for n, p, value in zip(names, parts, row, strict=True) if value == value}
            explanations.append(shares(blame | dict.fromkeys(new, 0.0)))
        return explanations

    def _usual_ranges(self) -> Ranges:
        scaler = self._model.space.scaler
        low, high = scaler.usual_ranges()
        ranges = zip(low.tolist(), high.tolist(), strict=True)
        fitted = zip(self._columns.names, ranges, scaler.active.tolist(), strict=False)
        return {name: usual for name, usual, active in fitted if active}

    def _shortfall(self, x: Row, epsilon: float) -> float:
        """(ρ(1 − ε) − w·z)/‖w‖, which is positive outside the margin. NaN while w is 0."""
        self.score_one(x)
        _, direction, _, product = self._last_look
        rule = self._model.rule
        if direction is None or not rule.norm or not self.n_learned:
            return math.nan
        return (rule.rho * rule.unit * (1 - epsilon) - product) / rule.norm

    def _take_as_normal(self, n_recent: int) -> None:
        self._last_row = None
        self._model.restart_warm(n_recent)

    @property
    def _certain_score(self) -> float:
        """Scores above this are of rows far outside all that was seen."""
        return CERTAIN if self.standardize else math.inf


def shares(blame: Explanation) -> Explanation:
    """Largest first and summing to 1. Equal if nothing is to blame."""
    total = sum(blame.values())
    if not total:
        return {name: 1 / len(blame) for name in blame}
    return {
        name: blame[name] / total for name in sorted(blame, key=blame.__getitem__, reverse=True)
    }
