"""The rows around one incident."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..incidents import Event
from .chunk import ROW, Chunk, History

# More than it takes to name a stuck sensor, so that the drawing shows it working first.
ROWS_BEFORE = 90
ROWS_AFTER = 40
# Of a long incident, the start and the end are drawn.
HEAD_ROWS = ROWS_BEFORE + 100
TAIL_ROWS = 60 + ROWS_AFTER


class Excerpt:
    """An incident's events, and its key's rows from before it opened until after it ended."""

    def __init__(self, opened: Event, slot: int, chunk: Chunk | None, history: History) -> None:
        self.opened = opened
        self.closed: Event | None = None
        self.slot = slot
        self.names = [feature.name for feature in opened.features]
        self.table: NDArray[np.float64] = history.latest(slot, self.names, ROWS_BEFORE)
        if chunk is not None:
            earlier = np.flatnonzero((chunk.slots == slot) & (chunk.table[:, ROW] < opened.row))
            lead_up = chunk.select(earlier[-ROWS_BEFORE:], self.names)
            self.table = np.concatenate([self.table, lead_up])[-ROWS_BEFORE:]
        self.n_left_out = 0  # rows between the head and the tail
        self._n_after = 0

    def extend(self, chunk: Chunk) -> None:
        if self._n_after == ROWS_AFTER:
            return
        rows = chunk.table[:, ROW]
        positions = np.flatnonzero((chunk.slots == self.slot) & (rows >= self.opened.row))
        if self.closed is not None:
            during = int(np.count_nonzero(rows[positions] <= self.closed.row))
            positions = positions[: during + ROWS_AFTER - self._n_after]
            self._n_after += len(positions) - during
        if not len(positions):
            return
        table = np.concatenate([self.table, chunk.select(positions, self.names)])
        if (surplus := len(table) - HEAD_ROWS - TAIL_ROWS) > 0:
            table = np.concatenate([table[:HEAD_ROWS], table[-TAIL_ROWS:]])
            self.n_left_out += surplus
        self.table = table
