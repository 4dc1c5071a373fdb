"""Incidents of one stream."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from ..filters.result import MonitorResult, blamed
from .batch import AnsweredRows, readings_of, seconds_of
from .cadence import Cadence
from .events import (
    KINDS,
    Change,
    Event,
    Feature,
    Kind,
    finite_or_none,
    incident_id,
)
from .health import Sensor, scan_sensors
from .rule import AlarmRule, Mark, marks_of


class IncidentTracker:
    """Turns one stream's alarms and sensor faults into incidents.

    An `anomaly` opens when more alarms come close together than chance would give, or on one
    extreme alarm. It recovers after a quiet stretch, and is accepted if the monitor takes up a new
    normal first. A feature is `stuck` or `missing`, and the stream `silent`, when a pause lasts far
    longer than those in its own past. A pause that has come twice is taken as a habit. A stream's
    silence shows only when the next row arrives, so it opens and recovers at that row.

    The events are the same however the rows are split into batches.

    Parameters
    ----------
    alpha
        The monitor's alarm rate on normal rows. At a higher rate an incident needs more alarms.
    key
        A name for the stream. It is reported in each event, and is part of each incident's id.

    Attributes
    ----------
    n_rows
        Rows seen.

    Examples
    --------
    With a `FalseAlarmFilter`, `tracker.watch_one(monitor, x)` is the whole loop. Here the answers
    are made by hand, to show a sensor that freezes without raising any alarm.

    >>> import numpy as np
    >>> from river_sonar.filters.result import MonitorResult
    >>> from river_sonar.incidents import IncidentTracker

    >>> readings = np.random.default_rng(0).normal(size=(600, 2))
    >>> readings[300:500, 1] = 0.25
    >>> no, ones = np.zeros(600, dtype=bool), np.ones(600)
    >>> result = MonitorResult(ones / 2, ones, no, no, ones, no, {}, {})

    >>> tracker = IncidentTracker(alpha=0.01)
    >>> for event in tracker.update(["flow", "pressure"], readings, result):
    ...     print(event.row, event.event, event.kind, event.features[0].name)
    348 opened stuck pressure
    500 recovered stuck pressure
    """

    def __init__(self, *, alpha: float = 0.01, key: Hashable = None) -> None:
        self._rule = AlarmRule(alpha)
        self.alpha = float(alpha)
        self.key = key
        self.n_rows = 0
        self._sensors: dict[Hashable, Sensor] = {}
        self._cadence = Cadence()
        self._open: dict[tuple[Kind, Hashable], Event] = {}
        self._last_row = 0
        self._last_time: float | None = None

    @property
    def open_incidents(self) -> list[Event]:
        """The `opened` event of each incident that has not ended, oldest first."""
        return sorted(self._open.values(), key=lambda event: (event.row, event.id))

    @property
    def n_backwards(self) -> int:
        """Rows whose time was earlier than that of the row before."""
        return self._cadence.n_backwards

    def update(
        self,
        names: Sequence[Hashable],
        readings: ArrayLike,
        result: MonitorResult,
        *,
        times: ArrayLike | None = None,
        rows: ArrayLike | None = None,
    ) -> list[Event]:
        """Take a batch of rows and the monitor's answers, and return their events in order.

        Parameters
        ----------
        names
            The name of each column of `readings`. They may change between batches. A feature that
            is left out was not observed.
        readings
            A row of numbers for each row. NaN and infinity mean not observed.
        result
            What the monitor's `monitor_many` returned for these rows.
        times
            Each row's time in seconds since the epoch, or NaN where it has none.
        rows
            The number by which to report each row. By default rows count from 0. Ids do not depend
            on these numbers.
        """
        batch = AnsweredRows(names, readings, result, times, rows, first_row=self.n_rows)
        if not batch.size:
            return []
        changes = []
        if batch.times is not None:
            for at in self._cadence.scan(batch.times):
                changes += [Change(at, "opened", "silent"), Change(at, "recovered", "silent")]
        marks = marks_of(result.alarms, result.extreme, result.restarts)
        found = self._advance(batch, range(batch.size), batch.readings, marks, changes)
        self._last_row, self._last_time = batch.row(-1), batch.time(-1)
        return [event for _, event in found]

    def watch_one(
        self, monitor: Any, x: Mapping[Any, Any], *, time: dt.datetime | float | None = None
    ) -> list[Event]:
        """Have `monitor` score and learn a row, and return that row's events.

        Parameters
        ----------
        monitor
            A `FalseAlarmFilter`. Do not also call its `learn_one` on the row.
        x
            A dict of readings.
        time
            The row's time, as seconds since the epoch or a datetime (in UTC if it has no zone).

        Examples
        --------
        >>> import random
        >>> from river_sonar import SONARC, FalseAlarmFilter
        >>> rng = random.Random(0)
        >>> monitor, tracker = FalseAlarmFilter(SONARC(seed=1)), IncidentTracker()
        >>> for row in range(1200):
        ...     x = {"flow": rng.gauss(120, 4), "temp": rng.gauss(61, 0.5)}
        ...     x["temp"] += 9 if 1000 <= row < 1050 else 0
        ...     for event in tracker.watch_one(monitor, x):
        ...         print(event.event, event.kind, event.features[0].name)
        opened anomaly temp
        recovered anomaly temp
        """
        if not hasattr(monitor, "monitor_many"):
            raise TypeError(
                f"monitor must be a FalseAlarmFilter, got {type(monitor).__name__}. "
                "Wrap a detector or a pipeline in one."
            )
        if monitor.alpha > self.alpha:
            raise ValueError(
                f"The monitor's alpha is {monitor.alpha} but the tracker's is {self.alpha}, so "
                "chance alarms would open incidents. Use IncidentTracker(alpha=monitor.alpha)."
            )
        times = None if time is None else [seconds_of(time)]
        result = monitor.monitor_many([x])
        return self.update(list(x), readings_of(x), result, times=times)

    def accept(self, id: str | None = None) -> list[Event]:
        """Accept the open incident with this id, or all open incidents, and return the events.

        The monitor is not told. Call its `accept()` too, or its alarms will open a new anomaly.
        An accepted stuck or missing feature opens nothing more until it has worked again.
        """
        chosen = [event for event in self.open_incidents if id in (None, event.id)]
        if id is not None and not chosen:
            raise ValueError(f"No open incident has the id {id!r}.")
        return [self._accept(event, self._last_row, self._last_time) for event in chosen]

    def _accept(self, opened: Event, row: int, time: float | None) -> Event:
        sensor = opened.features[0].name if opened.kind in ("stuck", "missing") else None
        del self._open[opened.kind, sensor]
        if opened.kind == "anomaly":
            self._rule.reset()
        elif opened.kind == "stuck":
            self._sensors[sensor].stuck.accept()
        elif opened.kind == "missing":
            self._sensors[sensor].missing.accept()
        features = tuple(replace(feature, value=None) for feature in opened.features)
        return replace(opened, event="accepted", row=row, time=time, features=features)

    def _advance(
        self,
        batch: AnsweredRows,
        positions: Sequence[int],
        readings: Any,
        marks: list[Mark],
        changes: list[Change],
    ) -> list[tuple[int, Event]]:
        """Take the `readings` at `positions` of a batch. Marks and changes index `positions`."""
        changes += scan_sensors(self._sensors, batch.columns, readings)
        changes += self._rule.scan(marks, len(positions))
        changes.sort(key=lambda c: (c.position, KINDS.index(c.kind), repr(c.sensor)))
        found = []
        for change in changes:
            position = positions[change.position]
            event = self._record(change, batch, position, self.n_rows + change.position)
            found.append((position, event))
        self.n_rows += len(positions)
        return found

    def _record(
        self, change: Change, batch: AnsweredRows, position: int, rows_before: int
    ) -> Event:
        row, time = batch.row(position), batch.time(position)
        if change.event != "opened":
            opened = self._open.pop((change.kind, change.sensor))
            features = tuple(
                replace(feature, value=batch.value(position, feature.name))
                for feature in opened.features
            )
            return replace(opened, event=change.event, row=row, time=time, features=features)

        features = tuple(
            Feature(name, batch.value(position, name), finite_or_none(low), finite_or_none(high))
            for name, (low, high) in _usual_ranges(change, batch.result, position).items()
        )
        id = incident_id(self.key, change.kind, change.sensor, rows_before)
        opened = Event("opened", id, change.kind, row, time, self.key, features)
        self._open[change.kind, change.sensor] = opened
        return opened


def _usual_ranges(
    change: Change, result: MonitorResult, position: int
) -> dict[Hashable, tuple[float, float]]:
    """The features to blame for an incident that is opening, with their usual ranges."""
    if change.kind != "anomaly":
        return {change.sensor: change.usual} if change.usual else {}
    return blamed(result, position)
