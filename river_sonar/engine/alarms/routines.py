"""Runs of alarms that a stream has had since its start, such as a nightly job's.

They are too few of its rows for the detector to learn, and a threshold above them would hide every
smaller fault. So they stay held out, and the threshold is raised only while one is under way.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

import numpy as np

from ..readings import Row
from .modes import numbers_of

_MOST_ROUTINES = 8
SHORTEST_RUN = 6
ON_TIME_VISITS, VISITS = 3, 6  # that make a routine, if they come by the clock and if not
_YOUNG = 4  # warm-ups, for which the threshold is too high to show every run
_JITTER = 0.1  # of the gap between two visits, by which one may be early or late
_REACH = 3.0  # median steps from the nearest known row, which is 2.8 standard deviations of noise


class Routine:
    """The rows of a run that ended by itself, and when it has come again."""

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
        self._period = self._usual_gap()
        if len(self.starts) >= (ON_TIME_VISITS if self._period else VISITS):
            # A fault that begins later than this has been seen to stay away.
            self.is_established |= self.first_start <= max(self._gaps())

    def is_forgotten(self, row: int, alpha: float) -> bool:
        """So rare a run costs less than half of `alpha`."""
        return row - max(self.starts, default=0) > (1 + len(self.starts)) * self.length / alpha

    def expects(self, start: int, length: int) -> bool:
        """Whether a run that began at this row, and has lasted so long, may be a visit."""
        if not self.is_established or length > 2 * self.length:
            return False
        if not (period := self._period):
            return True
        slack = _JITTER * period
        return any((start - earlier + slack) % period <= 2 * slack for earlier in self.starts[-2:])

    def holds(self, x: Row) -> bool:
        numbers = dict(numbers_of(x))
        if not numbers or not numbers.keys() <= self._names.keys():
            return False
        row = np.array([numbers.get(name, np.nan) for name in self._names], float)
        return not ((row < self._lows) | (row > self._highs)).any(axis=1).all()

    def holds_most(self, rows: Sequence[Row]) -> bool:
        sample = rows[:: 1 + len(rows) // 16]
        return sum(map(self.holds, sample)) >= 0.75 * len(sample)

    def _gaps(self) -> list[int]:
        return [later - earlier for earlier, later in pairwise(self.starts)]

    def _usual_gap(self) -> float:
        """0 if the visits do not come by the clock."""
        if len(gaps := self._gaps()) < 2:
            return 0
        usual = median(gaps)
        n_even = sum(abs(gap - usual) <= _JITTER / 2 * usual for gap in gaps)
        return usual if n_even > len(gaps) / 2 else 0

    def restored(self, fields: object = None) -> None:
        self._period = self._usual_gap()
        rows = [dict(numbers_of(x)) for x in self.rows]
        self._names = dict.fromkeys(name for x in rows for name in x)
        cells = [[x.get(name, np.nan) for name in self._names] for x in rows]
        table = np.array(cells, float).reshape(len(rows), len(self._names))
        with np.errstate(all="ignore"):
            steps = [np.abs(np.diff(column[np.isfinite(column)])) for column in table.T]
            reach = _REACH * np.array([np.median(one) if len(one) else 0.0 for one in steps])
            self._lows, self._highs = table - reach, table + reach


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
