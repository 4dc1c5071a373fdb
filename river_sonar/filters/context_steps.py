"""A filter's context, as the compiled step calls it."""

from __future__ import annotations

from typing import Any

from ..engine.readings import Explanation, Ranges, Row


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
