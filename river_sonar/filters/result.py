"""What a monitor says about a batch of rows."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class MonitorResult:
    """One entry for each row, as things stood before that row was learned.

    Attributes
    ----------
    scores
        The detector's scores.
    p_values
        The share of recent normal rows that scored at least as high. 1 until the filter is ready.
    alarms
        Whether the row alarmed.
    restarts
        Whether learning the row made the filter take up a new normal, because a run of alarms was
        accepted or the detector restarted.
    thresholds
        The score above which the row would have alarmed. Infinite until the filter is ready.
    extreme
        Whether the row alarmed with a score far beyond those of recent normal rows.
    explanations
        For the position of each alarm, each feature's share of the score, largest first. Empty for
        a detector that has no `explain_one`.
    usual_ranges
        For the position of each alarm, the usual `(low, high)` of its main features.
    """

    scores: NDArray[np.float64]
    p_values: NDArray[np.float64]
    alarms: NDArray[np.bool_]
    restarts: NDArray[np.bool_]
    thresholds: NDArray[np.float64]
    extreme: NDArray[np.bool_]
    explanations: dict[int, dict[Hashable, float]]
    usual_ranges: dict[int, dict[Hashable, tuple[float, float]]]
