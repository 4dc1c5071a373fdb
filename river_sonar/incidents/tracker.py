"""Incidents of one stream."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, cast

from numpy.typing import ArrayLike

from ..engine.faults import Cause, Mark
from ..engine.health import Health, Limits
from ..engine.lock import Lock
from ..engine.peers import Peer
from ..records import Fields, Recorded
from ..schema import COUNT, Attribute, Part, arguments_of, declare
from ..times import seconds_of
from . import answers
from .batch import FilterResult, blamed, readings_of, scan_of
from .events import LIMITS, PAUSES, Event, Kind, finite_or_none
from .incident import Incident, Now
from .machine import IncidentMachine
from .mutes import Mute
from .planned import SPANS_KEPT, PlannedWork, joined, require_times, spans_of, with_work
from .rule import AlarmRule
from .stored import OUTAGES, PEER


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
        self.health = Health()
        self._rule, self.lock = AlarmRule(alpha, self.health), Lock()
        # Only the source of a `Monitor`'s anomalies is ever asked to accept or undo.
        sources: dict[Kind, Any] = dict.fromkeys(PAUSES, _Sensors(self.health))
        sources["anomaly"] = self._rule
        self.machine = IncidentMachine(sources, key, name)
        self.n_inherited = 0  # rows that its `Monitor` had learned as another key's
        self.plans: list[PlannedWork] = []
        self.fleet_plans: Sequence[PlannedWork] = ()
        self.on_answer: Callable[[], None] | None = None  # for its `Monitor`
        self.on_undo: Callable[[], None] | None = None  # for its fleet

    @property
    def alpha(self) -> float:
        return self._rule.alpha

    @alpha.setter
    def alpha(self, alpha: float) -> None:
        self._rule.set_alpha(alpha)
        self._set_wake()

    @property
    def key(self) -> Hashable:
        return self.machine.key

    @key.setter
    def key(self, key: Hashable) -> None:
        self.machine.key = key

    @property
    def name(self) -> str | None:
        return self.machine.name

    @name.setter
    def name(self, name: str | None) -> None:
        self.machine.name = name

    @property
    def n_rows(self) -> int:
        """Rows seen."""
        return self.health.n_rows - self.n_inherited

    @property
    def peer(self) -> Peer | None:
        """How the stream stands to its peers, if its fleet has any."""
        return cast(Peer | None, self.machine.sources.get("peer"))

    @peer.setter
    def peer(self, peer: Peer | None) -> None:
        machine = self.machine
        if machine.sources.pop("peer", None) is not None:
            machine.open = [one for one in machine.open if one.kind != "peer"]
            machine.muted = [one for one in machine.muted if one.kind != "peer"]
            machine.mutes = [one for one in machine.mutes if one.kind != "peer"]
        if peer is not None:
            machine.sources["peer"] = peer

    @property
    def n_backwards(self) -> int:
        """Rows whose time was earlier than that of the row before."""
        return self.health.cadence.n_backwards

    @property
    def open_incidents(self) -> list[Event]:
        """The `opened` event of each incident that has not ended, oldest first."""
        return oldest_first([incident.opened for incident in self.machine.open])

    @property
    def incidents(self) -> list[Incident]:
        """The open incidents and the 20 that ended last, in the order in which they opened."""
        return sorted(self.machine.closed + self.machine.open, key=lambda one: one.opened.row)

    @property
    def mutes(self) -> list[Mute | PlannedWork]:
        """What is being kept quiet: planned work, answers, and routine pauses and jobs."""
        with self.lock:
            now, health = Mark(self.health.n_rows - 1, self.health.cadence.last), self.health
            plans = [one for one in self.plans if not one.is_over(now.time)]
            if health.cadence.is_flagged:
                since = finite_or_none(health.flagged_since)
                plans.append(PlannedWork(since, None, self.key, self.name))
            return [*plans, *self.machine.listed_mutes(now)]

    def find(self, id: str) -> Incident:
        """The open or recent incident with this id. Raises `ValueError` if there is none."""
        return Incident.find(self.incidents, id)

    def update(
        self,
        names: Sequence[Hashable],
        readings: ArrayLike,
        result: FilterResult,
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
            What the filter's `monitor_many` returned for these rows.
        times
            Each row's time in seconds since the epoch, or NaN where it has none.
        rows
            The number by which to report each row. By default rows count from 0. Ids do not depend
            on these numbers.
        """
        with self.lock:
            scan = scan_of(names, readings, result, times, rows, first_row=self.n_rows)
            events = []
            while (position := scan.advance(self.health)) is not None:
                events += self.settle_row(result, position)
            return events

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
        seconds = math.nan if time is None else seconds_of(time)
        check_filter(monitor, self.alpha)
        with monitor.locked(), self.lock:
            # Only an alarm needs the explanation that a batch gives, at ten times the cost.
            if monitor.classify(monitor.score_one(x)):
                result = monitor.monitor_many([x])
                self.health.take(tuple(x), readings_of(x), seconds)
                return self.settle_row(result, 0)
            monitor.learn_one(x)
            found = self.health.take(tuple(x), readings_of(x), seconds)
            if not found and not monitor.drift_detected:
                return []
            return self.settle_health() + self._count_alarm(False, False, monitor.drift_detected)

    def tick(self, now: dt.datetime | float) -> list[Event]:
        """Say what the clock reads while no row comes. Opens `silent` if the stream is overdue."""
        with self.lock:
            seconds = clock_reading(now)
            self.health.tick(seconds)
            return self.settle_silence(Mark(self._now().row, seconds))

    def excuse(self, start: dt.datetime | float, end: dt.datetime | float) -> None:
        """Say that the rows' source was down. That time counts towards no silence or routine."""
        with self.lock:
            add_outage(self.health.cadence.outages, start, end)

    def accept(self, id: str | None = None, *, at: Mark | None = None) -> list[Event]:
        """Accept the open incident with this id, or all open incidents, and return the events.

        A filter is not told. Call its `accept()` too, or its alarms will open a new anomaly.
        An accepted stuck or missing feature opens nothing more until it has worked again.
        The events are dated by the latest row, or by `at`, a row's number and time.
        """
        with self.lock:
            chosen = [event for event in self.open_incidents if id in (None, event.id)]
            if id is not None and not chosen:
                raise ValueError(f"No open incident has the id {id!r}.")
            return self._answered(
                [answers.accept(self.machine, one.id, self._now(at)) for one in chosen]
            )

    def dismiss(self, id: str, *, at: Mark | None = None) -> list[Event]:
        """Mark an open or recent incident as false. An open one ends as `accepted`.

        The like of it is muted, unless it is a filter's anomaly.
        """
        with self.lock:
            return self._answered(answers.dismiss(self.machine, id, self._now(at)))

    def undo(self, id: str) -> None:
        """Take back the mute with this id. What it was keeping quiet pages at the next row."""
        with self.lock:
            if any(one.id == id for one in self.plans):
                self.plans = [one for one in self.plans if one.id != id]
                self.follow_plans()
            elif any(one.id == id and one.kind is None for one in self.mutes):
                self.health.cadence.is_flagged = False
            else:
                answers.undo(self.machine, id)
            if self.on_undo is not None:
                self.on_undo()
            self._answered([])

    def abandon(self, ids: Iterable[str], *, at: Mark | None = None) -> list[Event]:
        """End open incidents that nobody will wait for. They leave no mute."""
        with self.lock:
            return self._answered([answers.abandon(self.machine, id, self._now(at)) for id in ids])

    def retire(self, at: Mark) -> list[Event]:
        return answers.retire(self.machine, self._now(at))

    def forget(self, names: Collection[Hashable], at: Mark | None = None) -> list[Event]:
        events = answers.forget(self.machine, names, self._now(at))
        for name in names:
            self.health.forget(name)
            if self.peer is not None:
                self.peer.move(name)
        return self._answered(events)

    def plan(self, start: float, end: float, is_timed: bool) -> str:
        last = self.health.cadence.presumed
        require_times(self.n_rows, last, is_timed)
        work = PlannedWork(clock_reading(start), clock_reading(end), self.key, self.name)
        self.plans = with_work(self.plans, work, last)
        self.follow_plans()
        self._answered([])
        return work.id

    def follow_plans(self) -> None:
        self.health.cadence.works = spans_of([*self.plans, *self.fleet_plans], self.key) or None

    def set_limits(self, bounds: dict[Hashable, tuple[float, float]], horizon: float) -> None:
        if (limits := self.health.limits or (Limits() if bounds else None)) is not None:
            self.health.limits, limits.horizon = limits, horizon
            limits.set(bounds)
            self.machine.sources |= dict.fromkeys(LIMITS, cast(Any, limits))
            self._set_wake()

    def _answered(self, events: list[Event]) -> list[Event]:
        self._set_wake()
        self.health.is_changed = True
        if self.on_answer is not None:
            self.on_answer()
        return events

    # Each of these hands one source's findings to the machine, and returns the events.

    def settle_health(self) -> list[Event]:
        """After `health` has taken a row."""
        findings, now, events = self.health.findings, self._now(), []
        for kind in PAUSES[:1] if self.health.is_planned else self._health_kinds:
            at = now._replace(digest=self.health.digest_before) if kind == "silent" else now
            if new := [name for own, name, is_new in findings if is_new and own == kind]:
                events += self.machine.report(kind, sorted(new, key=repr), at)
            events += self.machine.review(kind, at)
        findings.clear()
        self._set_wake()
        return events

    @property
    def _health_kinds(self) -> tuple[Kind, ...]:
        return PAUSES if self.health.limits is None else PAUSES + LIMITS

    def settle_silence(self, at: Mark) -> list[Event]:
        """Between rows, after `health` may have been told that the stream is overdue."""
        if not self.health.findings:
            return []
        *_, is_new = self.health.findings.pop()
        events = self.machine.report("silent", [None], self._now(at)) if is_new else []
        return events + self.machine.review("silent", self._now(at))

    def settle_anomalies(
        self,
        names: Sequence[Hashable],
        learns: bool,
        count: int,
        row: int,
        time: float,
        digest: int,
    ) -> tuple[list[Event], float, float]:
        """After a `Monitor` has judged a row. Also says by which row and time to call again."""
        now = Now(count, row, time, digest, learns)
        events = self.machine.report("anomaly", names, now) if names else []
        events += self.machine.review("anomaly", now)
        return events, *self.machine.due(["anomaly"], now)

    def settle_peers(self, at: Mark) -> list[Event]:
        """After a round. A reading whose plain fault has its own incident gets no second."""
        peer, machine, now = self.peer, self.machine, self._now(at)
        assert peer is not None
        own = [one for one in machine.open + machine.muted if one.kind == "anomaly"]
        plain = {name for one in own if one.opened.severity == "critical" for name in one.fields}
        names = [name for name in peer.suspects() if name not in plain]
        for name in names:
            peer.hold(name)
        return (machine.report("peer", names, now) if names else []) + machine.review("peer", now)

    def settle_row(self, result: FilterResult, position: int) -> list[Event]:
        """After `health` has taken a row of a batch, for which a filter has these answers."""
        events = self.settle_health()
        causes = [
            self.health.cause("anomaly", name)._replace(low=low, high=high)
            for name, (low, high) in blamed(result, position).items()
        ]
        flags = result.alarms[position], result.extreme[position], result.restarts[position]
        return events + self._count_alarm(*flags, causes)

    def _count_alarm(
        self, alarm: bool, extreme: bool, restart: bool, causes: Sequence[Cause] = ()
    ) -> list[Event]:
        is_new, now = self._rule.step(self.health.n_rows - 1, alarm, extreme, restart), self._now()
        events = self.machine.report("anomaly", [None], now, causes) if is_new else []
        events += self.machine.review("anomaly", now)
        self._set_wake()
        return events

    @property
    def longest_muted_silence(self) -> float:
        """The length at which the silence under way must be looked at again."""
        muted = (one for one in self.machine.muted if one.kind == "silent")
        return min(map(self.machine.longest_muted, muted), default=math.inf)

    def _now(self, at: Mark | None = None) -> Now:
        health, count = self.health, self.health.n_rows - 1
        return Now(count, *(at or (count + health.row_offset, health.cadence.last)), health.digest)

    def _set_wake(self) -> None:
        self.health.wake_at = (
            min(self._rule.due, self.machine.due(PAUSES + LIMITS, self._now()).row) + 1
        )

    def locked(self) -> Lock:
        return self.lock

    @property
    def _outages(self) -> list[tuple[float, float]]:
        return [] if self.on_undo else self.health.cadence.outages  # a fleet stores its own

    @_outages.setter
    def _outages(self, outages: list[tuple[float, float]]) -> None:
        self.health.cadence.outages = outages

    def restored(self, fields: Fields) -> None:
        self.follow_plans()
        if (limits := self.health.limits) is not None:
            self.machine.sources |= dict.fromkeys(LIMITS, cast(Any, limits))
        for incident in self.machine.open + self.machine.muted:
            is_sensor = incident.kind in ("stuck", "missing")
            if is_sensor and not all(map(self.health.watches, incident.fields)):
                fields.refuse("incidents", "about sensors that are known")
            if incident.kind in LIMITS and not {*incident.fields} <= {
                *(limits.names if limits else ())
            }:
                fields.refuse("incidents", "about readings that have limits")
            compared = self.peer.names if self.peer else ()
            if incident.kind == "peer" and not all(name in compared for name in incident.fields):
                fields.refuse("incidents", "about readings that its peers have")
        self._set_wake()


declare(
    IncidentTracker,
    blank=arguments_of(IncidentTracker.__init__),
    health=Part(),
    rule=Attribute("_rule", Part()),
    peer=PEER,
    n_inherited=COUNT,
    plans=list[PlannedWork],
    machine=Part(),
    outages=Attribute("_outages", OUTAGES),
)


class _Sensors:
    """Sensor health as a source of faults. It holds nothing back, so it has nothing to release."""

    def __init__(self, health: Health) -> None:
        self.cause, self.fault = health.cause, health.fault
        self.spacing = health.cadence.spacing

    def release(self, kind: Kind, name: Hashable, lesson: str) -> None:
        pass


def check_filter(monitor: Any, alpha: float) -> None:
    if hasattr(monitor, "watch_one"):
        raise TypeError(
            "A Monitor finds its own incidents. Call monitor.watch_one(x), or use "
            "Fleet(Monitor()).watch_one(key, x)."
        )
    if not hasattr(monitor, "monitor_many"):
        raise TypeError(
            f"monitor must be a FalseAlarmFilter, got {type(monitor).__name__}. "
            "Wrap a detector or a pipeline in a filter."
        )
    if monitor.alpha > alpha:
        raise ValueError(
            f"The monitor's alpha is {monitor.alpha} but the tracker's is {alpha}, so "
            "chance alarms would open incidents. Use IncidentTracker(alpha=monitor.alpha)."
        )


def add_outage(
    outages: list[tuple[float, float]], start: dt.datetime | float, end: dt.datetime | float
) -> None:
    outages[:] = joined([*outages, (clock_reading(start), clock_reading(end))])[-SPANS_KEPT:]


def oldest_first(events: list[Event]) -> list[Event]:
    return sorted(events, key=lambda event: (event.row, event.id))


def clock_reading(now: dt.datetime | float) -> float:
    if not math.isfinite(seconds := seconds_of(now)):
        raise ValueError(f"A time must be finite, got {now!r}.")
    return seconds
