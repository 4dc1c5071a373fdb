"""The classes that format 1 names: by tag in a file, and by module and name in a pickle."""

from __future__ import annotations

import functools
import importlib
import sys
import types
from typing import Any


class OldPart:
    """An inner part as it was stored: its attributes, and no behaviour."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"a stored part has no {name!r}")


PARTS = frozenset(
    """adagrad_rule alarm_rule cadence calibration change_test columns fourier_map gradient_rule
    habit kernel_space landmark_space landmarks member model policy roll_call row_buffer scaler
    sensor spell sum_rule""".split()  # noqa: SIM905
)

# For each module that is gone, its inner parts.
_PARTS = {
    "core": (),
    "core.arrays": ("RowBuffer",),
    "core.change": ("ChangeTest",),
    "core.fourier": ("FourierMap",),
    "core.landmark_space": ("LandmarkSpace",),
    "core.landmarks": ("Landmarks",),
    "core.model": ("Model",),
    "core.rules": ("AdagradRule", "GradientRule", "SumRule"),
    "core.scaling": ("Scaler",),
    "core.spaces": ("KernelSpace",),
    "detectors.inputs": ("Columns",),
    "filters.calibration": ("Calibration",),
    "filters.policy": ("Policy",),
    "incidents._cadence": ("Cadence",),
    "incidents._habit": ("Habit",),
    "incidents._health": ("Sensor", "Spell"),
    "incidents._rollcall": ("Member", "RollCall"),
    "incidents._rule": ("AlarmRule",),
}
# And those whose public classes live on, with the package that offers them.
_MOVED = {
    "evaluate._tally": "evaluate",
    "evaluate._track": "evaluate",
    "incidents._events": "incidents",
    "incidents._fleet": "incidents",
    "incidents._tracker": "incidents",
}


def register_old_modules() -> None:
    """Let `pickle` import the modules that an old pickle names."""
    for name in (*_PARTS, *_MOVED):
        module = types.ModuleType(f"river_sonar.{name}")
        vars(module).update(dict.fromkeys(_PARTS.get(name, ()), OldPart))
        if name in _MOVED:
            vars(module)["__getattr__"] = functools.partial(_moved_class, _MOVED[name])
        sys.modules.setdefault(module.__name__, module)


def _moved_class(package: str, name: str) -> Any:
    if not name[0].isupper():  # tools that look through every module must import nothing
        raise AttributeError(name)
    return getattr(importlib.import_module(f"river_sonar.{package}"), name)
