"""The rows that the report works on, and its memory of the latest ones."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..filters.result import MonitorResult
from ..incidents.batch import CheckedRows

# The columns that come before the readings, in a chunk's table and in an excerpt.
ROW, SCORE, THRESHOLD, ALARM, RESTART, TIME, FIRST_READING = range(7)

# Recent rows are kept so that an incident can be drawn with its lead-up: 48 MB at most.
MAX_HISTORY_CELLS = 6_000_000
MAX_HISTORY_CHUNKS = 1_000


@dataclass(frozen=True)
class Expected:
    """Names the column with one end of a reading's expected range."""

    name: Hashable
    end: int


@dataclass
class Chunk:
    """Consecutive rows with the same names, and the slot of each row's key.

    Times are by the rows' own wall clock.
    """

    names: list[Hashable]
    table: NDArray[np.float64]
    slots: NDArray[np.intp]

    @classmethod
    def of(
        cls, batch: CheckedRows, result: MonitorResult, slots: NDArray[np.intp], offsets: Any
    ) -> Chunk:
        expected = result.expected or {}
        names = batch.names + [Expected(name, end) for name in expected for end in (0, 1)]
        table = np.empty((batch.size, FIRST_READING + len(names)), order="F")
        table[:, ROW] = batch.rows
        table[:, SCORE] = result.scores
        table[:, THRESHOLD] = result.thresholds
        table[:, ALARM] = result.alarms
        table[:, RESTART] = result.restarts
        table[:, TIME] = np.nan if batch.times is None else batch.times + offsets
        column = FIRST_READING
        for block in batch.readings, *expected.values():
            table[:, column : column + block.shape[1]] = block
            column += block.shape[1]
        table[np.isinf(table)] = np.nan
        return cls(names, table, slots)

    @classmethod
    def join(cls, chunks: Sequence[Chunk]) -> Chunk:
        if len(chunks) == 1:
            return chunks[0]
        table = np.concatenate([chunk.table for chunk in chunks])
        return cls(chunks[0].names, table, np.concatenate([chunk.slots for chunk in chunks]))

    def last(self, count: int) -> Chunk:
        if count >= len(self.table):
            return self
        return Chunk(self.names, self.table[-count:].copy(), self.slots[-count:].copy())

    def positions_of(self, slot: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.slots == slot)

    def select(self, positions: NDArray[Any], names: Sequence[Hashable]) -> NDArray[np.float64]:
        """Some rows, with these readings only. One that the chunk lacks is NaN."""
        selected = np.full((len(positions), FIRST_READING + len(names)), np.nan)
        selected[:, :FIRST_READING] = self.table[positions, :FIRST_READING]
        for column, name in enumerate(names, start=FIRST_READING):
            if name in self.names:
                selected[:, column] = self.table[positions, FIRST_READING + self.names.index(name)]
        return selected


class History:
    """The latest chunks, of all keys together."""

    def __init__(self) -> None:
        self._chunks: deque[Chunk] = deque()
        self._n_rows = 0
        self._n_cells = 0

    def add(self, chunk: Chunk, rows_wanted: int) -> None:
        chunk = chunk.last(min(rows_wanted, MAX_HISTORY_CELLS // chunk.table.shape[1]))
        self._chunks.append(chunk)
        self._n_rows += len(chunk.table)
        self._n_cells += chunk.table.size
        while len(self._chunks) > 1 and (
            self._n_rows - len(self._chunks[0].table) >= rows_wanted
            or self._n_cells > MAX_HISTORY_CELLS
            or len(self._chunks) > MAX_HISTORY_CHUNKS
        ):
            oldest = self._chunks.popleft().table
            self._n_rows -= len(oldest)
            self._n_cells -= oldest.size

    def latest(self, slot: int, names: Sequence[Hashable], count: int) -> NDArray[np.float64]:
        """Up to `count` of a key's latest rows, oldest first."""
        pieces = [np.empty((0, FIRST_READING + len(names)))]
        for chunk in reversed(self._chunks):
            if count <= 0:
                break
            positions = chunk.positions_of(slot)[-count:]
            if len(positions):
                pieces.append(chunk.select(positions, names))
                count -= len(positions)
        return np.concatenate(pieces[::-1])
