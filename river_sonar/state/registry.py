"""The classes that a file may name. Their names there are part of the format."""

from __future__ import annotations

from typing import Any

from ..baselines import SGDOneClassSVM
from ..context import Context
from ..detectors.features import RandomFourierFeatures
from ..detectors.sonar import SONAR
from ..detectors.sonarc import SONARC
from ..filters.false_alarm import FalseAlarmFilter
from ..filters.margin import MarginFilter
from ..fleet import Fleet
from ..incidents import Event, Feature, FleetTracker, IncidentTracker
from ..monitor import Monitor
from ..records import Record, Recorded
from . import river_steps

_MODELS: tuple[type[Recorded], ...] = (
    *(SONAR, SONARC, SGDOneClassSVM, RandomFourierFeatures, Context),
    *(FalseAlarmFilter, MarginFilter, Monitor, Fleet, IncidentTracker, FleetTracker),
)
CLASSES: dict[str, type] = {"event": Event, "feature": Feature} | {c._kind: c for c in _MODELS}
_TAGS = {cls: tag for tag, cls in CLASSES.items()}
_RIVER = "river."


def tag_of(cls: type) -> str | None:
    """None for a class that no file can hold, such as a subclass of ours."""
    if cls in _TAGS:
        return _TAGS[cls]
    return _RIVER + cls.__name__ if river_steps.is_step(cls) else None


def state_of(instance: Any) -> Record:
    if type(instance) in _TAGS:
        return dict(instance.__getstate__())
    return river_steps.STEPS[type(instance).__name__].record(instance)


def rebuild(tag: str, state: Record) -> Any:
    name = tag.removeprefix(_RIVER)
    if name in river_steps.STEPS:
        return river_steps.restore_step(name, state)
    if tag not in CLASSES:
        raise ValueError(f"unknown class {tag!r:.60}")
    instance: Any = object.__new__(CLASSES[tag])
    instance.__setstate__(state)
    return instance
