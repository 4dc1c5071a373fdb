"""Why a row alarmed, in words."""

import math
from collections.abc import Sequence

from ..core.arrays import Floats
from ..filters.result import MonitorResult, blamed


def reasons_of(result: MonitorResult, names: Sequence[object], values: Floats) -> dict[int, str]:
    """For the position of each alarm, its main features with their values and usual ranges."""
    if not result.explanations:
        return {}
    columns: dict[object, int] = {name: column for column, name in enumerate(names)}
    reasons = {}
    for position in result.explanations:
        parts = (
            f"{name} {describe(values.item(position, columns[name]), *usual)}"
            if name in columns
            else str(name)
            for name, usual in blamed(result, position).items()
        )
        reasons[position] = "; ".join(parts)
    return reasons


def describe(value: float, low: float, high: float) -> str:
    """A value beside its usual range, with enough digits to tell the three apart.

    >>> describe(96.42, 60.1234, 63.0456)
    '96.42 (usual 60.12 to 63.05)'
    >>> describe(1e9 + 40, 1e9 - 2, 1e9 + 2)
    '1000000040 (usual 999999998 to 1000000002)'
    """
    if not math.isfinite(high - low):
        return _number(value, 10)
    if high <= low:
        return f"{_number(value, 15)} (usual {_number(low, 15)})"
    digits = 2 + max(1, math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))))
    usual = f"{_number(low, digits)} to {_number(high, digits)}"
    return f"{_number(value, max(digits, 6))} (usual {usual})"


def _number(value: float, digits: int) -> str:
    if not math.isfinite(value):
        return "missing"
    if 10**digits <= abs(value) + 1 < 1e15:
        return f"{value:.0f}"
    return f"{value:.{min(digits, 15)}g}"
