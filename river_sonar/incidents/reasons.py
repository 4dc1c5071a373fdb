"""Why a row alarmed, in words."""

import math
from collections.abc import Iterable

from ..engine.faults import Cause

_LONGEST_TEXT = 60


def reason(causes: Iterable[Cause]) -> str:
    """Each cause with its note, or else beside the range that was expected.

    >>> nan = math.nan
    >>> rough = Cause("flow", 31.5, 30, 33, "rougher than usual")
    >>> reason([Cause("temp", 96.42, 60.1, 63.0), rough])
    'temp 96.42 (usual 60.1 to 63); flow 31.5 (rougher than usual)'
    >>> reason([Cause("service", "irc", nan, nan, "never seen before")])
    "service 'irc' (never seen before)"
    """
    return "; ".join(f"{cause.name} {_account(cause)}" for cause in causes)


def _account(cause: Cause) -> str:
    if isinstance(cause.value, str):
        text = cause.value
        value = repr(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "...")
    elif cause.note:
        value = _number(cause.value, _digits(cause.low, cause.high, least=6))
    else:
        return describe(cause.value, cause.low, cause.high)
    return f"{value} ({cause.note})" if cause.note else value


def describe(value: float, low: float, high: float) -> str:
    """A value beside its usual range, with enough digits to tell the three apart.

    >>> describe(96.42, 60.1234, 63.0456)
    '96.42 (usual 60.12 to 63.05)'
    >>> describe(1e9 + 40, 1e9 - 2, 1e9 + 2)
    '1000000040 (usual 999999998 to 1000000002)'
    """
    if not math.isfinite(high - low):
        return _number(value, 10)
    return _number(value, _digits(low, high, least=6) if low < high else 15) + usual(low, high)


def past_limit(cause: Cause) -> str:
    """For a cause whose range is its limits.

    >>> past_limit(Cause("temp", 90.00001, math.nan, 90))
    'temp 90.00001 (above its limit of 90)'
    """
    value = float(cause.value)
    way, limit = ("below", cause.low) if value < cause.low else ("above", cause.high)
    shown = _number(value, _digits(min(value, limit), max(value, limit), least=4))
    return f"{cause.name} {shown} ({way} its limit of {_number(limit, 15)})"


def usual(low: float, high: float) -> str:
    """A range, to follow a value. Empty if it is not known."""
    if not math.isfinite(high - low):
        return ""
    if high <= low:
        return f" (usual {_number(low, 12)})"  # a constant's level carries rounding
    digits = _digits(low, high, least=3)
    return f" (usual {_number(low, digits)} to {_number(high, digits)})"


def _digits(low: float, high: float, least: int) -> int:
    if not 0 < high - low < math.inf:
        return least
    return max(least, 2 + math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))))


def _number(value: float, digits: int) -> str:
    if not math.isfinite(value):
        return "missing"
    if 10**digits <= abs(value) + 1 < 1e15:
        return f"{value:.0f}"
    return f"{value:.{min(digits, 15)}g}"
