"""The values that options take, parsed for argparse."""

import datetime as dt
import math
import re
from argparse import ArgumentTypeError
from pathlib import Path

from ..lengths import EXAMPLES, seconds_in
from ..monitor import Monitor
from ..monitor.options import budget_rates
from ..readers.decoding import text_of
from ..times import seconds_of, zone_of
from ..times.epochs import FIRST_EPOCH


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


def limit(text: str) -> tuple[str, tuple[float | None, float | None] | None]:
    """A column and its limits. With neither end they are None, which lifts saved ones."""
    column, _, ends = text.rpartition("=")
    parts = [part.strip() for part in ends.split("..")]
    numbers = [_number(part) for part in parts if part]
    if not (column and len(parts) == 2 and all(map(math.isfinite, numbers))) or "..." in ends:
        raise ArgumentTypeError(f"{text!r} is not a column and limits: temp=..90, level=10..90")
    if len(numbers) == 2 and numbers[0] >= numbers[1]:
        raise ArgumentTypeError(f"in {text!r}, the low limit is not below the high one")
    low, high = (float(part) if part else None for part in parts)
    return column, (low, high) if numbers else None


def horizon(text: str) -> str:
    if text != "never" and not seconds_in(text):
        raise ArgumentTypeError(f"{text!r} is neither a length of time ({EXAMPLES}) nor never")
    return text


def rows_or_length(text: str) -> int | str:
    if not text.isdecimal() and seconds_in(text) is None:
        raise ArgumentTypeError(f"{text!r} is neither rows (5) nor a length of time ({EXAMPLES})")
    return int(text) if text.isdecimal() else text


def holidays(text: str) -> str | tuple[str, ...]:
    """A country's code, or the dates in a file."""
    try:
        if re.fullmatch(r"[A-Za-z]{2,3}(-\w+)?", text) and not Path(text).is_file():
            Monitor(holidays=text)
            return text
        lines = text_of(Path(text).read_bytes()).splitlines()
    except OSError as error:
        problem = f"is no country's code (DE, US-CA), and no file of dates: {error.strerror}"
        raise ArgumentTypeError(f"{text!r} {problem}") from None
    except ValueError as error:
        raise ArgumentTypeError(str(error).rstrip(".")) from None
    dates = []
    for number, line in enumerate(lines, start=1):
        if first_word := re.split(r"[\s,;#]", line.strip())[0]:
            try:
                dates.append(date(first_word))
            except ArgumentTypeError as error:
                raise ArgumentTypeError(f"{text}, line {number}: {error}") from None
    return tuple(dates)


def date(text: str) -> str:
    try:
        return dt.date.fromisoformat(text).isoformat()
    except ValueError:
        raise ArgumentTypeError(f"{text!r:.40} is not a date, such as 2025-12-25") from None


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


def time(text: str) -> str:
    """It stays as written until its zone is known."""
    if not _is_time(text):
        raise ArgumentTypeError(f"{text!r} is not a time, such as 2025-03-14T09:00")
    return text


def time_or_length(text: str) -> str:
    if seconds_in(text) is None and not _is_time(text):
        raise ArgumentTypeError(
            f"{text!r} is neither a length of time (30d) nor a time (2025-03-14)"
        )
    return text


def _is_time(text: str) -> bool:
    try:
        return not (math.isnan(seconds_of(text)) or _number(text) < FIRST_EPOCH)
    except ValueError:
        return False


def row_or_time(text: str) -> int | str:
    """A row as a number. A time stays as written."""
    if text.isdecimal():
        if int(text) >= FIRST_EPOCH:
            raise ArgumentTypeError(
                f"{text} would be a row number. Write a time as 2025-03-14T09:00:00"
            )
        return int(text)
    if not (math.isnan(_number(text)) and _is_time(text)):
        raise ArgumentTypeError(
            f"{text!r} is neither a row (5000) nor a time (2025-03-14 or 2025-03-14T09:00:00)"
        )
    return text


def code(text: str) -> float | str:
    return text if text == "none" else float(text)


def zone(text: str) -> str:
    try:
        zone_of(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error).rstrip(".")) from None
    return text


def address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65_535:
        raise ArgumentTypeError(f"{text!r} is neither a port (9464) nor HOST:PORT")
    return host.strip("[]") or "127.0.0.1", int(port)


def page_url(text: str) -> str:
    if not re.fullmatch(r"https?://(\[[\da-fA-F:]+\]|[\w.-]+)(:\d+)?(/[\w./~-]*)?", text, re.ASCII):
        raise ArgumentTypeError("it must be a plain address, such as https://sonar.example.org")
    return text
