"""When a filter's alarms make a fault, and when it is over."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable

from ..engine.faults import Cause, Fault, Mark
from ..engine.health import Health
from ..parameters import require_alpha
from ..records import Fields

# An incident opens on MIN_ALARMS alarms in WINDOW_ROWS rows, or on as many more as it takes for
# independent alarms to open at most CHANCE_PER_ROW incidents a row.
WINDOW_ROWS = 5
MIN_ALARMS = 3
CHANCE_PER_ROW = 7e-6
# It recovers after QUIET_ROWS rows with no alarm, or after fewer where alarms are so common that a
# healthy stream would stay quiet for that long less often than MIN_QUIET_CHANCE.
QUIET_ROWS = 50
MIN_QUIET_CHANCE = 0.2


class AlarmRule:
    """Finds a filter's faults by counting its alarms, one at a time.

    It need only see the rows that alarm or restart, and the row at which a recovery is `due`.
    """

    def __init__(self, alpha: float, health: Health) -> None:
        self.set_alpha(alpha)
        self._health = health
        self.recent: list[int] = []  # the rows of the last `needed` alarms
        self.last_wrong = 0  # the latest alarm that chance does not explain
        self.is_open = False
        self._first = Mark(0, math.nan)
        self._is_extreme = self._is_over = self._is_restart = False

    def set_alpha(self, alpha: float) -> None:
        require_alpha(alpha)
        self.alpha = float(alpha)
        self.needed, self.window = _opening(self.alpha, MIN_ALARMS, WINDOW_ROWS, CHANCE_PER_ROW)
        likely_quiet = int(math.log(MIN_QUIET_CHANCE) / math.log1p(-alpha))
        self.quiet = max(1, min(QUIET_ROWS, likely_quiet))

    @property
    def due(self) -> float:
        """The row at which the fault is over, unless an alarm comes first."""
        return self.recent[-1] + self.quiet if self.is_open else math.inf

    def step(self, row: int, alarm: bool, extreme: bool, restart: bool) -> bool:
        """Returns whether a fault begins at this row."""
        is_new = False
        if alarm:
            self.recent.append(row)
            del self.recent[: -self.needed]
            close = [earlier for earlier in self.recent if row - earlier < self.window]
            if extreme or len(close) == self.needed:
                self.last_wrong, is_new, self.is_open = row, not self.is_open, True
            if is_new:
                self._first = Mark(close[0], self._health.time_of(close[0]))
                self._is_extreme = bool(extreme)
        self._is_over = row >= self.due
        self._is_restart = bool(restart) and not self._is_over
        if restart and not self.is_open:
            self.recent.clear()
        return is_new

    def cause(self, kind: str, name: Hashable) -> Cause:
        return self._health.cause(kind, name)._replace(low=math.nan, high=math.nan)

    def fault(self, kind: str, name: Hashable) -> Fault:
        after = self.last_wrong + 1
        end = Mark(after, self._health.time_of(min(after, self._health.n_rows - 1)))
        return Fault(
            self._first,
            end,
            self._first.row,
            0.0,
            None,
            is_over=self._is_over,
            is_critical=self._is_extreme,
            is_learned=self._is_restart,
        )

    def release(self, kind: str, name: Hashable, lesson: str = "none") -> None:
        self.is_open = False
        self.recent.clear()

    accept = release

    def restored(self, fields: Fields) -> None:
        self.set_alpha(self.alpha)
        if self.is_open and not self.recent:
            fields.refuse("alarms", "one or more while an incident is open")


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
