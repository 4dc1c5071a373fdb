"""Dates and times to seconds since 1970, a whole column at once.

Cells are grouped by shape (the text with every digit made 0). One pattern match on the shape
says where the year, the month and so on sit, and NumPy reads those digits from all its cells.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONE_HOURS = {"wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
_ZONE_HOURS |= {"pst": -8, "pdt": -7, "aest": 10, "aedt": 11, "z": 0, "ut": 0, "utc": 0, "gmt": 0}
# Syslog writes no year. A leap year has room for every day.
YEAR_IF_UNWRITTEN = 2000
_LONGEST = 64

_ZONE = (
    r"(?: ?(?P<zone>z|ut|[a-z]{3,5}|[a-z]{1,2}t|[a-z]+/[a-z_/]+))?"
    r"(?: ?(?P<sign>[-+])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?)?"
    r"(?: [a-z]{3,5}| ?\[[\w/+-]+\]| \([a-z ]+\))?"
)
_FRACTION = r"(?:[.,:](?P<fraction>0{1,9})0*)?"
_REST = _FRACTION + r")?(?: ?(?P<half>[ap])\.?m\.?)?" + _ZONE
_CLOCK = r"(?P<hour>00?):(?P<minute>00?)(?::(?P<second>00?)" + _REST
_LOOSE_CLOCK = r"(?P<hour>00?)[-:.h]?(?P<minute>00)(?:[-:.]?(?P<second>00)" + _REST
_THEN_CLOCK = rf"(?:(?:t|,? +|[-_:]| at | - ){_LOOSE_CLOCK})?"
_WEEKDAY = r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? +)?"
_MONTH = rf"(?P<month_word>(?P<month_name>{'|'.join(_MONTHS)})[a-z]{{0,6}})\.?"
_DAY = r"(?P<day>00?)(?:(?P<ordinal>st|nd|rd|th)|\.)?"
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<year>0000)[-/.](?P<month>00?)[-/.](?P<day>00?){_THEN_CLOCK}",
        rf"{_WEEKDAY}(?P<a>00?)(?P<mark>[-/.]) ?(?P<b>00?)(?P=mark) ?(?P<c>0000|00){_THEN_CLOCK}",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH}(?! 00:00:00$)[-/, ]*(?P<year>0000|00){_THEN_CLOCK}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]+{_DAY}[-/, ]+(?P<year>0000){_THEN_CLOCK}",
        rf"{_WEEKDAY}{_MONTH} +{_DAY} {_CLOCK}(?: (?P<year>0000))?",
        rf"{_WEEKDAY}{_DAY}[-/ ]{_MONTH} {_CLOCK}",
        rf"(?P<a>00?)(?P<mark>[-/.])(?P<b>00?)\.? +{_CLOCK}",
        rf"(?P<year>0000)[-/ ]{_MONTH}[-/ ](?P<day>00?){_THEN_CLOCK}",
        rf"(?P<year>0000)(?P<month>00)(?P<day>00)(?:[-t _]?(?=0000|00:){_LOOSE_CLOCK})?",
        r"(?P<year>0000)[-/](?P<month>00)",
        _CLOCK,
    )
]
_ZEROED = str.maketrans("123456789", "000000000")
_TO_ASCII = str.maketrans({"\u202f": " ", "\xa0": " ", "年": "-", "月": "-", "日": "", "−": "-"})


def time_shape(cell: str) -> dict[str, str]:
    """The parts that a cell shaped like a date or a time has; empty for any other cell."""
    match = _match(cell.strip()[: _LONGEST + 1].translate(_TO_ASCII).translate(_ZEROED))
    return {part: text for part, text in match.groupdict().items() if text} if match else {}


def parts_of(cell: str, order: str) -> tuple[str, dict[str, tuple[int, int]]]:
    """A stripped cell in ASCII, and where its year, its month and so on sit, if it is a time."""
    cell = cell.translate(_TO_ASCII)
    match = _match(cell[: _LONGEST + 1].translate(_ZEROED))
    return cell, _spans(match, order) if match else {}


def parse_times(cells: Sequence[str], order: str = "dmy") -> Floats:
    """Seconds since 1970 for stripped cells, NaN for each that is no time."""
    wall, offsets = read_times(cells, order)
    return wall - np.nan_to_num(offsets)


def read_time(text: str, zone: tzinfo | None) -> datetime:
    """One time, which must need no other to show what it means."""
    shape = time_shape(text)
    (wall,), (offset,) = read_times([text], "dmy", zone)
    if "a" in shape and (shape["mark"] != "." or len(shape.get("c", "")) < 4):
        doubt = "could have the day or the month first"
    elif np.isnan(wall):
        doubt = "is in no known form"
    elif not shape.keys() & {"year", "c"}:
        doubt = "has no year"
    elif "zone" in shape and np.isnan(offset) and zone is None:
        doubt = "is in an unknown zone"
    else:
        own_zone = None if np.isnan(offset) else timezone(timedelta(seconds=offset))
        return datetime(1970, 1, 1, tzinfo=own_zone) + timedelta(seconds=wall)
    raise ValueError(f"the time {text!r:.60} {doubt}. Write it in ISO 8601, as 2025-03-14T09:00:00")


def read_times(
    cells: Sequence[str], order: str, zone: tzinfo | None = None
) -> tuple[Floats, Floats]:
    """Each cell's wall clock in seconds, and its offset from UTC: NaN if it gives no known one."""
    wall, offsets = np.full((2, len(cells)), np.nan)
    text = "\n".join(cells) + "\n"
    if not text.isascii() or text.count("\n") > len(cells):
        text = "".join(cell.translate(_TO_ASCII).replace("\n", " ") + "\n" for cell in cells)
    shapes = text.translate(_ZEROED)
    first = shapes[: shapes.find("\n") + 1]
    groups: list[tuple[str, slice | list[int], str]] = [(first[:-1], slice(None), text)]
    if len(shapes) != len(first) * len(cells) or shapes != first * len(cells):
        places, lines = defaultdict(list), text.split("\n")
        for place, shape in enumerate(shapes[:-1].split("\n")[: len(cells)]):
            places[shape].append(place)
        groups = [(s, rows, "".join(lines[i] + "\n" for i in rows)) for s, rows in places.items()]
    for shape, rows, text in groups:
        if match := _match(shape[: _LONGEST + 1]):
            wall[rows], offsets[rows] = _parse_alike(text, match, order, zone)
    return wall, offsets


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


def _parse_alike(
    text: str, match: re.Match[str], order: str, zone: tzinfo | None
) -> tuple[Floats, Floats | float]:
    """Times from lines of `text` that all have the shape that `match` matched."""
    characters = np.frombuffer(text.encode(), np.uint8).reshape(-1, len(match.string) + 1)
    spans = _spans(match, order)

    def width(part: str) -> int:
        start, end = spans.get(part, (0, 0))
        return end - start

    def read(part: str, default: int = 0) -> NDArray[np.int64]:
        if part not in spans:
            return np.array([default], np.int64)
        start, end = spans[part]
        value = characters[:, start].astype(np.int64)
        for place in range(start + 1, end):
            value = value * 10 + characters[:, place]
        return value - ord("0") * int("1" * (end - start))

    hour, minute, second = read("hour"), read("minute"), read("second")
    valid = (hour <= 24) & (minute < 60) & (second <= 60)
    if "half" in spans:
        hour = hour % 12 + 12 * (match["half"] == "p")
    total = hour * 3600 + minute * 60 + second
    offset: Floats | float = np.nan
    if "sign" in spans:
        offset = (read("zone_hour") * 60 + read("zone_minute")) * float(match["sign"] + "60")
    elif "zone" in spans:
        # CST is Chicago's, unless the zone that was given calls itself so, as Shanghai's does.
        own = (datetime(2020, month, 1, tzinfo=zone).tzname() for month in (1, 7))
        if match["zone"].upper() not in own or match["zone"] == "gmt":
            offset = 3600 * _ZONE_HOURS.get(match["zone"], np.nan)
    if "month" in spans or "month_name" in spans:
        year, day = read("year", YEAR_IF_UNWRITTEN), read("day", 1)
        if 0 < width("year") <= 2:
            year = year + np.where(year < 69, 2000, 1900)
        month = read("month", 0 if "month" in spans else _MONTHS.index(match["month_name"]) + 1)
        months = (year - 1970) * 12 + month - 1
        days = _first_day(months) + day - 1
        valid = valid & (month >= 1) & (month <= 12) & (day >= 1) & (days < _first_day(months + 1))
        total = total + days * 86400
    return np.where(valid, total + read("fraction") / 10 ** width("fraction"), np.nan), offset


def _first_day(months: NDArray[np.int64]) -> NDArray[np.int64]:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
