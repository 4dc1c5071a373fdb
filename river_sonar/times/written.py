"""The ways in which dates and times are written.

A cell's shape is its text with every digit made 0. One pattern match on the shape says where the
year, the month and so on sit, for all cells of that shape.
"""

import math
import re
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONE_HOURS = {"wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
_ZONE_HOURS |= {"pst": -8, "pdt": -7, "aest": 10, "aedt": 11, "z": 0, "ut": 0, "utc": 0, "gmt": 0}
# Syslog writes no year. A leap year has room for every day.
YEAR_IF_UNWRITTEN = 2000
_LONGEST = 64
_DIGIT_PARTS: tuple[str, ...] = ("year", "month", "day", "hour", "minute", "second", "fraction")
_DIGIT_PARTS += ("zone_hour", "zone_minute")

_ZONE = (
    r"(?: ?(?P<zone>z|ut|[a-z]{3,5}|[a-z]{1,2}t|[a-z]+/[a-z_/]+))?"
    r"(?: ?(?P<sign>[-+])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?)?"
    r"(?: [a-z]{3,5}| ?\[[\w/+-]+\]| \([a-z ]+\))?"
)
_FRACTION = r"(?:[.,:](?P<fraction>0{1,9})0*)?"
_REST = _FRACTION + r")?(?: ?(?P<half>[ap])\.?m\.?)?" + _ZONE
_CLOCK = r"(?P<hour>00?):(?P<minute>00?)(?::(?P<second>00?)" + _REST
_LOOSE_CLOCK = (  # only a colon shows where a part of one digit ends
    r"(?P<hour>00?)[-:.h_ ]?(?P<minute>00|(?<=:)0)(?:[-:._ ]?(?P<second>00|(?<=:)0)" + _REST
)
_THEN_CLOCK = rf"(?:(?:t|,? +|[-_:]| at | - ){_LOOSE_CLOCK})?"
_WEEKDAY = r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? +)?"
_MONTH = rf"(?P<month_word>(?P<month_name>{'|'.join(_MONTHS)})[a-z]{{0,6}})\.?"
_DAY = r"(?P<day>00?)(?:(?P<ordinal>st|nd|rd|th)|\.)?"
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<year>0000)(?:[-/._ ]|\. )(?P<month>00?)(?:[-/._ ]|\. )(?P<day>00?)\.?{_THEN_CLOCK}",
        rf"(?P<a>00?)(?P<mark>[ _])(?P<b>00?)(?P=mark)(?P<c>0000){_THEN_CLOCK}",
        rf"(?P<a>00?)(?P<mark> )(?P<b>00?) (?P<c>00) {_CLOCK}",
        rf"{_CLOCK},? +(?P<a>00?)(?P<mark>[-/.])(?P<b>00?)(?P=mark)(?P<c>0000|00)",
        rf"{_CLOCK},? +(?P<year>0000)[-/.](?P<month>00?)[-/.](?P<day>00?)",
        rf"{_WEEKDAY}(?P<a>00?)(?P<mark>[-/.]) ?(?P<b>00?)(?P=mark) ?(?P<c>0000|00){_THEN_CLOCK}",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH}(?! 00:00:00$)[-/, ]*(?P<year>0000|00){_THEN_CLOCK}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]+{_DAY}[-/, ]+(?P<year>0000){_THEN_CLOCK}",
        rf"{_WEEKDAY}{_MONTH} +{_DAY} {_CLOCK}(?: (?P<year>0000))?",
        rf"{_WEEKDAY}{_DAY}[-/ ]{_MONTH} {_CLOCK}",
        rf"(?P<a>00?)(?P<mark>[-/.])(?P<b>00?)\.? +{_CLOCK}",
        rf"(?P<year>0000)[-/ ]{_MONTH}[-/ ](?P<day>00?){_THEN_CLOCK}",
        rf"(?P<year>0000)(?P<month>00)(?P<day>00)(?:[-t _]?(?=0000|00:){_LOOSE_CLOCK})?",
        r"(?P<year>0000)(?P<month>00)(?P<day>00)(?P<hour>00)",
        r"(?P<year>0000)[-/](?P<month>00)",
        _CLOCK,
    )
]
_ZEROED = str.maketrans("123456789", "000000000")
_TO_ASCII = str.maketrans({"\u202f": " ", "\xa0": " ", "年": "-", "月": "-", "日": "", "−": "-"})


class Form(NamedTuple):
    """How to read the cells of one shape."""

    spans: tuple[int, ...]  # where each of `_DIGIT_PARTS` starts and ends, or 0 and 0
    month: int  # if it is written as a name
    half_day: int  # 0 for AM and 12 for PM, or -1
    offset_sign: int  # of an offset in digits, or 0
    offset: float  # of a zone's name, or NaN


def in_ascii(cell: str) -> str:
    return cell.translate(_TO_ASCII)


def shape_of(cell: str) -> str:
    return in_ascii(cell[: _LONGEST + 1]).translate(_ZEROED)


def time_shape(cell: str) -> dict[str, str]:
    """The parts that a cell shaped like a date or a time has; empty for any other cell."""
    match = _match(shape_of(cell.strip()))
    return {part: text for part, text in match.groupdict().items() if text} if match else {}


def spans_of(cell: str, order: str) -> dict[str, tuple[int, int]]:
    """Where the year, the month and so on sit in a stripped ASCII cell, if it is a time."""
    match = _match(shape_of(cell))
    return _spans(match, order) if match else {}


@lru_cache(maxsize=1024)
def form_of(shape: str, order: str, zone: tzinfo | None) -> Form | None:
    if not (spans := spans_of(shape, order)):
        return None
    parts, offset = time_shape(shape), math.nan
    if name := parts.get("zone"):
        # CST is Chicago's, unless the zone that was given calls itself so, as Shanghai's does.
        own = (datetime(2020, month, 1, tzinfo=zone).tzname() for month in (1, 7))
        if name.upper() not in own or name == "gmt":
            offset = 3600 * _ZONE_HOURS.get(name, math.nan)
    return Form(
        spans=tuple(edge for part in _DIGIT_PARTS for edge in spans.get(part, (0, 0))),
        month=_MONTHS.index(parts["month_name"]) + 1 if "month_name" in parts else 0,
        half_day={"a": 0, "p": 12}.get(parts.get("half", ""), -1),
        offset_sign={"+": 1, "-": -1}.get(parts.get("sign", ""), 0),
        offset=offset,
    )


@lru_cache(maxsize=1024)
def _match(shape: str) -> re.Match[str] | None:
    patterns = _PATTERNS if len(shape) <= _LONGEST and shape.isascii() else []
    return next(filter(None, (pattern.fullmatch(shape.lower()) for pattern in patterns)), None)


def _spans(match: re.Match[str], order: str) -> dict[str, tuple[int, int]]:
    spans = {part: match.span(part) for part, found in match.groupdict().items() if found}
    if "a" in spans:
        if order == "ymd" and len(match.groupdict().get("c", "00")) == 4:
            order = "dmy"
        parts = {"d": "day", "m": "month", "y": "year"}
        slots = zip(order if "c" in spans else order.replace("y", ""), "abc", strict=False)
        spans |= {parts[letter]: spans[slot] for letter, slot in slots}
    return spans
