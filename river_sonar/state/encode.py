"""Objects become a JSON tree, and the raw bytes that the tree refers to in order."""

from __future__ import annotations

import datetime as dt
import math
import sys
from array import array
from collections import deque
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..records import Recorded, StateError
from .registry import state_of, tag_of
from .scalars import SCALARS

MAX_DEPTH = 64
ARRAY_KINDS = "biufcmMSU"  # no objects and no records
_MUTABLE = (list, dict, deque, bytearray, array, np.ndarray)


class Encoder:
    def __init__(self) -> None:
        self.blocks: list[Any] = []
        # By id. The object is kept too, or a temporary's id could be used again.
        self._seen: dict[int, tuple[int, Any]] = {}

    def encode(self, value: Any, depth: int = 0) -> Any:
        cls = type(value)
        if value is None or cls is str or cls is bool:
            return value
        if (cls is int and abs(value) < 2**64) or (cls is float and math.isfinite(value)):
            return value
        if depth > MAX_DEPTH:
            raise StateError(
                f"cannot save data that contains itself, or is nested over {MAX_DEPTH} deep"
            )
        if cls not in _MUTABLE and not tag_of(cls):
            return self._immutable(value, depth + 1)
        if seen := self._seen.get(id(value)):
            return ["ref", seen[0]]
        node = self._mutable(value, depth + 1)
        self._seen[id(value)] = (len(self._seen), value)
        return node

    def _immutable(self, value: Any, depth: int) -> Any:
        cls = type(value)
        if cls is tuple:
            return ["tuple", [self.encode(item, depth) for item in value]]
        if cls in SCALARS:
            return [SCALARS[cls].kind, SCALARS[cls].to_text(value)]
        if cls is bytes:
            self.blocks.append(value)
            return ["bytes", len(value)]
        if isinstance(value, np.generic):
            return ["numpy", self._add_array(np.asarray(value))]
        # A data frame's cells reach keys and held rows. These mean the same without pandas.
        if cls.__module__.partition(".")[0] == "pandas":
            if cls.__name__ in ("NAType", "NaTType"):
                return None
            if isinstance(value, dt.datetime) and not getattr(value, "nanosecond", 0):
                return ["datetime", value.isoformat()]
        raise _foreign(f"{cls.__module__}.{cls.__qualname__}")

    def _mutable(self, value: Any, depth: int) -> Any:
        cls, encode = type(value), self.encode
        if cls is np.ndarray:
            # The order in memory decides the order of sums, and so the last bit.
            order = "F" if value.flags.fnc else "C"
            dtype = self._add_array(value.T if order == "F" else value)
            return ["ndarray", dtype, value.shape, order, value.flags.writeable]
        if cls is list:
            return ["list", [encode(item, depth) for item in value]]
        if cls is dict:
            if not all(map(is_plain_key, value)):
                raise _foreign("dict whose key is a model or an event")
            return ["dict", [encode(part, depth) for pair in value.items() for part in pair]]
        if cls is deque:
            return ["deque", [encode(item, depth) for item in value], value.maxlen]
        if cls is bytearray:
            self.blocks.append(value)
            return ["bytearray", len(value)]
        if cls is array:
            if sys.byteorder == "big":
                value = value[:]
                value.byteswap()
            self.blocks.append(value.tobytes())
            return ["array", value.typecode, len(self.blocks[-1])]
        # The models inside are recorded under the same lock, so the file shows one moment.
        with value.locked() if isinstance(value, Recorded) else nullcontext():
            state = {name: encode(part, depth) for name, part in state_of(value).items()}
        return ["object", tag_of(cls), state]

    def _add_array(self, values: np.ndarray) -> str:
        if values.dtype.kind not in ARRAY_KINDS:
            raise _foreign(f"NumPy array of dtype {values.dtype}")
        self.blocks.append(values.ravel().view(np.uint8))
        return values.dtype.str


def is_plain_key(key: Any) -> bool:
    """Shared objects could make a small file's key take for ever to hash."""
    return all(map(is_plain_key, key)) if type(key) is tuple else not tag_of(type(key))


def _foreign(what: str) -> StateError:
    return StateError(
        f"cannot save a {what}: only river-sonar's own classes, River's plain scalers and "
        "encoders, and plain data can be stored. Use pickle for other parts, or for a subclass"
    )
