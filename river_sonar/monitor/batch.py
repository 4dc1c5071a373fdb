"""A batch on its way through one monitor, or through the monitors of a fleet's keys."""

from __future__ import annotations

import math
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..engine.columns import Source, checked_names
from ..engine.guard import by_row
from ..engine.readings import require_room, to_number
from ..filters.batch import result_of
from ..filters.result import MonitorResult, frame_kind
from ..incidents.batch import CheckedRows
from ..incidents.tracker import Placed, in_order
from ..inputs import Floats, Matrix, as_matrix, column_names, is_row_list
from ..times import Clock
from .step import Sheet


class Given(NamedTuple):
    """What a driver has already taken out of the rows."""

    times: Any = None  # epoch seconds
    offsets: Any = None  # of the wall clock from UTC, in seconds
    categories: Mapping[Any, Sequence[Any]] | None = None


class MonitorBatch:
    def __init__(
        self,
        X: Any,
        clock: Clock,
        time: Hashable,
        categories: Sequence[Hashable],
        learn: Any,
        given: Given,
        expected: bool,
    ) -> None:
        matrix, apart = split(X, [*categories, *([] if time is None else [time])])
        self.names = matrix.names
        self.readings: Floats = np.asarray(matrix.values, np.float64)
        self.size = len(self.readings)
        self.times: Floats | None = None
        if given.times is not None:
            self.times, walls = clock.read_all(by_row("times", given.times, None, self.size))
        elif time in apart:
            self.times, walls = clock.read_all(apart[time])
        elif time is not None and self.size and not is_row_list(X):
            warnings.warn(
                f"the batch has no column {time!r}, so its rows have no time", stacklevel=4
            )
        if self.times is None:
            walls = by_row("times", math.nan, float, self.size)
        elif given.offsets is not None:
            offsets = by_row("offsets", given.offsets, float, self.size)
            walls = np.where(np.isnan(offsets), walls, self.times + offsets)

        columns = {**apart, **(given.categories or {})}
        labels = {name: list(columns[name]) for name in categories if name in columns}
        self.sheet = Sheet(
            Source(self.names, self.readings),
            by_row("learn", learn, bool, self.size),
            walls if self.times is None else self.times,
            walls,
            labels,
            expected,
        )
        self._frame = frame_kind(X)

    def numbered(self, rows: Any, first_row: int) -> CheckedRows:
        """The rows for a tracker, which is to check their health before they are judged."""
        checked = CheckedRows(self.names, self.readings, None, self.times, rows, first_row)
        self.sheet.number(checked.rows, checked.digests)
        return checked

    def result(self, health: Sequence[Placed] = ()) -> MonitorResult:
        sheet = self.sheet
        return result_of(
            sheet.verdicts,
            events=in_order(health, sheet.events),
            causes=dict(sorted(sheet.causes.items())),
            expected=sheet.expected,
            frame=self._frame,
        )


def split(X: Any, others: Sequence[Hashable]) -> tuple[Matrix, dict[Hashable, Any]]:
    """A batch's readings, and the columns of those other fields that it has."""
    apart: dict[Hashable, Any]
    if is_row_list(X):
        apart = {name: [x.get(name) for x in X] for name in others if any(name in x for x in X)}
        rows = [{k: v for k, v in x.items() if k not in apart} for x in X] if apart else list(X)
        names = checked_names(rows)
        require_room(len(names))
        values = np.empty((len(rows), len(names)))
        for j, name in enumerate(names):
            cells = [x.get(name) for x in rows]
            values[:, j] = [c if type(c) is float else to_number(name, c) for c in cells]
        return Matrix(names, values), apart

    columns = column_names(X)
    apart = {name: X[name] for name in others if name in columns}
    if kept := [name for name in columns if name not in apart]:
        X = X if not apart else X.select(kept) if hasattr(X, "schema") else X[kept]
    elif apart:
        X = np.empty((len(X), 0))
    if columns:
        index: Any = getattr(X, "index", None)
        if getattr(index, "name", None) in others:
            apart.setdefault(index.name, index)
        return as_matrix(X), {name: _cells(column) for name, column in apart.items()}

    names, values = as_matrix(X)
    apart = {name: values[:, names.index(name)] for name in others if name in names}
    places = [j for j, name in enumerate(names) if name not in apart]
    return Matrix([names[j] for j in places], values[:, places] if apart else values), apart


def _cells(column: Any) -> Any:
    """An array where that loses nothing, and otherwise the values as Python has them."""
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "fiuM":
        return np.asarray(column)
    return column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()
