"""Each key's latest rows. Every key has as many, so a busy one does not push out a slow one's."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..report.chunk import FIRST_READING, Chunk

MOST_CELLS = 12_000_000  # 96 MB
MOST_ROWS, FEWEST_ROWS = 1_500, 2
_SPARE = 1.25  # times the keys, so that the rings are seldom made anew


class RecentRows:
    """A ring of rows for each key. One that `is_current` no longer holds gives up its ring."""

    def __init__(self, is_current: Callable[[Hashable], bool]) -> None:
        self.slots: dict[Hashable, int] = {}
        self._is_current = is_current
        self._columns: dict[Hashable, int] = {}
        self._rings = np.empty((0, MOST_ROWS, FIRST_READING))
        self._n_added = np.zeros(0, np.int64)

    @property
    def n_cells(self) -> int:
        _, depth, width = self._rings.shape
        return int(np.minimum(self._n_added, depth).sum()) * width

    def slots_of(self, keys: Sequence[Hashable]) -> NDArray[np.intp]:
        """They hold until the next call."""
        if new := [key for key in dict.fromkeys(keys) if key not in self.slots]:
            if len(self.slots) + len(new) > len(self._rings):
                in_use = set(keys)
                kept = [key for key in self.slots if key in in_use or self._is_current(key)]
                self._remake(kept, int(_SPARE * (len(kept) + len(new))))
            self.slots |= {key: slot for slot, key in enumerate(new, len(self.slots))}
        return np.fromiter(map(self.slots.__getitem__, keys), np.intp, len(keys))

    def add(self, chunk: Chunk) -> None:
        if new := [name for name in chunk.names if name not in self._columns]:
            first = FIRST_READING + len(self._columns)
            self._columns |= {name: column for column, name in enumerate(new, first)}
            self._remake(list(self.slots), len(self._rings))
        _, depth, width = self._rings.shape
        order = np.argsort(chunk.slots, kind="stable")
        slots, starts, sizes = np.unique(chunk.slots[order], return_index=True, return_counts=True)
        ranks = np.arange(len(order)) - np.repeat(starts, sizes)
        fits = ranks >= np.repeat(sizes, sizes) - depth
        order, ranks = order[fits], ranks[fits]

        rows = np.full((len(order), width), np.nan)
        rows[:, [*range(FIRST_READING), *map(self._columns.__getitem__, chunk.names)]] = (
            chunk.table[order]
        )
        own = chunk.slots[order]
        self._rings[own, (self._n_added[own] + ranks) % depth] = rows
        self._n_added[slots] += sizes

    def of_key(self, key: Hashable) -> list[Chunk]:
        """A copy of its rows, oldest first, as one chunk or none."""
        slot = self.slots.get(key)
        if slot is None or not len(table := self._unrolled(slot)):
            return []
        return [Chunk(list(self._columns), table, np.full(len(table), slot))]

    def _unrolled(self, slot: int) -> NDArray[np.float64]:
        n_added, depth = int(self._n_added[slot]), self._rings.shape[1]
        return np.asarray(self._rings[slot, np.arange(max(0, n_added - depth), n_added) % depth])

    def _remake(self, keys: list[Hashable], n_rings: int) -> None:
        width = FIRST_READING + len(self._columns)
        depth = min(max(MOST_CELLS // (n_rings * width), FEWEST_ROWS), MOST_ROWS)
        rings, n_added = np.empty((n_rings, depth, width)), np.zeros(n_rings, np.int64)
        for slot, key in enumerate(keys):
            rows = self._unrolled(self.slots[key])[-depth:]
            n_added[slot], old_width = rows.shape
            rings[slot, : len(rows), :old_width] = rows
            rings[slot, : len(rows), old_width:] = np.nan
        self.slots = {key: slot for slot, key in enumerate(keys)}
        self._rings, self._n_added = rings, n_added
