"""River's anomaly base classes, from wherever the installed release keeps them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from river import base

if TYPE_CHECKING or hasattr(base, "AnomalyDetector"):
    from river.base import AnomalyDetector, AnomalyFilter
else:  # before River 0.26
    from river.anomaly.base import AnomalyDetector, AnomalyFilter

__all__ = ["AnomalyDetector", "AnomalyFilter"]


def last_step(model: object) -> object:
    """The estimator that a pipeline ends in, or the model itself.

    River releases disagree on whether `isinstance` looks inside a pipeline, so we never rely on it.
    """
    while hasattr(model, "_last_step"):
        model = model._last_step
    return model
