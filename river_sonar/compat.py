"""River's anomaly base classes, from wherever the installed release keeps them."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

from river import base

if TYPE_CHECKING or hasattr(base, "AnomalyDetector"):
    from river.base import AnomalyDetector, AnomalyFilter
else:  # before River 0.26
    from river.anomaly.base import AnomalyDetector, AnomalyFilter

__all__ = [
    "AnomalyDetector",
    "AnomalyFilter",
    "last_step",
    "nested_repr",
    "refuse_unknown",
    "require_unsupervised",
    "transformed",
]


def last_step(model: Any) -> Any:
    """The estimator that a pipeline ends in, or the model itself.

    River releases disagree on whether `isinstance` looks inside a pipeline, so we never rely on it.
    """
    while hasattr(model, "_last_step"):
        model = model._last_step
    return model


def require_unsupervised(model: Any) -> None:
    detector = last_step(model)
    if hasattr(detector, "score_one") and getattr(detector, "_supervised", False) is True:
        raise TypeError(
            f"{detector} is supervised: it scores a target y and not a row. Use an unsupervised "
            "detector, such as SONARC or HalfSpaceTrees, with the target as a field of the row"
        )


def refuse_unknown(kwargs: dict[str, Any]) -> None:
    """River requires `**kwargs` of a filter, and sends it a weight `w` and a rolling step's `t`."""
    if unknown := kwargs.keys() - {"w", "t"}:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")


def transformed(model: Any, x: Any) -> tuple[Any, Any]:
    """The row as the model's last step would receive it, and that step."""
    while hasattr(model, "_last_step"):
        x, model = model._transform_one(x)
    return x, model


def nested_repr(model: Any) -> str:
    """River's `repr`, which on its own spells out only nested estimators that River ships."""
    text: str = base.Base.__repr__(model)
    for name in model._get_params():
        value = getattr(model, name)
        if isinstance(value, base.Base) and type(value).__module__.startswith("river_sonar"):
            nested = textwrap.indent(repr(value), "  ").lstrip()
            text = text.replace(f"{name}={value}\n", f"{name}={nested}\n", 1)
    return text
