"""The one check of what callers hand to trackers."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..engine.health import Scan
from ..times import Clock

_MOST_BLAMED = 3
_LEAST_SHARE = 0.1  # of the score, for any feature but the first


class FilterResult(Protocol):
    """What a tracker reads of the result of `monitor_many`."""

    @property
    def alarms(self) -> NDArray[np.bool_]: ...
    @property
    def extreme(self) -> NDArray[np.bool_]: ...
    @property
    def restarts(self) -> NDArray[np.bool_]: ...
    @property
    def explanations(self) -> dict[int, dict[Hashable, float]]: ...
    @property
    def usual_ranges(self) -> dict[int, dict[Hashable, tuple[float, float]]]: ...


def blamed(result: FilterResult, position: int) -> dict[Hashable, tuple[float, float]]:
    """The features to name for an alarm, with their usual ranges, or NaN where there is none."""
    ranges = result.usual_ranges.get(position, {})
    shares = itertools.islice(result.explanations.get(position, {}).items(), _MOST_BLAMED)
    return {
        name: ranges.get(name, (math.nan, math.nan))
        for rank, (name, share) in enumerate(shares)
        if not rank or share >= _LEAST_SHARE
    }


def scan_of(
    names: Any,
    readings: ArrayLike,
    result: FilterResult,
    times: ArrayLike | None,
    rows: ArrayLike | None,
    first_row: int,
) -> Scan:
    """The rows for the compiled step, which is to stop wherever an anomaly may open or end."""
    if getattr(result, "causes", None) is not None:
        raise TypeError(
            "result is a Monitor's, which finds its own incidents. They are in result.events."
        )
    names, size = tuple(names.tolist() if hasattr(names, "tolist") else names), len(result.alarms)
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise ValueError(f"names must be distinct, but {repeated!r} is repeated.")
    return Scan(
        names,
        _array("readings", readings, np.float64, (size, len(names))),
        check_times(np.full(size, np.nan) if times is None else times, size),
        _array("rows", first_row + np.arange(size) if rows is None else rows, np.int64, (size,)),
        np.logical_or(result.alarms, result.restarts).view(np.uint8),
    )


def check_times(times: ArrayLike, size: int) -> NDArray[np.float64]:
    """Seconds since the epoch, with NaN for a row that has no usable time."""
    if (shape := np.shape(times)) != (size,):
        raise ValueError(f"times must have shape {(size,)} to match the rows, got {shape}.")
    seconds: NDArray[np.float64] = Clock().read_all(times)[0]
    return seconds


def key_list(keys: Any) -> list[Hashable]:
    """Plain Python values by position, from an array or a pandas index or series too."""
    if isinstance(keys, str | bytes):
        raise TypeError(f"keys must hold each row's key, not be the one text {keys!r}")
    if isinstance(keys, np.ndarray) and keys.dtype.kind in "mM":
        return list(keys)  # `tolist` would turn nanoseconds into integers
    return keys.tolist() if hasattr(keys, "tolist") else list(keys)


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
