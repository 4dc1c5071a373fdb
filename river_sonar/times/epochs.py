"""Which numbers are times since 1970. `ticks_per_second` in `clock.pyx` tells their unit."""

import time

from .clock import ticks_per_second

FIRST_EPOCH = 1e9  # 2001. A smaller number is a row, an uptime, or a clock that was never set.
_LAST_EPOCH = 1e10  # 2286
_LAST_LIKELY_EPOCH = 2.2e9  # 2039. Counters of 32 bits go on to twice this.
_FIRST_DATE, _LAST_DATE = 1e8, 2.5e11  # 1973, and near the end of what `datetime` holds
_DAY = 86_400


def is_epoch(count: float) -> bool:
    """Whether a number that is meant as a time can be one since 1970, in any unit.

    >>> is_epoch(1741942800), is_epoch(1741942800000), is_epoch(86400)
    (True, True, False)
    """
    return FIRST_EPOCH <= count / ticks_per_second(count) < _LAST_EPOCH


def looks_like_epoch(count: float) -> bool:
    """The same for a number that may as well be a reading."""
    return is_epoch(count) and count / ticks_per_second(count) <= _LAST_LIKELY_EPOCH


def is_date(seconds: float) -> bool:
    """Whether to show a row's time as a date. An earlier one counts from a recording's start."""
    return _FIRST_DATE <= seconds <= _LAST_DATE


def end_of_present() -> float:
    """A later time is a wrong date, in every zone."""
    return time.time() + _DAY
