"""Records: what a model has learned, as plain data.

A public model pickles and saves as its record. `schema.py` makes one from a declaration.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, ClassVar

from .fields import Fields as Fields
from .fields import StateError as StateError
from .fields import record, restore

FORMAT = 3
# What code raises when stored data is not as it expects.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)

Record = dict[str, Any]

# By format, what turns a model's kind and state into its state in the next. `migrations` fills it.
CONVERTERS: dict[int, Callable[[str, Record], Record]] = {}


class Recorded:
    """A public model. Attributes that a subclass or a user added travel beside its record."""

    _kind: ClassVar[str]  # its name in a file, which stays if the class moves
    _lock: AbstractContextManager[Any]
    _own_attributes: ClassVar[dict[type, frozenset[str]]] = {}

    def _record(self) -> Record:
        """Plain data that shares no changing array with the model, and any models inside it."""
        return record(self)

    def _restore(self, fields: Fields) -> None:
        """Set every attribute that the class has, on an object whose `__init__` never ran."""
        restore(self, fields)

    def locked(self) -> AbstractContextManager[Any]:
        """While this is entered, other threads cannot change the model."""
        return self._lock

    def __getstate__(self) -> dict[str, Any]:
        with self.locked():
            return self._state(self._record())

    def _state(self, own_record: Record) -> dict[str, Any]:
        cls = type(self)
        if cls not in self._own_attributes:
            self._own_attributes[cls] = frozenset(vars(_example(cls)))
        own = self._own_attributes[cls]
        added = {name: value for name, value in vars(self).items() if name not in own}
        return {"_format": FORMAT, "_record": own_record, **added}

    def __setstate__(self, state: dict[str, Any]) -> None:
        added = dict(state)
        if "_format" not in added and any(map(_is_compiled, added.values())):
            vars(self).update(added)  # from a subclass that stores its attributes as they are
            return
        added = _converted(self._kind, added)
        try:
            self._restore(Fields(added.pop("_record", {}), self._kind))
        except StateError:
            raise
        except (TypeError, ValueError) as error:  # from the check of an argument
            raise StateError(f"{self._kind}: {error}") from None
        for name, value in added.items():
            if not hasattr(getattr(type(self), name, None), "__set__"):
                object.__setattr__(self, name, value)


def _example(cls: type) -> Any:
    """A new model of the class of ours that this one is, or derives from."""
    ours: Any = next(base for base in cls.__mro__ if "_kind" in vars(base))
    return ours(**next(iter(getattr(ours, "_unit_test_params", lambda: [{}])())))


def _converted(kind: str, state: Record) -> Record:
    version = state.pop("_format", 1)
    if version not in range(1, FORMAT + 1):
        raise StateError(f"{kind} has format {version!r:.20}. Upgrade river-sonar")
    try:
        for older in range(version, FORMAT):
            state = CONVERTERS[older](kind, state)
    except MALFORMED as error:
        raise StateError(f"{kind} of format {version} is misshapen: {error!r:.200}") from None
    return state


def _is_compiled(value: object) -> bool:
    return type(value).__module__.startswith("river_sonar.engine.")
