"""All that the page shows, gathered a chunk at a time."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..incidents import Event
from .chunk import OFFSET, TIME, Chunk, RowBuffer
from .excerpt import LONGEST_LEAD_UP, Excerpt, beginning, keys_of
from .timeline import MAX_KEYS, NO_SLOT, ScoreTimeline

# The page draws this many of the latest incidents that are open, and of those that have ended.
DRAWN = 100


class Findings:
    def __init__(self, rates: Collection[str]) -> None:
        self.rates = rates
        self.timeline = ScoreTimeline()
        self.slots: dict[Hashable, int] = {}
        self.has_keys = self.has_unlisted_keys = False
        self.excerpts: dict[str, Excerpt] = {}
        self.by_kind: Counter[str] = Counter()
        self.by_key: dict[Hashable, Counter[str]] = defaultdict(Counter)
        self.still_open: dict[str, Event] = {}
        # Of the rows' wall clock from UTC: one, or some of several.
        self.offsets: set[float] = set()
        self.last_offset = 0.0
        self.n_opened_earlier = 0
        self._recent = RowBuffer()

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
            if len(offsets := chunk.table[np.isfinite(chunk.table[:, TIME]), OFFSET]):
                self.last_offset = offsets.item(-1)
                self.offsets |= {offsets.min(), offsets.max()} if len(self.offsets) < 2 else set()
        if events:
            self._add_events(events, chunk)
        if chunk is not None:
            for excerpt in self.excerpts.values():
                excerpt.slot = self._slot_of(excerpt.opened)  # its key's first row may be here
                excerpt.extend(chunk)
            self._recent.add(chunk, LONGEST_LEAD_UP * len(self.slots))

    def _add_events(self, events: Sequence[Event], chunk: Chunk | None) -> None:
        for event in events:
            self._count(event)
        endings = {id: one.closed for id, one in self.excerpts.items() if one.closed}
        endings |= {event.id: event for event in events if event.event != "opened"}
        openings = [excerpt.opened for excerpt in self.excerpts.values()]
        openings += [event for event in events if event.event == "opened"]
        # One that has just ended is kept, however long ago it opened.
        ended = (event for event in openings if event.id in endings)
        kept = heapq.nlargest(DRAWN, ended, lambda e: (endings[e.id].time or 0, endings[e.id].row))
        kept += heapq.nlargest(DRAWN, (e for e in openings if e.id not in endings), beginning)
        self.excerpts = {
            e.id: self.excerpts.get(e.id) or Excerpt(e, self._slot_of(e), [*self._recent], chunk)
            for e in kept
        }
        for id, excerpt in self.excerpts.items():
            excerpt.closed = endings.get(id)

    def _count(self, event: Event) -> None:
        opening = self.still_open.pop(event.id, None)
        opened_earlier = event.event != "opened" and opening is None
        self.n_opened_earlier += opened_earlier
        self.timeline.mark(event, opened_earlier=opened_earlier)
        if event.event == "opened":
            self.still_open[event.id] = event
            self.by_kind[event.kind] += 1
        # A group's ending also names the keys that joined later.
        for key in (
            () if opened_earlier else {*keys_of(event)} - {*(keys_of(opening) if opening else ())}
        ):
            if key in self.slots or len(self.by_key) < MAX_KEYS:
                self.by_key[key][event.kind] += 1

    def _slot_of(self, event: Event) -> int:
        return self.slots.get(keys_of(event)[0] if self.has_keys else None, -1)

    def _slot(self, key: Hashable) -> int:
        if key not in self.slots:
            if len(self.slots) == MAX_KEYS:
                self.has_unlisted_keys = True
                return NO_SLOT
            self.slots[key] = len(self.slots)
            self.timeline.reserve(len(self.slots))
        return self.slots[key]
