"""The classes that a file may name, and how older files are brought up to date."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from river.compose import Pipeline

from ..baselines import SGDOneClassSVM
from ..context import Context
from ..core.arrays import RowBuffer
from ..core.change import ChangeTest
from ..core.fourier import FourierMap
from ..core.landmark_space import LandmarkSpace
from ..core.landmarks import Landmarks
from ..core.model import Model
from ..core.rules import AdagradRule, GradientRule, SumRule
from ..core.scaling import Scaler
from ..core.spaces import KernelSpace
from ..detectors.features import RandomFourierFeatures
from ..detectors.sonar import SONAR
from ..detectors.sonarc import SONARC
from ..filters.calibration import Calibration
from ..filters.false_alarm import FalseAlarmFilter
from ..filters.margin import MarginFilter
from ..filters.policy import Policy
from ..fleet import Fleet
from ..format1 import Part
from ..incidents.events import Event, Feature
from ..incidents.fleet import FleetTracker
from ..incidents.tracker import IncidentTracker
from ..inputs import Columns

Attributes = dict[str, Any]

# Tags are part of the format. A class may move or be renamed, but its tag stays.
CLASSES: dict[str, type] = {
    "adagrad_rule": AdagradRule,
    "alarm_rule": Part,
    "cadence": Part,
    "calibration": Calibration,
    "change_test": ChangeTest,
    "columns": Columns,
    "context": Context,
    "event": Event,
    "false_alarm_filter": FalseAlarmFilter,
    "feature": Feature,
    "fleet": Fleet,
    "fleet_tracker": FleetTracker,
    "fourier_map": FourierMap,
    "gradient_rule": GradientRule,
    "habit": Part,
    "incident_tracker": IncidentTracker,
    "kernel_space": KernelSpace,
    "landmark_space": LandmarkSpace,
    "landmarks": Landmarks,
    "margin_filter": MarginFilter,
    "member": Part,
    "model": Model,
    "pipeline": Pipeline,
    "policy": Policy,
    "random_fourier_features": RandomFourierFeatures,
    "roll_call": Part,
    "row_buffer": RowBuffer,
    "scaler": Scaler,
    "sensor": Part,
    "sgd_one_class_svm": SGDOneClassSVM,
    "sonar": SONAR,
    "sonarc": SONARC,
    "spell": Part,
    "sum_rule": SumRule,
}
TAGS = {cls: tag for tag, cls in CLASSES.items()}

VERSION = 1
# MIGRATIONS[n] takes an object's tag and attributes from version n to version n + 1.
MIGRATIONS: dict[int, Callable[[str, Attributes], tuple[str, Attributes]]] = {}


def attributes_of(instance: Any) -> Attributes:
    if type(instance) is Pipeline:  # its other attributes are caches that vary with River's release
        return {"steps": list(instance.steps.items())}
    if _has_own_state(type(instance)):
        return instance.__getstate__()
    return vars(instance)


def rebuild(tag: str, attributes: Attributes, version: int) -> Any:
    """The object that a file of this version describes."""
    for step in range(version, VERSION):
        tag, attributes = MIGRATIONS[step](tag, attributes)
    if tag not in CLASSES:
        raise ValueError(f"unknown class {tag!r:.60}")
    cls = CLASSES[tag]
    if cls is Pipeline:
        if not all(type(step) in TAGS for _, step in attributes["steps"]):
            raise ValueError("a pipeline's step is not a model")
        return Pipeline(*attributes["steps"])
    instance: Any = object.__new__(cls)
    if _has_own_state(cls):
        instance.__setstate__(attributes)
    else:
        # Unlike `vars(instance).update`, this keeps Python's compact layout, which a fleet needs.
        for name, value in attributes.items():
            if name.startswith("__") or hasattr(getattr(cls, name, None), "__set__"):
                raise ValueError(f"{tag} has no attribute {name!r:.60}")
            object.__setattr__(instance, name, value)
    return instance


def _has_own_state(cls: type) -> bool:
    # A hook that River's base classes may gain must not change our format.
    hook = getattr(cls, "__setstate__", None)
    return hook is not None and hook.__module__.startswith("river_sonar.")
