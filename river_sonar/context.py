"""History and time of day, for readings that are strange only in their setting."""

from __future__ import annotations

import math
from collections.abc import Hashable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from river import base

from . import parameters
from .arrays import FloatArray
from .engine.lock import Lock
from .engine.readings import Explanation, Ranges, Row, require_room, require_row, to_number
from .engine.scorer import shares
from .estimator import Estimator
from .records import Fields, Record
from .times import Clock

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

_Checked = tuple[dict[Any, float], float, float]


class Context(Estimator, base.Transformer):
    """Adds, for each reading, how far it is from what its history and the clock lead one to expect.

    Pass it as `FalseAlarmFilter(..., context=Context())`. The filter's explanations still name the
    readings themselves. It also works as a step of a pipeline, which learns a row and then
    transforms it: the very dict that was learned last is transformed as it would have been before.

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

    _kind = "context"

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
        self._profiles: dict[Any, FloatArray] = {}  # level and visits, by slot of week and day
        self._surprises: dict[Any, float] = {}  # usual distance of a visit from its profile
        # The row learned last takes effect when another comes, and is known by its identity.
        self._pending: tuple[Row, _Checked] | None = None
        self._lock = Lock()

    def transform_one(self, x: Row) -> dict[Hashable, float]:
        checked = self.check_one(x)
        with self._lock:
            # NaN times are the one object `math.nan`, so they compare equal here.
            if not (self._pending and self._pending[0] is x and self._pending[1] == checked):
                self._catch_up()
            return self._transform(*checked)

    def learn_one(self, x: Row) -> None:
        checked = self.check_one(x)
        with self._lock:
            if new := [name for name in checked[0] if name not in self._names]:
                require_room(len(self._names) + len(new))
                self._names |= {name: _derived_names(name) for name in new}
            self._catch_up()
            self._pending = x, checked

    def _transform(
        self, readings: dict[Any, float], instant: float, wall_clock: float
    ) -> dict[Hashable, float]:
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

    def _catch_up(self) -> None:
        if self._pending is None:
            return
        (readings, instant, wall_clock), self._pending = self._pending[1], None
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

    def check_one(self, x: Row) -> _Checked:
        """The observed readings, and the row's time as an instant and on its own wall clock."""
        require_row(x)
        readings = {}
        for name, value in x.items():
            if name != self.time and (number := to_number(name, value)) == number:
                readings[name] = number
        if self.time is None:
            return readings, math.nan, math.nan
        try:
            instant, wall_clock = Clock().read_one(x.get(self.time))
        except ValueError as error:
            raise ValueError(f"in {self.time!r}, {error}") from None
        if math.isnan(instant):
            instant = wall_clock = math.nan
        return readings, instant, wall_clock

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

    def in_terms_of_readings(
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

    def locked(self) -> AbstractContextManager[Any]:
        return self._lock

    def _record(self) -> Record:
        self._catch_up()
        readings = [
            {
                "name": name,
                "recent": _array_or_none(self._recent.get(name)),
                "visit": _array_or_none(self._visit.get(name)),
                "profile": _array_or_none(self._profiles.get(name)),
                "surprise": self._surprises.get(name, 0.0),
            }
            for name in self._names
        ]
        return {
            "arguments": {"history": self.history, "time": self.time, "calendar": self.calendar},
            "last_time": self._last_time,
            "spacing": self._spacing,
            "half_hour": self._slot,
            "readings": readings,
        }

    def _restore(self, fields: Fields) -> None:
        arguments = fields.part("arguments")
        Context.__init__(self, **{n: arguments.value(n) for n in ("history", "time", "calendar")})
        self._last_time = fields.number("last_time", nan=True)
        self._spacing = fields.number("spacing", nan=True)
        self._slot = fields.value("half_hour", int)
        for reading in fields.parts("readings"):
            name = reading.value("name", Hashable)
            self._names[name] = _derived_names(name)
            self._surprises[name] = reading.number("surprise", nan=True)
            if not reading.is_none("recent"):
                self._recent[name] = reading.array("recent", 3).tolist()
            if not reading.is_none("visit"):
                self._visit[name] = reading.array("visit", 2, finite=False).tolist()
                if not self._visit[name][1] >= 1:
                    reading.refuse("visit", "a sum and a count of 1 or more")
            if not reading.is_none("profile"):
                slots = _WEEK_SLOTS + _DAY_SLOTS
                self._profiles[name] = reading.array("profile", 2, slots, finite=False)


def _derived_names(name: Hashable) -> tuple[str, ...]:
    return tuple(f"{name} ({kind})" for kind in _KINDS)


def _array_or_none(values: Any) -> FloatArray | None:
    return None if values is None else np.array(values, np.float64)


def _limited(pull: float, usual: float) -> float:
    limit = _PULL_LIMIT * usual or math.inf
    return max(-limit, min(limit, pull))


def _cells(slot: int) -> tuple[int, int]:
    """A profile's cell for that half hour of the week, then of the day."""
    return slot % _WEEK_SLOTS, _WEEK_SLOTS + slot % _DAY_SLOTS
