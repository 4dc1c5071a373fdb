"""The values that options take, parsed for argparse."""

import datetime as dt
import math
import re
from argparse import ArgumentTypeError

from ..incidents.batch import seconds_of

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_EPOCH_LIKE = 1_000_000_000


def share(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < 1:
        raise ArgumentTypeError(f"{text!r} is not between 0 and 1. For 1% of rows, pass 0.01")
    return value


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def positive_number(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def patience(text: str) -> int | str:
    """Rows as a number. A length of time, or "never", stays as written."""
    if text.isdecimal():
        return int(text)
    if text != "never" and not seconds_in(text):
        raise ArgumentTypeError(
            f"{text!r} is not a number of rows (500), a length of time (90s, 30m, 2h, 1d) or never"
        )
    return text


def seconds_in(length: object) -> float | None:
    """The seconds in a length of time such as "2h", or None for anything else."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(s|m|min|h|d)", str(length))
    return float(match[1]) * _SECONDS[match[2]] if match else None


def row_or_time(text: str) -> int | str:
    """A row as a number. A time stays as written."""
    if text.isdecimal():
        if int(text) >= _EPOCH_LIKE:
            raise ArgumentTypeError(
                f"{text} would be a row number. Write a time as 2025-03-14T09:00:00"
            )
        return int(text)
    try:
        seconds_at(text)
    except ValueError:
        raise ArgumentTypeError(
            f"{text!r} is neither a row (5000) nor a time (2025-03-14 or 2025-03-14T09:00:00)"
        ) from None
    return text


def seconds_at(time: str) -> float:
    """Seconds since 1970. As in files, a time with no zone is in UTC."""
    return seconds_of(dt.datetime.fromisoformat(time))
