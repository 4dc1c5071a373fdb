"""When alarms make an incident, and when it is over."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .events import Change

# An incident opens on MIN_ALARMS alarms in WINDOW_ROWS rows, or on as many more as it takes for
# independent alarms to open at most CHANCE_PER_ROW incidents a row.
WINDOW_ROWS = 5
MIN_ALARMS = 3
CHANCE_PER_ROW = 7e-6
# It recovers after QUIET_ROWS rows with no alarm, or after fewer where alarms are so common that a
# healthy stream would stay quiet for that long less often than MIN_QUIET_CHANCE.
QUIET_ROWS = 50
MIN_QUIET_CHANCE = 0.2

# A row that the rule must look at: its position, and whether it alarmed, was extreme, restarted.
Mark = tuple[int, bool, bool, bool]


class AlarmRule:
    """The state of one stream's anomaly incident. Rows with no mark cost nothing."""

    def __init__(self, alpha: float) -> None:
        check_alpha(alpha)
        self.needed, self.window = _opening(float(alpha), MIN_ALARMS, WINDOW_ROWS, CHANCE_PER_ROW)
        likely_quiet = int(math.log(MIN_QUIET_CHANCE) / math.log1p(-alpha))
        self.quiet = max(1, min(QUIET_ROWS, likely_quiet))
        self.n_rows = 0
        self.recent: list[int] = []  # the rows of the last `needed` alarms
        self.is_open = False

    def scan(self, marks: Iterable[Mark], size: int) -> list[Change]:
        changes: list[Change] = []
        for position, alarm, extreme, restart in marks:
            self._recover_before(position if alarm else position + 1, changes)
            if alarm:
                row = self.n_rows + position
                self.recent.append(row)
                del self.recent[: -self.needed]
                crowded = len(self.recent) == self.needed and row - self.recent[0] < self.window
                if not self.is_open and (crowded or extreme):
                    self.is_open = True
                    changes.append(Change(position, "opened", "anomaly"))
            if restart:
                if self.is_open:
                    changes.append(Change(position, "accepted", "anomaly"))
                self.reset()
        self._recover_before(size, changes)
        self.n_rows += size
        return changes

    def reset(self) -> None:
        self.is_open = False
        self.recent.clear()

    def _recover_before(self, position: int, changes: list[Change]) -> None:
        if self.is_open and (due := self.recent[-1] + self.quiet - self.n_rows) < position:
            changes.append(Change(due, "recovered", "anomaly"))
            self.reset()


def marks_of(
    alarms: NDArray[np.bool_], extreme: NDArray[np.bool_], restarts: NDArray[np.bool_]
) -> list[Mark]:
    (at,) = (alarms | restarts).nonzero()
    if not len(at):
        return []
    columns = (at, alarms[at], extreme[at], restarts[at])
    return list(zip(*(column.tolist() for column in columns), strict=True))


def check_alpha(alpha: float) -> None:
    if not isinstance(alpha, numbers.Real) or not 0 < float(alpha) < 1:
        raise ValueError(f"alpha must be a number between 0 and 1, got {alpha!r}.")


@functools.lru_cache(maxsize=64)
def _opening(alpha: float, least: int, window: int, chance: float) -> tuple[int, int]:
    """The fewest alarms in a window that chance seldom gives, and that window."""
    while True:
        # A row opens an incident if it alarms, and `needed - 1` or more of the rows before it did.
        needed, tail = window + 1, 0.0
        while needed > min(least, window):
            tail += _binomial(needed - 2, window - 1, alpha)
            if alpha * tail > chance:
                break
            needed -= 1
        if needed <= window:
            return needed, window
        window *= 2  # even a window full of alarms is too likely


def _binomial(k: int, n: int, p: float) -> float:
    ways = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
    return math.exp(ways + k * math.log(p) + (n - k) * math.log1p(-p))
