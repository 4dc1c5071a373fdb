"""What a monitor says about a batch of rows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ..incidents import Event

_ARRAYS = ("scores", "p_values", "alarms", "restarts", "thresholds", "extreme")
_MOST_BLAMED = 3
_LEAST_SHARE = 0.1  # of the score, for any feature but the first


class Cause(NamedTuple):
    """A reading that has a part in an alarm or a page."""

    name: Hashable
    value: float | str  # text for a category
    low: float  # the range expected at that time, or NaN where there is none
    high: float
    note: str = ""  # what was wrong, if not the value itself: "rougher than usual"


class Page(NamedTuple):
    """A `Monitor`'s decision to open or end an anomaly incident, before it has an id."""

    position: int
    event: Literal["opened", "recovered", "accepted"]
    serial: int  # tells apart the monitor's incidents
    causes: tuple[Cause, ...] = ()
    severity: Literal["warning", "critical"] = "warning"
    rows_since_wrong: int = 0  # at the end: how long ago the readings were last wrong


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
    events
        From a `Monitor` or a fleet of them, the incidents that opened or ended, in order.
    """

    scores: NDArray[np.float64]
    p_values: NDArray[np.float64]
    alarms: NDArray[np.bool_]
    restarts: NDArray[np.bool_]
    thresholds: NDArray[np.float64]
    extreme: NDArray[np.bool_]
    explanations: dict[int, dict[Hashable, float]]
    usual_ranges: dict[int, dict[Hashable, tuple[float, float]]]
    events: list[Event] = field(default_factory=list)
    # What follows is how a `Monitor` speaks to trackers and front ends. A filter leaves it out.
    causes: dict[int, tuple[Cause, ...]] | None = field(default=None, repr=False)
    pages: list[Page] | None = field(default=None, repr=False)


def blamed(result: MonitorResult, position: int) -> dict[Hashable, tuple[float, float]]:
    """The features to name for an alarm, with their usual ranges, or NaN where there is none."""
    ranges = result.usual_ranges.get(position, {})
    shares = itertools.islice(result.explanations.get(position, {}).items(), _MOST_BLAMED)
    return {
        name: ranges.get(name, (math.nan, math.nan))
        for rank, (name, share) in enumerate(shares)
        if not rank or share >= _LEAST_SHARE
    }


def gather(parts: Sequence[tuple[NDArray[np.intp] | list[int], MonitorResult]]) -> MonitorResult:
    """One result in row order, from those of parts that, between them, hold each position once."""
    if not parts:
        scores, p_values, thresholds = np.empty((3, 0))
        alarms, restarts, extreme = np.empty((3, 0), bool)
        return MonitorResult(scores, p_values, alarms, restarts, thresholds, extreme, {}, {})
    if len(parts) == 1:
        return parts[0][1]
    order = np.argsort(np.concatenate([positions for positions, _ in parts]), kind="stable")
    fields: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for _, part in parts])[order] for name in _ARRAYS
    }
    for name in ("explanations", "usual_ranges"):
        found = {int(at[i]): v for at, part in parts for i, v in getattr(part, name).items()}
        fields[name] = dict(sorted(found.items()))
    return MonitorResult(**fields)


def select(result: MonitorResult, positions: NDArray[np.intp]) -> MonitorResult:
    """The answers for some rows, without their explanations."""
    arrays = {name: getattr(result, name)[positions] for name in _ARRAYS}
    return MonitorResult(**arrays, explanations={}, usual_ranges={})
