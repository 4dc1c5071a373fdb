"""The one check of a batch: data frames, arrays and lists of dicts become named rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .engine.columns import Source, checked_names
from .engine.readings import require_room, to_number

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_NUMERIC_KINDS = "fiub"


class Matrix(NamedTuple):
    """A batch whose values are all numbers. `values` may be the caller's own array."""

    names: list[Any]
    values: NDArray[Any]


def is_row_list(X: Any) -> bool:
    return isinstance(X, list | tuple) and all(type(x) is dict or isinstance(x, Mapping) for x in X)


def column_names(X: Any) -> list[Any]:
    """Empty for a batch that is no data frame."""
    return list(getattr(X, "column_names", getattr(X, "columns", ())))


def numeric_source(X: Any) -> Source:
    """A batch that holds only readings."""
    if is_row_list(X):
        rows = list(X)
        return Source(checked_names(rows), rows)
    return Source(*as_matrix(X))


def any_source(X: Any) -> Source:
    """A batch whose dicts may hold times or text, for a context or a pipeline to make numbers."""
    if hasattr(X, "to_dicts"):
        X = X.to_dicts()
    elif hasattr(X, "to_pylist"):
        X = X.to_pylist()
    elif hasattr(X, "to_dict") and hasattr(X, "columns"):
        X = X.to_dict("records")
    return Source((), list(X)) if is_row_list(X) else Source(*as_matrix(X))


def as_matrix(X: Any) -> Matrix:
    """Check a data frame or a 2-D array, whose columns are named 0, 1, 2..."""
    if isinstance(X, Matrix):
        return X
    names = column_names(X)
    require_room(len(names))
    if len(set(names)) < len(names):
        twice = next(name for i, name in enumerate(names) if name in names[:i])
        raise ValueError(f"column {twice!r} appears more than once")
    if names and hasattr(X, "schema"):
        # Polars and Arrow would turn times into numbers, if asked for all columns at once.
        return Matrix(names, np.column_stack([_numbers(name, X[name]) for name in names]))

    values = X.to_numpy() if hasattr(X, "to_numpy") else X
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    values = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if values.ndim != 2:
        raise ValueError(
            "a batch must be a data frame, a 2-D array or a list of dicts, "
            f"not {type(X).__name__} of shape {values.shape}"
        )
    require_room(values.shape[1])
    names = names or list(range(values.shape[1]))
    if names and values.dtype.kind not in _NUMERIC_KINDS:
        values = np.column_stack(list(map(_numbers, names, values.T)))
    return Matrix(names, values)


def _numbers(name: Any, column: Any) -> NDArray[Any]:
    values = np.asarray(column)
    if values.dtype.kind in _NUMERIC_KINDS and values.ndim == 1:
        return values
    return np.array([to_number(name, value) for value in values], np.float64)
