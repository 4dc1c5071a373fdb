"""Alarms at the rate that the user asked for."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from river import base

from .. import parameters
from ..compat import AnomalyDetector, AnomalyFilter, last_step, nested_repr, transformed
from ..core.model import RECENT_ROWS
from ..detectors.base import Detector, Explanation, Ranges
from ..detectors.sonarc import SONARC
from ..inputs import Row
from . import batches
from .policy import ACCEPT, LEARN, Policy
from .result import MonitorResult

DEFAULT_PATIENCE = 600  # set by `python -m benchmarks.quality`


class FalseAlarmFilter(AnomalyFilter):
    """Alarms on a share `alpha` of normal rows, and keeps the alarm up while a fault lasts.

    The threshold is a rank among recent scores. A run of alarms is kept out of the detector and the
    threshold until it ends, or has lasted long enough to be the new normal.

    Parameters
    ----------
    anomaly_detector
        Any River anomaly detector, or a pipeline that ends in one.
    alpha
        The share of normal rows to alarm on, while normal stays the same. No alarm is raised on the
        first 1/`alpha` rows.
    patience
        Rows for which a run of alarms is held out of learning before it is accepted as the new
        normal. `0` holds nothing out, and `None` never accepts.
    context
        A transformer that adds history or time of day, such as `river_sonar.context.Context`. It
        sees every row, held out or not, and transforms each before it learns it.

    Attributes
    ----------
    drift_detected
        Whether the last `learn_one` or `accept` took up a new normal.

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

    def __init__(
        self,
        anomaly_detector: Any,
        alpha: float = 0.01,
        *,
        patience: int | None = DEFAULT_PATIENCE,
        context: Any = None,
    ) -> None:
        detector = last_step(anomaly_detector)
        if not isinstance(detector, AnomalyDetector):
            raise TypeError(
                "anomaly_detector must be a River anomaly detector, or a pipeline that ends in "
                f"one, not {anomaly_detector!r}"
            )
        if context is not None and not isinstance(last_step(context), base.Transformer):
            raise TypeError(f"context must be a River transformer or None, not {context!r}")
        parameters.require_number("alpha", alpha, lambda a: 0 < a < 1, "in (0, 1)")
        if patience is not None:
            allowed = "a number of rows, 0 or more, or None"
            parameters.require_integer("patience", patience, lambda n: n >= 0, allowed)
        super().__init__(anomaly_detector)
        self.alpha = alpha
        self.patience = patience
        self.context = context
        self.drift_detected = False
        certain = detector._certain_score if isinstance(detector, Detector) else np.inf
        self._policy = Policy(float(alpha), None if patience is None else int(patience), certain)
        self._held: deque[dict[Any, Any]] = deque(maxlen=2 * RECENT_ROWS)
        self._detector: Any = detector
        self._can_recall = isinstance(detector, Detector)

    def __repr__(self) -> str:
        return nested_repr(self)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"anomaly_detector": SONARC()}

    @property
    def is_ready(self) -> bool:
        """Whether there are enough scores to honour `alpha`. No alarm is raised before."""
        return self._policy.calibration.is_ready

    def score_one(self, x: Row, **kwargs: Any) -> float:
        """The detector's score."""
        if self.context is not None:
            x = self.context.transform_one(x)
        return self.anomaly_detector.score_one(x)  # type: ignore[arg-type]

    def classify(self, score: float, **kwargs: Any) -> bool:
        """Whether a score is an alarm."""
        return bool(score > self._policy.threshold)

    def p_value(self, score: float) -> float:
        """The share of recent normal rows that scored at least this high. 1 until ready."""
        return self._policy.calibration.p_values(np.array([score], np.float64)).item()

    def learn_one(self, x: Row, **kwargs: Any) -> None:
        """Learn the row, unless it is part of a run of alarms."""
        context = self.context
        seen = x if context is None else context.transform_one(x)
        detector: Any = self.anomaly_detector
        is_ours = detector is self._detector and self._can_recall
        self._take(seen, detector._recall(seen) if is_ours else detector.score_one(seen))
        if context is not None:
            context.learn_one(x)

    def skip_one(self, x: Row, **kwargs: Any) -> None:
        """Pass over a row that must not be learned. Only the `context` sees it."""
        if self.context is not None:
            self.context.learn_one(x)

    def explain_one(self, x: Row, **kwargs: Any) -> Explanation:
        """Each observed feature's share of the score, largest first. The shares sum to 1."""
        if not hasattr(self._detector, "explain_one"):
            raise TypeError(f"{self._detector} has no explain_one, so its scores have no reasons")
        return self._reasons(x if self.context is None else self.context.transform_one(x))[0]

    def accept(self) -> None:
        """Take the run of alarms that is being held out as the new normal. Without one, a no-op."""
        if not self._policy.n_held:
            return
        rows = list(self._held)
        self._held.clear()
        # The older rows teach the detector. The newer ones, scored first, teach the threshold.
        n_teaching = min(len(rows), RECENT_ROWS)
        for x in rows[:n_teaching]:
            self.anomaly_detector.learn_one(x)
        if isinstance(self._detector, Detector):
            self._detector._take_as_normal(n_teaching)
        scores = []
        for x in rows[n_teaching:] or rows:
            scores.append(self.anomaly_detector.score_one(x))
            if len(rows) > n_teaching:
                self.anomaly_detector.learn_one(x)
        self._policy.start_over(scores)
        self.drift_detected = True

    def learn_many(self, X: Any, **kwargs: Any) -> None:
        """`learn_one` for each row of a data frame, a 2-D array or a list of dicts."""
        batches.run(self, X, learn=True, record=False)

    def monitor_many(self, X: Any, *, learn: bool = True, **kwargs: Any) -> MonitorResult:
        """Score, classify, explain and learn each row in turn.

        Parameters
        ----------
        X
            A data frame, a 2-D array or a list of dicts.
        learn
            `False` leaves the detector and the threshold as they are, as `skip_one` does.
        """
        return batches.run(self, X, learn=learn, record=True)

    def _take(self, x: Any, score: float) -> None:
        """Deal with a row that has passed the context and been scored."""
        verdict = self._policy.judge(score)
        if verdict == LEARN:
            self.anomaly_detector.learn_one(x)
            self._after_learning()
        else:
            self._hold(dict(x), verdict)

    def _after_learning(self) -> None:
        if self._held:
            self._held.clear()
        self.drift_detected = getattr(self._detector, "drift_detected", False)
        if self.drift_detected:
            self._policy.start_over([])

    def _hold(self, x: dict[Any, Any], verdict: int) -> None:
        self._held.append(x)
        self.drift_detected = False
        if verdict == ACCEPT:
            self.accept()

    def _reasons(self, x: Row) -> tuple[Explanation, Ranges]:
        """The shares and usual ranges of a row that has passed the context."""
        inner, detector = transformed(self.anomaly_detector, x)
        explanation = detector.explain_one(inner) if hasattr(detector, "explain_one") else {}
        # Behind a pipeline, the detector's ranges are not in the readings' units.
        is_direct = detector is self.anomaly_detector and isinstance(detector, Detector)
        ranges = detector._usual_ranges() if is_direct else {}
        if hasattr(self.context, "_in_terms_of_readings"):
            return self.context._in_terms_of_readings(x, explanation, ranges)
        return explanation, ranges
