"""Why a row alarmed, in words."""

import itertools
import math
from collections.abc import Sequence

from ..core.arrays import Floats
from ..filters.result import MonitorResult

_MOST_FEATURES = 3
_LEAST_SHARE = 0.1  # of the score, for any feature but the first


def reasons_of(result: MonitorResult, names: Sequence[object], values: Floats) -> dict[int, str]:
    """For the position of each alarm, its main features with their values and usual ranges."""
    if not result.explanations:
        return {}
    columns: dict[object, int] = {name: column for column, name in enumerate(names)}
    reasons = {}
    for position, shares in result.explanations.items():
        ranges = result.usual_ranges.get(position, {})
        parts: list[str] = []
        for name, share in itertools.islice(shares.items(), _MOST_FEATURES):
            if parts and share < _LEAST_SHARE:
                break
            if name in columns:
                value = values.item(position, columns[name])
                parts.append(f"{name} {describe(value, *ranges.get(name, (math.nan, math.nan)))}")
            else:
                parts.append(str(name))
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
