"""A stream of any length, summed up in a fixed number of buckets of rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..incidents import Event
from ..incidents.events import KINDS
from .chunk import ALARM, OFFSET, RESTART, ROW, SCORE, THRESHOLD, TIME, Chunk

BUCKETS = 1_024
BUCKETS_PER_KEY = 64
# Keys after this many count in the totals, but are not listed and have no rows drawn.
MAX_KEYS = 50_000
NO_SLOT = MAX_KEYS


class ScoreTimeline:
    """When the rows outgrow the buckets, neighbours merge and each covers twice as many."""

    def __init__(self) -> None:
        self.first_row = 0
        self.last_row = 0
        self.width = 1
        self.n_rows = 0
        self.highest = np.full(BUCKETS, np.nan)
        self.lowest = np.full(BUCKETS, np.nan)
        self.earliest = np.full(BUCKETS, np.nan)
        self.latest = np.full(BUCKETS, np.nan)
        self.sums = np.zeros((2, BUCKETS))  # of scores, and of thresholds
        self.counts = np.zeros((2, BUCKETS))
        self.alarms = np.zeros(BUCKETS)
        self.restarts = np.zeros(BUCKETS)
        self.opened = np.zeros((len(KINDS), BUCKETS))
        self.closed = np.zeros((len(KINDS), BUCKETS))
        self.key_rows = np.zeros((0, BUCKETS_PER_KEY), dtype=np.int64)
        self.key_alarms = np.zeros((0, BUCKETS_PER_KEY), dtype=np.int64)
        self.key_is_ready = np.zeros(0, bool)

    @property
    def n_buckets(self) -> int:
        """Buckets in use."""
        return (self.last_row - self.first_row) // self.width + 1

    @property
    def is_in_order(self) -> bool:
        """Whether the times rise over the run, but for small steps back."""
        times = self.earliest[np.isfinite(self.earliest)] / 2  # a span may overflow
        return not len(times) or bool(
            (np.diff(times) >= -np.ptp(times) / 10).all() and times[0] <= times[-1]
        )

    def add(self, chunk: Chunk) -> None:
        table = chunk.table
        rows = table[:, ROW].astype(np.int64)
        if not self.n_rows:
            self.first_row = int(rows[0])
        self.n_rows += len(rows)
        self.last_row = int(rows[-1])
        while self.n_buckets > BUCKETS:
            self._merge_neighbours()

        buckets = (rows - self.first_row) // self.width
        starts = np.flatnonzero(np.diff(buckets, prepend=-1))

        def fold(into: NDArray[Any], combine: np.ufunc, values: NDArray[Any]) -> None:
            into[buckets[starts]] = combine(into[buckets[starts]], combine.reduceat(values, starts))

        fold(self.highest, np.fmax, table[:, SCORE])
        fold(self.lowest, np.fmin, table[:, SCORE])
        fold(self.earliest, np.fmin, table[:, TIME] + table[:, OFFSET])
        fold(self.latest, np.fmax, table[:, TIME] + table[:, OFFSET])
        fold(self.alarms, np.add, table[:, ALARM])
        fold(self.restarts, np.add, table[:, RESTART])
        for index, column in enumerate((SCORE, THRESHOLD)):
            fold(self.sums[index], np.add, np.nan_to_num(table[:, column]))
            fold(self.counts[index], np.add, np.isfinite(table[:, column]).astype(float))
        self._add_keys(chunk, buckets // (BUCKETS // BUCKETS_PER_KEY))

    def mark(self, event: Event, *, opened_earlier: bool = False) -> None:
        kind = KINDS.index(event.kind)
        bucket = min(max(event.row - self.first_row, 0) // self.width, self.n_buckets - 1)
        (self.opened if event.event == "opened" else self.closed)[kind, bucket] += 1
        self.opened[kind, 0] += opened_earlier

    def means(self) -> NDArray[np.float64]:
        """The mean score and the mean threshold of each bucket in use."""
        return (self.sums / np.where(self.counts > 0, self.counts, np.nan))[:, : self.n_buckets]

    def any_open(self, kind: str) -> NDArray[np.bool_]:
        opened, closed = self.opened[KINDS.index(kind)], self.closed[KINDS.index(kind)]
        return np.asarray(np.cumsum(opened - closed) + closed > 0)[: self.n_buckets]

    def reserve(self, n_keys: int) -> None:
        if n_keys > len(self.key_rows):
            room = ((0, min(2 * n_keys, MAX_KEYS) - len(self.key_rows)), (0, 0))
            self.key_rows = np.pad(self.key_rows, room)
            self.key_alarms = np.pad(self.key_alarms, room)
            self.key_is_ready = np.pad(self.key_is_ready, room[0])

    def _add_keys(self, chunk: Chunk, buckets: NDArray[Any]) -> None:
        listed = chunk.slots != NO_SLOT
        cells = (chunk.slots * BUCKETS_PER_KEY + buckets)[listed]
        np.add.at(self.key_rows.reshape(-1), cells, 1)
        np.add.at(self.key_alarms.reshape(-1), cells[chunk.table[listed, ALARM] > 0], 1)
        self.key_is_ready[chunk.slots[listed & np.isfinite(chunk.table[:, THRESHOLD])]] = True

    def _merge_neighbours(self) -> None:
        self.width *= 2
        for array in self.highest, self.latest:
            _halve(array, np.fmax, np.nan)
        for array in self.lowest, self.earliest:
            _halve(array, np.fmin, np.nan)
        totals = [self.sums, self.counts, self.alarms, self.restarts, self.opened, self.closed]
        for total in *totals, self.key_rows, self.key_alarms:
            _halve(total, np.add, 0)


def _halve(array: NDArray[Any], combine: np.ufunc, empty: float) -> None:
    half = array.shape[-1] // 2
    array[..., :half] = combine(array[..., 0::2], array[..., 1::2])
    array[..., half:] = empty
