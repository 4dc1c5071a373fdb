"""Codes such as -9999 that stand for "no reading", where nobody has declared them.

One that the opening rows use is how the file is written. One that begins later is a fault, so it
is scored. If it keeps coming back, it too is missing from then on. But a positive one that may be a
real reading at the end of its scale only draws a warning.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ...arrays import FloatArray
from ...engine.readings import CODES, is_unmistakable
from ..errors import excerpt
from ..notices import Notices
from .plan import Column

KeyAt = Callable[[int], str]  # a row's key
Lines = NDArray[np.int64] | None  # the rows' numbers in a file

NO_CODES = "none"  # for --missing
_TIMES_TO_TELL = 3
_OFF_THE_SCALE = 20  # times the largest reading so far
_VALUES_BEFORE_PAGES = 30


def opening_codes(values: Sequence[float]) -> tuple[list[float], list[float]]:
    """The bounds of a column's opening values, and the codes among them."""
    found = set(values).intersection(CODES.tolist())
    usual = set(values) - found
    bounds = [min(usual), max(usual)] if usual else []
    codes = []
    for code in sorted(found):
        n_runs = sum(value == code for value, _ in itertools.groupby(values))
        is_early = values.index(code) < _VALUES_BEFORE_PAGES
        if is_unmistakable(code):
            is_habit = is_early or n_runs > 1
        else:
            is_habit = (values.count(code) if is_early else n_runs) >= _TIMES_TO_TELL
        if is_habit and _is_far(code, *bounds):
            codes.append(code)
    return bounds, codes


def blank_codes(
    values: FloatArray, columns: dict[str, Column], key_at: KeyAt, lines: Lines, notices: Notices
) -> None:
    """Make the codes missing. `values` has these columns."""
    lows, highs = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
    for (name, column), own, low, high in zip(columns.items(), values.T, lows, highs, strict=True):
        least, most = column.bounds or (np.inf, -np.inf)
        if low < least or high > most or column.codes or column.sending:
            _blank(name, column, own, key_at, lines, notices)


def _blank(
    name: str, column: Column, values: FloatArray, key_at: KeyAt, lines: Lines, notices: Notices
) -> None:
    is_code = CODES.take(CODES.searchsorted(values), mode="clip") == values
    usual = np.where(is_code | np.isinf(values), np.nan, values)
    least, most = column.bounds or (np.nan, np.nan)
    lows, highs = (
        np.fmin.accumulate(np.append(least, usual)),
        np.fmax.accumulate(np.append(most, usual)),
    )
    column.bounds = [] if np.isnan(lows[-1]) else [float(lows[-1]), float(highs[-1])]
    is_outside = is_code & ~((lows[1:] <= values) & (values <= highs[1:]))
    is_outside |= np.isin(values, [*filter(is_unmistakable, column.codes)])
    rows = np.flatnonzero(is_outside).tolist()
    if column.sending or not np.isin(values[rows], column.codes).all():
        rows = np.flatnonzero(~np.isnan(values)).tolist()  # to see where a run of codes ends
    for row in rows:
        code = float(values[row])
        is_new = is_outside[row] and code not in column.codes
        is_new = is_new and _is_far(code, float(lows[row + 1]), float(highs[row + 1]))
        if is_new or column.sending:
            key = key_at(row)
            if is_new:
                size = max(-lows[row + 1], highs[row + 1])
                _note_suspect(name, column, code, size, key, notices)
            else:
                column.sending.pop(key, None)
        if is_outside[row] and code in column.codes:
            values[row] = np.nan
            since = "now" if lines is None else f"line {lines[row]}"
            notices.once(
                code,
                f"Warning: Column {excerpt(name)} holds {code:.10g}, far from its other values, so "
                f"that counts as no reading from {since} on. Pass --missing "
                f"{code:.10g} to confirm, or --missing {NO_CODES} if it is a reading.",
            )


def _note_suspect(
    name: str, column: Column, code: float, size: float, key: str, notices: Notices
) -> None:
    is_back = column.suspects.count(code) >= (1 if is_unmistakable(code) else _TIMES_TO_TELL - 1)
    goes_on = column.sending.get(key) == code
    is_off_the_scale = is_unmistakable(code) and 0 < _OFF_THE_SCALE * size < code
    if is_back and (code < 0 or is_off_the_scale) and not goes_on:
        column.codes.append(code)
        column.sending.clear()
        return
    column.sending[key] = code
    if not (is_back or goes_on):
        column.suspects.append(code)
    else:
        notices.once(
            (code, "begun"),
            f"Warning: Column {excerpt(name)} has begun to hold {code:.10g}, which is judged as a "
            f"value. If that means no reading, pass --missing {code:.10g}",
        )


def _is_far(code: float, low: float = np.nan, high: float = np.nan) -> bool:
    """A reading that passes through a code's value on its way has come near it before."""
    if not low < high:
        return is_unmistakable(code) and (code < 0 or low == 0) and not abs(code - low) < 900
    return not low - 2 * (high - low) <= code <= high + 2 * (high - low) or code < -50 < 0 <= low
