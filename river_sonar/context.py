"""History and time of day, for readings that are strange only in their setting."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from . import parameters
from .core.arrays import Floats
from .detectors.base import Explanation, Ranges, shares
from .inputs import Row, require_room, require_row, to_number

__all__ = ["Context"]

_RECENT_ROWS = 16  # memory of the recent level
_PULL_LIMIT = 8.0  # how far one reading pulls a level, in its usual absolute deviations
_GAP = 20.0  # a pause of this many usual spacings starts history afresh
_SLOT_SECONDS = 1800
_DAY_SLOTS = 48
_WEEK_SLOTS = 7 * _DAY_SLOTS
_VISITS_NEEDED = 2  # days or weeks seen before a slot is trusted
_VISITS_REMEMBERED = 6
_KINDS = ("change", "against recent", "for the time")
_EPOCH = dt.datetime(1970, 1, 1)


class Context(base.Transformer):
    """Adds, for each reading, how far it is from what its history and the clock lead one to expect.

    Pass it as `FalseAlarmFilter(..., context=Context())`. The filter's explanations still name the
    readings themselves.

    Parameters
    ----------
    history
        Add `"x (change)"`, the step from the last reading, and `"x (against recent)"`, the distance
        from the level of about the last 16.
    time
        The field that holds the row's time, as a datetime, ISO 8601 text or epoch seconds. It is
        not a reading. History starts afresh after a gap far beyond the usual spacing.
    calendar
        With `time`, add `"x (for the time)"`: the distance from the usual level in that half hour
        of the day, from the third day on, and of the week, from the third week on.

    Examples
    --------
    >>> from river_sonar.context import Context
    >>> context = Context()
    >>> context.learn_one({"flow": 120.0})
    >>> context.transform_one({"flow": 123.0})
    {'flow': 123.0, 'flow (change)': 3.0, 'flow (against recent)': 3.0}

    """

    def __init__(
        self, *, history: bool = True, time: Hashable | None = None, calendar: bool = True
    ) -> None:
        parameters.require_choice("history", history, (True, False))
        parameters.require_choice("calendar", calendar, (True, False))
        parameters.require("time", time, isinstance(time, Hashable), "a field's name or None")
        self.history = history
        self.time = time
        self.calendar = calendar
        self._names: dict[Any, tuple[str, ...]] = {}  # what is derived from each reading
        self._recent: dict[Any, list[float]] = {}  # last reading, level, usual deviation
        self._last_time = math.nan
        self._spacing = math.nan
        self._slot = -1  # half hours since the epoch
        self._visit: dict[Any, list[float]] = {}  # sum and count in the current half hour
        self._profiles: dict[Any, Floats] = {}  # level and visits, for each slot of day and week
        self._surprises: dict[Any, float] = {}  # usual distance of a visit from its profile

    def transform_one(self, x: Row) -> dict[Hashable, float]:
        readings, instant, wall_clock = self._check(x)
        out = dict(readings)
        recent = {} if self._is_after_gap(instant) else self._recent
        slot = self._slot_of(wall_clock)
        for name, value in readings.items():
            if name in recent:
                last, level, _ = recent[name]
                out[self._names[name][0]] = value - last
                out[self._names[name][1]] = value - level
            if slot is not None and (expected := self._expected(name, slot)) is not None:
                out[self._names[name][2]] = value - expected
        return out

    def learn_one(self, x: Row) -> None:
        readings, instant, wall_clock = self._check(x)
        if new := [name for name in readings if name not in self._names]:
            require_room(len(self._names) + len(new))
            self._names |= {name: tuple(f"{name} ({kind})" for kind in _KINDS) for name in new}
        if self._is_after_gap(instant):
            self._recent.clear()
        self._learn_spacing(instant)
        if self.history:
            self._learn_history(readings)
        if (slot := self._slot_of(wall_clock)) is not None:
            if slot != self._slot:
                self._end_visit()
                self._slot = slot
            for name, value in readings.items():
                visit = self._visit.setdefault(name, [0.0, 0.0])
                visit[0] += value
                visit[1] += 1

    def _check(self, x: Row) -> tuple[dict[Any, float], float, float]:
        """The observed readings, and the row's time as an instant and on its own wall clock."""
        require_row(x)
        readings = {}
        for name, value in x.items():
            if name != self.time and (number := to_number(name, value)) == number:
                readings[name] = number
        if self.time is None:
            return readings, math.nan, math.nan
        return readings, *_seconds(self.time, x.get(self.time))

    def _is_after_gap(self, instant: float) -> bool:
        return instant - self._last_time > _GAP * self._spacing

    def _learn_spacing(self, instant: float) -> None:
        step = instant - self._last_time
        if step > 0:
            usual = step if math.isnan(self._spacing) else self._spacing
            self._spacing = usual + (min(step, _GAP * usual) - usual) / _RECENT_ROWS
        if not math.isnan(instant):
            self._last_time = instant

    def _learn_history(self, readings: dict[Any, float]) -> None:
        for name, value in readings.items():
            _, level, usual = self._recent.get(name) or (value, value, 0.0)
            pull = _limited(value - level, usual)
            usual += (abs(pull) - usual) / _RECENT_ROWS
            self._recent[name] = [value, level + pull / _RECENT_ROWS, usual]

    def _slot_of(self, wall_clock: float) -> int | None:
        known = self.calendar and not math.isnan(wall_clock)
        return int(wall_clock // _SLOT_SECONDS) if known else None

    def _expected(self, name: Any, slot: int) -> float | None:
        if (profile := self._profiles.get(name)) is not None:
            for cell in _cells(slot):
                if profile.item(1, cell) >= _VISITS_NEEDED:
                    return profile.item(0, cell)
        return None

    def _end_visit(self) -> None:
        """A half hour counts once, when it is over, so a fault cannot explain itself away."""
        for name, (total, count) in self._visit.items():
            if name not in self._profiles:
                self._profiles[name] = np.zeros((2, _WEEK_SLOTS + _DAY_SLOTS))
            profile, usual = self._profiles[name], self._surprises.get(name, 0.0)
            for cell in _cells(self._slot):
                level, visits = profile[:, cell].tolist()
                pull = total / count - level
                if visits:
                    pull = _limited(pull, usual)
                    self._surprises[name] = usual + (abs(pull) - usual) / _RECENT_ROWS
                visits = min(visits + 1, _VISITS_REMEMBERED)
                profile[:, cell] = level + pull / visits, visits
        self._visit = {}

    def _in_terms_of_readings(
        self, x: Row, explanation: Explanation, ranges: Ranges
    ) -> tuple[Explanation, Ranges]:
        """Credit each derived feature to its reading, whose range is then that of its setting."""
        blame, usual = {}, {}
        derived = {part for parts in self._names.values() for part in parts}
        for name in explanation:
            if name in derived and name not in self._names:
                continue
            parts = [part for part in (name, *self._names.get(name, ())) if part in explanation]
            blame[name] = sum(explanation[part] for part in parts)
            main = max(parts, key=explanation.__getitem__)
            # Just after a spike, the last reading is no guide to what is usual.
            low, high = ranges.get(name, (-math.inf, math.inf))
            if not low <= x[name] - x[main] <= high:
                main = name
            if main in ranges:
                expected = x[name] - x[main]
                usual[name] = (expected + ranges[main][0], expected + ranges[main][1])
        return shares(blame), usual


def _limited(pull: float, usual: float) -> float:
    limit = _PULL_LIMIT * usual or math.inf
    return max(-limit, min(limit, pull))


def _cells(slot: int) -> tuple[int, int]:
    """A profile's cell for that half hour of the week, then of the day."""
    return slot % _WEEK_SLOTS, _WEEK_SLOTS + slot % _DAY_SLOTS


def _seconds(name: Hashable, time: Any) -> tuple[float, float]:
    """Epoch seconds of the instant and of its wall clock. A time with no zone is taken as UTC."""
    if isinstance(time, str):
        try:
            time = dt.datetime.fromisoformat(time)
        except ValueError:
            raise ValueError(f"time {name!r} is {time[:60]!r}, which is not ISO 8601") from None
    if isinstance(time, np.datetime64):
        time = time.astype("datetime64[us]").item()
    if isinstance(time, dt.datetime) and time == time:
        wall_clock = (time.replace(tzinfo=None) - _EPOCH).total_seconds()
        return wall_clock - (time.utcoffset() or dt.timedelta()).total_seconds(), wall_clock
    seconds = to_number(name, time)
    return seconds, seconds
