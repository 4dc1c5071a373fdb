"""The change test of Algorithm 2: the main iterate against bases that restart every 2^m rows."""

from __future__ import annotations

import numpy as np

from .arrays import Floats, padded
from .rules import Rule

# Without a threshold from the user: the shortest base, and the longest when the rule forgets.
SHORTEST = 128
LONGEST_FORGETTING = 512
# A base signals a change past this many times its noise on independent rows...
NOISE_FACTOR = 3.0
# ...and this many times its own usual distance, which is larger on autocorrelated streams.
USUAL_FACTOR = 4.0
_POWER_MARGIN = 1.6  # a base starts on any row, whose ‖z‖² may be well above the mean
_ROUNDING_NOISE = 0.5


class ChangeTest:
    """Bases whose periods began on the same row are in the same state, so they share one run."""

    def __init__(self, threshold: float | None) -> None:
        self.threshold = threshold
        self.stride = SHORTEST if threshold is None else 1
        self.usual: dict[int, float] = {}
        self.reset()

    def reset(self) -> None:
        self.count = 0
        self.energy = 0.0  # ‖z‖², summed since the last check
        self.runs: dict[int, Rule] = {}  # by the count at which each began
        self.finals: dict[int, Floats] = {}  # the last finished (w, ρ), by period

    def learn(self, features: Floats, main: Rule) -> None:
        """Learn rows that do not pass a multiple of `stride`."""
        if self.count % max(2, self.stride) == 0:
            self.runs[self.count] = main.fresh()
        for run in self.runs.values():
            run.advance(features)
        self.count += len(features)
        self.energy += float(np.vdot(features, features))

    def check(self, main: Rule, spread: float) -> int:
        """At a multiple of `stride`: the period of the shortest base that disagrees, or 0."""
        finished = self._finish_periods(main)
        power, self.energy = min(1.0, _POWER_MARGIN * self.energy / self.stride), 0.0
        if not self.finals:
            return 0
        iterate = _iterate(main)
        if self.threshold is not None:
            gaps = np.array(list(self.finals.values())) - iterate
            for period, distance in zip(self.finals, np.vecdot(gaps, gaps).tolist(), strict=True):
                if distance >= self.threshold / period:
                    return period
            return 0
        for period in finished:
            gap = self.finals[period] - iterate
            # The violators' noise, which shrinks with ‖z‖², and no less than a count's rounding.
            noise = max((spread * main.nu * period + 1) * power, _ROUNDING_NOISE) / period**2
            if period < self.count and self._is_change(period, float(gap.dot(gap)), noise):
                return period
        return 0

    def widen(self, size: int) -> None:
        for run in self.runs.values():
            run.widen(size)
        for period, final in self.finals.items():
            self.finals[period] = padded(final, size + 1)

    def forget(self, components: list[int]) -> None:
        for run in self.runs.values():
            run.forget(components)
        for final in self.finals.values():
            final[1:][components] = 0.0

    def _finish_periods(self, main: Rule) -> list[int]:
        longest = LONGEST_FORGETTING if main.forgets and self.threshold is None else np.inf
        finished = []
        period = max(2, self.stride)
        while period <= longest and self.count % period == 0:
            self.finals[period] = _iterate(self.runs[self.count - period])
            finished.append(period)
            period *= 2
        # The run behind the longest finished base goes on as the next base up.
        for ended in finished if period > longest else finished[:-1]:
            del self.runs[self.count - ended]
        return finished

    def _is_change(self, period: int, distance: float, noise: float) -> bool:
        usual = self.usual.setdefault(period, distance)
        limit = max(NOISE_FACTOR * noise, USUAL_FACTOR * usual)
        self.usual[period] += (min(distance, limit) - usual) / 8
        return distance >= limit


def _iterate(rule: Rule) -> Floats:
    """(ρ, w) as one vector."""
    iterate = np.empty(len(rule.vector) + 1)
    iterate[0] = rule.rho
    np.divide(rule.vector, rule.unit, iterate[1:])
    return iterate
