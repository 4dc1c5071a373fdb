"""A file of format 1 or 2: a header, a JSON tree, the bytes that it refers to, and a SHA-256."""

from __future__ import annotations

import datetime as dt
import hashlib
import io
import json
import math
import struct
import sys
from array import array
from collections import deque
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, BinaryIO
from uuid import UUID

import numpy as np

from ..records import MALFORMED, Record, StateError
from . import format1, format2

VERSIONS = (1, 2)
HEADER = struct.Struct("<8sIQQ")  # magic, version, bytes of tree, bytes of data

Rebuild = Callable[[str, Record], Any]
MakeArray = Callable[[list[Any]], Any]

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_READ_BYTES = 2**20
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "int": lambda text: int(text, 16),
    "float": float,
    "decimal": Decimal,
    "fraction": lambda text: Fraction(*(int(part, 16) for part in text.split("/"))),
    "uuid": UUID,
    "datetime": dt.datetime.fromisoformat,
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "timedelta": lambda text: dt.timedelta(microseconds=int(text)),
}


def read(stream: BinaryIO, rebuild: Rebuild, make_array: MakeArray) -> Any:
    """Check all of the stream, and only then build its value. Raises `EOFError` if it is cut."""
    version, n_tree, n_data = _verified_header(stream)
    try:
        tree = json.loads(stream.read(n_tree).decode("ascii"))
        reader = _TreeReader(stream, n_data, version, rebuild, make_array)
        value = reader.decode(tree)
        # The models have converted themselves, but not what a `--state` file holds beside them.
        if type(value) is dict and "detect_version" in value:
            for converter in (format1, format2)[version - 1 :]:
                converter.convert_command(value)
    except MALFORMED as error:
        raise StateError(f"{type(error).__name__}: {error!s:.200}") from error
    if reader.n_unread:
        raise StateError("it holds data that nothing refers to")
    return value


def _verified_header(stream: BinaryIO) -> tuple[int, int, int]:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    _, version, n_tree, n_data = HEADER.unpack(stream.read(HEADER.size).ljust(HEADER.size, b"\0"))
    n_covered = HEADER.size + n_tree + n_data
    if size < n_covered + _CHECKSUM_BYTES:
        raise EOFError(f"it has {size:,} of {n_covered + _CHECKSUM_BYTES:,} bytes")
    stream.seek(0)
    checksum = hashlib.sha256()
    for start in range(0, n_covered, _READ_BYTES):
        checksum.update(stream.read(min(_READ_BYTES, n_covered - start)))
    if stream.read(_CHECKSUM_BYTES + 1) != checksum.digest():
        raise StateError("its checksum does not match")
    stream.seek(HEADER.size)
    return version, n_tree, n_data


class _TreeReader:
    """A node is a plain value, or a list that starts with its kind. Nothing in it is trusted."""

    def __init__(
        self, blocks: BinaryIO, n_bytes: int, version: int, rebuild: Rebuild, make_array: MakeArray
    ) -> None:
        self.n_unread = n_bytes
        self._blocks = blocks
        self._version = version
        self._rebuild, self._make_array = rebuild, make_array
        self._seen: list[Any] = []

    def decode(self, node: Any) -> Any:
        if type(node) is not list:
            if type(node) is dict:
                raise ValueError("a value has no kind")
            return node
        match node:
            case ["ref", int(index)] if 0 <= index < len(self._seen):
                return self._seen[index]
            case ["tuple", list(items)]:
                return tuple(map(self.decode, items))
            case ["bytes", int(size)]:
                return self._take(size)
            case ["numpy", str(dtype)]:
                return self._ndarray(dtype, [], "C", True)[()]
            case [str(kind), str(text)] if kind in _FROM_TEXT:
                return _FROM_TEXT[kind](text)
        value = self._mutable(node)
        self._seen.append(value)
        return value

    def _mutable(self, node: list[Any]) -> Any:
        decode = self.decode
        match node:
            case ["ndarray", str(dtype), list(shape), "C" | "F" as order, bool(writable)]:
                return self._ndarray(dtype, shape, order, writable)
            case ["object", str(tag), dict(stored)]:
                return self._object(
                    tag, {sys.intern(name): decode(stored[name]) for name in stored}
                )
            case ["list", list(items)]:
                return list(map(decode, items))
            case ["dict", list(items)]:
                parts = list(map(decode, items))
                if not all(map(_is_plain_key, parts[::2])):
                    raise ValueError("a key is not plain data")
                return dict(zip(parts[::2], parts[1::2], strict=True))
            case ["deque", list(items), int() | None as maxlen]:
                return deque(map(decode, items), maxlen)
            case ["bytearray", int(size)]:
                return bytearray(self._take(size))
            case ["array", str(typecode), int(size)]:
                numbers = array(typecode, self._take(size))
                if sys.byteorder == "big":
                    numbers.byteswap()
                return numbers
        raise ValueError(f"a malformed value of kind {node[:1]!r:.60}")

    def _object(self, tag: str, attributes: Record) -> Any:
        if self._version == 1 and tag in format1.PARTS:
            part = format1.OldPart()
            vars(part).update(attributes)
            return part
        return self._rebuild("river.Pipeline" if tag == "pipeline" else tag, attributes)

    def _ndarray(self, dtype: str, shape: list[Any], order: str, is_writable: bool) -> Any:
        data = self._take(math.prod(map(int, shape)) * np.dtype(dtype).itemsize)
        return self._make_array([dtype, shape, order, is_writable, data])

    def _take(self, size: int) -> bytes:
        if not 0 <= size <= self.n_unread:
            raise ValueError("a value is larger than the data that is left")
        self.n_unread -= size
        return self._blocks.read(size)


def _is_plain_key(key: Any) -> bool:
    """Shared objects could make a small file's key take for ever to hash."""
    if type(key) is tuple:
        return all(map(_is_plain_key, key))
    return not type(key).__module__.startswith("river")
