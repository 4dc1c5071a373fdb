"""Incidents of many streams whose rows interleave."""

from __future__ import annotations

import datetime as dt
import functools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from ..engine.faults import Mark
from ..engine.lock import Lock
from ..engine.rollcall import Member, RollCall
from ..filters.result import MonitorResult
from ..records import Fields, Record, Recorded
from .batch import CheckedRows, check_keys
from .events import Event
from .locking import lock_of, locking
from .machine import Incident
from .mutes import Mute
from .rule import check_alpha
from .tracker import (
    IncidentTracker,
    Placed,
    choose,
    clock_reading,
    oldest_first,
    require_filters_result,
    tracker_in,
)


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

    def __init__(self, *, alpha: float = 0.01, name: str | None = None) -> None:
        self._trackers: dict[Hashable, IncidentTracker] = {}
        self._roll = RollCall()
        self._lock = Lock()
        self._n_forgotten = self._n_backwards_forgotten = 0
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
        check_alpha(alpha)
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
            tracker.name = name

    @property
    def n_rows(self) -> int:
        """Rows seen, of all keys."""
        return self._roll.n_rows

    @property
    @locking
    def n_backwards(self) -> int:
        """Rows whose time was earlier than that of the same key's row before."""
        present = sum(tracker.n_backwards for tracker in self._trackers.values())
        return present + self._n_backwards_forgotten

    @property
    def now(self) -> Mark:
        """The number and the time of the latest row, of any key."""
        return Mark(self._roll.last_row, self._roll.last_time)

    @property
    @locking
    def open_incidents(self) -> list[Event]:
        """The `opened` event of each incident that has not ended, oldest first."""
        machines = (tracker.machine for tracker in self._trackers.values())
        return oldest_first([incident.opened for one in machines for incident in one.open])

    @property
    @locking
    def incidents(self) -> list[Incident]:
        """The open incidents and each key's 20 that ended last, in the order they opened."""
        found = (one for tracker in self._trackers.values() for one in tracker.incidents)
        return sorted(found, key=lambda one: one.opened.row)

    @property
    @locking
    def mutes(self) -> list[Mute]:
        """What is being kept quiet, for all keys."""
        return [mute for tracker in self._trackers.values() for mute in tracker.mutes]

    def find(self, id: str) -> Incident:
        """The open or recent incident with this id. Raises `ValueError` if there is none."""
        return Incident.find(self.incidents, id)

    @locking
    def tracker_of(self, key: Hashable) -> IncidentTracker:
        """The key's own tracker, which is made if the key is new."""
        tracker = self._trackers.get(key)
        if tracker is None:
            tracker = IncidentTracker(alpha=self.alpha, key=key, name=self.name)
            # It is higher each time that a key comes back, so the key's ids are new.
            tracker.machine.generation = self._n_forgotten
            self._enrol(key, tracker)
        return tracker

    @locking
    def update(
        self,
        keys: Sequence[Hashable] | NDArray[Any],
        names: Sequence[Hashable],
        readings: ArrayLike,
        result: MonitorResult,
        *,
        times: ArrayLike | None = None,
        rows: ArrayLike | None = None,
    ) -> list[Event]:
        """Take a batch of interleaved rows, and return their events in order.

        `keys` has each row's key, and `result` each row's answer from its own key's filter, in
        the order of the rows, with explanations under their positions in this batch.
        The rest is as for `IncidentTracker.update`.
        """
        require_filters_result(result)
        batch = CheckedRows(names, readings, result, times, rows, first_row=self.n_rows)
        keys = check_keys(keys, batch.size)
        return [event for _, event in self.scan(keys, batch, 0, batch.size)]

    def scan(
        self, keys: Sequence[Hashable], batch: CheckedRows, start: int, stop: int
    ) -> list[Placed]:
        if start == stop:
            return []
        self._check_clock(has_times=batch.times is not None)
        known, keys = self._roll.members, keys[start:stop]
        for key in dict.fromkeys(keys):
            if key not in known:
                self.tracker_of(key)
        scan, members = batch.scan(slice(start, stop)), list(map(known.__getitem__, keys))
        events = []
        while (place := self._roll.advance(scan, members)) is not None:
            own = self._trackers[keys[place]].settle_row(batch.result, start + place)
            events += [(start + place, event) for event in self._with_silences(own)]
        return events

    def watch_one(
        self,
        key: Hashable,
        monitor: Any,
        x: Mapping[Any, Any],
        *,
        time: dt.datetime | float | None = None,
    ) -> list[Event]:
        """Have the key's own monitor score and learn a row. See `IncidentTracker.watch_one`."""
        with lock_of(monitor), self._lock:
            self._check_clock(time is not None or getattr(monitor, "time", None) is not None)
            tracker, roll = self._tracker_for(key, monitor), self._roll
            tracker.health.row_offset = roll.n_rows - tracker.health.n_rows
            roll.expect(roll.members[key])
            is_plain = time is None and getattr(monitor, "tracker", None) is tracker
            events = monitor.watch_one(x) if is_plain else tracker.watch_one(monitor, x, time=time)
            return self._with_silences(events) if roll.arrive(roll.members[key]) else events

    @locking
    def tick(self, now: dt.datetime | float) -> list[Event]:
        """Say what the clock reads while no row comes. Opens `silent` for each overdue key."""
        seconds = clock_reading(now)
        if not self._roll.is_timed:
            return []
        self._roll.tick(seconds)
        return self._call_roll(self.now._replace(time=seconds))

    @locking
    def accept(self, id: str | None = None) -> list[Event]:
        """Accept the open incident with this id, or all open incidents, and return the events.

        Filters are not told. See `IncidentTracker.accept`.
        """
        events = []
        for opened in choose(self.open_incidents, id):
            events += self._trackers[opened.key].accept(opened.id, at=self.now)
        return events

    @locking
    def dismiss(self, id: str) -> list[Event]:
        """Mark an open or recent incident as false. See `IncidentTracker.dismiss`."""
        return self._trackers[self.find(id).opened.key].dismiss(id, at=self.now)

    @locking
    def undo(self, id: str) -> None:
        """Take back the mute with this id. See `IncidentTracker.undo`."""
        for mute in self.mutes:
            if mute.id == id:
                return self._trackers[mute.key].undo(id)
        raise ValueError(f"No mute has the id {id!r}.")

    @locking
    def abandon(self, id: str) -> list[Event]:
        """End an open incident that nobody will wait for. See `IncidentTracker.abandon`."""
        return self._trackers[self.find(id).opened.key].abandon(id, at=self.now)

    @locking
    def forget(self, key: Hashable) -> list[Event]:
        """Drop all that is known of a key, if anything is.

        Its open incidents could never recover, so they end as accepted by time. Returns the events.
        """
        tracker = self._trackers.pop(key, None)
        if tracker is None:
            return []
        self._roll.forget(key)
        self._n_forgotten += 1
        self._n_backwards_forgotten += tracker.n_backwards
        return tracker.abandon(at=self.now)

    def _tracker_for(self, key: Hashable, monitor: Any) -> IncidentTracker:
        """A `Monitor` brings its own."""
        known, own = self._trackers.get(key), tracker_in(monitor)
        if own is None or own is known:
            return known or self.tracker_of(key)
        if known is not None:
            self._roll.forget(key)
            del self._trackers[key]
        own.rename(key, self.name)
        self._enrol(key, own)
        return own

    def _enrol(self, key: Hashable, tracker: IncidentTracker) -> None:
        tracker.lock = self._lock
        self._trackers[key] = tracker
        member = self._roll.members[key] = Member(key, tracker.health)
        # A key whose silence was muted sends no row at which it could page again.
        tracker.on_undo = functools.partial(self._roll.call_again, member, 0.0)

    def _check_clock(self, has_times: bool) -> None:
        if not self._roll.n_rows:
            self._roll.is_timed = has_times
        elif has_times and not self._roll.is_timed:
            raise ValueError(
                "This fleet's first rows had no times, so it measures silence in rows. "
                "Pass times from the first batch on, with NaN for a row that has none."
            )

    def _with_silences(self, own: list[Event]) -> list[Event]:
        """A row's events in order: its key's silence, other keys' silences, and then the rest."""
        others = self._call_roll(self.now)
        return sorted(own + others, key=lambda event: event.kind != "silent") if others else own

    def _call_roll(self, at: Mark) -> list[Event]:
        events = []
        for late in self._roll.call():
            tracker = self._trackers[late.key]
            events += tracker.settle_silence(at)
            self._roll.call_again(late, tracker.longest_muted_silence)
        return events

    def locked(self) -> Lock:
        return self._lock

    def _record(self) -> Record:
        return {
            "alpha": self.alpha,
            "name": self.name,
            "trackers": list(self._trackers.values()),
            "roll_call": self._roll.record(),
            "n_forgotten": self._n_forgotten,
            "n_backwards_forgotten": self._n_backwards_forgotten,
        }

    def _restore(self, fields: Fields) -> None:
        self._alpha = fields.number("alpha", math.ulp(0), math.nextafter(1, 0))
        self._name = fields.value("name")
        self._n_forgotten = fields.integer("n_forgotten")
        self._n_backwards_forgotten = fields.integer("n_backwards_forgotten")
        self._trackers, self._roll, self._lock = {}, RollCall(), Lock()
        for tracker in fields.value("trackers", list):
            if not isinstance(tracker, IncidentTracker) or tracker.key in self._trackers:
                fields.refuse("trackers", "incident trackers, one for each key")
            if not self._trackers:
                self._lock = tracker.lock  # which it may share with a fleet that is being copied
            self._enrol(tracker.key, tracker)
        self._roll.restore(fields.part("roll_call"))
