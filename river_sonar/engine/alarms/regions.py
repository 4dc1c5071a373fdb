"""Where earlier runs of alarms lay, so that a filter knows one that comes again."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import pairwise
from numbers import Real
from statistics import median
from typing import Any

import numpy as np

from ...arrays import FloatArray
from ..readings import Row

MOST_MODES = _MOST_ROUTINES = 8
FEWEST_ROWS = 32  # that say where a mode lies
_MARGIN = 0.75  # widths past the middle nine tenths, which is four standard deviations of noise
SHORTEST_RUN = 6
ON_TIME_VISITS, VISITS = 3, 6  # that make a routine, if they come by the clock and if not
_YOUNG = 4  # warm-ups, for which the threshold is too high to show every run
_JITTER = 0.1  # of the gap between two visits, by which one may be early or late
_REACH = 3.0  # median steps from the nearest known row, which is 2.8 standard deviations of noise


class Region:
    """Some rows, and one or more boxes around their numbers."""

    rows: Sequence[Row]

    def holds(self, rows: Sequence[Row]) -> bool:
        """Whether each of these rows lies in a box. A missing reading fits any."""
        numbers = [x for x in map(_numbers_of, rows) if x]
        if not numbers or not all(x.keys() <= self._names.keys() for x in numbers):
            return False
        table = self._table(numbers)[:, None]
        is_outside = np.any((table < self._lows) | (table > self._highs), axis=2)  # by row and box
        return not np.all(is_outside, axis=1).any()

    def restored(self, fields: object = None) -> None:
        numbers = list(map(_numbers_of, self.rows))
        self._names = dict.fromkeys(name for x in numbers for name in x)
        with np.errstate(all="ignore"):
            self._lows, self._highs = self._boxes(self._table(numbers))

    def _boxes(self, table: FloatArray) -> tuple[FloatArray, FloatArray]:
        raise NotImplementedError

    def _table(self, numbers: Sequence[Row]) -> FloatArray:
        cells = [[x.get(name, np.nan) for name in self._names] for x in numbers]
        return np.array(cells, float).reshape(len(numbers), len(self._names))


class Mode(Region):
    """Rows that were accepted as normal. They are kept for `life` rows after each use.

    A detector knows only its last few thousand rows. Without these, each return to an older mode
    would alarm for the whole patience again.
    """

    def __init__(self, rows: Sequence[Row] = (), life: float = 0.0, used_at: int = 0) -> None:
        self.rows, self.life, self.used_at = rows, life, used_at
        self.restored()

    def _boxes(self, table: FloatArray) -> tuple[FloatArray, FloatArray]:
        """One around them all."""
        ends = [np.nanquantile(column, [0.05, 0.95], method="nearest") for column in table.T]
        low, high = np.reshape(ends, (-1, 2)).T
        return low - _MARGIN * (high - low), high + _MARGIN * (high - low)


class Routine(Region):
    """A run that ends by itself, and has come since the stream's start, such as a nightly job's.

    Its rows are too few for the detector to learn, and a threshold above them would hide every
    smaller fault. So they stay held out, and the threshold is raised only while one is under way.
    """

    def __init__(self, rows: Sequence[Row] = (), first_start: int = 0) -> None:
        self.rows, self.first_start = rows, first_start
        self.starts: list[int] = []
        self.length, self.peak = 0, -np.inf  # the longest visit, and the highest score
        self.is_established = False
        self.restored()

    def visit(self, start: int, length: int, peak: float) -> None:
        self.starts = [*self.starts, start][-VISITS:]
        self.length = max(self.length, length)
        self.peak = max(self.peak, peak) if np.isfinite(peak) else self.peak
        if len(self.starts) >= (ON_TIME_VISITS if self._period() else VISITS):
            # A fault that begins later than this has been seen to stay away.
            self.is_established |= self.first_start <= max(self._gaps())

    def is_forgotten(self, row: int, alpha: float) -> bool:
        """So rare a run costs less than half of `alpha`."""
        return row - max(self.starts, default=0) > (1 + len(self.starts)) * self.length / alpha

    def expects(self, start: int, length: int) -> bool:
        """Whether a run that began at this row, and has lasted so long, may be a visit."""
        if not self.is_established or length > 2 * self.length:
            return False
        if not (period := self._period()):
            return True
        slack = _JITTER * period
        return any((start - earlier + slack) % period <= 2 * slack for earlier in self.starts[-2:])

    def holds_most(self, rows: Sequence[Row]) -> bool:
        sample = rows[:: 1 + len(rows) // 16]
        return sum(self.holds([x]) for x in sample) >= 0.75 * len(sample)

    def _gaps(self) -> list[int]:
        return [later - earlier for earlier, later in pairwise(self.starts)]

    def _period(self) -> float:
        """0 if the visits do not come by the clock."""
        if len(gaps := self._gaps()) < 2:
            return 0
        usual = median(gaps)
        n_even = sum(abs(gap - usual) <= _JITTER / 2 * usual for gap in gaps)
        return usual if n_even > len(gaps) / 2 else 0

    def _boxes(self, table: FloatArray) -> tuple[FloatArray, FloatArray]:
        """One around each row, since a job may pass through several states."""
        steps = [np.abs(np.diff(column[np.isfinite(column)])) for column in table.T]
        reach = _REACH * np.array([np.median(one) if len(one) else 0.0 for one in steps])
        return table - reach, table + reach


def _numbers_of(x: Row) -> dict[Hashable, Any]:
    return {name: v for name, v in x.items() if isinstance(v, float | Real) and v == v}


def with_run(
    known: list[Routine], rows: list[Row], peak: float, start: int, length: int, alpha: float
) -> list[Routine]:
    """The routines after a run with these high rows. Those that are worth most come last."""
    known = [one for one in known if not one.is_forgotten(start, alpha)]
    routine = next((one for one in known if one.holds_most(rows)), None)
    if routine is not None:
        known.remove(routine)
    elif start <= VISITS * length / alpha:
        routine = Routine(rows, max(0, start - int(_YOUNG / alpha)))
    else:
        return known
    # A visit that went on for too long alarmed, and must do so again.
    is_overlong = routine.is_established and length > 2 * routine.length
    routine.visit(start, 0 if is_overlong else length, peak)
    return sorted([*known, routine], key=lambda one: one.is_established)[-_MOST_ROUTINES:]
