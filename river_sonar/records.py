"""Records: what a model has learned, as plain data, and the one check of that data.

A public model pickles and saves as its record. `schema.py` makes one from a declaration.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import NDArray

FORMAT = 3
MOST = 2**62  # a count that compiled code can still add to

Record = dict[str, Any]
Shape = tuple[int | range | None, ...]

# By format, what turns a model's kind and state into its state in the next. `migrations` fills it.
CONVERTERS: dict[int, Callable[[str, Record], Record]] = {}


class StateError(ValueError):
    """A model that cannot be saved, or a file that cannot be loaded."""


class Fields:
    """Reads a record. Each method refuses a field that is missing or misshapen."""

    __slots__ = ("_record", "_where")

    def __init__(self, record: object, where: str) -> None:
        if type(record) is not dict:
            raise StateError(f"{where} must be a record, not {record!r:.60}")
        self._record: Record = record
        self._where = where

    def __iter__(self) -> Iterator[Any]:
        return iter(self._record)

    def __len__(self) -> int:
        return len(self._record)

    def refuse(self, name: str, allowed: str) -> NoReturn:
        found = self._record.get(name)
        shown = f"an array of {found.dtype} {found.shape}" if type(found) is np.ndarray else found
        raise StateError(f"{self._where}.{name} must be {allowed}, not {shown!s:.60}")

    def value(self, name: str, *kinds: type) -> Any:
        """A field of one of these types, or of any type if none is named."""
        try:
            value = self._record[name]
        except KeyError:
            raise StateError(f"{self._where} has no field {name!r}") from None
        if kinds and not isinstance(value, kinds):
            self.refuse(name, " or ".join(kind.__name__ for kind in kinds))
        return value

    def is_none(self, name: str) -> bool:
        return self.value(name) is None

    def flag(self, name: str) -> bool:
        return bool(self.value(name, bool))

    def key(self, name: str) -> Any:
        """The name of a reading or a stream, which may be anything that a dict takes as a key."""
        value = self.value(name)
        try:
            hash(value)
        except TypeError:
            self.refuse(name, "a name")
        return value

    def choice(self, name: str, choices: Collection[str]) -> str:
        if self.value(name, str) not in choices:
            self.refuse(name, "one of " + ", ".join(choices))
        return sys.intern(str(self._record[name]))  # a fleet has the same one many times

    def integer(self, name: str, low: int = 0, high: int = MOST) -> int:
        value = self._record.get(name)
        if type(value) is int and low <= value <= high:
            return value
        if not low <= self.value(name, int) <= high:
            self.refuse(name, f"from {low} to {high}")
        return int(self._record[name])

    def number(
        self, name: str, low: float = -math.inf, high: float = math.inf, *, nan: bool = False
    ) -> float:
        value: Any = self._record.get(name)
        if type(value) is not float:
            value = self.value(name, float, int)
        if isinstance(value, int):
            value = self.integer(name, -MOST)
        if not (low <= value <= high or (nan and value != value)):
            self.refuse(name, f"from {low} to {high}")
        return float(value)

    def array(
        self, name: str, *shape: int | range | None, dtype: type = np.float64, finite: bool = True
    ) -> NDArray[Any]:
        """A copy in C order. Each length is a number, a range of them, or None for any."""
        return np.array(self.uncopied(name, shape, dtype, finite), dtype, order="C")

    def uncopied(self, name: str, shape: Shape, dtype: type, finite: bool) -> NDArray[Any]:
        """The record's own array, for a caller that copies it anyway."""
        value: NDArray[Any] = self.value(name, np.ndarray)
        if value.dtype.type is not dtype or not (value.shape == shape or _fits(value.shape, shape)):
            self.refuse(name, f"an array of {np.dtype(dtype)} {shape}")
        if finite and b"\0" in np.isfinite(value).tobytes():  # several times quicker than `all`
            self.refuse(name, "finite")
        return value

    def part(self, name: str) -> Fields:
        return Fields(self.value(name), f"{self._where}.{name}")

    def parts(self, name: str) -> list[Fields]:
        records = enumerate(self.value(name, list))
        return [Fields(record, f"{self._where}.{name}[{i}]") for i, record in records]

    def items(self, name: str) -> Fields:
        """A list or a tuple, as a record whose fields are named 0, 1 and so on."""
        return Fields(dict(enumerate(self.value(name, list, tuple))), f"{self._where}.{name}")

    def keys(self, name: str) -> Fields:
        """A dict's keys, as a record in which each is its own name."""
        return Fields({key: key for key in self.part(name)}, f"a key of {self._where}.{name}")


def _fits(found: tuple[int, ...], shape: Shape) -> bool:
    return len(found) == len(shape) and all(
        wanted is None or length == wanted or (type(wanted) is range and length in wanted)
        for length, wanted in zip(found, shape, strict=True)
    )


class Recorded:
    """A public model. Attributes that a subclass or a user added travel beside its record."""

    _kind: ClassVar[str]  # its name in a file, which stays if the class moves
    _own_attributes: ClassVar[dict[type, frozenset[str]]] = {}

    def _record(self) -> Record:
        """Plain data that shares no changing array with the model, and any models inside it."""
        raise NotImplementedError

    def _restore(self, fields: Fields) -> None:
        """Set every attribute that the class has, on an object whose `__init__` never ran."""
        raise NotImplementedError

    def locked(self) -> AbstractContextManager[Any]:
        """While this is entered, other threads cannot change the model."""
        return nullcontext()

    def __getstate__(self) -> dict[str, Any]:
        with self.locked():
            return self._state(self._record())

    def _state(self, record: Record) -> dict[str, Any]:
        cls = type(self)
        if cls not in self._own_attributes:
            self._own_attributes[cls] = frozenset(vars(_example(cls)))
        own = self._own_attributes[cls]
        added = {name: value for name, value in vars(self).items() if name not in own}
        return {"_format": FORMAT, "_record": record, **added}

    def __setstate__(self, state: dict[str, Any]) -> None:
        added = dict(state)
        if "_format" not in added and any(map(_is_compiled, added.values())):
            vars(self).update(added)  # from a subclass that stores its attributes as they are
            return
        added = _converted(self._kind, added)
        record = added.pop("_record", {})
        try:
            self._restore(Fields(record, self._kind))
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
    except (LookupError, AttributeError, TypeError, ValueError, ArithmeticError) as error:
        raise StateError(f"{kind} of format {version} is misshapen: {error!r:.200}") from None
    return state


def _is_compiled(value: object) -> bool:
    return type(value).__module__.startswith("river_sonar.engine.")
