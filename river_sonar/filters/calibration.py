"""The threshold: a rank among recent scores, corrected for alarms owed or overspent."""

from __future__ import annotations

import math
from array import array

import numpy as np

from ..core.arrays import Floats

WINDOW_ALARMS = 30  # the window holds enough scores for this many alarms...
WINDOW_LIMITS = (2000, 3_000_000)  # ...within these limits
YOUNG_ALARMS = 6  # past enough scores for this many, it holds at most half of all that were seen
MAX_DEBT = 6.0  # alarms overspent that are still paid back
MAX_CREDIT = 3.0  # alarms owed that are still made up
_REPAYMENT = 6.0  # each alarm of the balance changes the rate by one part in this many
_LONGEST_STEP = 256  # scores between two updates of the threshold
_HEADROOM = 0.75  # share of the way from the threshold to 1 that caution may ask for
_LONGEST_WARM_UP = 600  # rows for which scores of 0 may mean that a detector has not begun
_ROUNDING = 1e-9  # scores this close, relatively, are tied

# On tight clusters of rows our detectors' scores are nearly tied, and a refresh moves them all at
# once. These are how far above the median score an alarm must be, and an alarm in a run.
_TIED = 0.005
_WOBBLE = 0.02

# These are in distances from the median score to the threshold.
RELEASE = 0.2  # how much lower the threshold is during a run of alarms
LASTING_CAUTION = 0.4  # by how much a run's alarms must clear the threshold on the slowest streams
YOUNG_CAUTION = 300.0  # added to that, over the scores seen so far
_EXTREME = 2.0  # by how much an extreme score clears it


class Calibration:
    """The window and the threshold change only in `update`, so batches match single rows."""

    def __init__(self, alpha: float, certain: float) -> None:
        self.alpha = alpha
        self.certain = certain
        self.needed = math.ceil(1 / alpha - _ROUNDING)
        least, most = WINDOW_LIMITS
        self.capacity = max(self.needed, least, min(most, round(WINDOW_ALARMS / alpha)))
        self.window = np.zeros(0)
        self.waiting = array("d")
        self.step = min(self.needed, _LONGEST_STEP)
        self.balance = 0.0
        self.n_seen = 0
        self.threshold = self.release = self.convincing = self.extreme = math.inf

    @property
    def is_ready(self) -> bool:
        return len(self.window) >= self.needed

    def p_values(self, scores: Floats, ordered: Floats | None = None) -> Floats:
        """`ordered` is the sorted window, which pays for more than a few scores."""
        if not self.is_ready:
            return np.ones(len(scores))
        nudged = scores - _ROUNDING * np.minimum(np.abs(scores), 1e300)
        if ordered is None:
            below = np.array([np.count_nonzero(self.window < score) for score in nudged])
        else:
            below = ordered.searchsorted(nudged)
        p_values = (len(self.window) - below + 1) / (len(self.window) + 1)
        p_values[np.isnan(scores)] = 1.0
        return p_values

    def update(self) -> None:
        """Take in the waiting scores."""
        scores = np.array(self.waiting)
        self.waiting = array("d")
        self.n_seen += len(scores)
        if self.is_ready:
            owed = self.alpha * len(scores) - int(np.count_nonzero(scores > self.threshold))
            self.balance = max(-MAX_DEBT, min(MAX_CREDIT, self.balance + owed))
        # A row that is certainly no normal one would only raise the threshold.
        scores = scores[np.isfinite(scores) & (scores <= self.certain)]
        # A young detector scores high, and its first scores would prop the threshold up for long.
        room = min(self.capacity, max(YOUNG_ALARMS * self.needed, self.n_seen // 2))
        kept = self.window[max(0, len(self.window) + len(scores) - room) :]
        self.window = np.concatenate([kept, scores])
        self._set_threshold()

    def start_over(self, scores: list[float]) -> None:
        """After a change: keep just enough of the old scores not to go blind, and add these."""
        self.update()
        self.window = self.window[-10 * self.needed :]
        self.waiting.extend(scores)
        self.update()
        self.balance = 0.0
        self._set_threshold()

    def _set_threshold(self) -> None:
        n = len(self.window)
        if n < self.needed:
            self.step = min(self.needed - n, max(_LONGEST_STEP, n // 32))
            return
        self.step = max(8, min(n // 16, max(_LONGEST_STEP, n // 32)))
        rate = self.alpha * max(0.25, 1 + self.balance / _REPAYMENT)
        rank = max(1, min(n, int(rate * (n + 1) + _ROUNDING)))
        ordered = np.sort(self.window)
        level, median, top = ordered[-rank].item(), ordered[n // 2].item(), ordered[-1].item()
        is_ours = self.certain < math.inf
        if is_ours and self.alpha < 0.5:
            level = max(level, median + _TIED * (1 - 2 * self.alpha))
        self.threshold = min(level + _ROUNDING * abs(level), self.certain)
        unit = level - median
        self.release = self.threshold - RELEASE * unit
        clearance = self._caution(median) * unit
        if top <= 1:  # most detectors' scores stop at 1, and a fault must be able to count
            clearance = min(clearance, max(0.0, _HEADROOM * (1 - self.threshold)))
        self.convincing = min(self.threshold + clearance, self.certain)
        self.extreme = min(max(top, self.threshold + _EXTREME * unit), self.certain)
        if is_ours:
            self.release = max(self.release, min(median + _WOBBLE, self.certain))
            self.convincing = max(self.convincing, self.release)
        elif n < _LONGEST_WARM_UP and level == 0:
            # River's detectors score 0 until they have warmed up. Their first scores are no fault.
            self.convincing = self.extreme = math.inf
            self.step = 4

    def _caution(self, median: float) -> float:
        """On a slow stream even chance alarms come in runs, so a run that barely alarms is learned.

        Otherwise its tail would never reach the window, and the threshold would sink ever lower.
        """
        high = self.window > median
        crossings = int(np.count_nonzero(high[1:] != high[:-1])) / len(high)
        # 0 if scores cross their median as often as independent ones, and 2 if they never do.
        slowness = max(0.0, 2 - 4 * crossings)
        young = YOUNG_CAUTION / self.n_seen * min(1.0, slowness)
        return young + LASTING_CAUTION * max(0.0, slowness - 1)
