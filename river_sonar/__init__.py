"""Streaming anomaly detection for River, with false alarms at the rate you ask for."""

from . import baselines, context, datasets, evaluate, incidents, metrics
from .detectors.features import RandomFourierFeatures
from .detectors.sonar import SONAR
from .detectors.sonarc import SONARC
from .filters.false_alarm import FalseAlarmFilter
from .filters.margin import MarginFilter
from .fleet import Fleet
from .state import load, save

__all__ = [
    "SONAR",
    "SONARC",
    "FalseAlarmFilter",
    "Fleet",
    "MarginFilter",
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
