"""Values that JSON has no form for, and that are stored as a kind and a text."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID


class Scalar(NamedTuple):
    kind: str
    to_text: Callable[[Any], str]
    from_text: Callable[[str], Any]


_MICROSECOND = dt.timedelta(microseconds=1)

SCALARS: dict[type, Scalar] = {
    int: Scalar("int", hex, lambda text: int(text, 16)),
    float: Scalar("float", repr, float),
    Decimal: Scalar("decimal", str, Decimal),
    Fraction: Scalar(
        "fraction",
        lambda value: f"{value.numerator:x}/{value.denominator:x}",
        lambda text: Fraction(*(int(part, 16) for part in text.split("/"))),
    ),
    UUID: Scalar("uuid", str, UUID),
    dt.datetime: Scalar("datetime", dt.datetime.isoformat, dt.datetime.fromisoformat),
    dt.date: Scalar("date", dt.date.isoformat, dt.date.fromisoformat),
    dt.time: Scalar("time", dt.time.isoformat, dt.time.fromisoformat),
    dt.timedelta: Scalar(
        "timedelta", lambda value: str(value // _MICROSECOND), lambda text: int(text) * _MICROSECOND
    ),
}
FROM_TEXT = {scalar.kind: scalar.from_text for scalar in SCALARS.values()}
