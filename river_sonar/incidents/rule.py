"""When alarms make an incident, and when it is over."""

from __future__ import annotations

import functools
import math
import numbers

import numpy as np

from ..filters.result import Page
from ..records import Fields, Record
from .events import Severity, Transition

# An incident opens on MIN_ALARMS alarms in WINDOW_ROWS rows, or on as many more as it takes for
# independent alarms to open at most CHANCE_PER_ROW incidents a row.
WINDOW_ROWS = 5
MIN_ALARMS = 3
CHANCE_PER_ROW = 7e-6
# It recovers after QUIET_ROWS rows with no alarm, or after fewer where alarms are so common that a
# healthy stream would stay quiet for that long less often than MIN_QUIET_CHANCE.
QUIET_ROWS = 50
MIN_QUIET_CHANCE = 0.2
# The rule has one incident at a time.
SERIAL = -1


class AlarmRule:
    """Decides a filter's anomaly incident by counting its alarms.

    It need only see the rows that alarm or restart, and the row at which a recovery is `due`.
    """

    def __init__(self, alpha: float) -> None:
        self.set_alpha(alpha)
        self.recent: list[int] = []  # the rows of the last `needed` alarms
        self.last_wrong = 0  # the latest alarm that chance does not explain
        self.is_open = False

    def set_alpha(self, alpha: float) -> None:
        check_alpha(alpha)
        self.alpha = float(alpha)
        self.needed, self.window = _opening(self.alpha, MIN_ALARMS, WINDOW_ROWS, CHANCE_PER_ROW)
        likely_quiet = int(math.log(MIN_QUIET_CHANCE) / math.log1p(-alpha))
        self.quiet = max(1, min(QUIET_ROWS, likely_quiet))

    @property
    def due(self) -> int | None:
        """The row at which the open incident recovers, unless an alarm comes first."""
        return self.recent[-1] + self.quiet if self.is_open else None

    def step(self, row: int, alarm: bool, extreme: bool, restart: bool) -> list[Page]:
        pages = []
        if alarm:
            self.recent.append(row)
            del self.recent[: -self.needed]
            close = [earlier for earlier in self.recent if row - earlier < self.window]
            is_wrong = extreme or len(close) == self.needed
            if is_wrong:
                self.last_wrong = row
            if is_wrong and not self.is_open:
                self.is_open = True
                severity: Severity = "critical" if extreme else "warning"
                pages.append(Page(row, "opened", SERIAL, (), severity, row - close[0]))
        elif self.is_open and row >= self.recent[-1] + self.quiet:
            pages.append(self._end(row, "recovered"))
        if restart:
            if self.is_open:
                pages.append(self._end(row, "accepted"))
            self.reset()
        return pages

    def reset(self) -> None:
        self.is_open = False
        self.recent.clear()

    def _end(self, row: int, event: Transition) -> Page:
        page = Page(row, event, SERIAL, rows_since_wrong=row - self.last_wrong)
        self.reset()
        return page

    def record(self) -> Record:
        return {
            "alpha": self.alpha,
            "alarms": np.array(self.recent, np.int64),
            "last_wrong": self.last_wrong,
            "is_open": self.is_open,
        }

    @classmethod
    def restore(cls, fields: Fields) -> AlarmRule:
        if not 0 < fields.number("alpha") < 1:
            fields.refuse("alpha", "between 0 and 1")
        rule = cls(fields.number("alpha"))
        rule.recent = fields.array("alarms", None, dtype=np.int64).tolist()
        rule.last_wrong, rule.is_open = fields.integer("last_wrong"), fields.flag("is_open")
        if rule.is_open and not rule.recent:
            fields.refuse("alarms", "one or more while an incident is open")
        return rule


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
