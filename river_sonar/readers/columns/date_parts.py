"""Columns of numbers that hold a part of the date or the clock, such as `Year`, `DOY` or hhmm.

As readings they would page at each midnight or new month. Together they may be the time.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...arrays import FloatArray
from ...times.clock import read_written
from ...times.column import TimeFormat
from ...times.written import time_shape
from ..errors import excerpt
from ..names import TIME_WORDS, name_words, words
from ..numerals import parse_column
from .plan import ColumnPlan
from .time_column import join_times, read_times

# Each part's largest value, its names, and those that name it only beside another part, as "hr"
# may be a heart rate and "mm" the rain. The first part that fits a name and is still free wins.
_PARTS = {
    "hhmmss": (604_800, words("hhmmss"), words("")),
    "hhmm": (2400, words("hhmm hrmin hourminute"), words("")),
    "doy": (367, words("doy jday yday julian julianday dayofyear"), words("jd")),
    "year": (2200, words("year yyyy jahr annee année año ano anno"), words("y yy yr")),
    "month": (60, words("month monat mois mes mese"), words("mo mon mnth mm m")),
    "day": (367, words("day tag jour dia día giorno"), words("d dd da dy")),
    "hour": (2400, words("hour stunde heure hora"), words("h hh hr he hours")),  # may be hhmm
    "minute": (1440, words("minute minuto"), words("mi mn min minutes mins mm m")),
    "second": (60, words("second sekunde"), words("s ss sec seconds secs")),
}
# With the parts from which no time is put together.
_LARGEST = {name: largest for largest, names, _ in _PARTS.values() for name in names}
_LARGEST |= dict.fromkeys(words("week wk woche weekday dayofweek dow quarter"), 60)
_LARGEST |= dict.fromkeys(words("yymmdd ddmmyy mmddyy yyddd yyyyddd yyyymm"), 2_500_000)
_LARGEST |= {"wday": 7, "mjd": 604_800, "tow": 604_800}
_SHORT_NAMES = words("ms").union(*(short for _, _, short in _PARTS.values()))
_SUBSECOND = re.compile(r"(milli|micro|nano|sub)(s|tm|secs?|seconds?|sekunden?)|[mun]secs?|frac")
_FILLERS = words("of the in utc gmt gps local lst lt solar dec decimal start end ending obs no")
# Units in seconds, and how many of each make a clock start over.
_UNITS = {1e-9: 1e9, 1e-6: 1e6, 1e-3: 1e3, 1: 60, 60: 60, 3600: 24, 86400: 7}
_PERIODS = (7, 12, 24, 31, 60, 366)
_NEARLY_ALL, _BEYOND_DOUBT = 0.85, 0.95


def find_date_parts(sample: Mapping[str, Sequence[str]]) -> list[str]:
    """Those that their name or their values give away, and likely ones that stand beside them."""
    columns = {name: _numbers(cells) for name, cells in sample.items()}
    sure = {name for name, values in columns.items() if _is_sure(name, values)}
    found = []
    for is_run, names in itertools.groupby(
        columns, lambda name: name in sure or _is_likely(name, columns[name], sample)
    ):
        run = list(names) if is_run else []
        # A steady number with no telling name is a part only between a year and one that moves.
        hinted = [n for n in run if n in sure or _is_hinted(n, columns[n])]
        years = [n for n in run if _is_year(columns[n])]
        moving = [n for n in run if np.ptp(v := columns[n]) and (_cycles(v) or _is_clock(v))]
        between = run[run.index(years[0]) : run.index(moving[-1]) + 1] if years and moving else []
        named = [name for name in hinted if set(name_words(name)) <= _SHORT_NAMES]
        is_named = len(named) > (1 if set(named) & set(moving) else 2)
        if len(between) > 2 or is_named or sure.intersection(run):
            found += [name for name in run if name in hinted or name in between]
    return found


def join_date_parts(plan: ColumnPlan, names: list[str], sample: Mapping[str, list[str]]) -> None:
    """Make these parts the time, with any date that it has, if they give each row its own."""
    parts: dict[str, str] = {}
    if plan.time:
        shapes = [time_shape(cell) for cell in sample[plan.time[0]]]
        if plan.time[1:] or not any(shapes) or any("hour" in shape for shape in shapes):
            return
        parts["date"] = plan.time[0]
    for name in names:
        if part := _part_of(name, sample[name], parts):
            parts[part] = name
    if "date" in parts:
        parts = {
            part: n for part, n in parts.items() if part not in ("year", "month", "day", "doy")
        }
    elif "doy" in parts:
        parts = {part: n for part, n in parts.items() if part not in ("month", "day")}
    elif not {"month", "day"} <= parts.keys() and len(parts) < len(names):
        return  # one that is not understood may be the month or the day
    has_date = "date" in parts or ("year" in parts and parts.keys() & {"month", "day", "doy"})
    if len(parts) < 2 or not has_date:
        return
    trial = replace(plan, time=list(parts.values()), time_parts=list(parts))
    written = plan.time_format if plan.time else TimeFormat()
    seconds = read_times(join_times(trial, sample.__getitem__), written)[0]
    n_moments = len(set(zip(*(sample[name] for name in plan.time + names), strict=True)))
    if len(np.unique(seconds[np.isfinite(seconds)])) >= _NEARLY_ALL * n_moments:
        plan.time, plan.time_parts, plan.time_format = trial.time, trial.time_parts, written


def _part_of(name: str, cells: Sequence[str], taken: Mapping[str, str]) -> str | None:
    said, values = set(name_words(name)), _numbers(cells)
    most = values.max(initial=0)
    free = (
        p for p, (_, names, short) in _PARTS.items() if said & (names | short) and p not in taken
    )
    part = "doy" if {"day", "year"} <= said else next(free, None)
    if part == "month" and "hour" in taken:  # hh, mm
        return "minute"
    if part == "hour" and "minute" in said:
        return "hhmm"
    if 19e6 < most < 21e6:
        return None if "date" in taken else "date"
    is_clock = most > 24 if part == "hour" else part is None and _is_whole(values)
    if is_clock and taken.keys().isdisjoint(("hour", "hhmm", "hhmmss")) and _is_clock(values):
        return "hhmmss" if most > 2400 or re.fullmatch(r" *\d{6} *", cells[0]) else "hhmm"
    return None if "week" in said else part


def find_parts_of_the_time(plan: ColumnPlan, sample: Mapping[str, list[str]]) -> dict[str, bool]:
    """The readings that repeat the rows' time or refine it, and whether that is sure."""
    if not plan.time:
        return {}
    seconds = read_times(join_times(plan, sample.__getitem__), plan.time_format)[0]
    pairs = [pair for pair in itertools.pairwise(sample) if set(pair) & set(plan.time)]
    neighbours, found = set(itertools.chain(*pairs)), {}
    for name in plan.named("reading"):
        values, parts = parse_column(sample[name])[0], set(name_words(name))
        known = np.isfinite(values + seconds) & (np.abs(values) < 1e20)
        if not known.any():
            continue
        values, times = values[known], seconds[known]
        stem = "".join(parts - TIME_WORDS - {"tv", "stamp", "header"})
        is_beside = name in neighbours and values.min() >= 0
        if (
            _keeps_time(values, times)
            or (times.min() > 1e9 and any(_is_near(values / 1000**n, times) for n in range(4)))
            or parts in ({"tz"}, {"timezone"}, {"utc", "offset"}, {"gmt", "offset"})
            or (is_beside and not plan.keys and _refines(values, times))
            or (is_beside and _SUBSECOND.fullmatch(stem) and len(plan.named("reading")) > 1)
        ):
            found[name] = True
        elif is_beside and stem == "ms" and values.max() < 1000 and _is_whole(values):
            # It may be a latency, but that is neither constant nor spread evenly over a second.
            found[name] = bool(not np.ptp(values) or np.ptp(np.percentile(values, (25, 75))) > 350)
    return found


def date_parts_warning(names: Sequence[str], has_time: bool) -> str:
    one = len(names) == 1
    what = "Column {} looks like a part" if one else "Columns {} look like parts"
    advice = (
        "" if has_time else "To give the rows times, join such parts into one ISO 8601 column. "
    )
    return (
        f"{what.format(', '.join(map(excerpt, names)))} of a date or a clock, so "
        f"{'it is' if one else 'they are'} left out. {advice}"
        "Pass --ignore to confirm, or --use for one that is a reading."
    )


def _keeps_time(values: FloatArray, seconds: FloatArray) -> bool:
    """Whether a number moves as the time does, in some unit, or counts that unit's whole turns."""
    steps = np.diff(values)
    if np.count_nonzero(steps) < 3 or np.mean(steps < 0) > 0.25:
        return False
    for (unit, period), turn in itertools.product(_UNITS.items(), (np.positive, np.floor)):
        own = np.diff(turn(seconds / unit))
        moves = (steps != 0) | (own != 0)
        errors = np.where(steps < 0, (steps - own + period / 2) % period - period / 2, steps - own)
        agree = moves & (np.abs(errors) <= 0.1 * own)
        is_exact = abs(errors[agree].sum()) <= 0.005 * own[agree].sum()
        if is_exact and agree.sum() >= 0.92 * moves.sum():
            return True
    return False


def _is_near(counts: FloatArray, seconds: FloatArray) -> bool:
    """Whether a count since 1970 is within a day of each row's time, as that of its arrival is."""
    return bool(np.abs(counts - seconds).max() < 86_400)


def _refines(values: FloatArray, seconds: FloatArray) -> bool:
    """Whether the rows are far more evenly spaced once a number is added to their times."""
    if len(steps := np.diff(seconds)) < 10:
        return False
    if not steps.any():
        return _is_ramp(values)
    return any(np.std(steps + unit * np.diff(values)) < np.std(steps) / 4 for unit in _UNITS)


def _numbers(cells: Sequence[str]) -> FloatArray:
    """Nothing, unless most cells are numbers and none is negative."""
    values, unreadable = parse_column(cells)
    values = values[np.isfinite(values)]
    return values if len(values) > len(unreadable) and values.min() >= 0 else values[:0]


def _is_sure(name: str, values: FloatArray) -> bool:
    if not len(values):
        return False
    parts = set(name_words(name)) - _FILLERS
    if parts and parts <= _LARGEST.keys() and values.max() <= max(_LARGEST[p] for p in parts):
        return True
    if not _is_whole(values):
        return False
    if parts and parts <= {"date", "datum"} and 6e4 < values.min() <= values.max() < 2.2e6:
        return True  # 250314 or 2025073, and too late for a spreadsheet's day
    if values.min() > 19e6 and values.max() < 21e6:  # 20250314
        days = read_written([f"{value:.0f}" for value in values], "ymd")[0]
        return bool(np.isfinite(days).all() and np.sum(np.diff(days) < 0) <= len(days) / 10)
    # A clock steps evenly in minutes or seconds, and as a plain number it jumps from 59 to 100.
    return _is_clock(values, share=_BEYOND_DOUBT) and len(set(np.diff(values)) - {0}) > 1


def _is_likely(name: str, values: FloatArray, names: Mapping[str, object]) -> bool:
    if _is_ramp(values) or (len(values) and _SUBSECOND.fullmatch(name.lower())):
        return True
    if not _is_whole(values) or (name.lower() == "min" and "max" in map(str.lower, names)):
        return False
    return _is_hinted(name, values) or _is_year(values) or (values.max() < 367 and _cycles(values))


def _is_hinted(name: str, values: FloatArray) -> bool:
    parts = set(name_words(name)) - _FILLERS
    if _SUBSECOND.fullmatch(name.lower()) or _is_ramp(values):
        return True
    if parts and parts <= _SHORT_NAMES:
        return bool(values.max() <= (2400 if parts & {"y", "yy", "yr", "hr", "hh", "ms"} else 366))
    if parts & (_LARGEST.keys() | {"time"}) and values.max() <= 2400 and _cycles(values):
        return True
    return _is_clock(values)


def _is_ramp(values: FloatArray) -> bool:
    """Whether a number rises by the same step in nearly every row, as a decimal hour does."""
    steps = np.diff(values)
    return len(steps) >= 10 and np.median(steps).item() > 0 and _is_even(steps, _BEYOND_DOUBT, 0.1)


def _is_whole(values: FloatArray) -> bool:
    return bool(len(values) and (values % 1 == 0).all())


def _is_year(values: FloatArray) -> bool:
    return bool(
        values.min() > 1900 and values.max() < 2100 and np.isin(np.diff(values), (0, 1)).all()
    )


def _cycles(values: FloatArray) -> bool:
    """Whether a number stands still, or else moves by one step and starts over."""
    steps = np.diff(values)
    return not steps.any() or any(_is_even(steps % period) for period in _PERIODS)


def _is_clock(values: FloatArray, share: float = _NEARLY_ALL) -> bool:
    """Whether numbers are evenly spaced times of day, as hhmm or hhmmss."""
    places = np.arange(2 if values.max() <= 2400 else 3)
    parts = values[:, np.newaxis] // 100**places % 100
    if not 100 <= values.max() <= 240_000 or parts.max() >= 60:
        return False
    steps = np.diff(parts @ 60**places) % (24 * 60 ** places[-1])
    return _is_even(steps, share) and len(steps[steps != 0]) > 2


def _is_even(steps: FloatArray, share: float = _NEARLY_ALL, slack: float = 0.0) -> bool:
    moves = steps[steps != 0]
    return bool(len(moves) and np.isclose(moves, np.median(moves), slack, 0).mean() >= share)
