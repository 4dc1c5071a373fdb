"""A time that no row at hand has, written the way that the input writes its own."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from .clock import read_written, ticks_per_second
from .column import DAY, EPOCH, SPREADSHEET_EPOCH, TimeFormat
from .written import in_ascii, spans_of

_ORDINALS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_ONE_DIGIT = (("day", "month"), ("hour",))  # those in a group are padded alike


@dataclass(frozen=True)
class TimeWriter:
    """Writes a moment after the example of one of the input's cells.

    >>> writer = TimeWriter(TimeFormat(order="mdy"))
    >>> writer.write(1_741_900_000, like="3/14/25 9:57:00 AM")
    '3/13/25 9:06:40 PM'
    """

    format: TimeFormat
    zone: ZoneInfo | None = None

    def write(self, seconds: float, like: str | None) -> str:
        """In ISO 8601 if there is no example, or if it has no room for this time."""
        like = (like or "").strip()
        try:
            written = self._number(seconds, like) or self._text(seconds, like)
            return written or self._moment(seconds, math.nan).isoformat()
        except OverflowError:  # beyond the calendar
            return repr(seconds)

    def _number(self, seconds: float, like: str) -> str | None:
        format = self.format
        example = re.match(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?", like.replace(format.decimal, "."))
        if format.kind == "text" or not example:
            return None
        if format.kind == "spreadsheet":
            wall = self._moment(seconds, math.nan).replace(tzinfo=UTC).timestamp()
            value, places = Decimal(wall / DAY + SPREADSHEET_EPOCH), 10
        else:
            ticks = 1 / format.unit if format.unit else ticks_per_second(float(example[0]))
            value = Decimal(f"{seconds:.6f}") * Decimal(f"{ticks:.15g}")
            places = 6 if ticks >= 1 else 10
        whole, _, fraction = f"{value:.{places}f}".partition(".")
        shown = like.partition(format.decimal)[2]
        fraction = fraction.rstrip("0").ljust(len(shown) * shown.isdigit(), "0")
        return whole + (fraction and format.decimal + fraction)

    def _text(self, seconds: float, like: str) -> str | None:
        like = in_ascii(like)
        if not (spans := spans_of(like, self.format.order)):
            return None
        old = {part: like[start:end] for part, (start, end) in spans.items()}
        _, offsets = read_written([like], self.format.order, self.zone)
        new = _parts(self._moment(seconds, offsets[0]), old)
        if new is None:
            return None
        for part in sorted(new, key=spans.__getitem__, reverse=True):
            start, end = spans[part]
            like = like[:start] + new[part] + like[end:]
        return like

    def _moment(self, seconds: float, offset: float) -> datetime:
        """By the clock that is `offset` ahead of UTC, or for NaN by that of the zone."""
        moment = EPOCH + timedelta(seconds=seconds)
        if math.isnan(offset):
            return moment.astimezone(self.zone or UTC)
        return moment + timedelta(seconds=offset)


def _parts(moment: datetime, old: dict[str, str]) -> dict[str, str] | None:
    """What takes the place of each part of the example. None if one that is needed is lacking."""
    numbers = {part: getattr(moment, part) for part in ("hour", "minute", "second")}
    if any(value and part not in old for part, value in numbers.items()):
        return None
    if "half" in old:
        numbers["hour"] = moment.hour % 12 or 12
    year = moment.year % 10 ** len(old.get("year", ""))
    numbers |= {"year": year, "month": moment.month, "day": moment.day}
    new = {part: f"{value:02}" for part, value in numbers.items()}
    for group in _ONE_DIGIT:
        if any(len(old.get(part, "")) == 1 for part in group):
            new |= {part: str(numbers[part]) for part in group}

    fraction = f"{moment.microsecond:06}".rstrip("0")
    if "fraction" in old:
        new["fraction"] = fraction.ljust(len(old["fraction"]), "0")
    elif fraction and "second" in old:
        new["second"] += f".{fraction}"
    elif fraction:
        return None

    words = {"month_word": f"{moment:%B}", "weekday": f"{moment:%A}", "half": f"{moment:%p}"[0]}
    words["ordinal"] = _ORDINALS.get(moment.day, "th")
    for part in words.keys() & old.keys():
        word = words[part] if len(old[part]) > 3 else words[part][: len(old[part])]
        is_mixed = not (old[part].isupper() or old[part].islower())
        new[part] = word if is_mixed else word.upper() if old[part].isupper() else word.lower()
    return {part: text for part, text in new.items() if part in old}
