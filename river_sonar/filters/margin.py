"""The paper's alarm rule."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from .. import parameters
from ..arrays import FloatArray
from ..compat import AnomalyFilter, last_step, nested_repr, refuse_unknown, transformed
from ..detectors.base import Detector
from ..detectors.sonar import SONAR
from ..engine.readings import Explanation, Row
from ..estimator import Estimator
from ..inputs import any_source
from ..schema import Attribute, arguments_of, declare

_SOFTNESS = 0.1  # a shortfall of this size scores 0.75
_JUST_OVER_HALF = math.nextafter(0.5, 1.0)


class MarginFilter(Estimator, AnomalyFilter):
    """The paper's rule for alarms: a row alarms when w·z < ρ(1 − ε).

    With ε = 0, the share of rows that alarm is between half of the detector's `nu` and all of it.
    It learns every row, since the detector learns only from those outside the margin.

    Parameters
    ----------
    anomaly_detector
        `SONAR`, `SONARC` or `baselines.SGDOneClassSVM`, or a pipeline that ends in one.
    epsilon
        Lowers the bar, and with it the alarm rate. In [0, 1].

    Examples
    --------
    >>> import random
    >>> from river_sonar import SONAR, MarginFilter
    >>> rng = random.Random(0)
    >>> model = MarginFilter(SONAR(nu=0.05, standardize=False, seed=1))
    >>> for _ in range(2000):
    ...     model.learn_one({"x": rng.gauss(0, 0.3)})
    >>> [model.classify(model.score_one({"x": x})) for x in (0.0, 3.0)]
    [False, True]

    """

    _kind = "margin_filter"

    def __init__(self, anomaly_detector: Any, epsilon: float = 0.0) -> None:
        if not isinstance(last_step(anomaly_detector), Detector):
            raise TypeError(
                "anomaly_detector must be SONAR, SONARC or SGDOneClassSVM, or a pipeline that ends "
                f"in one, not {anomaly_detector}. FalseAlarmFilter takes any detector"
            )
        parameters.require_number("epsilon", epsilon, lambda e: 0 <= e <= 1, "in [0, 1]")
        AnomalyFilter.__init__(self, anomaly_detector, protect_anomaly_detector=False)
        self.epsilon = epsilon

    def __repr__(self) -> str:
        return nested_repr(self)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"anomaly_detector": SONAR()}

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"epsilon"}

    def score_one(self, x: Row, **kwargs: Any) -> float:
        """Rises with ρ(1 − ε) − w·z, and passes 0.5 where that is 0. It is 0 while w is 0."""
        if kwargs:
            refuse_unknown(kwargs)
        with self.locked():
            x, detector = transformed(self.anomaly_detector, x)
            shortfall: float = detector._learner.shortfall(x, self.epsilon)
        if math.isnan(shortfall):
            return 0.0
        score = 0.5 + 0.5 * shortfall / (abs(shortfall) + _SOFTNESS)
        return max(score, _JUST_OVER_HALF) if shortfall > 0 else score

    def classify(self, score: float) -> bool:
        return bool(score > 0.5)

    def learn_one(self, x: Row, **kwargs: Any) -> None:
        if kwargs:
            refuse_unknown(kwargs)
        with self.locked():
            self.anomaly_detector.learn_one(x)  # type: ignore[arg-type, call-arg]

    def explain_one(self, x: Row) -> Explanation:
        """Each observed feature's share of the score, largest first."""
        with self.locked():
            x, detector = transformed(self.anomaly_detector, x)
            explanation: Explanation = detector.explain_one(x)
        return explanation

    def score_many(self, X: Any) -> FloatArray:
        """`score_one` for each row of a data frame, a 2-D array or a list of dicts."""
        return np.fromiter(map(self.score_one, any_source(X).mappings()), float)

    def learn_many(self, X: Any, **kwargs: Any) -> None:
        """`learn_one` for each row of a batch."""
        if kwargs:
            refuse_unknown(kwargs)
        if isinstance(self.anomaly_detector, Detector):
            return self.anomaly_detector.learn_many(X)
        for x in any_source(X).mappings():
            self.learn_one(x)
        return None

    def locked(self) -> AbstractContextManager[Any]:
        detector: Detector = last_step(self.anomaly_detector)
        return detector.locked()


_DETECTOR = Attribute("anomaly_detector", Any)
declare(MarginFilter, arguments=arguments_of(MarginFilter.__init__, "epsilon", detector=_DETECTOR))
