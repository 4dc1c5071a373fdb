"""The rows around one incident."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..incidents import Event
from .chunk import ROW, TIME, Chunk, Expected, History

# More than it takes to name a stuck sensor, so that the drawing shows it working first.
ROWS_BEFORE = 90
ROWS_AFTER = 40
# Of a long incident, the start and the end are drawn.
HEAD_ROWS = ROWS_BEFORE + 100
TAIL_ROWS = 60 + ROWS_AFTER
MOST_FEATURES = 5


class Excerpt:
    """An incident's events, and its key's rows from before it opened until after it ended.

    The table has three columns for each feature: its reading, and the low and high expected of it.
    """

    def __init__(self, opened: Event, slot: int, chunk: Chunk | None, history: History) -> None:
        self.opened = opened
        self.closed: Event | None = None
        self.slot = slot
        self.features = [f for f in opened.features if not isinstance(f.value, str)][:MOST_FEATURES]
        self.names = [
            name for f in self.features for name in (f.name, *(Expected(f.name, i) for i in (0, 1)))
        ]
        self.table: NDArray[np.float64] = history.latest(slot, self.names, ROWS_BEFORE)
        if chunk is not None:
            own = chunk.positions_of(slot)
            earlier = own[chunk.table[own, ROW] < opened.row]
            lead_up = chunk.select(earlier[-ROWS_BEFORE:], self.names)
            self.table = np.concatenate([self.table, lead_up])[-ROWS_BEFORE:]
        self.n_left_out = 0  # rows between the head and the tail
        self._n_after = 0

    def extend(self, chunk: Chunk) -> None:
        if self._n_after == ROWS_AFTER:
            return
        rows = chunk.table[:, ROW]
        positions = chunk.positions_of(self.slot)
        positions = positions[rows[positions] >= self.opened.row]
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

    def wrong_span(self) -> tuple[int, int]:
        """The positions of the first wrong row, and of the row after the last."""
        rows, opened, closed = self.table[:, ROW], self.opened, self.closed
        start = int(np.searchsorted(rows, opened.row))
        stop = int(np.searchsorted(rows, closed.row, "right")) if closed else len(rows)
        is_own_row = start < len(rows) and rows[start] == opened.row
        if is_own_row and opened.time is not None and self.table[start, TIME] < opened.time:
            return start + 1, stop  # the clock showed the silence, after this row
        if is_own_row and opened.wrong_rows:
            start -= opened.wrong_rows - 1
            if closed and closed.wrong_rows:
                stop = start + closed.wrong_rows
                stop = max(min(stop, HEAD_ROWS), stop - self.n_left_out)
        return max(start, 0), stop
