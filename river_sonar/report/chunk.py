"""The rows that the report works on, and its memory of the latest ones."""

from __future__ import annotations

import datetime as dt
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..run.rows import Answers
from ..times import Clock

# The columns that come before the readings, in a chunk's table and in an excerpt.
ROW, SCORE, THRESHOLD, ALARM, RESTART, TIME, OFFSET, FIRST_READING = range(8)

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
    """Consecutive rows with the same names, and the slot of each row's key."""

    names: list[Hashable]
    table: NDArray[np.float64]
    slots: NDArray[np.intp]

    @classmethod
    def of(cls, answers: Answers, zone: dt.tzinfo | None, slots: NDArray[np.intp]) -> Chunk:
        """Its times are drawn on this zone's clock or, with none, on each row's own."""
        result, times, offsets = answers.result, answers.seconds, answers.offsets
        expected = result.expected or {}
        names = [*answers.names, *(Expected(name, end) for name in expected for end in (0, 1))]
        if times is None:
            times = np.full(len(slots), np.nan)
        elif zone is not None:
            offsets = Clock(zone).read_all(times)[1] - times
        offsets = np.zeros(len(slots)) if offsets is None else np.nan_to_num(offsets)
        verdicts = result.scores, result.thresholds, result.alarms, result.restarts
        readings = answers.values, *expected.values()
        table = np.column_stack([answers.rows, *verdicts, times, offsets, *readings])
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

    def select(self, positions: NDArray[Any], names: Sequence[Hashable]) -> NDArray[np.float64]:
        """Some rows, with these readings only. One that the chunk lacks is NaN."""
        selected = np.full((len(positions), FIRST_READING + len(names)), np.nan)
        selected[:, :FIRST_READING] = self.table[positions, :FIRST_READING]
        for column, name in enumerate(names, start=FIRST_READING):
            if name in self.names:
                selected[:, column] = self.table[positions, FIRST_READING + self.names.index(name)]
        return selected


class RowBuffer:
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

    def __iter__(self) -> Iterator[Chunk]:
        return iter(self._chunks)


def rows_before(
    chunks: Sequence[Chunk], row: int, slot: int, names: Sequence[Hashable], count: int
) -> NDArray[np.float64]:
    """Up to `count` of a key's rows just before `row`."""
    pieces = [np.empty((0, FIRST_READING + len(names)))]
    for chunk in reversed(chunks):
        positions = np.flatnonzero(chunk.slots == slot)
        positions = positions[chunk.table[positions, ROW] < row][-count:]
        if len(positions):
            pieces.append(chunk.select(positions, names))
        if not (count := count - len(positions)):
            break
    return np.concatenate(pieces[::-1])
