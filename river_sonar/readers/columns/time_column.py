"""Which column is the time, and how it is written."""

import itertools
import math
import re
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from ...arrays import FloatArray
from ...lengths import UNIT_SECONDS
from ...times.clock import read_written, ticks_per_second
from ...times.column import TimeFormat
from ...times.epochs import looks_like_epoch
from ...times.written import time_shape
from ..errors import InputError, excerpt
from ..formats.dialect import HALF_DAYS
from ..names import TIME_WORDS, name_words, words
from ..numerals import is_missing, parse_column, parse_number
from ..options import ReadOptions
from .plan import Column, ColumnPlan

_TIME_UNITS = words("ns us micros ms millis msec min minutes h hours days")
_ELAPSED_WORDS = words("t elapsed seconds millis micros")
_MOMENT_WORDS = words("at before after since until till from created updated expires")
_QUALIFIERS = words("s sec secs stamp unix utc local relative in") | _TIME_UNITS
_TOTAL_WORDS = words("total count counter sum bytes octets packets rx tx wh kwh energy meter")
_TOTAL_WORDS |= words("used size disk memory mem")
_REWRITE = "ISO 8601, as in 2025-03-14T09:57:00, is always understood."
# From 1990 to 2050, in a spreadsheet's days.
_FIRST_DAY, _LAST_DAY = 32874, 54789


def time_format_of(name: str, cells: Sequence[str], options: ReadOptions) -> TimeFormat | None:
    """How the column's times are written, or None if it does not hold times."""
    filled = [cell.strip() for cell in cells if not is_missing(cell)]
    if not filled:
        return None
    parts = name_words(name)
    named_so = bool(TIME_WORDS.intersection(parts)) or name == options.time
    shaped = [cell for cell in filled if (named_so or not cell.isdigit()) and time_shape(cell)]
    if 2 * len(shaped) > len(filled):
        written = _text_format(shaped, options.date_order)
        times = read_written(shaped, written.order)[0]
        # Digits alone are a date (20250314) only if the year is a likely one.
        likely = not shaped[0].isdigit() or shaped[0].startswith(("19", "20"))
        if likely and 2 * np.isfinite(times).sum() > len(filled):
            return written
        if options.date_order and "a" in time_shape(shaped[0]):
            raise InputError(
                f"{excerpt(shaped[-1])} in column {excerpt(name)} is no date in the order "
                f"{options.date_order}. Check --date-order."
            )
    is_named = named_so or _MOMENT_WORDS & {*parts[-1:]} or _ELAPSED_WORDS & {*parts}
    if is_named or name == "column_1" or (_QUALIFIERS & {*parts[-1:]} and "per" not in parts):
        return _number_format(name, filled, options, must_rise=not is_named)
    return None


def join_times(plan: ColumnPlan, cells_of: Callable[[str], list[str]]) -> list[str]:
    """Each row's time as one text. A date without its clock would be taken for midnight."""
    columns = list(map(cells_of, plan.time))
    if plan.time_parts:
        rows = zip(*columns, strict=True)
        return [_from_parts(dict(zip(plan.time_parts, row, strict=True))) for row in rows]
    if len(columns) == 1:
        return columns[0]
    return [" ".join(row).strip() if all(row[:2]) else "" for row in zip(*columns, strict=True)]


def _from_parts(cells: dict[str, str]) -> str:
    date = cells.pop("date", None)
    try:
        parts = {part: float(cell.replace(",", ".")) for part, cell in cells.items()}
        hour, rest = divmod(parts.get("hhmmss", 100 * parts.get("hhmm", 0)), 10_000)
        hour, minute = parts.get("hour", hour), parts.get("minute", rest // 100)
        clock = timedelta(hours=hour, minutes=minute, seconds=parts.get("second", rest % 100))
        day = parts.get("doy", parts.get("day", 1))
        if min(parts.values()) < 0 or clock > timedelta(1) or not 0 < day < 367:
            raise ValueError
        if date is not None:
            return date and f"{date} {(datetime.min + clock).time() if not clock.days else '24:00'}"
        year = int(parts["year"])
        year += 2000 if year < 69 else 1900 if year < 100 else 0
        return str(datetime(year, int(parts.get("month", 1)), 1) + timedelta(day - 1) + clock)
    except (ValueError, OverflowError):
        return f"({', '.join(cells.values())})" if any(cells.values()) else ""


def read_times(
    cells: list[str], written: TimeFormat, zone: ZoneInfo | None = None
) -> tuple[FloatArray, FloatArray]:
    """Each cell's wall clock in seconds, and its offset from UTC: NaN if it gives none."""
    if written.kind == "text":
        wall, offsets = read_written(cells, written.order, zone)
        return wall, offsets
    return written.read_numbers(parse_column(cells, written.decimal, "s")[0])


def _text_format(cells: Sequence[str], order: str | None) -> TimeFormat:
    shapes = [shape for shape in map(time_shape, cells) if "a" in shape]
    if order or not shapes:
        return TimeFormat(order=order or "dmy")
    american = "half" in shapes[0] and shapes[0]["mark"] != "."
    orders = ["mdy", "dmy"] if american else ["dmy", "mdy"]
    if len(shapes[0].get("c", "")) == 2:
        orders.append("ymd")
    times = {order: read_written(cells, order)[0] for order in orders}
    valid = {order: np.isfinite(times[order]).sum() for order in orders}
    fitting = [order for order in orders if valid[order] == max(valid.values())]
    if len(fitting) > 1 and valid[fitting[0]]:
        # Rows are more often a day apart than a month or a year.
        fitting.sort(key=lambda order: np.nanmax(times[order]) - np.nanmin(times[order]))
    # Nobody writes the month first with points.
    guessed = {"dmy", "mdy"} <= set(fitting) and shapes[0]["mark"] != "."
    return TimeFormat(order=fitting[0], guessed=guessed)


def _number_format(
    name: str, cells: Sequence[str], options: ReadOptions, must_rise: bool
) -> TimeFormat | None:
    decimal = options.decimal or ("," if any("," in cell for cell in cells) else ".")
    values = [v for v in parse_column(cells, decimal, "s")[0].tolist() if math.isfinite(v)]
    if 2 * len(values) <= len(cells):
        return None
    middle = sorted(values)[len(values) // 2]
    if looks_like_epoch(middle):
        return TimeFormat("number", decimal=decimal) if not must_rise or _rises(values) else None
    parts = name_words(name)
    stem = set(parts) - _QUALIFIERS or set(parts) & _ELAPSED_WORDS
    # "Response time" is a reading, and so is a "time" that goes up and down.
    named_time = stem <= TIME_WORDS | _ELAPSED_WORDS and bool(stem) and name != "T"
    in_days = (named_time or name == options.time) and _FIRST_DAY < middle < _LAST_DAY
    if in_days and (stem & {"date", "datetime", "datum"} or _are_fractions_of_days(values)):
        return TimeFormat("spreadsheet", decimal=decimal)
    if name != options.time and not (named_time and (_rises(values) or "timestamp" in stem)):
        return None
    unit = next((UNIT_SECONDS[part] for part in parts if part in _TIME_UNITS), 0.0)
    return TimeFormat("number", unit, decimal)


def _are_fractions_of_days(values: Sequence[float]) -> bool:
    """Long fractions that all come to whole seconds, as 45730.4145833333 does."""
    are_whole = all(abs(math.remainder(value % 1 * 86400, 1)) < 0.1 for value in values)
    return are_whole and any(round(value, 4) != value for value in values)


def _counts_from_1970(name: str, cells: Sequence[str]) -> bool:
    """Whether the values could be a time, whatever the name."""
    values = parse_column(cells)[0]
    values = values[np.isfinite(values)]
    if 2 * len(values) <= len(cells) or _TOTAL_WORDS.intersection(name_words(name)):
        return False
    next_year = time.time() + UNIT_SECONDS["year"]
    latest = values.max() / ticks_per_second(values[0])
    return looks_like_epoch(values[0]) and _rises(values.tolist()) and latest < next_year


def _is_even(cells: Sequence[str]) -> bool:
    """A disk's bytes may be as many as the milliseconds since 1970, but grow less evenly."""
    values = parse_column(cells)[0]
    steps = np.diff(np.unique(values[np.isfinite(values)]))
    return bool(np.isclose(steps, np.median(steps), 0.05, 1).mean() > 0.8)


def _rises(values: Sequence[float]) -> bool:
    falls = sum(after < before for before, after in itertools.pairwise(values))
    return falls <= len(values) / 10 and (len(set(values)) > 1 or values[0] == 0)


def plan_time(
    plan: ColumnPlan, sample: dict[str, list[str]], options: ReadOptions
) -> dict[str, Column]:
    """Choose the time column, or a date and a clock. Returns the others that hold times."""
    found = {n: time_format_of(n, sample[n], options) for n in sample if n not in options.use}
    formats = {name: written for name, written in found.items() if written}
    unnamed = [n for n in found if not formats and _counts_from_1970(n, sample[n])]
    formats = formats or {name: TimeFormat("number") for name in unnamed if _is_even(sample[name])}
    if unnamed and not formats:
        plan.warnings.append(
            f"Column {excerpt(unnamed[0])} is taken for a reading. If it holds times since 1970, "
            "name it with --time."
        )
    firsts = {name: next(c for c in sample[name] if not is_missing(c)).strip() for name in formats}

    def merit(name: str) -> tuple[bool, bool, bool]:
        parts = set(name_words(name))
        return len(set(sample[name])) > 1, parts <= TIME_WORDS, bool(parts & TIME_WORDS)

    best = options.time or max(formats, key=merit, default="")
    shapes = {name: {*time_shape(firsts[name])} for name in formats if formats[name].kind == "text"}
    date = [name for name, parts in shapes.items() if parts and "hour" not in parts][:1]
    clock = [name for name, parts in shapes.items() if parts & {"a", "day", "hour"} == {"hour"}][:1]
    plan.time = date + clock if date and clock and best in date + clock else [best] if best else []
    following = dict(itertools.pairwise(sample)).get("".join(plan.time[-1:]), "")
    if any(cell.strip().upper() in HALF_DAYS for cell in sample.get(following, [])):
        plan.time.append(following)
    if best in formats:
        plan.time_format = formats[plan.time[0]]
    elif best:
        plan.warnings.append(
            f"Column {excerpt(best)} opens with no readable times. Check --time. {_REWRITE}"
        )
    for name, cells in () if best else sample.items():
        # Text with several numbers in it, under such a name, is a time in a form that is not known.
        unread = [c for c in cells if len(re.findall(r"\d+", c)) > 1 and not parse_number(c)]
        if TIME_WORDS.intersection(name_words(name)) and 2 * len(unread) > len(cells):
            plan.warnings.append(
                f"Column {excerpt(name)} seems to hold times, but {excerpt(unread[0])} is in no "
                f"known form, so the rows have none. {_REWRITE}"
            )
    if plan.time_format.guessed:
        first = "day" if plan.time_format.order == "dmy" else "month"
        plan.warnings.append(
            f"{excerpt(firsts[plan.time[0]])} in column {excerpt(plan.time[0])} could have the day "
            f"or the month first, and is read {first} first. Pass --date-order dmy or mdy."
        )
    return {name: Column("left out", "another time") for name in formats if name not in plan.time}
