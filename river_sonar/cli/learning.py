"""Which rows are learned, and when a run of alarms has lasted long enough by the clock."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..filters.false_alarm import FalseAlarmFilter
from ..filters.result import MonitorResult
from ..readers.results import Flags, Floats
from .rows import Positions
from .values import seconds_at

_LOOK_AHEAD = 2048  # bounds the work of finding one step's end


def frozen_rows(
    until: int | str | None, rows: Positions, seconds: Floats | None, was_frozen: bool
) -> Flags:
    """The rows at or after `--learn-until`. A row with no time goes with the one before it."""
    if until is None:
        return np.zeros(len(rows), bool)
    if isinstance(until, int):
        return rows >= until
    assert seconds is not None
    frozen = np.concatenate([[was_frozen], seconds >= seconds_at(until)])
    last_timed = np.maximum.accumulate(np.where(np.isnan(seconds), 0, np.arange(1, len(rows) + 1)))
    return frozen[last_timed]


def stretches(positions: Positions, learn: Flags) -> Iterator[tuple[Positions, bool]]:
    """The positions, in stretches that are all learned or all not."""
    own = learn[positions]
    for stretch in np.split(positions, np.flatnonzero(own[1:] != own[:-1]) + 1):
        yield stretch, bool(learn[stretch[0]])


def learn_by_the_clock(
    step: Callable[[Positions], tuple[FalseAlarmFilter, MonitorResult]],
    positions: Positions,
    seconds: Floats,
    patience: float,
    held_since: float,
) -> float:
    """Learn one stream's rows, accepting at the first alarm `patience` seconds into a held run.

    Each `step` ends at the first row that could be due, so the result is the same however the rows
    arrive. `held_since` is when the run under way began, or NaN; its new value is returned.
    """
    while len(positions):
        times = seconds[positions[:_LOOK_AHEAD]]
        could_be_due = times - np.fmin(held_since, np.fmin.accumulate(times)) >= patience
        size = int(could_be_due.argmax()) + 1 if could_be_due.any() else len(times)
        monitor, result = step(positions[:size])
        positions, times = positions[size:], times[:size]

        n_held = monitor._policy.n_held
        if n_held <= size or math.isnan(held_since):
            held = times[max(0, size - n_held) :]
            held_since = next(iter(held[~np.isnan(held)].tolist()), math.nan)
        if result.alarms[-1] and times[-1] - held_since >= patience:
            monitor.accept()
            result.restarts[-1] = True
            held_since = math.nan
    return held_since
