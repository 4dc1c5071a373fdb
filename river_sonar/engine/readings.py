"""What counts as a reading, and as a feature's name."""

from __future__ import annotations

import decimal
import functools
import hashlib
import math
import numbers
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

MAX_FEATURES = 10_000
LARGEST_READING = 1e300  # larger ones are clipped, so that differences and sums stay finite

# What loggers write when they have no reading, in double precision and in single.
_NINES = [10**digits - last for digits in range(2, 10) for last in (1, 0.1, 0.01)]
_WRITTEN = [*_NINES, *(-nines for nines in _NINES), *range(-900, 0, 100), -1, -127, -888, -8888]
_WRITTEN += [255, 6999, -6999, -7999, 32767, -32767, -32768, 65535, 2**31 - 1, -(2**31), 9.9e37]
CODES = np.unique([*_WRITTEN, *np.array(_WRITTEN, np.float32).tolist()])

Row = Mapping[Any, Any]
Explanation = dict[Hashable, float]
Ranges = dict[Hashable, tuple[float, float]]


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
            value = max(-(10**301), min(10**301, value))
    number = float(value)
    if -LARGEST_READING <= number <= LARGEST_READING:
        return number
    return math.copysign(LARGEST_READING, number) if math.isfinite(number) else math.nan


def is_unmistakable(code: float) -> bool:
    return not -999 < code < 6999


def require_row(x: object) -> None:
    if not isinstance(x, Mapping):
        raise TypeError(f"a row must be a dict of feature name to number, not {type(x).__name__}")


def require_room(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"this makes {n_features:,} distinct feature names, and the limit is "
            f"{MAX_FEATURES:,}. Is an identifier or a time being used as a name?"
        )


def spelling(name: Hashable) -> tuple[str, bool]:
    """The same in every process, and for NumPy's and Python's types."""
    return str(name), isinstance(name, str)


def digest(name: Hashable) -> int:
    return _digest(spelling(name))


@functools.lru_cache(4096)
def _digest(spelt: tuple[str, bool]) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(spelt).encode(), digest_size=8).digest())
