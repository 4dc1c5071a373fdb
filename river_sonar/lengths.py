"""Lengths of time, read from text and put into words."""

import datetime as dt
import functools
import re

_DAY = 86_400
_UNITS = {
    "ns": 1e-9,
    "us micro": 1e-6,
    "ms msec milli millisecond": 0.001,
    "s sec second": 1,
    "m min minute": 60,
    "h hr hour": 3600,
    "d day": _DAY,
    "w wk week": 7 * _DAY,
    "mo month": 30 * _DAY,
    "y yr year": 365 * _DAY,
}
UNIT_SECONDS = {
    name + plural: seconds
    for names, seconds in _UNITS.items()
    for name in names.split()
    for plural in (("", "s") if len(name) > 1 else ("",))
}
_PART = re.compile(r" *(\d{1,12}(?:\.\d*)?|\.\d+) *([A-Za-z]+) *", re.ASCII)
_LONGEST = 10_000 * 365 * _DAY

EXAMPLES = "90s, 30m, 2h, 1d or 1w"  # for messages


def seconds_in(length: object) -> float | None:
    """The seconds in a `timedelta` or in text such as "2h". None for anything else.

    >>> seconds_in("30m"), seconds_in("1h30m"), seconds_in("2 weeks"), seconds_in("500")
    (1800.0, 5400.0, 1209600.0, None)
    """
    if isinstance(length, dt.timedelta):
        return length.total_seconds()
    return _seconds_in_text(length) if isinstance(length, str) else None


@functools.lru_cache(64)
def _seconds_in_text(length: str) -> float | None:
    if not length or _PART.sub("", length):
        return None
    parts = _PART.findall(length)
    # "M" is a month to some tools and a minute to others.
    if any(unit == "M" or unit.lower() not in UNIT_SECONDS for _, unit in parts):
        return None
    seconds = sum(float(count) * UNIT_SECONDS[unit.lower()] for count, unit in parts)
    return seconds if seconds <= _LONGEST else None


def as_timedelta(length: object) -> object:
    """Text such as "2h" as a `timedelta`. Anything else, such as a number of rows, as it is."""
    seconds = seconds_in(length) if isinstance(length, str) else None
    return length if seconds is None else dt.timedelta(seconds=seconds)


def duration(seconds: float) -> str:
    """A length of time in a unit that suits it.

    >>> duration(90), duration(5_400), duration(86_400 * 3)
    ('90 s', '90 minutes', '3 days')
    """
    for unit, size in ("days", _DAY), ("hours", 3_600), ("minutes", 60):
        if seconds >= 2 * size:
            return f"{round(seconds / size, 1):,.6g} {unit}"
    return f"{seconds:.3g} s"


def rough_duration(seconds: float) -> str:
    """The same in whole units, for a length that is only a guess."""
    size = next((size for size in (_DAY, 3_600, 60) if seconds >= 2 * size), 1)
    return duration(round(seconds / size) * size)
