"""The paper's tuning of the two change tests: as keen as can be, yet quiet on stationary data."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from river_sonar import SONARC
from river_sonar.arrays import FloatArray

from .recipe import Settings

_LOWEST = 1e-3
_CHUNK = 256


def algorithm_2(settings: Settings, shortest_base: int, threshold: float | None) -> Settings:
    return settings | {"threshold": threshold, "restart": "step", "shortest_base": shortest_base}


def sonarc_restarts(settings: Settings, threshold: float, rows: FloatArray, seed: int) -> bool:
    detector = SONARC(**settings, seed=seed).clone({"threshold": threshold})
    for start in range(0, len(rows), _CHUNK):
        detector.learn_many(rows[start : start + _CHUNK])
        if detector.n_restarts:
            return True
    return False


def quiet_threshold(
    settings: Settings, streams: Iterable[FloatArray], *, factor: float, seed: int
) -> float:
    """The lowest power of `factor` at which SONARC restarts on none of the streams."""
    power = math.floor(math.log(_LOWEST, factor))
    for rows in streams:
        while sonarc_restarts(settings, factor**power, rows, seed):
            power += 1
    return factor**power


def mdfocus_peak(rows: FloatArray) -> float:
    """The largest statistic that MDFocus reaches on a stream."""
    from changepoint_online import MDFocus, MDGaussian

    test, peak = MDFocus(MDGaussian()), 0.0
    for row in rows:
        test.update(row)
        peak = max(peak, float(test.statistic()))
    return peak


def mdfocus_restarts(rows: FloatArray, threshold: float) -> list[int]:
    """The first row after each detection. The test starts afresh there too."""
    from changepoint_online import MDFocus, MDGaussian

    test, restarts = MDFocus(MDGaussian()), []
    for i, row in enumerate(rows):
        test.update(row)
        if test.statistic() > threshold:
            test = MDFocus(MDGaussian())
            restarts.append(i + 1)
    return restarts


def delays(restarts: Sequence[int], changepoints: Sequence[int]) -> list[int]:
    """For each change that was found before the next came, the rows until the first restart."""
    found = []
    for change, end in zip(changepoints, [*changepoints[1:], math.inf], strict=True):
        found += [row - change for row in restarts if change <= row < end][:1]
    return found
