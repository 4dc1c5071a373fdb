"""The one check of a batch: data frames, arrays and lists of dicts become named rows."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from .arrays import Flags
from .engine.columns import InputRows, checked_names
from .engine.readings import require_room, to_number

_NUMERIC_KINDS = "fiub"


class Matrix(NamedTuple):
    """A batch whose values are all numbers. `values` may be the caller's own array."""

    names: list[Any]
    values: NDArray[Any]


def is_row_list(X: Any) -> bool:
    return isinstance(X, list | tuple) and all(type(x) is dict or isinstance(x, Mapping) for x in X)


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    is_frame = not isinstance(X, list | tuple) and nw.dependencies.is_into_dataframe(X)
    return nw.from_native(X, eager_only=True) if is_frame else None


def time_index(X: Any) -> Any:
    """A pandas frame's index of dates or periods, or its only such level, or None."""
    if not nw.dependencies.is_pandas_like_dataframe(X):
        return None
    levels = map(X.index.get_level_values, range(X.index.nlevels))
    dated = [one.to_timestamp() if hasattr(one, "to_timestamp") else one for one in levels]
    dated = [one for one in dated if one.dtype.kind == "M"]
    return dated[0] if len(dated) == 1 else None


def by_row(name: str, values: Any, dtype: type | None, size: int) -> NDArray[Any]:
    """One value for all rows, or one for each, as an array."""
    array = np.require(values, dtype, "A")
    if not array.ndim:
        return np.broadcast_to(array, size)
    if array.shape != (size,):
        raise ValueError(f"{name} must have one entry for each of {size:,} rows, not {array.shape}")
    return array


def is_set(name: Hashable, column: Any) -> Flags:
    """For each value of a numeric field, whether it is there and is not 0."""
    flags: Flags = (
        abs(_numbers(name, np.asarray(column, None if hasattr(column, "dtype") else object))) > 0
    )
    return flags


def numeric_source(X: Any) -> InputRows:
    """A batch that holds only readings."""
    if is_row_list(X):
        rows = list(X)
        return InputRows(checked_names(rows), rows)
    return InputRows(*split(X)[0])


def any_source(X: Any) -> InputRows:
    """A batch whose dicts may hold times or text, for a context or a pipeline to make numbers."""
    if (frame := as_frame(X)) is not None:
        X = frame.rows(named=True)
    return InputRows((), list(X)) if is_row_list(X) else InputRows(*split(X)[0])


def split(X: Any, others: Collection[Hashable] = ()) -> tuple[Matrix, dict[Hashable, Any]]:
    """A batch's readings, and the columns of those other fields that it has."""
    if (frame := as_frame(X)) is not None:
        return _split_frame(frame, others)
    if not isinstance(X, Matrix) and is_row_list(X):
        return _split_dicts(X, others)
    names, values = X if isinstance(X, Matrix) else _matrix(X)
    apart = {name: values[:, names.index(name)] for name in others if name in names}
    places = [j for j, name in enumerate(names) if name not in apart]
    return Matrix([names[j] for j in places], values[:, places] if apart else values), apart


def _split_frame(
    frame: nw.DataFrame[Any], others: Collection[Hashable]
) -> tuple[Matrix, dict[Hashable, Any]]:
    names: list[Any] = [name for name in frame.columns if name not in others]
    require_room(len(names))
    values = np.empty((len(frame), len(names)))
    for j, name in enumerate(names):
        values[:, j] = _numbers(name, frame.get_column(name).to_numpy())
    index: Any = nw.maybe_get_index(frame)
    levels = () if index is None else index.names
    apart = {name: index.get_level_values(name) for name in others if name in levels}
    apart |= {name: _cells(frame.get_column(name)) for name in frame.columns if name in others}
    return Matrix(names, values), apart


def _cells(column: nw.Series[Any]) -> Any:
    """An array where that loses nothing, and otherwise the values as Python has them."""
    is_plain = column.dtype.is_numeric() or getattr(column.dtype, "time_zone", "") is None
    return column.to_numpy() if is_plain else column.to_list()


def _split_dicts(X: Any, others: Collection[Hashable]) -> tuple[Matrix, dict[Hashable, Any]]:
    apart = {name: [x.get(name) for x in X] for name in others if any(name in x for x in X)}
    rows = [{k: v for k, v in x.items() if k not in apart} for x in X] if apart else list(X)
    names = checked_names(rows)
    require_room(len(names))
    values = np.empty((len(rows), len(names)))
    for j, name in enumerate(names):
        cells = [x.get(name) for x in rows]
        values[:, j] = [c if type(c) is float else to_number(name, c) for c in cells]
    return Matrix(names, values), apart


def _matrix(X: Any) -> Matrix:
    """A 2-D array, whose columns are named 0, 1, 2..."""
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    values = np.asarray(X, object if isinstance(X, list | tuple) else None)
    if values.ndim != 2:
        raise ValueError(
            "a batch must be a data frame, a 2-D array or a list of dicts, "
            f"not {type(X).__name__} of shape {values.shape}"
        )
    require_room(values.shape[1])
    names = list(range(values.shape[1]))
    if names and values.dtype.kind not in _NUMERIC_KINDS:
        values = np.column_stack(list(map(_numbers, names, values.T)))
    return Matrix(names, values)


def _numbers(name: Any, values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind in _NUMERIC_KINDS and values.ndim == 1:
        return values
    return np.array([to_number(name, value) for value in values], np.float64)
