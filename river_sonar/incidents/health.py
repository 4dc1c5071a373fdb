"""Features that are stuck or missing, each judged against its own past."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .events import Change, Kind, Transition
from .habit import BEYOND_HABIT, Habit

# The fewest repeats of one value, and rows with no value, that can open an incident.
MIN_STUCK_ROWS = 48
MIN_MISSING_ROWS = 20
# The changes (for stuck) or readings (for missing) that a feature needs before it is judged.
MIN_ACTIVITY = 50
# The usual range is that of the last one to two blocks of this many changes.
RANGE_BLOCK = 100
# Below this many rows a plain loop costs less than NumPy's calls. Both give the same events.
MIN_ROWS_FOR_ARRAYS = 64


class Spell:
    """A run of idle steps (repeats, or absences), and whether it is too long for this feature."""

    def __init__(self, floor: int) -> None:
        self.floor = floor
        self.length = 0
        self.activity = 0
        self.is_open = False
        self.is_accepted = False
        self.habit: Habit | None = None  # most features never pause, and fleets have many

    def idle(self, steps: int) -> int | None:
        """Lengthen the run. Returns which of the steps opened an incident, if one did."""
        before = self.length
        self.length += steps
        if self.length < self.floor or self.activity < MIN_ACTIVITY:
            return None
        if self.is_open or self.is_accepted:
            return None
        limit = max(self.floor, math.ceil(self.habit.tolerance(self.activity)) if self.habit else 0)
        self.is_open = self.length >= limit
        return limit - before - 1 if self.is_open else None

    def act(self) -> bool:
        """End the run with an active step. Returns whether that ended an incident."""
        recovered = self.is_open
        if self.length:
            if self.length * BEYOND_HABIT > self.floor:
                self.habit = self.habit or Habit()
                self.habit.learn(self.length, self.activity, fault=recovered)
            self.length, self.is_open, self.is_accepted = 0, False, False
        self.activity += 1
        return recovered

    def scan(self, active: NDArray[np.intp], size: int) -> list[tuple[int, Transition]]:
        """Take `size` steps, of which those at `active` are active, skipping the short runs."""
        found: list[tuple[int, Transition]] = []
        start = self.activity
        if len(active):
            runs = np.diff(active, prepend=-1) - 1
            matters = runs * BEYOND_HABIT > self.floor
            matters[0] = True  # it continues the run that the last batch left
            (chosen,) = matters.nonzero()
            for index, run, end in np.column_stack([chosen, runs[chosen], active[chosen]]).tolist():
                self.activity = start + index
                if (step := self.idle(run)) is not None:
                    found.append((end - run + step, "opened"))
                if self.act():
                    found.append((end, "recovered"))
            self.activity = start + len(active)
        tail = int(active[-1]) + 1 if len(active) else 0
        if (step := self.idle(size - tail)) is not None:
            found.append((tail + step, "opened"))
        return found

    def accept(self) -> None:
        self.is_open, self.is_accepted = False, True


class Sensor:
    """One feature, from its first reading on. A row with no reading is no evidence of sticking."""

    def __init__(self) -> None:
        self.stuck = Spell(MIN_STUCK_ROWS)
        self.missing = Spell(MIN_MISSING_ROWS)
        self.last = math.nan
        self.n_changes = 0
        self.low = self.earlier_low = math.inf
        self.high = self.earlier_high = -math.inf

    def step(self, name: Hashable, position: int, value: float, changes: list[Change]) -> None:
        if not math.isfinite(value):
            if self.missing.idle(1) is not None:
                changes.append(Change(position, "opened", "missing", name, self._usual()))
            return
        if self.missing.act():
            changes.append(Change(position, "recovered", "missing", name))
        if value == self.last:
            if self.stuck.idle(1) is not None:
                changes.append(Change(position, "opened", "stuck", name, self._usual()))
            return
        if self.stuck.act():
            changes.append(Change(position, "recovered", "stuck", name))
        self.last = value
        self._widen(value, value, 1)

    def scan(self, name: Hashable, offset: int, column: NDArray[np.float64]) -> list[Change]:
        """The same as `step` for each value of `column`, which starts at position `offset`."""
        (observed,) = np.isfinite(column).nonzero()
        values = column if len(observed) == len(column) else column[observed]
        (changed,) = (values != np.concatenate(([self.last], values[:-1]))).nonzero()
        found: list[tuple[int, Transition, Kind]] = [
            (at, event, "missing") for at, event in self.missing.scan(observed, len(column))
        ]
        for at, event in self.stuck.scan(changed, len(values)):
            found.append((int(observed[at]), event, "stuck"))

        changes, absorbed = [], 0
        for at, event, kind in sorted(found):
            before = int(changed.searchsorted(observed.searchsorted(at)))
            self._absorb(values, changed[absorbed:before])
            absorbed = before
            changes.append(Change(offset + at, event, kind, name, self._usual()))
        self._absorb(values, changed[absorbed:])
        if len(values):
            self.last = float(values[-1])
        return changes

    def _usual(self) -> tuple[float, float]:
        return min(self.low, self.earlier_low), max(self.high, self.earlier_high)

    def _widen(self, low: float, high: float, count: int) -> None:
        if self.n_changes % RANGE_BLOCK == 0:
            self.earlier_low, self.earlier_high = self.low, self.high
            self.low, self.high = low, high
        else:
            if low < self.low:
                self.low = low
            if high > self.high:
                self.high = high
        self.n_changes += count

    def _absorb(self, values: NDArray[np.float64], changed: NDArray[np.intp]) -> None:
        # Whole blocks before the last two would be forgotten anyway.
        start = max(0, len(changed) // RANGE_BLOCK - 2) * RANGE_BLOCK
        self.n_changes += start
        while start < len(changed):
            block = values[changed[start : start + RANGE_BLOCK - self.n_changes % RANGE_BLOCK]]
            self._widen(float(block.min()), float(block.max()), len(block))
            start += len(block)


def scan_sensors(
    sensors: dict[Hashable, Sensor], columns: Mapping[Hashable, int], readings: NDArray[Any]
) -> list[Change]:
    """Show a batch to every sensor, adding those that have their first reading in it."""
    size = len(readings)
    starts = {}
    for name, column in columns.items():
        if name not in sensors and (observed := np.isfinite(readings[:, column])).any():
            sensors[name] = Sensor()
            starts[name] = int(observed.argmax())

    changes: list[Change] = []
    if size < MIN_ROWS_FOR_ARRAYS:
        for position, row in enumerate(readings.tolist()):
            for name, sensor in sensors.items():
                if not starts or position >= starts.get(name, 0):
                    value = row[columns[name]] if name in columns else math.nan
                    sensor.step(name, position, value, changes)
        return changes
    for name, sensor in sensors.items():
        start = starts.get(name, 0)
        values = (
            readings[start:, columns[name]].copy() if name in columns else np.full(size, np.nan)
        )
        changes += sensor.scan(name, start, values)
    return changes
