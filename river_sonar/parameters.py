"""Checks of constructor arguments. Each error names the argument, its value and what is allowed."""

from __future__ import annotations

import datetime as dt
import math
import numbers
import secrets
from collections.abc import Callable, Sequence
from typing import Any

from .lengths import as_timedelta


def require(name: str, value: object, holds: bool, allowed: str) -> None:
    if not holds:
        raise ValueError(f"{name} must be {allowed}, not {value!r}")


def require_number(name: str, value: Any, test: Callable[[float], bool], allowed: str) -> None:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    require(name, value, is_number and math.isfinite(value) and test(value), allowed)


def require_integer(name: str, value: Any, test: Callable[[int], bool], allowed: str) -> None:
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    require(name, value, is_integer and test(value), allowed)


def require_choice(name: str, value: object, choices: Sequence[object]) -> None:
    require(name, value, value in choices, "one of " + ", ".join(map(repr, choices)))


def require_gamma(gamma: float | None) -> None:
    if gamma is not None:
        require_number("gamma", gamma, lambda g: g > 0, "a positive number or None")


def require_alpha(alpha: float) -> None:
    require_number("alpha", alpha, lambda a: 0 < a < 1, "in (0, 1)")


def checked_patience(patience: Any, also: str = "") -> Any:
    """Rows, a `timedelta` or None."""
    allowed = f"{also}a number of rows, a length such as '2h' or a timedelta, 0 or more, or None"
    return None if patience is None else rows_or_length("patience", patience, allowed)


def rows_or_length(name: str, value: Any, allowed: str) -> int | dt.timedelta:
    length: Any = as_timedelta(value)
    if isinstance(length, dt.timedelta):
        require(name, value, length >= dt.timedelta(), allowed)
        return length
    require_integer(name, length, lambda n: n >= 0, allowed)
    return int(length)


def require_components(n_components: int) -> None:
    require_integer(
        "n_components", n_components, lambda n: n > 0 and n % 2 == 0, "a positive even integer"
    )


def settled_seed(seed: int | None) -> int:
    """The seed as a non-negative integer, drawn afresh for None."""
    if seed is None:
        return secrets.randbits(63)
    require_integer("seed", seed, lambda _: True, "an integer or None")
    return int(seed) % 2**64
