"""What a monitor says about a batch of rows."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from .. import plotting
from ..engine.alarms.policy import Verdicts
from ..engine.faults import Cause
from ..incidents import Event
from ..incidents.batch import blamed
from ..incidents.reasons import describe, reason
from ..inputs import as_frame


class FrameKind(NamedTuple):
    """What kind of data frame a batch was."""

    library: Any  # its name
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
    rows: plotting.JudgedRows | None = field(default=None, repr=False, compare=False)

    def to_frame(self, *, ranges: bool = False) -> Any:
        """A row for each row of the batch, as its kind of data frame, or else as one of pandas'.

        The columns are `score`, `p_value`, `threshold`, `alarm`, `extreme`, `restart` and
        `feature`, which names the reading most to blame for an alarm. With `ranges`, each reading
        also has the range that a `Monitor` expected, in columns such as `temp_low` and `temp_high`.
        """
        features: list[str | None] = [None] * len(self.scores)
        for position, shares in self.explanations.items():
            features[position] = next(map(str, shares), None)
        columns: dict[str, Any] = {
            "score": self.scores,
            "p_value": self.p_values,
            "threshold": self.thresholds,
            "alarm": self.alarms,
            "extreme": self.extreme,
            "restart": self.restarts,
            "feature": features,
        }
        if ranges and self.expected is None:
            raise ValueError(
                "this result has no ranges. Use Monitor().monitor_many(X, expected=True)"
            )
        for name, ends in (self.expected or {}).items() if ranges else ():
            columns |= {f"{name}_low": ends[:, 0], f"{name}_high": ends[:, 1]}
        library, index = self.frame or FrameKind("pandas", None)
        schema = dict.fromkeys(columns) | {"feature": nw.String()}
        frame = nw.from_dict(columns, schema, backend=library).to_native()
        return frame if index is None else frame.set_axis(index)

    def plot(self, readings: Sequence[Hashable] | None = None, key: Hashable = None) -> Any:
        """Draw readings with their ranges, alarms and incidents. Returns Matplotlib's axes.

        Unless they are named, the 8 readings and the key with the most incidents are drawn.
        """
        if self.rows is None:
            raise ValueError(
                "this result has no readings to draw, since the filter took its rows as dicts"
            )
        alarms = {position: blamed(self, position) for position in self.explanations}
        return plotting.plot(self.rows, self.events, alarms, self.expected, readings, key)


def result_of(verdicts: Verdicts, X: Any, **more: Any) -> MonitorResult:
    """What was found of the batch `X`."""
    scores, p_values, thresholds = verdicts.numbers
    alarms, restarts, extreme = verdicts.flags
    frame = as_frame(X)
    if frame is not None:
        more["frame"] = FrameKind(str(frame.implementation), nw.maybe_get_index(frame))
    return MonitorResult(
        scores=scores,
        p_values=p_values,
        alarms=alarms,
        restarts=restarts,
        thresholds=thresholds,
        extreme=extreme,
        explanations=dict(sorted(verdicts.explanations.items())),
        usual_ranges=dict(sorted(verdicts.usual_ranges.items())),
        **more,
    )


def reasons_of(
    result: MonitorResult, names: Sequence[Hashable], values: NDArray[np.float64]
) -> dict[int, str]:
    """For the position of each alarm, its main features with their values and usual ranges."""
    if result.causes is not None:
        return {position: reason(causes) for position, causes in result.causes.items()}
    if not result.explanations:
        return {}
    columns = {name: column for column, name in enumerate(names)}
    reasons = {}
    for position in result.explanations:
        parts = (
            f"{name} {describe(values.item(position, columns[name]), *ends)}"
            if name in columns
            else str(name)
            for name, ends in blamed(result, position).items()
        )
        reasons[position] = "; ".join(parts)
    return reasons
