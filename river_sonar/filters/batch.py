"""A batch on its way through one filter, or through the filters of a fleet's keys."""

from __future__ import annotations

from typing import Any

from ..engine.columns import Source
from ..engine.guard import Plan, by_row
from ..engine.readings import Explanation, Ranges, Row
from ..engine.verdicts import Verdicts
from ..times import Clock
from .result import MonitorResult, frame_kind


class FilterBatch:
    def __init__(self, X: Any, source: Source, learn: Any, times: Any) -> None:
        self.size = source.size
        self.source = source
        if times is not None:
            times = Clock().read_all(by_row("times", times, None, source.size))[0]
        self.plan = Plan(source, learn, times)
        self.verdicts = Verdicts(source.size)
        self._frame = frame_kind(X)

    def result(self) -> MonitorResult:
        return result_of(self.verdicts, frame=self._frame)


def result_of(verdicts: Verdicts, **more: Any) -> MonitorResult:
    scores, p_values, thresholds = verdicts.numbers
    alarms, restarts, extreme = verdicts.flags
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


class ContextSteps:
    """A filter's context, which transforms each row before it learns it."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._seen: Row = {}

    def transform(self, x: Row) -> Row:
        seen: Row = self._context.transform_one(x)
        self._seen = seen
        return seen

    def learn(self, x: Row) -> None:
        # A copy, or the same dict sent twice would be taken for a pipeline's learn-then-transform.
        self._context.learn_one(dict(x))

    def reword(self, explanation: Explanation, ranges: Ranges) -> tuple[Explanation, Ranges]:
        """The last row's reasons, in terms of its own readings."""
        if not hasattr(self._context, "in_terms_of_readings"):
            return explanation, ranges
        blame, usual = self._context.in_terms_of_readings(self._seen, explanation, ranges)
        return blame, usual
