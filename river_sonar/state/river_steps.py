"""River's own pipeline steps that a file can hold, as records of their public attributes."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from river import base

from ..records import Fields, Record, StateError


class RiverStep(NamedTuple):
    package: str
    record: Callable[[Any], Record]
    restore: Callable[[Any, Fields], Any]  # from the class


def _arguments(step: Any) -> Record:
    """Only those that differ from their defaults, since River's releases add more."""
    parameters = inspect.signature(type(step)).parameters
    given = {name: getattr(step, name) for name in parameters}
    if given.get("window_size") is not None:
        raise StateError(f"cannot save a {type(step).__name__} with a window. Use pickle")
    return {name: value for name, value in given.items() if value != parameters[name].default}


def _plain(package: str) -> RiverStep:
    return RiverStep(package, lambda step: {"arguments": _arguments(step)}, _made)


def _made(cls: Any, fields: Fields) -> Any:
    return cls(**fields.value("arguments", dict))


def _scaler(*tables: str) -> RiverStep:
    """For each feature, a table holds a number or else a running extreme."""

    def record(scaler: Any) -> Record:
        learned = {
            table: {name: _number(cell) for name, cell in getattr(scaler, table).items()}
            for table in tables
        }
        return {"arguments": _arguments(scaler)} | learned

    def restore(cls: Any, fields: Fields) -> Any:
        scaler = _made(cls, fields)
        for table in tables:
            cells = getattr(scaler, table)
            for name, number in fields.value(table, dict).items():
                if not isinstance(number, int | float):
                    fields.refuse(table, "a number for each feature")
                if not hasattr(cells[name], "update"):
                    cells[name] = number
                elif number != cells[name].get():  # a feature may be known and have no reading
                    cells[name].update(number)
        return scaler

    return RiverStep("preprocessing", record, restore)


def _number(cell: Any) -> float:
    number = cell.get() if hasattr(cell, "get") else cell
    return number if isinstance(number, int) else float(number)


def _one_hot(encoder: Any) -> Record:
    arguments = _arguments(encoder)
    if categories := arguments.get("categories"):
        arguments["categories"] = {name: list(values) for name, values in categories.items()}
    values = {name: list(seen) for name, seen in encoder.values.items()}
    return {"arguments": arguments, "values": values}


def _restore_one_hot(cls: Any, fields: Fields) -> Any:
    encoder = _made(cls, fields)
    for name, seen in fields.value("values", dict).items():
        for value in seen:
            encoder.learn_one({name: value})
    return encoder


def _holder(attribute: str) -> RiverStep:
    def restore(cls: Any, fields: Fields) -> Any:
        steps = fields.value("steps", list)
        if not all(isinstance(step, base.Base) for _, step in steps):
            fields.refuse("steps", "pairs of a name and a model")
        return cls(*steps)

    return RiverStep(
        "compose", lambda model: {"steps": [*getattr(model, attribute).items()]}, restore
    )


_CHOOSER = RiverStep(
    "compose",
    lambda step: {"keys": list(step.keys)},
    lambda cls, fields: cls(*fields.value("keys", list)),
)

# By class name.
STEPS = {
    "Pipeline": _holder("steps"),
    "TransformerUnion": _holder("transformers"),
    "Select": _CHOOSER,
    "Discard": _CHOOSER,
    "Renamer": _plain("compose"),
    "Prefixer": _plain("compose"),
    "Suffixer": _plain("compose"),
    "Normalizer": _plain("preprocessing"),
    "StandardScaler": _scaler("counts", "means", "vars"),
    "MinMaxScaler": _scaler("min", "max"),
    "MaxAbsScaler": _scaler("abs_max"),
    "OneHotEncoder": RiverStep("preprocessing", _one_hot, _restore_one_hot),
}


def is_step(cls: type) -> bool:
    return cls.__name__ in STEPS and cls.__module__.startswith("river.")


def restore_step(name: str, record: Record) -> Any:
    # Imported late, since River's preprocessing takes a second that most programs need not spend.
    package = importlib.import_module(f"river.{STEPS[name].package}")
    return STEPS[name].restore(getattr(package, name), Fields(record, name))
