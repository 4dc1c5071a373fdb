"""A JSON tree and its raw bytes become objects again. Nothing in them is trusted."""

from __future__ import annotations

import math
import re
import sys
from array import array
from collections import deque
from typing import Any, BinaryIO

import numpy as np

from .encode import ARRAY_KINDS, is_plain_key
from .registry import rebuild
from .scalars import FROM_TEXT

_DTYPE = re.compile(rf"[<>|][{ARRAY_KINDS}][1-9][0-9]*(\[[1-9]?[0-9]*[A-Za-z]+\])?")


class Decoder:
    def __init__(self, blocks: BinaryIO, n_bytes: int, version: int) -> None:
        self.n_unread = n_bytes
        self._blocks = blocks
        self._version = version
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
                return self._ndarray(dtype, [], "C")[()]
            case [str(kind), str(text)] if kind in FROM_TEXT:
                return FROM_TEXT[kind](text)
        value = self._mutable(node)
        self._seen.append(value)
        return value

    def _mutable(self, node: list[Any]) -> Any:
        decode = self.decode
        match node:
            case ["ndarray", str(dtype), list(shape), "C" | "F" as order, bool(writable)]:
                values = self._ndarray(dtype, shape, order)
                values.flags.writeable = writable
                return values
            case ["object", str(tag), dict(stored)]:
                attributes = {sys.intern(name): decode(part) for name, part in stored.items()}
                return rebuild(tag, attributes, self._version)
            case ["list", list(items)]:
                return list(map(decode, items))
            case ["dict", list(items)]:
                parts = list(map(decode, items))
                if not all(map(is_plain_key, parts[::2])):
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

    def _ndarray(self, spelling: str, shape: list[Any], order: Any) -> np.ndarray:
        if not _DTYPE.fullmatch(spelling):
            raise ValueError(f"unknown dtype {spelling!r:.60}")
        if len(shape) > 64 or not all(type(length) is int and length >= 0 for length in shape):
            raise ValueError("an array's shape is malformed")
        dtype = np.dtype(spelling)
        data = self._take(math.prod(shape) * dtype.itemsize)
        if dtype.kind == "U":
            data.decode("utf-32-be" if spelling[0] == ">" else "utf-32-le", "surrogatepass")
        return np.frombuffer(data, dtype).reshape(shape, order=order).copy(order)

    def _take(self, size: int) -> bytes:
        if not 0 <= size <= self.n_unread:
            raise ValueError("a value is larger than the data that is left")
        self.n_unread -= size
        return self._blocks.read(size)
