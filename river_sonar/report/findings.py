"""All that the page shows, gathered a chunk at a time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..incidents import Event
from ..incidents.events import Kind
from .chunk import Chunk, History
from .excerpt import ROWS_BEFORE, Excerpt
from .timeline import MAX_KEYS, NO_SLOT, Timeline

# The page draws this many of the latest incidents that are open, and of those that have ended.
DRAWN = 100
# History kept, as a multiple of the lead-up, because keys do not all send at the same rate.
HISTORY_SLACK = 4


class Findings:
    def __init__(self) -> None:
        self.timeline = Timeline()
        self.slots: dict[Hashable, int] = {}
        self.has_keys = False
        self.has_unlisted_keys = False
        self.excerpts: dict[str, Excerpt] = {}
        self.by_kind: Counter[Kind] = Counter()
        self.by_key: dict[Hashable, Counter[Kind]] = defaultdict(Counter)
        self.still_open: dict[str, Event] = {}
        self.offsets: set[float] = set()  # from UTC, of the rows' wall clock
        self.n_opened_earlier = 0
        self._history = History()

    def slots_of(self, keys: Sequence[Hashable] | None, size: int) -> NDArray[np.intp]:
        if keys is None:
            return np.full(size, self._slot(None), dtype=np.intp)
        self.has_keys = True
        slots = {key: self._slot(key) for key in dict.fromkeys(keys)}
        return np.fromiter(map(slots.__getitem__, keys), dtype=np.intp, count=size)

    def add(self, chunk: Chunk | None, events: Sequence[Event]) -> None:
        """Take rows, and the events up to the last of them."""
        if chunk is not None:
            self.timeline.add(chunk)
        for event in events:
            self._count(event)
        ended = {event.id: event for event in events if event.event != "opened"}
        openings = [event for event in events if event.event == "opened"]
        for event in self._latest(openings):
            slot = self.slots.get(event.key if self.has_keys else None, -1)
            self.excerpts[event.id] = Excerpt(event, slot, chunk, self._history)
        for id in ended.keys() & self.excerpts.keys():
            self.excerpts[id].closed = ended[id]
        if events:
            # One that has just ended is kept, however long ago it opened.
            in_order = sorted(self.excerpts.values(), key=lambda e: (e.closed or e.opened).row)
            kept = {event.id for event in self._latest([e.opened for e in in_order])}
            self.excerpts = {id: e for id, e in self.excerpts.items() if id in kept}
        if chunk is not None:
            for excerpt in self.excerpts.values():
                excerpt.extend(chunk)
            self._history.add(chunk, HISTORY_SLACK * ROWS_BEFORE * len(self.slots))

    def _latest(self, openings: list[Event]) -> list[Event]:
        still_open = [event for event in openings if event.id in self.still_open]
        ended = [event for event in openings if event.id not in self.still_open]
        return sorted(still_open[-DRAWN:] + ended[-DRAWN:], key=lambda event: event.row)

    def _count(self, event: Event) -> None:
        opened_earlier = event.event != "opened" and event.id not in self.still_open
        self.n_opened_earlier += opened_earlier
        self.timeline.mark(event, opened_earlier=opened_earlier)
        if event.event == "opened":
            self.still_open[event.id] = event
            self.by_kind[event.kind] += 1
            if event.key in self.slots:
                self.by_key[event.key][event.kind] += 1
        else:
            self.still_open.pop(event.id, None)

    def _slot(self, key: Hashable) -> int:
        if key not in self.slots:
            if len(self.slots) == MAX_KEYS:
                self.has_unlisted_keys = True
                return NO_SLOT
            self.slots[key] = len(self.slots)
            self.timeline.reserve(len(self.slots))
        return self.slots[key]
