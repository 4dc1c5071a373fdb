"""The rows around one incident."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..incidents import Event
from .chunk import OFFSET, ROW, TIME, Chunk, Expected, rows_before

ROWS_BEFORE, ROWS_AFTER = 90, 40
# Of a long incident, this many rows are kept from its start, around its page, and at its end.
STRETCH = 100
LONGEST_LEAD_UP = 5_000
MOST_FEATURES = 5


def beginning(opened: Event) -> tuple[float, int]:
    """Orders incidents by when they began, which in a file sorted by key is not by their rows."""
    return next((t for t in (opened.since, opened.time) if t is not None), -math.inf), opened.row


def keys_of(event: Event) -> Sequence[Hashable]:
    return event.keys or [event.key]


class Excerpt:
    """An incident's events, and its key's rows from before the fault until after it.

    The table has three columns for each feature: its reading, and the low and high expected of it.
    `places` counts the key's rows, from 0 at the first that is not before the page. A group is
    shown by its first key. `past` has the rows so far, but for a `chunk` that `extend` will get.
    """

    def __init__(
        self,
        opened: Event,
        slot: int,
        past: Sequence[Chunk] = (),
        chunk: Chunk | None = None,
        closed: Event | None = None,
    ) -> None:
        self.opened, self.closed = opened, closed
        self.key, self.slot = keys_of(opened)[0], slot
        self.features = [f for f in opened.features if not isinstance(f.value, str)][:MOST_FEATURES]
        self.names: list[Hashable] = [
            name for f in self.features for name in (f.name, *(Expected(f.name, i) for i in (0, 1)))
        ]
        self.start = 1 - (opened.wrong_rows or 1)  # the place of the first wrong row
        wanted = min(2 * (ROWS_BEFORE - self.start), LONGEST_LEAD_UP)
        table = rows_before([*past, chunk] if chunk else past, opened.row, slot, self.names, wanted)
        if opened.since is not None and opened.kind != "silent":
            earlier = np.flatnonzero(table[:, TIME] < opened.since)
            self.start = int(earlier[-1]) + 1 - len(table) if len(earlier) else self.start
        self.table: NDArray[np.float64] = table[self.start - ROWS_BEFORE :]
        self.places = np.arange(-len(self.table), 0)
        self.n_after = 0
        self._leave_out_the_middle()
        for earlier_chunk in past:
            if earlier_chunk.table[-1, ROW] >= opened.row:  # a group's opening comes a step late
                self.extend(earlier_chunk)

    def extend(self, chunk: Chunk) -> None:
        if self.n_after == ROWS_AFTER:
            return
        rows = chunk.table[:, ROW]
        positions = np.flatnonzero((chunk.slots == self.slot) & (rows >= self.opened.row))
        if self.closed is not None:
            during = int(np.count_nonzero(rows[positions] <= self.closed.row))
            positions = positions[: during + ROWS_AFTER - self.n_after]
            self.n_after += len(positions) - during
        next_place = self.places.max(initial=-1) + 1
        self.places = np.concatenate([self.places, next_place + np.arange(len(positions))])
        self.table = np.concatenate([self.table, chunk.select(positions, self.names)])
        self._leave_out_the_middle()

    def is_wrong(self) -> NDArray[np.bool_]:
        """For each row. This leaves out the wait for a recovery."""
        wrong = self.places >= self.start
        if closed := self.closed:
            wrong &= self.table[:, ROW] <= closed.row
            if closed.wrong_rows and self.has_page:
                wrong &= self.places < self.start + closed.wrong_rows
        return wrong

    @property
    def has_page(self) -> bool:
        """Whether the rows reach back to the page, which may have been in an earlier run."""
        return bool(len(self.table) and self.table[0, ROW] <= self.opened.row)

    def offset_near(self, time: float) -> float | None:
        """How far the wall clock was ahead of UTC, in the nearest row."""
        distances = np.abs(self.table[:, TIME] - time)
        is_known = np.isfinite(distances).any()
        return self.table.item(int(np.nanargmin(distances)), OFFSET) if is_known else None

    def _leave_out_the_middle(self) -> None:
        places = self.places
        keep = (places < self.start + STRETCH) | (abs(places) <= STRETCH // 2)
        keep[-STRETCH - ROWS_AFTER :] = True
        self.table, self.places = self.table[keep], places[keep]
