"""What a monitor says about a batch of rows."""

from __future__ import annotations

import importlib
import itertools
import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.faults import Cause

if TYPE_CHECKING:
    from ..incidents import Event

_MOST_BLAMED = 3
_LEAST_SHARE = 0.1  # of the score, for any feature but the first


class FrameKind(NamedTuple):
    """What kind of data frame a batch was."""

    library: str
    labels: Any  # pandas' index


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
    # What follows is how a `Monitor` speaks to front ends. A filter leaves it out.
    causes: dict[int, tuple[Cause, ...]] | None = field(default=None, repr=False)
    # If asked for: by reading, the low and the high that were expected at each row, or NaN.
    expected: dict[Hashable, NDArray[np.float64]] | None = field(default=None, repr=False)
    frame: FrameKind | None = field(default=None, repr=False, compare=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"events": []} | state)  # a pickle from release 0.1 has none

    def to_frame(self) -> Any:
        """A row for each row of the batch, as its kind of data frame, or else as one of pandas'.

        The columns are `score`, `p_value`, `threshold`, `alarm`, `extreme`, `restart` and
        `feature`, which names the reading most to blame for an alarm.
        """
        features: list[str | None] = [None] * len(self.scores)
        for position, shares in self.explanations.items():
            features[position] = next(map(str, shares), None)
        columns = {
            "score": self.scores,
            "p_value": self.p_values,
            "threshold": self.thresholds,
            "alarm": self.alarms,
            "extreme": self.extreme,
            "restart": self.restarts,
            "feature": features,
        }
        library, index = self.frame or FrameKind("pandas", None)
        module = importlib.import_module(library)
        if library == "pandas":
            return module.DataFrame(columns, index=index)
        if library == "polars":
            return module.DataFrame(columns, schema_overrides={"feature": module.String})
        return module.table(columns | {"feature": module.array(features, module.string())})


def frame_kind(X: Any) -> FrameKind | None:
    for cls in type(X).__mro__:
        library = cls.__module__.partition(".")[0]
        if library in ("pandas", "polars", "pyarrow"):
            return FrameKind(library, X.index if library == "pandas" else None)
    return None


def blamed(result: MonitorResult, position: int) -> dict[Hashable, tuple[float, float]]:
    """The features to name for an alarm, with their usual ranges, or NaN where there is none."""
    ranges = result.usual_ranges.get(position, {})
    shares = itertools.islice(result.explanations.get(position, {}).items(), _MOST_BLAMED)
    return {
        name: ranges.get(name, (math.nan, math.nan))
        for rank, (name, share) in enumerate(shares)
        if not rank or share >= _LEAST_SHARE
    }
