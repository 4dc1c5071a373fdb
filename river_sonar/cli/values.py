"""The values that options take, parsed for argparse."""

import math
from argparse import ArgumentTypeError

from ..lengths import EXAMPLES, seconds_in
from ..monitor.options import budget_rates
from ..times import seconds_of

_EPOCH_LIKE = 1_000_000_000


def share(text: str) -> float:
    value = _number(text)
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
    """Rows as a number. A length of time, "auto" or "never" stays as written."""
    if text.isdecimal():
        return int(text)
    if text not in ("auto", "never") and not seconds_in(text):
        raise ArgumentTypeError(
            f"{text!r} is not a number of rows (500), a length of time ({EXAMPLES}), auto or never"
        )
    return text


def budget(text: str) -> float | str:
    """Pages for each 10,000 rows as a number. A rate in time stays as written."""
    try:
        per_row, _ = budget_rates(text)
    except ValueError:
        raise ArgumentTypeError(
            f"{text!r} is neither pages for each 10,000 rows (4) nor a rate (1/day, 2/week)"
        ) from None
    return float(text) if per_row else text


def least_change(text: str) -> tuple[str, float | None]:
    """A column and a size. A size of 0 is None, which lifts a saved one."""
    column, _, size = text.rpartition("=")
    if not (column and 0 <= _number(size) < math.inf):
        raise ArgumentTypeError(f"{text!r} is not a column and a size, such as setpoint=0.5")
    return column, float(size) or None


def direction(text: str) -> tuple[str, str | None]:
    """A column and a way. "both" is None, which lifts a saved one."""
    column, _, way = text.rpartition("=")
    if not (column and way in ("up", "down", "both")):
        raise ArgumentTypeError(f"{text!r} is not a column and up, down or both: latency=up")
    return column, None if way == "both" else way


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def length(text: str) -> float:
    """A length of time, in seconds."""
    if (seconds := seconds_in(text)) is None:
        raise ArgumentTypeError(f"{text!r} is not a length of time, such as {EXAMPLES}")
    return seconds


def moment(text: str) -> str:
    """A time, or a length of time from now. It stays as written until its zone is known."""
    try:
        if seconds_in(text) is not None or not math.isnan(seconds_of(text)):
            return text
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is neither a length of time (30d) nor a time (2025-03-14)")


def row_or_time(text: str) -> int | str:
    """A row as a number. A time stays as written."""
    if text.isdecimal():
        if int(text) >= _EPOCH_LIKE:
            raise ArgumentTypeError(
                f"{text} would be a row number. Write a time as 2025-03-14T09:00:00"
            )
        return int(text)
    try:
        is_time = math.isnan(_number(text)) and not math.isnan(seconds_of(text))
    except ValueError:
        is_time = False
    if not is_time:
        raise ArgumentTypeError(
            f"{text!r} is neither a row (5000) nor a time (2025-03-14 or 2025-03-14T09:00:00)"
        )
    return text
