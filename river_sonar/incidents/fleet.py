"""Incidents of many streams whose rows interleave."""

from __future__ import annotations

import copy
import datetime as dt
import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Self

from numpy.typing import ArrayLike, NDArray

from ..engine.faults import Mark
from ..engine.lock import Lock
from ..parameters import require_alpha
from ..records import Fields, Record, Recorded
from ..schema import COUNT, Attribute, Part, declare, record, restore
from .batch import FilterResult, key_list, scan_of
from .events import Event
from .incident import Incident
from .mutes import Mute
from .planned import PlannedWork, require_times, with_work
from .rollcall import Attendance, RollCall
from .stored import ALPHA, OUTAGES
from .tracker import IncidentTracker, add_outage, check_filter, clock_reading, oldest_first


class FleetTracker(Recorded):
    """An `IncidentTracker` for each key, and a watch for keys that fall silent.

    Each key has the incidents, and the ids, that its rows would have alone. In addition a `silent`
    incident opens as soon as the other keys' rows show that a key is far beyond its own usual
    spacing, and recovers at its next row. Spacing is in time if the first batch has times, and
    else in rows of other keys. When the whole fleet pauses, every key was silent. A key that
    stops just as another comes back, as operating modes do, is taking turns and is not silent.

    The events are the same however the rows are split into batches.

    Parameters
    ----------
    alpha
        The monitors' alarm rate on normal rows.
    name
        The fleet's name. It is reported in each event, and is part of each incident's id.

    Examples
    --------
    >>> import numpy as np
    >>> from river_sonar.filters.result import MonitorResult
    >>> from river_sonar.incidents import FleetTracker

    >>> keys = ["north", "south"] * 100 + ["north"] * 100
    >>> readings = np.random.default_rng(0).normal(size=(300, 1))
    >>> no, ones = np.zeros(300, dtype=bool), np.ones(300)
    >>> result = MonitorResult(ones / 2, ones, no, no, ones, no, {}, {})

    >>> fleet = FleetTracker(alpha=0.01)
    >>> for event in fleet.update(keys, ["flow"], readings, result):
    ...     print(event.row, event.event, event.kind, event.key)
    220 opened silent south
    """

    _kind = "fleet_tracker"
    _lock: Lock

    def __init__(self, *, alpha: float = 0.01, name: str | None = None) -> None:
        self._trackers: dict[Hashable, IncidentTracker] = {}
        self.roll = RollCall()
        self._lock = Lock()
        self._n_forgotten = self._n_backwards_forgotten = 0
        self._outages: list[tuple[float, float]] = []  # shared with every key
        self.plans: list[PlannedWork] = []
        self._owners: dict[str, Hashable] = {}  # each id's key; some ids may be out of date
        self._most_owners = 0
        # A `Fleet` may forget some of the keys that are overdue, before they page.
        self.on_overdue: Callable[[list[Attendance]], list[Event]] | None = None
        self.alpha, self.name = alpha, name

    def __len__(self) -> int:
        return len(self._trackers)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(list(self._trackers))

    def __contains__(self, key: Hashable) -> bool:
        return key in self._trackers

    @property
    def alpha(self) -> float:
        return self._alpha

    @alpha.setter
    def alpha(self, alpha: float) -> None:
        require_alpha(alpha)
        self._alpha = float(alpha)
        for tracker in self._trackers.values():
            tracker.alpha = alpha

    @property
    def name(self) -> str | None:
        return self._name

    @name.setter
    def name(self, name: str | None) -> None:
        self._name = name
        for tracker in self._trackers.values():
            tracker.name, tracker.health.is_changed = name, True

    @property
    def n_rows(self) -> int:
        """Rows seen, of all keys."""
        return self.roll.n_rows

    @property
    def n_backwards(self) -> int:
        """Rows whose time was earlier than that of the same key's row before."""
        with self._lock:
            present = sum(tracker.n_backwards for tracker in self._trackers.values())
            return present + self._n_backwards_forgotten

    @property
    def now(self) -> Mark:
        """The number and the time of the latest row, of any key."""
        return Mark(self.roll.last_row, self.roll.last_time)

    @property
    def open_incidents(self) -> list[Event]:
        """The `opened` event of each incident that has not ended, oldest first."""
        with self._lock:
            machines = (tracker.machine for tracker in self._trackers.values())
            return oldest_first([incident.opened for one in machines for incident in one.open])

    @property
    def incidents(self) -> list[Incident]:
        """The open incidents and each key's 20 that ended last, in the order they opened."""
        with self._lock:
            found = (one for tracker in self._trackers.values() for one in tracker.incidents)
            return sorted(found, key=lambda one: one.opened.row)

    @property
    def mutes(self) -> list[Mute | PlannedWork]:
        """What is being kept quiet, for all keys."""
        with self._lock:
            plans = [one for one in self.plans if not one.is_over(self.roll.last_time)]
            return [
                *plans,
                *(mute for tracker in self._trackers.values() for mute in tracker.mutes),
            ]

    def plan(self, start: float, end: float, keys: tuple[Hashable, ...]) -> str:
        roll = self.roll
        require_times(roll.n_rows, roll.last_time, roll.is_timed)
        work = PlannedWork(clock_reading(start), clock_reading(end), None, self.name, keys)
        self._set_plans(with_work(self.plans, work, roll.last_time))
        return work.id

    def _set_plans(self, plans: list[PlannedWork]) -> None:
        self.plans = plans
        for tracker in self._trackers.values():
            tracker.fleet_plans = plans
            tracker.follow_plans()

    def find(self, id: str) -> Incident:
        """The open or recent incident with this id. Raises `ValueError` if there is none."""
        return self._owner(id).find(id)

    def key_of(self, id: str) -> Hashable:
        """The key that has an incident or a mute with this id."""
        return self._owner(id).key

    def _owner(self, id: str) -> IncidentTracker:
        if id not in self._owners or self._owners[id] not in self._trackers:
            raise ValueError(f"No open or recent incident, and no mute, has the id {id!r}.")
        return self._trackers[self._owners[id]]

    def _note_id(self, id: str, key: Hashable) -> None:
        if len(self._owners) >= self._most_owners:
            self._owners = {id: key for key, one in self._trackers.items() for id in _ids(one)}
            self._most_owners = 2 * len(self._owners) + len(self._trackers) + 100
        self._owners[id] = key

    def tracker_of(self, key: Hashable) -> IncidentTracker:
        """The key's own tracker, which is made if the key is new."""
        with self._lock:
            tracker = self._trackers.get(key)
            if tracker is None:
                tracker = IncidentTracker(alpha=self.alpha, key=key, name=self.name)
                # It is higher each time that a key comes back, so the key's ids are new.
                tracker.machine.generation = self._n_forgotten
                self.enrol(key, tracker)
            return tracker

    def enrol(self, key: Hashable, tracker: IncidentTracker) -> None:
        """Add a new key, with the tracker that it has."""
        self._trackers[key] = tracker
        member = self.roll.members[key] = Attendance(key, tracker.health)
        tracker.key, tracker.lock, tracker.health.cadence.outages = key, self._lock, self._outages
        # A key whose silence was muted sends no row at which it could page again.
        tracker.on_undo = functools.partial(self.roll.call_again, member, 0.0)
        tracker.fleet_plans = self.plans
        tracker.follow_plans()
        tracker.machine.on_new_id = self._note_id
        self._owners.update(dict.fromkeys(_ids(tracker), key))

    def update(
        self,
        keys: Sequence[Hashable] | NDArray[Any],
        names: Sequence[Hashable],
        readings: ArrayLike,
        result: FilterResult,
        *,
        times: ArrayLike | None = None,
        rows: ArrayLike | None = None,
    ) -> list[Event]:
        """Take a batch of interleaved rows, and return their events in order.

        `keys` has each row's key, and `result` each row's answer from its own key's filter, in
        the order of the rows, with explanations under their positions in this batch.
        The rest is as for `IncidentTracker.update`.
        """
        with self._lock:
            scan = scan_of(names, readings, result, times, rows, first_row=self.n_rows)
            if len(keys := key_list(keys)) != (size := len(result.alarms)):
                raise ValueError(
                    f"keys must have one entry for each of {size} rows, got {len(keys)}."
                )
            if keys:
                self.check_clock(has_times=times is not None)
            for key in dict.fromkeys(keys):
                self.tracker_of(key)
            members, events = list(map(self.roll.members.__getitem__, keys)), []
            while (position := self.roll.advance(scan, members)) is not None:
                events += self.with_silences(
                    self._trackers[keys[position]].settle_row(result, position)
                )
            return events

    def watch_one(
        self,
        key: Hashable,
        monitor: Any,
        x: Mapping[Any, Any],
        *,
        time: dt.datetime | float | None = None,
    ) -> list[Event]:
        """Have the key's own filter score and learn a row. See `IncidentTracker.watch_one`."""
        check_filter(monitor, self.alpha)
        with monitor.locked(), self._lock:
            self.check_clock(has_times=time is not None)
            tracker = self.tracker_of(key)
            self.roll.expect(member := self.roll.members[key])
            events = tracker.watch_one(monitor, x, time=time)
            return self.with_silences(events) if self.roll.arrive(member) else events

    def tick(self, now: dt.datetime | float) -> list[Event]:
        """Say what the clock reads while no row comes. Opens `silent` for each overdue key."""
        with self._lock:
            seconds = clock_reading(now)
            if not self.roll.is_timed:
                return []
            events = []
            while self.roll.lead(seconds):
                events += self.silences_at(self.roll.clock)
            self.roll.tick(seconds)
            return events + self.silences_at(seconds)

    def excuse(self, start: dt.datetime | float, end: dt.datetime | float) -> None:
        """Say that the rows' source was down, for all keys. See `IncidentTracker.excuse`."""
        with self._lock:
            if self.roll.is_timed or not self.roll.n_rows:
                add_outage(self._outages, start, end)

    def accept(self, id: str | None = None) -> list[Event]:
        """Accept the open incident with this id, or all open incidents, and return the events.

        Filters are not told. See `IncidentTracker.accept`.
        """
        with self._lock:
            ids = [opened.id for opened in self.open_incidents] if id is None else [id]
            return [event for id in ids for event in self._owner(id).accept(id, at=self.now)]

    def dismiss(self, id: str) -> list[Event]:
        """Mark an open or recent incident as false. See `IncidentTracker.dismiss`."""
        with self._lock:
            return self._owner(id).dismiss(id, at=self.now)

    def undo(self, id: str) -> None:
        """Take back the mute with this id. See `IncidentTracker.undo`."""
        with self._lock:
            if any(one.id == id for one in self.plans):
                self._set_plans([one for one in self.plans if one.id != id])
            else:
                keys = [mute.key for mute in self.mutes if mute.id == id]
                (self._trackers[keys[0]] if keys else self._owner(id)).undo(id)

    def forget(self, key: Hashable, ending: str = "accepted") -> list[Event]:
        """Drop all that is known of a key, if anything is.

        Its open incidents could never recover, so they end: as accepted by time, or with
        `ending="retired"` as that. Returns the events.
        """
        with self._lock:
            tracker = self._trackers.pop(key, None)
            if tracker is None:
                return []
            self.roll.forget(key)
            self._n_forgotten += 1
            self._n_backwards_forgotten += tracker.n_backwards
            if ending == "retired":
                return tracker.retire(self.now)
            return tracker.abandon([opened.id for opened in tracker.open_incidents], at=self.now)

    def check_clock(self, has_times: bool) -> None:
        if not self.roll.n_rows:
            self.roll.is_timed = has_times
        elif has_times and not self.roll.is_timed:
            raise ValueError(
                "This fleet's first rows had no times, so it measures silence in rows. "
                "Pass times from the first batch on, with NaN for a row that has none."
            )

    def with_silences(self, own: list[Event]) -> list[Event]:
        """A row's events in order: its key's silence, other keys' silences, and then the rest."""
        others = self._call_roll(self.now)
        return sorted(own + others, key=lambda event: event.kind != "silent") if others else own

    def silences_at(self, time: float) -> list[Event]:
        """Between rows, once the roll call's clock has moved."""
        return self._call_roll(self.now._replace(time=time))

    def overhear(self, time: float) -> list[Event]:
        """At a row that is passed over. If all the keys have stopped, only such rows show it."""
        self.roll.overhear(time)
        return self.silences_at(time) if self.roll.is_timed else []

    def _call_roll(self, at: Mark) -> list[Event]:
        overdue = self.roll.call()
        events = self.on_overdue(overdue) if overdue and self.on_overdue else []
        for late in overdue:
            if (tracker := self._trackers.get(late.key)) is not None:
                events += tracker.settle_silence(at)
                self.roll.call_again(late, tracker.longest_muted_silence)
        return events

    def __copy__(self) -> Self:
        return copy.deepcopy(self)  # a tracker cannot serve two owners

    def key_record(self, key: Hashable) -> Record:
        return {"tracker": self._trackers[key], "attendance": record(self.roll.members[key])}

    def take_changed(self) -> set[Hashable]:
        changed = {key for key, tracker in self._trackers.items() if tracker.health.is_changed}
        for key in changed:
            self._trackers[key].health.is_changed = False
        return changed

    @classmethod
    def from_records(cls, shared: Record, keys: list[Record]) -> FleetTracker:
        tracker = object.__new__(cls)
        tracker._restore(Fields(_joined(shared, keys), cls._kind))
        return tracker

    def _record(self) -> Record:
        return _joined(record(self), list(map(self.key_record, self._trackers)))

    def _restore(self, fields: Fields) -> None:
        FleetTracker.__init__(self)
        for tracker in fields.value("trackers", list):
            if not isinstance(tracker, IncidentTracker) or tracker.key in self._trackers:
                fields.refuse("trackers", "incident trackers, one for each key")
            self.enrol(tracker.key, tracker)
        parts = fields.part("roll_call").parts("members")
        if len(parts) != len(self):
            fields.refuse("trackers", "as many as the roll call has members")
        for member, part in zip(self.roll.members.values(), parts, strict=True):
            restore(member, part)
        restore(self, fields)
        self._set_plans(self.plans)
        for tracker in self._trackers.values():
            tracker.health.cadence.outages = self._outages


declare(
    FleetTracker,
    alpha=Attribute("_alpha", ALPHA),
    name=Attribute("_name", Any),
    roll_call=Attribute("roll", Part()),
    outages=Attribute("_outages", OUTAGES),
    plans=list[PlannedWork],
    n_forgotten=Attribute("_n_forgotten", COUNT),
    n_backwards_forgotten=Attribute("_n_backwards_forgotten", COUNT),
)


def _joined(shared: Record, keys: list[Record]) -> Record:
    roll_call = shared["roll_call"] | {"members": [key["attendance"] for key in keys]}
    return shared | {"trackers": [key["tracker"] for key in keys], "roll_call": roll_call}


def _ids(tracker: IncidentTracker) -> list[str]:
    machine = tracker.machine
    incidents = machine.open + machine.muted + machine.closed
    return [one.id for one in incidents] + [mute.id for mute in machine.mutes]
