"""Models and plain data become bytes, and come back. Nothing in those bytes is trusted.

They are MessagePack, compressed by LZ4. A value that MessagePack has no form for is an extension,
whose code says what it is and whose data is MessagePack again. A model is a list of its state and
an extension that holds its tag.
"""

from __future__ import annotations

import datetime as dt
import math
import re
from array import array
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID

import lz4.block
import msgpack
import numpy as np

from ..records import MALFORMED, Recorded, StateError
from .registry import rebuild, state_of, tag_of

MAX_DEPTH = 20  # of extensions inside each other
_MODEL, _SAME_MODEL = 0, 1
_DTYPE = re.compile(r"[<>|][biufcmMSU][1-9][0-9]*(\[[1-9]?[0-9]*[A-Za-z]+\])?")  # no objects
_MICROSECOND = dt.timedelta(microseconds=1)


class _Extension(NamedTuple):
    code: int
    to_plain: Callable[[Any], Any]
    from_plain: Callable[[Any], Any]


def _array_parts(values: np.ndarray) -> list[Any]:
    if not _DTYPE.fullmatch(values.dtype.str):
        raise _foreign(f"NumPy array of dtype {values.dtype}")
    order = "F" if values.flags.fnc else "C"  # it decides the order of sums, so the last bit
    return [values.dtype.str, [*values.shape], order, values.flags.writeable, values.tobytes("A")]


def make_array(parts: list[Any]) -> np.ndarray:
    """From its dtype, shape, order, whether it may be written, and bytes."""
    spelling, shape, order, is_writable, data = parts
    if not _DTYPE.fullmatch(spelling):
        raise ValueError(f"unknown dtype {spelling!r:.60}")
    if math.prod(map(int, shape)) * np.dtype(spelling).itemsize != len(data):
        raise ValueError("an array's shape does not fit its data")
    if spelling[1] == "U":
        data.decode("utf-32-be" if spelling[0] == ">" else "utf-32-le", "surrogatepass")
    return np.ndarray(shape, spelling, bytearray(data) if is_writable else data, 0, None, order)


_EXTENSIONS: dict[type, _Extension] = {
    np.generic: _Extension(2, lambda x: _array_parts(np.asarray(x)), lambda x: make_array(x)[()]),
    np.ndarray: _Extension(3, _array_parts, make_array),
    tuple: _Extension(4, list, tuple),
    deque: _Extension(5, lambda items: [[*items], items.maxlen], lambda parts: deque(*parts)),
    array: _Extension(6, lambda items: [items.typecode, [*items]], lambda parts: array(*parts)),
    int: _Extension(7, hex, lambda text: int(text, 16)),  # beyond 64 bits
    Decimal: _Extension(8, str, Decimal),
    Fraction: _Extension(9, lambda x: [x.numerator, x.denominator], lambda parts: Fraction(*parts)),
    UUID: _Extension(10, str, UUID),
    dt.datetime: _Extension(11, dt.datetime.isoformat, dt.datetime.fromisoformat),
    dt.date: _Extension(12, dt.date.isoformat, dt.date.fromisoformat),
    dt.time: _Extension(13, dt.time.isoformat, dt.time.fromisoformat),
    dt.timedelta: _Extension(14, lambda span: span // _MICROSECOND, _MICROSECOND.__mul__),
}
_READERS = {extension.code: extension.from_plain for extension in _EXTENSIONS.values()}


def encode(value: Any) -> bytes:
    """A model that the value holds twice is stored once, and comes back as one."""
    try:
        try:
            plain = _Encoder(None).pack(value)
        except UnicodeError:  # seldom needed, and slower
            plain = _Encoder("surrogatepass").pack(value)
    except ValueError as error:
        raise error if isinstance(error, StateError) else _too_deep() from None
    data: bytes = lz4.block.compress(plain)
    return data


def decode(data: bytes | memoryview) -> Any:
    """Raises `StateError` for bytes that `encode` did not make, or a misshapen record."""
    try:
        return _Decoder().unpack(lz4.block.decompress(data))
    except StateError:
        raise
    except (*MALFORMED, lz4.block.LZ4BlockError) as error:
        raise StateError(f"{type(error).__name__}: {error!s:.200}") from error


class _ModelEnd(NamedTuple):
    """It follows a model's state in a list of two, so that the state is not packed twice."""

    tag: str
    model: Any = None


class _Encoder:
    def __init__(self, unicode_errors: str | None) -> None:
        self._errors = unicode_errors
        self._depth = 0
        self._seen: dict[int, tuple[int, Any]] = {}  # with the model, so that its id stays its own
        self._locks: list[AbstractContextManager[Any]] = []

    def pack(self, value: Any) -> Any:
        if self._depth == MAX_DEPTH:
            raise _too_deep()
        options = {"strict_types": True, "unicode_errors": self._errors, "autoreset": False}
        room = 256 if self._depth else 2**18
        packer = msgpack.Packer(default=self._extend, buf_size=room, **options)
        self._depth += 1
        try:
            packer.pack(value)
        finally:
            self._depth -= 1
            while self._locks and not self._depth:
                self._locks.pop().__exit__(None, None, None)
        return packer.bytes() if self._depth else packer.getbuffer()

    def _extend(self, value: Any) -> Any:
        cls = type(value)
        if cls is _ModelEnd:
            self._locks.pop().__exit__(None, None, None)
            self._seen[id(value.model)] = len(self._seen), value.model
            return msgpack.ExtType(_MODEL, value.tag.encode())
        if extension := _EXTENSIONS.get(np.generic if isinstance(value, np.generic) else cls):
            return msgpack.ExtType(extension.code, self.pack(extension.to_plain(value)))
        if seen := self._seen.get(id(value)):
            return msgpack.ExtType(_SAME_MODEL, self.pack(seen[0]))
        if tag := tag_of(cls):
            # The models inside are recorded under the same lock, so the bytes show one moment.
            lock = value.locked() if isinstance(value, Recorded) else nullcontext()
            lock.__enter__()
            self._locks.append(lock)
            return [state_of(value), _ModelEnd(tag, value)]
        # A data frame's cells reach keys and held rows. These mean the same without pandas.
        if cls.__module__.partition(".")[0] == "pandas":
            if cls.__name__ in ("NAType", "NaTType"):
                return None
            if isinstance(value, dt.datetime) and not getattr(value, "nanosecond", 0):
                return self._extend(dt.datetime.fromisoformat(value.isoformat()))
        raise _foreign(f"{cls.__module__}.{cls.__qualname__}")


class _Decoder:
    def __init__(self) -> None:
        self._depth = 0
        self._models: list[Any] = []

    def unpack(self, data: bytes) -> Any:
        if self._depth == MAX_DEPTH:
            raise ValueError("it is nested too deep")
        self._depth += 1
        hooks = {"ext_hook": self._extension, "list_hook": self._list}
        value = msgpack.unpackb(data, strict_map_key=False, unicode_errors="surrogatepass", **hooks)
        self._depth -= 1
        return value

    def _extension(self, code: int, data: bytes) -> Any:
        if code == _MODEL:
            return _ModelEnd(data.decode())
        plain = self.unpack(data)
        return self._models[plain] if code == _SAME_MODEL else _READERS[code](plain)

    def _list(self, items: list[Any]) -> Any:
        if len(items) != 2 or type(items[1]) is not _ModelEnd:
            return items
        self._models.append(rebuild(items[1].tag, items[0]))
        return self._models[-1]


def _too_deep() -> StateError:
    return StateError("cannot save data that contains itself, is nested too deep or is over 4 GiB")


def _foreign(what: str) -> StateError:
    return StateError(
        f"cannot save a {what}: only river-sonar's own classes, River's plain scalers and "
        "encoders, and plain data can be stored. Use pickle for other parts, or for a subclass"
    )
