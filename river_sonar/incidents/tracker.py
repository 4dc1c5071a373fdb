"""Incidents of one stream."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from ..engine.health import Health
from ..engine.lock import Lock
from ..filters.false_alarm import FalseAlarmFilter
from ..filters.result import Cause, MonitorResult, Page, blamed
from ..records import Fields, Record, Recorded
from .batch import AnsweredRows, readings_of, seconds_of
from .events import Event, nan_if_none
from .ledger import Incident, Ledger, Moment
from .locking import lock_of, locking
from .rule import SERIAL, AlarmRule


class IncidentTracker(Recorded):
    """Turns one stream's alarms and sensor faults into incidents.

    A `Monitor` decides its own `anomaly` incidents, and has a tracker inside. For a filter, one
    opens when more alarms come close together than chance would give, or on one extreme alarm. It
    recovers after a quiet stretch, and is accepted if the filter takes up a new normal first.

    A feature is `stuck` or `missing`, and the stream `silent`, when a pause lasts far longer than
    those in its own past. Pauses that come regularly or often are taken as a habit. Unless `tick`
    is called, a silence shows only when the next row arrives, and opens and recovers at that row.

    The events are the same however the rows are split into batches.

    Parameters
    ----------
    alpha
        The monitor's alarm rate on normal rows. At a higher rate an incident needs more alarms.
    key
        A name for the stream. It is reported in each event, and is part of each incident's id.
    name
        The monitor's name, which is used in the same way.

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

    _kind = "incident_tracker"

    def __init__(
        self, *, alpha: float = 0.01, key: Hashable = None, name: str | None = None
    ) -> None:
        self._rule = AlarmRule(alpha)
        self.lock = Lock()
        self.health = Health()
        self.ledger = Ledger(self.health, key, name)
        self._latest_pages: Sequence[Page] = ()

    @property
    def alpha(self) -> float:
        return self._rule.alpha

    @alpha.setter
    def alpha(self, alpha: float) -> None:
        self._rule.set_alpha(alpha)
        self._set_wake()

    @property
    def key(self) -> Hashable:
        return self.ledger.key

    @key.setter
    def key(self, key: Hashable) -> None:
        self.ledger.key = key

    @property
    def name(self) -> str | None:
        return self.ledger.name

    @name.setter
    def name(self, name: str | None) -> None:
        self.ledger.name = name

    @property
    def n_rows(self) -> int:
        """Rows seen."""
        return self.health.n_rows

    @property
    def n_backwards(self) -> int:
        """Rows whose time was earlier than that of the row before."""
        return self.health.cadence.n_backwards

    @property
    def open_incidents(self) -> list[Event]:
        """The `opened` event of each incident that has not ended, oldest first."""
        return oldest_first([incident.opened for incident in self.ledger.open])

    @property
    def incidents(self) -> list[Incident]:
        """The open incidents and the 20 that ended last, in the order in which they opened."""
        return sorted(self.ledger.closed + self.ledger.open, key=lambda one: one.opened.row)

    def find(self, id: str) -> Incident:
        """The open or recent incident with this id. Raises `ValueError` if there is none."""
        return Incident.find(self.incidents, id)

    @locking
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
        scan, pages = batch.scan(), batch.pages()
        events = []
        while (position := scan.advance(self.health)) is not None:
            events += self.settle_answer(result, position, pages.get(position, ()))
        return events

    def watch_one(
        self, monitor: Any, x: Mapping[Any, Any], *, time: dt.datetime | float | None = None
    ) -> list[Event]:
        """Have `monitor` score and learn a row, and return that row's events.

        Parameters
        ----------
        monitor
            A `Monitor` or a `FalseAlarmFilter`. Do not also call its `learn_one` on the row.
        x
            A dict of readings.
        time
            The row's time, as seconds since the epoch or a datetime (in UTC if it has no zone).
            Left out, it is the one that a `Monitor` finds in the row.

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
        with lock_of(monitor), self.lock:
            return self._watch_one(monitor, x, time)

    def _watch_one(
        self, monitor: Any, x: Mapping[Any, Any], time: dt.datetime | float | None
    ) -> list[Event]:
        seconds = math.nan if time is None else seconds_of(time)
        inner = getattr(monitor, "tracker", None)
        if inner is self:
            own: list[Event] = monitor.watch_one(x)
            return own
        if isinstance(inner, IncidentTracker):
            inner._latest_pages = ()
            monitor.watch_one(x)
            seconds = inner.health.cadence.last if time is None else seconds
            found = self.health.follow(inner.health, seconds)
            return self.settle(inner._latest_pages) if found or inner._latest_pages else []
        self._check_filter(monitor)
        # Only an alarm needs the explanation that a batch gives, at ten times the cost.
        if type(monitor) is FalseAlarmFilter and not monitor.classify(monitor.score_one(x)):
            monitor.learn_one(x)
            found = self.health.take(tuple(x), readings_of(x), seconds)
            if not found and not monitor.drift_detected:
                return []
            pages = self._rule.step(self.n_rows - 1, False, False, monitor.drift_detected)
            return self._settle_rule(pages)
        result = monitor.monitor_many([x])
        found = self.health.take(tuple(x), readings_of(x), seconds)
        if found or result.alarms[0] or result.restarts[0] or result.pages:
            return self.settle_answer(result, 0, result.pages or ())
        return []

    @locking
    def tick(self, now: dt.datetime | float) -> list[Event]:
        """Say what the clock reads while no row comes. Opens `silent` if the stream is overdue."""
        seconds = clock_reading(now)
        if not self.health.tick(seconds):
            return []
        return [self.ledger.open_silence(self.ledger.now()._replace(time=seconds))]

    @locking
    def accept(self, id: str | None = None, *, at: Moment | None = None) -> list[Event]:
        """Accept the open incident with this id, or all open incidents, and return the events.

        The monitor is not told. Call its `accept()` too, or its alarms will open a new anomaly.
        An accepted stuck or missing feature opens nothing more until it has worked again.
        The events are dated by the latest row, or by `at`, a row's number and time.
        """
        return [self._close(event.id, at) for event in choose(self.open_incidents, id)]

    @locking
    def dismiss(self, id: str, *, at: Moment | None = None) -> list[Event]:
        """Mark an open or recent incident as false. An open one ends as `accepted`.

        A stuck, missing or silent spell then pages only when it is four times as long.
        The monitor is not told: a `Monitor` has a `dismiss` of its own, which calls this one.
        """
        incident = self.find(id)
        incident.dismissed, was_open = True, incident.ended is None
        ended = incident.ended or self._close(id, at)
        self.ledger.tolerate(ended)
        return [ended] if was_open else []

    def settle(self, pages: Sequence[Page] = ()) -> list[Event]:
        """The events of the row that `health` has just taken, given a `Monitor`'s pages for it."""
        self._latest_pages = pages
        events = self.ledger.enter_findings() if self.health.findings else []
        return events + list(filter(None, map(self.ledger.enter_page, pages)))

    def settle_answer(
        self, result: MonitorResult, position: int, pages: Sequence[Page]
    ) -> list[Event]:
        """`settle`, for a row whose pages the counting rule decides if the monitor did not."""
        if result.pages is None:
            flags = result.alarms[position], result.extreme[position], result.restarts[position]
            pages = self._rule.step(self.n_rows - 1, *flags)
            if pages and pages[0].event == "opened":
                pages[0] = pages[0]._replace(causes=self._causes(result, position))
        elif self._rule.is_open:  # from before a `Monitor` took the filter's place
            pages = [*self._rule.step(self.n_rows - 1, False, False, False), *pages]
        return self._settle_rule(pages)

    def _settle_rule(self, pages: Sequence[Page]) -> list[Event]:
        self._set_wake()
        return self.settle(pages) if pages or self.health.findings else []

    def _causes(self, result: MonitorResult, position: int) -> tuple[Cause, ...]:
        return tuple(
            Cause(name, nan_if_none(self.health.value(name)), *ends)
            for name, ends in blamed(result, position).items()
        )

    def _set_wake(self) -> None:
        due = self._rule.due
        self.health.wake_at = 0 if due is None else max(due, self.n_rows) + 1

    def _close(self, id: str, at: Moment | None) -> Event:
        incident, rows_since_wrong = self.find(id), 0
        if incident.serial == SERIAL and self._rule.is_open:
            rows_since_wrong = self.n_rows - 1 - self._rule.last_wrong
            self._rule.reset()
        return self.ledger.accept(incident, at or self.ledger.now(), rows_since_wrong)

    def _check_filter(self, monitor: Any) -> None:
        if not hasattr(monitor, "monitor_many"):
            raise TypeError(
                f"monitor must be a FalseAlarmFilter or a Monitor, got {type(monitor).__name__}. "
                "Wrap a detector or a pipeline in a filter."
            )
        if monitor.alpha > self.alpha:
            raise ValueError(
                f"The monitor's alpha is {monitor.alpha} but the tracker's is {self.alpha}, so "
                "chance alarms would open incidents. Use IncidentTracker(alpha=monitor.alpha)."
            )

    def locked(self) -> Lock:
        return self.lock

    def _record(self) -> Record:
        return {"health": self.health.record(), "rule": self._rule.record(), **self.ledger.record()}

    def _restore(self, fields: Fields) -> None:
        self._rule = AlarmRule.restore(fields.part("rule"))
        self.lock = Lock()
        self.health = Health()
        self.health.restore(fields.part("health"))
        self.ledger = Ledger.restore(fields, self.health)
        self._latest_pages = ()
        self._set_wake()


def oldest_first(events: list[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (event.row, event.id))


def choose(open_incidents: list[Event], id: str | None) -> list[Event]:
    chosen = [event for event in open_incidents if id in (None, event.id)]
    if id is not None and not chosen:
        raise ValueError(f"No open incident has the id {id!r}.")
    return chosen


def clock_reading(now: dt.datetime | float) -> float:
    if not math.isfinite(seconds := seconds_of(now)):
        raise ValueError(f"now must be a finite time, got {now!r}.")
    return seconds
