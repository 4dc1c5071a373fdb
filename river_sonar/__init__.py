"""Streaming anomaly detection for River, with false alarms at the rate you ask for."""

import importlib
from typing import TYPE_CHECKING, Any

from . import baselines, context, incidents
from .detectors.features import RandomFourierFeatures
from .detectors.sonar import SONAR
from .detectors.sonarc import SONARC
from .filters.false_alarm import FalseAlarmFilter
from .filters.margin import MarginFilter
from .fleet import Fleet
from .monitor import Monitor
from .state import load, save

if TYPE_CHECKING:
    from . import datasets, evaluate, metrics

__all__ = [
    "SONAR",
    "SONARC",
    "FalseAlarmFilter",
    "Fleet",
    "MarginFilter",
    "Monitor",
    "RandomFourierFeatures",
    "baselines",
    "context",
    "datasets",
    "evaluate",
    "incidents",
    "load",
    "metrics",
    "save",
]


def __getattr__(name: str) -> Any:
    # These import River's metrics and SciPy, which take seconds that most programs need not spend.
    if name in ("datasets", "evaluate", "metrics"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
