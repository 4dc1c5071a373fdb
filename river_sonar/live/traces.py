"""The rows that the live page draws: each key's latest, and those around each incident."""

import copy
import datetime as dt
import threading
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..incidents import Event
from ..records import Record
from ..report.chunk import FIRST_READING, ROW, Chunk, Expected
from ..report.excerpt import Excerpt, keys_of
from ..run.rows import Answers
from ..run.run import Run
from ..times import zone_of
from .recent import RecentRows

# Further incidents are drawn from their key's latest rows.
MOST_OPEN, MOST_ENDED = 500, 200


class Traces:
    """The service's viewer. It has a lock of its own, and hands out copies."""

    def __init__(self, run: Run) -> None:
        self.n_changes = self.n_events = 0
        self._run, self._lock = run, threading.Lock()
        self._recent = RecentRows(lambda key: not run.is_fleet or key in run.model)
        self._open: dict[str, Excerpt] = {}
        self._ended: dict[str, Excerpt] = {}  # the latest to end is last

    def add_rows(self, answers: Answers) -> None:
        if not len(answers):
            self.add_events(answers.events)
            return
        zone = zone_of(self._run.settings.timezone) or dt.UTC
        with self._lock:
            slots = self._recent.slots_of(answers.keys or [None] * len(answers))
            chunk = Chunk.of(answers, zone, slots)
            self._follow(answers.events, chunk)
            present = set(slots.tolist())
            for excerpt in [*self._open.values(), *self._ended.values()]:
                excerpt.slot = self._slot_of(excerpt.key)
                if excerpt.slot in present:
                    excerpt.extend(chunk)
            self._recent.add(chunk)
            self.n_changes += 1

    def add_events(self, events: list[Event]) -> None:
        with self._lock:
            self._follow(events, None)

    def excerpt(self, opened: Event, closed: Event | None) -> Excerpt:
        with self._lock:
            if kept := self._open.get(opened.id) or self._ended.get(opened.id):
                excerpt = copy.copy(kept)  # its arrays are replaced, and never changed
                excerpt.opened, excerpt.closed = opened, closed
                return excerpt
            excerpt = self._new_excerpt(opened, None, closed)
        # The rows after its end would show nothing of it.
        return Excerpt(opened, -1, closed=closed) if closed and not excerpt.has_page else excerpt

    def rows_of(self, key: Hashable) -> Chunk | None:
        with self._lock:
            return next(iter(self._recent.of_key(key)), None)

    def _follow(self, events: list[Event], chunk: Chunk | None) -> None:
        endings = {event.id: event for event in events if event.event != "opened"}
        drawn = set(list(endings)[-MOST_ENDED:])
        for id, event in endings.items():
            if excerpt := self._open.pop(id, None):
                excerpt.closed, self._ended[id] = event, excerpt
        for event in events:
            if event.event != "opened" or event.id in self._open or event.id in self._ended:
                continue
            if event.id in drawn:
                self._ended[event.id] = self._new_excerpt(event, chunk, endings[event.id])
            elif event.id not in endings and len(self._open) < MOST_OPEN:
                self._open[event.id] = self._new_excerpt(event, chunk, None)
        for id in list(self._ended)[:-MOST_ENDED]:
            del self._ended[id]
        self.n_events += len(events)
        self.n_changes += len(events)

    def _new_excerpt(self, opened: Event, chunk: Chunk | None, closed: Event | None) -> Excerpt:
        key = keys_of(opened)[0]
        return Excerpt(opened, self._slot_of(key), self._recent.of_key(key), chunk, closed)

    def _slot_of(self, key: Hashable) -> int:
        return self._recent.slots.get(key, -1)

    # What a restart keeps.

    def record(self, most_cells: float) -> Record:
        """The keys' latest rows are left out if they have more cells than this."""
        with self._lock:
            incidents = {
                id: [one.key, one.table, one.places, one.start, one.n_after]
                for id, one in (self._ended | self._open).items()
            }
            keys = self._recent.slots if self._recent.n_cells <= most_cells else ()
            chunks = {key: chunk for key in keys for chunk in self._recent.of_key(key)}
        names = next((chunk.names for chunk in chunks.values()), [])
        return {
            "incidents": incidents,
            "names": [[*vars(n).values()] if isinstance(n, Expected) else [n] for n in names],
            "rows": [[key, chunk.table] for key, chunk in chunks.items()],
        }

    def restore(self, record: Any) -> None:
        """Before any row. Those after the run's checkpoint are left out, as they come again."""
        run = self._run
        names = [Expected(*parts) if parts[1:] else parts[0] for parts in record["names"]]
        tables = {key: table[table[:, ROW] < run.n_rows] for key, table in record["rows"]}
        if any(table.shape[1:] != (FIRST_READING + len(names),) for table in tables.values()):
            raise ValueError("its rows do not fit their names")
        if sizes := [len(table) for table in tables.values()]:
            slots = np.repeat(self._recent.slots_of(list(tables)), sizes)
            self._recent.add(Chunk(names, np.concatenate(list(tables.values())), slots))

        incidents = {incident.id: incident for incident in run.incidents}
        for id, (key, table, places, start, n_after) in record["incidents"].items():
            if incident := incidents.get(id):
                excerpt = Excerpt(incident.opened, -1, closed=incident.ended)
                if table.shape != (len(places), excerpt.table.shape[1]):
                    raise ValueError("an incident's rows do not fit its readings")
                is_kept = table[:, ROW] < run.n_rows
                excerpt.table, excerpt.places = table[is_kept], places[is_kept]
                excerpt.key, excerpt.start, excerpt.n_after = key, int(start), int(n_after)
                (self._ended if incident.ended else self._open)[id] = excerpt
