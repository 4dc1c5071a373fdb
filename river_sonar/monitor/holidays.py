"""Which days are holidays: those of a country, or dates that a person lists."""

from __future__ import annotations

import datetime as dt
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..parameters import require

_EPOCH = dt.date(1970, 1, 1).toordinal()
_ALLOWED = "a country's code such as 'DE' or 'DE-BY', a list of dates, or None"


def checked_holidays(holidays: Any) -> str | list[dt.date] | None:
    """In a form that can be stored."""
    if holidays is None:
        return None
    if isinstance(holidays, str):
        _of_country(holidays, 2000)
        return holidays
    # A calendar of the `holidays` package is an empty dict until it is given years.
    is_lazy = isinstance(holidays, Mapping) and not len(holidays)
    require("holidays", holidays, isinstance(holidays, Iterable) and not is_lazy, _ALLOWED)
    return sorted(set(map(_date, holidays)))


def calendar_of(holidays: str | list[dt.date] | None) -> Callable[[int], bool] | None:
    """What says whether a day, counted from 1970, is a holiday."""
    if isinstance(holidays, str):
        return functools.partial(_is_public, holidays)
    return {date.toordinal() - _EPOCH for date in holidays}.__contains__ if holidays else None


def by_time(
    calendar: Callable[[int], bool] | None, zone: dt.tzinfo | None
) -> Callable[[float], bool] | None:
    """The same for a time in epoch seconds."""

    def is_holiday(time: float) -> bool:
        try:
            day = dt.datetime.fromtimestamp(time, zone or dt.UTC).toordinal() - _EPOCH
        except (ValueError, OverflowError, OSError):
            return False
        return calendar is not None and calendar(day)

    return calendar and is_holiday


def _date(value: Any) -> dt.date:
    try:
        return dt.datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        raise ValueError(f"holidays must hold dates such as '2025-12-25', not {value!r}") from None


def _is_public(country: str, day: int) -> bool:
    if not 1 <= day + _EPOCH <= dt.date.max.toordinal():
        return False
    date = dt.date.fromordinal(day + _EPOCH)
    return date in _of_country(country, date.year)


@functools.lru_cache(maxsize=64)
def _of_country(code: str, year: int) -> frozenset[dt.date]:
    import holidays

    country, _, region = code.partition("-")
    try:
        return frozenset(holidays.country_holidays(country.upper(), region.upper() or None, year))
    except (NotImplementedError, TypeError) as error:
        raise ValueError(f"holidays must be {_ALLOWED}, not {code!r}: {error}") from None
