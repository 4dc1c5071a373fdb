"""The one input check: dicts, frames and arrays become float64 rows, with NaN for not observed."""

from __future__ import annotations

import decimal
import functools
import hashlib
import math
import numbers
import struct
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from .core.arrays import LARGEST_READING, Floats

MAX_FEATURES = 10_000
_CHUNK_CELLS = 2**17  # bounds the working memory of a batch

Row = Mapping[Any, Any]
# A row's float64 values by column, whether all were observed, and the names of its new features.
Reading = tuple[bytes, bool, Sequence[Any]]


def to_number(name: Hashable, value: Any) -> float:
    """A reading as a float, or NaN if it was not observed."""
    if type(value) is not float:
        if value is None or type(value).__name__ in ("NAType", "NaTType"):
            return math.nan
        is_number = isinstance(value, numbers.Real | decimal.Decimal | np.bool_)
        if not is_number or isinstance(value, np.timedelta64):
            raise TypeError(
                f"feature {name!r} is {repr(value)[:60]} ({type(value).__name__}), not a number. "
                "Convert it or leave it out; use None for a missing reading"
            )
        if isinstance(value, int):
            value = max(-(10**101), min(10**101, value))
        value = float(value)
    if -LARGEST_READING <= value <= LARGEST_READING:
        return value
    return math.copysign(LARGEST_READING, value) if math.isfinite(value) else math.nan


def require_row(x: object) -> None:
    if not isinstance(x, Mapping):
        raise TypeError(f"a row must be a dict of feature name to number, not {type(x).__name__}")


def _label(name: Hashable) -> tuple[str, bool]:
    """A name's spelling, the same in every process, and for NumPy's and Python's types."""
    return str(name), isinstance(name, str)


def digest(name: Hashable) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(_label(name)).encode(), digest_size=8).digest())


def require_room(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"this makes {n_features:,} distinct feature names, and the limit is "
            f"{MAX_FEATURES:,}. Is an identifier or a time being used as a name?"
        )


class Matrix(NamedTuple):
    """A batch whose values are all numbers. `values` may be the caller's own array."""

    names: list[Any]
    values: np.ndarray

    def chunks(self, width: int = 0) -> Iterator[Floats]:
        """Clean float64 copies of the rows, a bounded number at a time."""
        length = max(16, min(4096, _CHUNK_CELLS // max(1, width, len(self.names))))
        for start in range(0, len(self.values), length):
            chunk = np.array(self.values[start : start + length], np.float64, order="C")
            if chunk.size and not np.abs(chunk).max() <= LARGEST_READING:
                chunk[np.isinf(chunk)] = np.nan
                np.clip(chunk, -LARGEST_READING, LARGEST_READING, out=chunk)
            yield chunk

    def rows(self) -> Iterator[dict[Any, float]]:
        for chunk in self.chunks():
            for values in chunk.tolist():
                yield as_row(self.names, values)


def as_row(names: Sequence[Any], values: Sequence[float]) -> dict[Any, float]:
    """The observed readings."""
    return {name: value for name, value in zip(names, values, strict=True) if value == value}


def is_row_list(X: Any) -> bool:
    return isinstance(X, list | tuple) and all(isinstance(x, Mapping) for x in X)


def as_matrix(X: Any) -> Matrix:
    """Check a data frame, a list of dicts or a 2-D array, whose columns are named 0, 1, 2..."""
    if isinstance(X, Matrix):
        return X
    if is_row_list(X):
        return _matrix_from_rows(X)
    names = list(getattr(X, "column_names", getattr(X, "columns", ())))
    values = X.to_numpy() if hasattr(X, "to_numpy") else X
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    values = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if values.ndim != 2:
        raise ValueError(
            "a batch must be a data frame, a 2-D array or a list of dicts, "
            f"not {type(X).__name__} of shape {values.shape}"
        )
    names = names or list(range(values.shape[1]))
    require_room(len(names))
    if len(set(names)) < len(names):
        twice = next(name for i, name in enumerate(names) if name in names[:i])
        raise ValueError(f"column {twice!r} appears more than once")
    if values.dtype.kind not in "fiub":
        checked = np.empty(values.shape)
        for j, name in enumerate(names):
            checked[:, j] = [to_number(name, value) for value in values[:, j]]
        values = checked
    return Matrix(names, values)


def _matrix_from_rows(rows: Sequence[Row]) -> Matrix:
    position = {name: j for j, name in enumerate({name: None for x in rows for name in x})}
    require_room(len(position))
    values = np.full((len(rows), len(position)), np.nan)
    for x, cells in zip(rows, values, strict=True):
        for name, value in x.items():
            cells[position[name]] = to_number(name, value)
    return Matrix(list(position), values)


@functools.lru_cache(maxsize=64)
def _packer(width: int) -> Callable[..., bytes]:
    return struct.Struct(f"{width}d").pack


class Columns:
    """The features that a model has learned, in the order of its columns.

    That is the order in which they were first observed, then by name, so key order never matters.
    """

    def __init__(self) -> None:
        self.__setstate__({"names": []})

    def __getstate__(self) -> dict[str, Any]:
        return {"names": self.names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.names: list[Any] = []
        self.position: dict[Any, int] = {}
        self.add(state["names"])

    def add(self, names: Iterable[Any]) -> None:
        for name in names:
            self.position[name] = len(self.names)
            self.names.append(name.item() if isinstance(name, np.generic) else name)
        self.width = len(self.names)
        self.pack = _packer(self.width)
        self.pick: Callable[[Row], Any] = (
            itemgetter(*self.names) if self.width > 1 else self._pick_few
        )

    def _pick_few(self, x: Row) -> tuple[Any, ...]:
        return (x[self.names[0]],) if self.names else ()

    def read(self, x: Row) -> Reading:
        try:
            if type(x) is dict and len(x) == self.width:
                values = self.pick(x)
                # One call that refuses text and None, and finds NaN, infinity and huge values.
                if math.hypot(*values) <= LARGEST_READING:
                    return self.pack(*values), True, ()
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        require_row(x)
        cells = [math.nan] * self.width
        new = []
        n_observed = 0
        for name, value in x.items():
            number = to_number(name, value)
            if number == number:
                column = self.position.get(name)
                if column is None:
                    new.append(name)
                else:
                    cells[column] = number
                    n_observed += 1
        require_room(self.width + len(new))
        return self.pack(*cells), n_observed == self.width, sorted(new, key=_label)

    def check(self, table: Matrix) -> None:
        """Refuse a batch before any of it is learned."""
        unknown = sum(name not in self.position for name in table.names)
        require_room(self.width + unknown)
        is_positional = table.names == list(range(len(table.names)))
        if self.width and table.names and is_positional and unknown == len(table.names):
            raise ValueError(
                f"the batch has no column names, but the model's features are named "
                f"({self.names[0]!r}, ...). Pass a data frame or a list of dicts"
            )

    def arrange(self, names: list[Any], chunk: Floats) -> Floats:
        """The chunk's values by column. Features that the model has not learned are dropped."""
        if names == self.names:
            return chunk
        sources = [j for j, name in enumerate(names) if name in self.position]
        rows = np.full((len(chunk), self.width), np.nan)
        rows[:, [self.position[names[j]] for j in sources]] = chunk[:, sources]
        return rows

    def first_new(self, names: list[Any], chunk: Floats) -> int:
        """The first row that observes a new feature, or the chunk's length."""
        unknown = [j for j, name in enumerate(names) if name not in self.position]
        if not unknown:
            return len(chunk)
        arrivals = np.flatnonzero(~np.isnan(chunk[:, unknown]).all(axis=1))
        return int(arrivals[0]) if len(arrivals) else len(chunk)
