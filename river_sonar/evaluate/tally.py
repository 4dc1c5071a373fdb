"""Counts of right and wrong answers, fed in batches."""

from __future__ import annotations

import dataclasses
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..metrics import is_anomalous
from .ranking import ScoreSummary, average_precision, roc_auc


@dataclasses.dataclass(frozen=True)
class ErrorReport:
    """How a model did on the rows so far.

    A figure that has no meaning yet is NaN: both errors for a bare detector, which makes no
    decisions, and any figure that needs a class of row that has not been seen.

    Attributes
    ----------
    type1
        The share of normal rows that alarmed.
    type2
        The share of anomalous rows that did not.
    roc_auc
        The area under the ROC curve of the scores, within 0.002 of exact.
    average_precision
        The average precision of the scores as scikit-learn defines it, within 0.002 of exact.
    n_rows
        Rows scored.
    n_anomalies
        Rows labelled anomalous.

    Examples
    --------
    >>> from river import anomaly
    >>> from river_sonar import evaluate
    >>> report = evaluate.progressive_errors([({"x": 0.5}, 0)], anomaly.HalfSpaceTrees())
    >>> report.to_dict()
    {'type1': None, 'type2': None, 'roc_auc': None, 'average_precision': None, 'n_rows': 1,
     'n_anomalies': 0}
    """

    type1: float
    type2: float
    roc_auc: float
    average_precision: float
    n_rows: int
    n_anomalies: int

    def to_dict(self) -> dict[str, float | None]:
        """The figures by name, with `None` for NaN so that they make valid JSON."""
        return {name: None if math.isnan(value) else value for name, value in vars(self).items()}


def anomalous_rows(labels: ArrayLike) -> NDArray[np.bool_]:
    """Labels as booleans, by the same rule as the metrics."""
    array = np.asarray(labels)
    if array.ndim != 1:
        raise ValueError(f"labels must have one entry for each row, got shape {array.shape}.")
    if array.dtype.kind in "biuf" and (array >= 0).all():
        return array.astype(bool)
    return np.array([is_anomalous(label) for label in array.tolist()], dtype=bool)


class ErrorTally:
    """Builds an `ErrorReport` from batches of answers, in about a megabyte however many come.

    Examples
    --------
    >>> tally = ErrorTally()
    >>> tally.update(labels=[0, 0, 1], scores=[0.1, 0.8, 0.9], alarms=[False, True, True])
    >>> tally.report()
    ErrorReport(type1=0.5, type2=0.0, roc_auc=1.0, average_precision=1.0, n_rows=3, n_anomalies=1)
    """

    def __init__(self) -> None:
        self._normal = ScoreSummary(seed=0)
        self._anomalous = ScoreSummary(seed=1)
        self._decisions = np.zeros((2, 2), dtype=np.int64)  # by label, then by alarm

    def update(self, labels: ArrayLike, scores: ArrayLike, alarms: ArrayLike | None = None) -> None:
        """Count a batch of rows. `alarms` is `None` for a model that makes no decisions."""
        anomalous = anomalous_rows(labels)
        values = np.asarray(scores, dtype=np.float64)
        alarmed = None if alarms is None else np.asarray(alarms, dtype=bool)
        for name, array in ("scores", values), ("alarms", alarmed):
            if array is not None and array.shape != anomalous.shape:
                raise ValueError(f"Got {len(anomalous)} labels but {name} of shape {array.shape}.")
        if np.isnan(values).any():
            seen = int(self._normal.counts.sum() + self._anomalous.counts.sum())
            row = seen + int(np.isnan(values).argmax())
            raise ValueError(f"The score of row {row} is NaN or None, which cannot be ranked.")

        self._normal.add(values[~anomalous])
        self._anomalous.add(values[anomalous])
        if alarmed is not None:
            self._decisions += np.bincount(2 * anomalous + alarmed, minlength=4).reshape(2, 2)

    def report(self) -> ErrorReport:
        """The figures so far. Asking for them changes no later figure."""
        (quiet, false_alarms), (missed, caught) = self._decisions.tolist()
        n_anomalies = int(self._anomalous.counts.sum())
        return ErrorReport(
            type1=false_alarms / (quiet + false_alarms) if quiet + false_alarms else math.nan,
            type2=missed / (missed + caught) if missed + caught else math.nan,
            roc_auc=roc_auc(self._normal, self._anomalous),
            average_precision=average_precision(self._normal, self._anomalous),
            n_rows=int(self._normal.counts.sum()) + n_anomalies,
            n_anomalies=n_anomalies,
        )
