"""The spacing of a stream's rows, and gaps far beyond it."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from .habit import BEYOND_HABIT, Habit

# A silence is at least this many times the mean gap. Random arrivals reach it once in 10^8 gaps.
MIN_SILENT_SPACINGS = 20
# The gaps that a stream needs before it is judged.
MIN_GAPS = 20
# A silence changes the sums after it, so they are worked out this far ahead and no further.
LOOKAHEAD_ROWS = 4_096
MIN_ROWS_FOR_ARRAYS = 32


class Cadence:
    """Gaps between rows. Rows with equal times make no gap, so a coarse clock does no harm."""

    def __init__(self) -> None:
        self.last = self.before_last = math.nan
        self.total = 0.0
        self.n_gaps = 0
        self.n_backwards = 0
        self.habit = Habit()

    def limit(self) -> float:
        """The longest gap that is not a silence."""
        if self.n_gaps < MIN_GAPS:
            return math.inf
        spacing = self.total / self.n_gaps
        return max(MIN_SILENT_SPACINGS * spacing, self.habit.tolerance(self.n_gaps, spacing))

    def add_gap(self, gap: float) -> bool:
        """Learn a gap, in any unit, and say whether it was a silence."""
        if not gap > 0:
            return False
        if self.n_gaps:
            spacing = self.total / self.n_gaps
            if gap * BEYOND_HABIT > MIN_SILENT_SPACINGS * spacing:
                silent = gap > self.limit()
                self.habit.learn(gap, self.n_gaps, spacing, fault=silent)
                if silent:
                    return True
        self.total += gap
        self.n_gaps += 1
        return False

    def add_delay(self, delay: float) -> None:
        """Learn of a silence that left no gap in the rows' own times."""
        self.habit.learn(delay, self.n_gaps, self.total / self.n_gaps, fault=True)

    def step(self, time: float) -> bool:
        """Take a row's time, or NaN, and say whether a silence came before it."""
        if time < self.last:
            self.n_backwards += 1
        # From the later of two rows, so that the return from one stray early time is no silence.
        gap = time - (self.before_last if self.before_last > self.last else self.last)
        self.before_last, self.last = self.last, time
        return self.add_gap(gap)

    def scan(self, times: NDArray[np.float64]) -> list[int]:
        """The positions for which `step` would be true."""
        if len(times) < MIN_ROWS_FOR_ARRAYS:
            return [position for position, time in enumerate(times.tolist()) if self.step(time)]
        known = np.concatenate(([self.before_last, self.last], times))
        before_last, last = known[:-2], known[1:-1]
        self.before_last, self.last = times[-2:].tolist()
        self.n_backwards += int(np.count_nonzero(times < last))
        gaps = times - np.where(before_last > last, before_last, last)
        (positions,) = (gaps > 0).nonzero()
        gaps = gaps[positions]

        silences, done = [], 0
        while done < len(gaps):
            ahead = gaps[done : done + LOOKAHEAD_ROWS]
            index = self._add_until_silence(ahead)
            if index is None:
                done += len(ahead)
            else:
                silences.append(int(positions[done + index]))
                done += index + 1
        return silences

    def _add_until_silence(self, gaps: NDArray[np.float64]) -> int | None:
        # `cumsum` adds in order, so these totals match those of `add_gap` to the last bit.
        totals = np.cumsum(np.concatenate(([self.total], gaps)))
        first = self.n_gaps
        spacings = totals[:-1] / np.maximum(np.arange(first, first + len(gaps)), 1)
        for index in np.flatnonzero(gaps * BEYOND_HABIT > MIN_SILENT_SPACINGS * spacings).tolist():
            self.total, self.n_gaps = float(totals[index]), first + index
            if self.add_gap(float(gaps[index])):
                return int(index)
        self.total, self.n_gaps = float(totals[-1]), first + len(gaps)
        return None
