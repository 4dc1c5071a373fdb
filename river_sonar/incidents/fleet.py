"""Incidents of many streams whose rows interleave."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from ..filters.result import MonitorResult
from .batch import AnsweredRows, check_keys
from .events import Change, Event, Transition
from .rollcall import RollCall
from .rule import Mark, check_alpha, marks_of
from .tracker import IncidentTracker


class FleetTracker:
    """An `IncidentTracker` for each key, and a watch for keys that fall silent.

    Each key has the incidents, and the ids, that its rows would have alone. In addition a `silent`
    incident opens as soon as the other keys' rows show that a key is far beyond its own usual
    spacing, and recovers at its next row. Spacing is in time if the first batch has times, and
    else in rows of other keys. When the whole fleet pauses, every key was silent.

    The events are the same however the rows are split into batches.

    Parameters
    ----------
    alpha
        The monitors' alarm rate on normal rows.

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

    def __init__(self, *, alpha: float = 0.01) -> None:
        check_alpha(alpha)
        self.alpha = float(alpha)
        self._trackers: dict[Hashable, IncidentTracker] = {}
        self._roll = RollCall()
        self._is_timed = False
        self._n_backwards_forgotten = 0
        self._last_row = 0
        self._last_time: float | None = None

    def __len__(self) -> int:
        return len(self._trackers)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._trackers

    @property
    def n_rows(self) -> int:
        """Rows seen, of all keys."""
        return self._roll.n_rows

    @property
    def n_backwards(self) -> int:
        """Rows whose time was earlier than that of the same key's row before."""
        present = sum(member.cadence.n_backwards for member in self._roll.members.values())
        return present + self._n_backwards_forgotten

    @property
    def open_incidents(self) -> list[Event]:
        """The `opened` event of each incident that has not ended, oldest first."""
        events = (event for tracker in self._trackers.values() for event in tracker._open.values())
        return sorted(events, key=lambda event: (event.row, event.id))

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

        `keys` has each row's key, and `result` each row's answer from its own key's monitor, in
        the order of the rows, with explanations under their positions in this batch.
        The rest is as for `IncidentTracker.update`.
        """
        batch = AnsweredRows(names, readings, result, times, rows, first_row=self.n_rows)
        keys = check_keys(keys, batch.size)
        if not batch.size:
            return []
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for position, key in enumerate(keys):
            groups[key].append(position)
        row_times = self._row_times(batch)
        for key in groups:
            if key not in self._trackers:
                self._trackers[key] = IncidentTracker(alpha=self.alpha, key=key)

        found = self._call_roll(batch, keys, row_times)
        marks = {
            mark[0]: mark[1:] for mark in marks_of(result.alarms, result.extreme, result.restarts)
        }
        marked_keys = {keys[position] for position in marks}
        for key, positions in groups.items():
            own: list[Mark] = []
            if key in marked_keys:
                own = [(i, *marks[at]) for i, at in enumerate(positions) if at in marks]
            own_readings = batch.readings.take(positions, axis=0)
            found += self._trackers[key]._advance(batch, positions, own_readings, own, [])
        self._last_row, self._last_time = batch.row(-1), batch.time(-1)
        found.sort(key=lambda pair: pair[0])
        return [event for _, event in found]

    def accept(self, id: str | None = None) -> list[Event]:
        """Accept the open incident with this id, or all open incidents, and return the events.

        The monitors are not told. See `IncidentTracker.accept`.
        """
        chosen = [event for event in self.open_incidents if id in (None, event.id)]
        if id is not None and not chosen:
            raise ValueError(f"No open incident has the id {id!r}.")
        return self._accept(chosen)

    def forget(self, key: Hashable) -> list[Event]:
        """Drop all that is known of a key, if anything is.

        Its open incidents could never recover, so they are accepted, and those events returned.
        """
        if key not in self._trackers:
            return []
        events = self._accept(self._trackers[key].open_incidents)
        del self._trackers[key]
        self._n_backwards_forgotten += self._roll.forget(key).cadence.n_backwards
        return events

    def _accept(self, incidents: list[Event]) -> list[Event]:
        row, time = self._last_row, self._last_time
        return [self._trackers[event.key]._accept(event, row, time) for event in incidents]

    def _row_times(self, batch: AnsweredRows) -> Sequence[float | None]:
        if not self.n_rows:
            self._is_timed = batch.times is not None
        if batch.times is None:
            return [math.nan if self._is_timed else None] * batch.size
        if not self._is_timed:
            raise ValueError(
                "This fleet's first rows had no times, so it measures silence in rows. "
                "Pass times from the first batch on, with NaN for a row that has none."
            )
        return list(batch.times.tolist())

    def _call_roll(
        self, batch: AnsweredRows, keys: Sequence[Hashable], times: Sequence[float | None]
    ) -> list[tuple[int, Event]]:
        found = []

        def record(event: Transition, key: Hashable, position: int, rows_before: int) -> None:
            change = Change(position, event, "silent")
            found.append(
                (position, self._trackers[key]._record(change, batch, position, rows_before))
            )

        for position, (key, time) in enumerate(zip(keys, times, strict=True)):
            member, uncalled = self._roll.arrive(key, time)
            if uncalled:
                record("opened", key, position, member.n_rows - 1)
            if ("silent", None) in self._trackers[key]._open:
                record("recovered", key, position, member.n_rows - 1)
            if self._roll.anyone_due():
                for late_key, late in self._roll.call():
                    record("opened", late_key, position, late.n_rows)
        return found
