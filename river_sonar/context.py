"""History and time of day, for readings that are strange only in their setting."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from river import base

from . import parameters
from .engine.lock import Lock
from .engine.readings import Explanation, Ranges, Row, require_room, require_row, to_number
from .engine.scorer import shares
from .estimator import Estimator
from .records import Fields
from .schema import Attribute, Optional, arguments_of, declare, group, numbers
from .times import Clock

__all__ = ["Context"]

_RECENT_ROWS = 16  # memory of the recent level
_PULL_LIMIT = 8.0  # how far one reading pulls a level, in its usual absolute deviations
_GAP = 20.0  # a pause of this many usual spacings starts history afresh
_SLOT_SECONDS = 1800
_DAY_SLOTS = 48
_WEEK_SLOTS = 7 * _DAY_SLOTS
_SLOTS = _WEEK_SLOTS + _DAY_SLOTS
_VISITS_NEEDED = 2  # days or weeks seen before a slot is trusted
_VISITS_REMEMBERED = 6
_KINDS = ("change", "against recent", "for the time")

_Checked = tuple[dict[Any, float], float, float]


@dataclass
class _ReadingContext:
    """What is known of one reading."""

    name: Hashable
    # The last reading, the level, and the usual deviation.
    recent: Annotated[Any, Optional(numbers(3, finite=True, convert=np.ndarray.tolist))] = None
    # The sum and the count in the current half hour.
    visit: Annotated[Any, Optional(numbers(2, finite=False, convert=np.ndarray.tolist))] = None
    # The level and the visits, by slot of week and day.
    profile: Annotated[Any, Optional(numbers(2, _SLOTS, finite=False))] = None
    surprise: float = 0.0  # the usual distance of a visit from its profile

    def __post_init__(self) -> None:
        self.derived = tuple(f"{self.name} ({kind})" for kind in _KINDS)

    def expected(self, slot: int) -> float | None:
        for cell in () if self.profile is None else _cells(slot):
            if self.profile.item(1, cell) >= _VISITS_NEEDED:
                return float(self.profile.item(0, cell))
        return None

    def learn_recent(self, value: float) -> None:
        _, level, usual = self.recent or (value, value, 0.0)
        pull = _limited(value - level, usual)
        usual += (abs(pull) - usual) / _RECENT_ROWS
        self.recent = [value, level + pull / _RECENT_ROWS, usual]

    def end_visit(self, slot: int) -> None:
        """A half hour counts once, when it is over, so a fault cannot explain itself away."""
        if self.visit is None:
            return
        if self.profile is None:
            self.profile = np.zeros((2, _SLOTS))
        (total, count), self.visit, usual = self.visit, None, self.surprise
        for cell in _cells(slot):
            level, visits = self.profile[:, cell].tolist()
            pull = total / count - level
            if visits:
                pull = _limited(pull, usual)
                self.surprise = usual + (abs(pull) - usual) / _RECENT_ROWS
            visits = min(visits + 1, _VISITS_REMEMBERED)
            self.profile[:, cell] = level + pull / visits, visits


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
        self._readings: dict[Any, _ReadingContext] = {}
        self._last_time = math.nan
        self._spacing = math.nan
        self._slot = -1  # half hours since the epoch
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
            if new := [name for name in checked[0] if name not in self._readings]:
                require_room(len(self._readings) + len(new))
                self._readings |= {name: _ReadingContext(name) for name in new}
            self._catch_up()
            self._pending = x, checked

    def _transform(
        self, readings: dict[Any, float], instant: float, wall_clock: float
    ) -> dict[Hashable, float]:
        out = dict(readings)
        is_after_gap, slot = self._is_after_gap(instant), self._slot_of(wall_clock)
        for name, value in readings.items():
            if (own := self._readings.get(name)) is None:
                continue
            if own.recent and not is_after_gap:
                last, level, _ = own.recent
                out[own.derived[0]], out[own.derived[1]] = value - last, value - level
            if slot is not None and (expected := own.expected(slot)) is not None:
                out[own.derived[2]] = value - expected
        return out

    def _catch_up(self) -> None:
        if self._pending is None:
            return
        (readings, instant, wall_clock), self._pending = self._pending[1], None
        if self._is_after_gap(instant):
            for own in self._readings.values():
                own.recent = None
        self._learn_spacing(instant)
        if (slot := self._slot_of(wall_clock)) is not None and slot != self._slot:
            for own in self._readings.values():
                own.end_visit(self._slot)
            self._slot = slot
        for name, value in readings.items():
            own = self._readings[name]
            if self.history:
                own.learn_recent(value)
            if slot is not None:
                total, count = own.visit or (0.0, 0.0)
                own.visit = total + value, count + 1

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

    def _slot_of(self, wall_clock: float) -> int | None:
        known = self.calendar and not math.isnan(wall_clock)
        return int(wall_clock // _SLOT_SECONDS) if known else None

    def in_terms_of_readings(
        self, x: Row, explanation: Explanation, ranges: Ranges
    ) -> tuple[Explanation, Ranges]:
        """Credit each derived feature to its reading, whose range is then that of its setting."""
        blame, usual = {}, {}
        derived = {part for own in self._readings.values() for part in own.derived}
        for name in explanation:
            if name in derived and name not in self._readings:
                continue
            more = self._readings[name].derived if name in self._readings else ()
            parts = [part for part in (name, *more) if part in explanation]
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

    @property
    def _reading_list(self) -> list[_ReadingContext]:
        self._catch_up()
        return list(self._readings.values())

    @_reading_list.setter
    def _reading_list(self, readings: list[_ReadingContext]) -> None:
        self._readings = {own.name: own for own in readings}

    def restored(self, fields: Fields) -> None:
        if any(own.visit and not own.visit[1] >= 1 for own in self._readings.values()):
            fields.refuse("readings", "visited 1 or more times in their half hour")


declare(
    Context,
    arguments=group(own=arguments_of(Context.__init__, "history", "time", "calendar")),
    # Before the rest, as it takes in the last row.
    readings=Attribute("_reading_list", list[_ReadingContext]),
    last_time=Attribute("_last_time", float),
    spacing=Attribute("_spacing", float),
    half_hour=Attribute("_slot", int),
)


def _limited(pull: float, usual: float) -> float:
    limit = _PULL_LIMIT * usual or math.inf
    return max(-limit, min(limit, pull))


def _cells(slot: int) -> tuple[int, int]:
    """A profile's cell for that half hour of the week, then of the day."""
    return slot % _WEEK_SLOTS, _WEEK_SLOTS + slot % _DAY_SLOTS
