"""Alarms at the rate that the user asked for."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from river import base

from .. import parameters
from ..arrays import FloatArray
from ..compat import (
    AnomalyDetector,
    AnomalyFilter,
    last_step,
    nested_repr,
    refuse_unknown,
    require_unsupervised,
)
from ..detectors.sonarc import SONARC
from ..engine.alarms.filter_step import FilterBatch, FilterStep
from ..engine.alarms.policy import Policy
from ..engine.columns import InputRows
from ..engine.readings import Explanation, Row
from ..engine.scorer import Learner
from ..estimator import Estimator
from ..inputs import any_source, by_row, numeric_source, time_index
from ..plotting import JudgedRows
from ..schema import Attribute, Merged, arguments_of, declare
from ..times import Clock
from .result import MonitorResult, result_of
from .scorers import scorer_of, tuning_of

DEFAULT_PATIENCE = 600  # set by `python -m benchmarks.quality`


class FalseAlarmFilter(Estimator, AnomalyFilter):
    """Alarms on a share `alpha` of normal rows, and keeps the alarm up while a fault lasts.

    The threshold is a rank among recent scores. A run of alarms is kept out of the detector and the
    threshold until it ends, or has lasted long enough to be the new normal. A smooth reading that
    wanders, or a job that the stream has always had, is not taken for a fault.

    Parameters
    ----------
    anomaly_detector
        Any unsupervised River anomaly detector, or a pipeline that ends in one.
    alpha
        The share of normal rows to alarm on, while normal stays the same. No alarm is raised on the
        first 1/`alpha` rows. It can be changed at any time, as can `patience`.
    patience
        Rows for which a run of alarms is kept out of learning before it becomes the new normal,
        600 by default. `0` learns every row, and `None` never accepts. A length, such as `"2h"` or
        a `timedelta`, goes by the `times` that are given to `monitor_many`.
    context
        A transformer that adds history or time of day, such as `river_sonar.context.Context`. It
        sees every row, held out or not, and transforms each before it learns it.

    Examples
    --------
    >>> import random
    >>> from river_sonar import SONARC, FalseAlarmFilter
    >>> rng = random.Random(0)
    >>> monitor = FalseAlarmFilter(SONARC(seed=1), alpha=0.01)
    >>> alarms = []
    >>> for row in range(5200):
    ...     x = {"flow": rng.gauss(120, 4), "temp": rng.gauss(61 if row < 5000 else 66, 0.5)}
    ...     alarms.append(monitor.classify(monitor.score_one(x)))
    ...     monitor.learn_one(x)
    >>> round(sum(alarms[:5000]) / 5000, 2), all(alarms[5000:])
    (0.01, True)

    """

    _kind = "false_alarm_filter"

    def __init__(
        self,
        anomaly_detector: Any,
        alpha: float = 0.01,
        *,
        patience: int | str | dt.timedelta | None = DEFAULT_PATIENCE,
        context: Any = None,
    ) -> None:
        if context is not None and not isinstance(last_step(context), base.Transformer):
            raise TypeError(f"context must be a River transformer or None, not {context!r}")
        parameters.require_alpha(alpha)
        parameters.checked_patience(patience)
        self._alpha, self._patience, self.context = alpha, patience, context
        AnomalyFilter.__init__(self, anomaly_detector)

    def __repr__(self) -> str:
        return nested_repr(self)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"anomaly_detector": SONARC()}

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"alpha", "patience"}

    @property
    def anomaly_detector(self) -> Any:
        """The detector inside. If you assign another, the threshold is learned again."""
        return self._detector

    @anomaly_detector.setter
    def anomaly_detector(self, model: Any) -> None:
        require_unsupervised(model)
        if not isinstance(last_step(model), AnomalyDetector):
            raise TypeError(
                "anomaly_detector must be a River anomaly detector, or a pipeline that ends in "
                f"one, not {model!r}"
            )
        scorer = scorer_of(model)
        policy = Policy(
            self._alpha,
            parameters.checked_patience(self._patience),
            scorer.certain,
            scorer.is_calibrated,
            tuning_of(model),
        )
        self._detector, self._guard = model, FilterStep(scorer, policy)

    @property
    def alpha(self) -> float:
        return self._alpha

    @alpha.setter
    def alpha(self, alpha: float) -> None:
        parameters.require_alpha(alpha)
        with self.locked():
            self._guard.set_alpha(alpha)
            self._alpha = alpha

    @property
    def patience(self) -> int | str | dt.timedelta | None:
        patience: int | str | dt.timedelta | None = self._patience
        return patience

    @patience.setter
    def patience(self, patience: int | str | dt.timedelta | None) -> None:
        checked = parameters.checked_patience(patience)
        with self.locked():
            self._guard.policy.set_patience(checked)
            self._patience = patience

    @property
    def is_ready(self) -> bool:
        """Whether there are enough scores to honour `alpha`. No alarm is raised before."""
        return self._guard.policy.calibration.is_ready

    @property
    def is_holding(self) -> bool:
        """Whether a run of alarms is being kept out of learning."""
        return self._guard.policy.n_held > 0

    @property
    def drift_detected(self) -> bool:
        """Whether the last `learn_one` or `accept` took up a new normal."""
        return self._guard.drift_detected

    def score_one(self, x: Row, **kwargs: Any) -> float:
        """The detector's score."""
        if kwargs:
            refuse_unknown(kwargs)
        if self.context is None:
            return self._guard.scorer.score_one(x)
        with self.locked():
            return self._guard.scorer.score_one(self.context.transform_one(x))

    def classify(self, score: float) -> bool:
        """Whether a score is an alarm."""
        return self._guard.classify(score)

    def p_value(self, score: float) -> float:
        """The share of recent normal rows that scored at least this high. 1 until ready."""
        with self.locked():
            return self._guard.policy.calibration.p_value(score)

    def learn_one(self, x: Row, **kwargs: Any) -> None:
        """Learn the row, unless it has no reading or is part of a run of alarms."""
        if kwargs:
            refuse_unknown(kwargs)
        self._guard.learn_one(x, self.context)

    def skip_one(self, x: Row) -> None:
        """Pass over a row that must not be learned. Only the `context` sees it."""
        if self.context is not None:
            with self.locked():
                self.context.learn_one(dict(x))

    def explain_one(self, x: Row) -> Explanation:
        """Each observed feature's share of the score, largest first. The shares sum to 1."""
        if not hasattr(detector := last_step(self._detector), "explain_one"):
            raise TypeError(f"{detector} has no explain_one, so its scores have no reasons")
        return self._guard.explain_one(x, self.context)

    def accept(self) -> None:
        """Take the run of alarms that is being held out as the new normal. Without one, a no-op."""
        self._guard.accept()

    def score_many(self, X: Any) -> FloatArray:
        """`score_one` for each row of a data frame, a 2-D array or a list of dicts."""
        source = self._source(X)
        if (learner := self._bare_learner()) is not None:
            return learner.run(source, learn=False, keep_scores=True)
        with self.locked():
            return np.fromiter(map(self.score_one, source.mappings()), float)

    def learn_many(self, X: Any, w: Any = None, **options: Any) -> None:
        """`learn_one` for each row. Weights are ignored, and `options` are `monitor_many`'s."""
        if options:
            self.monitor_many(X, **options)
            return
        source = self._source(X)
        learn, times = (np.broadcast_to(value, source.size) for value in (True, np.nan))
        self._take(FilterBatch(source, learn, times, False))

    def monitor_many(self, X: Any, *, learn: Any = True, times: Any = None) -> MonitorResult:
        """Score, classify, explain and learn each row in turn.

        Parameters
        ----------
        X
            A data frame, a 2-D array or a list of dicts.
        learn
            `False` leaves the detector and the threshold as they are, as `skip_one` does. A
            sequence says so for each row.
        times
            Each row's time, for a `patience` that is a length of time. A frame's
            `DatetimeIndex` serves too.
        """
        return filter_result(self._take(self.open_batch(X, learn, times)), X)

    def _take(self, batch: FilterBatch) -> FilterBatch:
        with self.locked():
            self.check_rows(batch, None)
            self.judge_rows(batch, None)
        return batch

    # A fleet opens a batch once, and each key's filter checks and then judges its own rows.

    def open_batch(self, X: Any, learn: Any, times: Any) -> FilterBatch:
        source, times = self._source(X), time_index(X) if times is None else times
        times = by_row("times", np.nan if times is None else times, None, source.size)
        learn = by_row("learn", learn, bool, source.size).copy()  # a fleet may veto rows in it
        return FilterBatch(source, learn, Clock().read_all(times)[0], True)

    def check_rows(self, batch: FilterBatch, positions: Sequence[int] | None) -> None:
        if self.context is None:
            self._guard.scorer.check(batch.source, positions)

    def judge_rows(self, batch: FilterBatch, positions: Sequence[int] | None) -> None:
        self._guard.run(batch, positions, self.context)

    def _source(self, X: Any) -> InputRows:
        if self._bare_learner() is not None:
            return numeric_source(X)
        source = any_source(X)
        if hasattr(self.context, "check_one"):
            for x in source.mappings():
                self.context.check_one(x)
        return source

    def _bare_learner(self) -> Learner | None:
        scorer = self._guard.scorer
        return scorer if self.context is None and isinstance(scorer, Learner) else None

    def locked(self) -> AbstractContextManager[Any]:
        return self._guard.scorer.lock


declare(
    FalseAlarmFilter,
    arguments=arguments_of(
        FalseAlarmFilter.__init__,
        *("context", "alpha", "patience"),
        detector=Attribute("anomaly_detector", Any),
    ),
    step=Attribute("_guard", Merged()),
)


def filter_result(batch: FilterBatch, X: Any, keys: Any = None) -> MonitorResult:
    source, times = batch.source, np.asarray(batch.times)
    if source.values is None:
        return result_of(batch.verdicts, X)
    rows = JudgedRows(source.names, source.values, np.arange(batch.size), times, times, keys)
    return result_of(batch.verdicts, X, rows=rows)
