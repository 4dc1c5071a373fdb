"""The two ways in which an alarm can be wrong, as River metrics."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from river.metrics.base import BinaryMetric

from .compat import AnomalyFilter, last_step

__all__ = ["TypeIError", "TypeIIError"]


def is_anomalous(label: Any) -> bool:
    # Text and -1 are refused because both are true in Python, and either may well mean "normal".
    if isinstance(label, int | np.bool_ | numbers.Real) and float(label) >= 0:
        return bool(label)
    raise ValueError(
        f"A label must be True or 1 for an anomaly and False or 0 for a normal row, got {label!r}."
    )


class _AlarmError(BinaryMetric):
    """The share of one class of rows on which a filter decided wrongly."""

    def __init__(self, cm: Any = None) -> None:
        super().__init__(cm)

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        super().update(is_anomalous(y_true), self._is_alarm(y_pred), w)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        super().revert(is_anomalous(y_true), self._is_alarm(y_pred), w)

    @property
    def bigger_is_better(self) -> bool:
        return False

    def works_with(self, model: Any) -> bool:
        # A pipeline has no `classify`, even when it ends in a filter.
        return last_step(model) is model and isinstance(model, AnomalyFilter)

    def _is_alarm(self, decision: Any) -> bool:
        if decision not in (False, True):
            raise ValueError(
                f"{type(self).__name__} needs a decision, True or False, got {decision!r}. "
                "Wrap the detector in a filter and pass the result of its classify(score)."
            )
        return bool(decision)

    def _share_wrong(self, anomalous: bool) -> float:
        wrong, right = self.cm[anomalous][not anomalous], self.cm[anomalous][anomalous]
        return float(wrong / (wrong + right)) if wrong + right else 0.0


class TypeIError(_AlarmError):
    """The share of normal rows that alarmed.

    A true label means anomalous. The value is 0 until a normal row is seen. The model must be a
    filter, since a bare detector makes no decisions. To use a pipeline, put it inside the filter.

    Parameters
    ----------
    cm
        A confusion matrix to share with other metrics.

    Examples
    --------
    >>> from river_sonar import metrics
    >>> metric = metrics.TypeIError()
    >>> for label, alarm in [(0, False), (0, False), (0, True), (0, False), (1, True)]:
    ...     metric.update(label, alarm)
    >>> metric
    TypeIError: 25.00%
    """

    def get(self) -> float:
        return self._share_wrong(anomalous=False)


class TypeIIError(_AlarmError):
    """The share of anomalous rows that did not alarm.

    A true label means anomalous. The value is 0 until an anomalous row is seen. The model must be a
    filter, since a bare detector makes no decisions. To use a pipeline, put it inside the filter.

    Parameters
    ----------
    cm
        A confusion matrix to share with other metrics.

    Examples
    --------
    >>> from river_sonar import metrics
    >>> metric = metrics.TypeIIError()
    >>> for label, alarm in [(1, True), (1, False), (0, False)]:
    ...     metric.update(label, alarm)
    >>> metric
    TypeIIError: 50.00%
    """

    def get(self) -> float:
        return self._share_wrong(anomalous=True)
