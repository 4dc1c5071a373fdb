"""The one check of what callers hand to trackers and to the report."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..engine.health import Scan
from ..filters.result import MonitorResult
from ..times import Clock


class CheckedRows:
    """Rows, with their times and the numbers by which to report them.

    `result` has a filter's answers, from which the tracker is to find anomalies. A `Monitor` finds
    its own, and gives None.
    """

    def __init__(
        self,
        names: Sequence[Hashable],
        readings: ArrayLike,
        result: MonitorResult | None,
        times: ArrayLike | None,
        rows: ArrayLike | None,
        first_row: int,
    ) -> None:
        self.size = len(np.asarray(readings) if result is None else result.alarms)
        self.result = result
        self.names = _as_list(names)
        if len(set(self.names)) < len(self.names):
            repeated = Counter(self.names).most_common(1)[0][0]
            raise ValueError(f"names must be distinct, but {repeated!r} is repeated.")
        self.readings = _array("readings", readings, np.float64, (self.size, len(self.names)))
        self.times = check_times(times, self.size)
        self.rows = (
            np.arange(first_row, first_row + self.size)
            if rows is None
            else _array("rows", rows, np.int64, (self.size,))
        )
        self.digests = np.zeros(self.size, np.uint64)  # which a scan fills in

    def row(self, position: int) -> int:
        return int(self.rows[position])

    def scan(self, part: slice = slice(None)) -> Scan:
        """The rows for the compiled step, which is to stop wherever an anomaly may open or end."""
        rows = self.rows[part]
        stops = np.zeros(len(rows), bool)
        if self.result is not None:
            stops = np.logical_or(self.result.alarms[part], self.result.restarts[part])
        times = np.full(len(rows), np.nan) if self.times is None else self.times[part]
        columns = self.readings[part], times, rows, stops.view(np.uint8), self.digests[part]
        return Scan(tuple(self.names), *columns)


def check_times(times: ArrayLike | None, size: int) -> NDArray[np.float64] | None:
    """Seconds since the epoch, with NaN for a row that has no usable time."""
    if times is None:
        return None
    if (shape := np.shape(times)) != (size,):
        raise ValueError(f"times must have shape {(size,)} to match the rows, got {shape}.")
    seconds: NDArray[np.float64] = Clock().read_all(times)[0]
    return seconds


def check_keys(keys: Sequence[Hashable] | NDArray[Any], size: int) -> Sequence[Hashable]:
    if len(keys) != size:
        raise ValueError(f"keys must have one entry for each of {size} rows, got {len(keys)}.")
    return _as_list(keys)


def _as_list(items: Any) -> list[Hashable]:
    """Plain Python values by position, from an array or a pandas index or series too."""
    return list(items.tolist() if hasattr(items, "tolist") else items)


def readings_of(x: Mapping[Any, Any]) -> list[float]:
    """What is no number, such as a context's date, is not a reading."""
    return [
        value if type(value) is float else float(value) if _is_reading(value) else math.nan
        for value in x.values()
    ]


def _is_reading(value: Any) -> bool:
    if isinstance(value, int):
        return value.bit_length() < 1024  # a larger one has no float
    return isinstance(value, float) or (
        not isinstance(value, str | bytes) and hasattr(value, "__float__")
    )


def _array(name: str, values: ArrayLike, dtype: type, shape: tuple[int, ...]) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.asarray(values, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold only numbers: {error}") from None
    if array.shape != shape:
        match = "the result's rows and the names" if len(shape) == 2 else "the result's rows"
        raise ValueError(f"{name} must have shape {shape} to match {match}, got {array.shape}.")
    return array
