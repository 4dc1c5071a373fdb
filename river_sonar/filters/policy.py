"""What becomes of each scored row: it is learned, held out, or accepted as the new normal."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from ..core.arrays import Floats
from .calibration import Calibration

LEARN, HOLD, ACCEPT = range(3)

# These are set by `python -m benchmarks.quality`.
RUN_ALARMS = 3  # alarms that make a run, or more if chance would bring this many...
RUN_GAPS = 5  # ...with at most this many quiet rows among them
QUIET_ROWS = 12  # quiet rows that end a run, or fewer if chance alarms would prolong it

_RUN_CHANCE = 1e-4  # chance that a row of a stationary stream starts a run


def _alarms_in_a_run(alpha: float) -> int:
    alarms = RUN_ALARMS
    while math.comb(alarms + RUN_GAPS - 1, RUN_GAPS) * alpha**alarms > _RUN_CHANCE:
        alarms += max(1, alarms // 8)
    return alarms


class Policy:
    def __init__(self, alpha: float, patience: int | None, certain: float) -> None:
        self.calibration = Calibration(alpha, certain)
        self.patience = math.inf if patience is None else patience
        self.run_alarms = _alarms_in_a_run(alpha)
        self.quiet_rows = max(1, min(QUIET_ROWS, int(math.log(0.7) / math.log1p(-alpha))))
        self.row = 0
        self.last_alarm = -math.inf
        self.recent_alarms: deque[int] = deque(maxlen=self.run_alarms)
        self.n_held = 0  # rows held out in the run under way

    @property
    def threshold(self) -> float:
        """Lower during a run, so that the alarm does not flicker while a fault lasts."""
        return self.calibration.release if self.n_held else self.calibration.threshold

    def judge(self, score: float) -> int:
        calibration = self.calibration
        self.row += 1
        alarm = score > (calibration.release if self.n_held else calibration.convincing)
        if (alarm or self.n_held) and self._is_in_run(alarm):
            self.n_held += 1
            return ACCEPT if alarm and self.n_held >= self.patience else HOLD
        calibration.waiting.append(score)
        if len(calibration.waiting) >= calibration.step and self._may_update():
            calibration.update()
        return LEARN

    def pass_quiet(self, scores: Floats) -> int:
        """`judge` the leading scores that need no decision, all at once. Returns how many."""
        calibration = self.calibration
        room = calibration.step - len(calibration.waiting) - 1
        if self.n_held or room <= 0:
            return 0
        scores = scores[:room]
        alarms = scores > calibration.convincing
        first = int(np.argmax(alarms))
        count = first if alarms[first] else len(scores)
        calibration.waiting.frombytes(scores[:count].tobytes())
        self.row += count
        return count

    def would_update(self) -> bool:
        """Whether judging one more score may move the threshold."""
        return len(self.calibration.waiting) + 1 >= self.calibration.step

    def would_hold(self, score: float) -> bool:
        """In a run: whether `judge` would say HOLD."""
        if score > self.calibration.release:
            return self.n_held + 1 < self.patience
        return self.row + 1 - self.last_alarm < self.quiet_rows

    def start_over(self, scores: list[float]) -> None:
        self.n_held = 0
        self.recent_alarms.clear()
        self.calibration.start_over(scores)

    def _is_in_run(self, alarm: bool) -> bool:
        if not alarm:
            if self.row - self.last_alarm < self.quiet_rows:
                return True
            self.n_held = 0
            return False
        if not self.patience:
            return False
        self.last_alarm = self.row
        recent = self.recent_alarms
        recent.append(self.row)
        is_run = len(recent) == self.run_alarms and self.row - recent[0] < len(recent) + RUN_GAPS
        return is_run or self.n_held > 0

    def _may_update(self) -> bool:
        # The first alarms of a run must not lift the threshold over the rest of it.
        settled = self.row - self.last_alarm > RUN_GAPS
        return settled or len(self.calibration.waiting) >= 2 * self.calibration.step
