"""One detector over one stream, with the paper's alarm rule applied before and after each step."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from river_sonar import SONAR, SONARC, FalseAlarmFilter
from river_sonar.arrays import Flags, FloatArray

from .recipe import Settings, features

MARGIN_EVERY = 20  # rows between readings of the margin


@dataclass
class Trace:
    before: Flags  # each row's alarm before it was learned, which is what a user gets
    after: Flags  # and after, which is how the paper counts
    final: Flags  # and under the last iterate
    margins: FloatArray
    restarts: list[int]  # the first row that each new start saw
    heights: FloatArray | None = None  # w·z − ρ on a grid of probes


class Restartable(SONAR):
    """SONAR that an oracle, or another change test, can restart as SONARC restarts itself."""

    def restart(self) -> None:
        self._learner.model.reset_step()


class Forgetful(SONAR):
    """SONAR whose restart keeps nothing."""

    def restart(self) -> None:
        self._learner = self.clone()._learner


def replay(
    detector_class: Any,
    settings: Settings,
    rows: FloatArray,
    *,
    seed: int,
    anomalous: Flags | None = None,
    restart_at: Collection[int] = (),
    probes: FloatArray | None = None,
    probe_at: int = -1,
) -> Trace:
    """Labelled anomalies are judged and not learned. Probes are judged after row `probe_at`."""
    detector = detector_class(**settings, seed=seed)
    n_rows, size = len(rows), settings["n_components"]
    skipped = [False] * n_rows if anomalous is None else anomalous.tolist()
    z = features(rows, size, seed)
    before, after = np.zeros(n_rows, bool), np.zeros(n_rows, bool)
    margins, restarts, heights = [], [], None
    planned, watches = set(restart_at), isinstance(detector, SONARC)
    # Before its first step a detector has learned no boundary, so no alarm is counted.
    weights, rho = np.zeros(size), 0.0
    for i, row in enumerate(rows.tolist()):
        if i in planned:
            detector.restart()
            restarts.append(i)
        vector = z[i]
        before[i] = alarm = vector.dot(weights) < rho
        if not skipped[i]:
            detector.learn_one(dict(enumerate(row)))
            weights, rho = detector.weights, detector.rho
            if watches and detector.drift_detected:
                restarts.append(i + 1)
            alarm = vector.dot(weights) < rho
        after[i] = alarm
        if i % MARGIN_EVERY == 0:
            margins.append(detector.margin)
        if probes is not None and i == probe_at % n_rows:
            heights = features(probes, size, seed) @ weights - rho
    return Trace(before, after, z @ weights < rho, np.array(margins), restarts, heights)


def replay_monitor(alpha: float, rows: FloatArray, anomalous: Flags, *, seed: int) -> Trace:
    """The default monitor on raw readings. Labelled anomalies are judged and not learned."""
    detector = SONARC(seed=seed)
    monitor = FalseAlarmFilter(detector, alpha=alpha)
    alarms, margins, restarts = np.zeros(len(rows), bool), [], []
    for i, (row, skipped) in enumerate(zip(rows.tolist(), anomalous.tolist(), strict=True)):
        x = dict(enumerate(row))
        alarms[i] = monitor.classify(monitor.score_one(x))
        if not skipped:
            monitor.learn_one(x)
            if monitor.drift_detected:
                restarts.append(i + 1)
        if i % MARGIN_EVERY == 0:
            margins.append(detector.margin)
    final = np.array([monitor.classify(score) for score in detector.score_many(rows).tolist()])
    return Trace(alarms, alarms, final, np.array(margins), restarts)


def running_mean(flags: Flags) -> FloatArray:
    return np.cumsum(flags) / np.arange(1, len(flags) + 1)


def f1(alarms: Flags, anomalous: Flags) -> float:
    return float(2 * (alarms & anomalous).sum() / (alarms.sum() + anomalous.sum()))
