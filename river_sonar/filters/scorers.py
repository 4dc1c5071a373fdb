"""Any River detector or pipeline, as the compiled filter sees it."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any

from ..compat import last_step, transformed
from ..detectors.base import Detector
from ..engine.readings import Explanation, Ranges, Row, to_number
from ..engine.scorer import Scorer
from ..engine.tuning import DEFAULT, Tuning

_ROW_METHODS = ("score_one", "learn_one", "explain_one")


def scorer_of(model: Any) -> Scorer:
    """A bare detector of ours is called without passing through Python."""
    is_bare = isinstance(model, Detector) and all(
        getattr(type(model), name) is getattr(Detector, name) for name in _ROW_METHODS
    )
    return model._learner if is_bare else RiverScorer(model)


def tuning_of(model: Any) -> Tuning:
    detector = last_step(model)
    return detector._learner.model.settings.tuning if isinstance(detector, Detector) else DEFAULT


class RiverScorer(Scorer):
    def __init__(self, model: Any) -> None:
        self._model = model
        self._detector = last_step(model)
        self._x: Row = {}
        self._learner = self._detector._learner if isinstance(self._detector, Detector) else None
        self.is_foreign = self._learner is None
        if self._learner is not None:
            self.lock = self._learner.lock
            self.certain, self.is_calibrated = self._learner.certain, self._learner.is_calibrated

    def __reduce__(self) -> tuple[Any, ...]:
        return RiverScorer, (self._model,)

    @property
    def model(self) -> Any:
        """The compiled model, if the detector is one of ours."""
        return None if self._learner is None else self._learner.model

    def read(self, x: Row) -> int:
        self._x = x
        return 0

    def has_readings(self) -> bool:
        return not isinstance(self._x, Mapping) or any(map(_is_observed, self._x.values()))

    def score(self) -> float:
        return float(self._model.score_one(self._x))

    def learn(self) -> bool:
        self._model.learn_one(self._x)
        return bool(getattr(self._detector, "drift_detected", False))

    def lift(self) -> float:
        return 0.0 if self._learner is None else self._learner.lift()

    def kept(self) -> dict[Any, Any]:
        return dict(self._x)

    def take_as_normal(self, n_recent: int) -> int:
        return 0 if self._learner is None else self._learner.take_as_normal(n_recent)

    def explanation(self) -> Explanation:
        inner, detector = transformed(self._model, self._x)
        return dict(detector.explain_one(inner)) if hasattr(detector, "explain_one") else {}

    def usual_ranges(self, names: list[Any]) -> Ranges:
        ranges = {} if self._learner is None else self._learner.usual_ranges(names)
        if not ranges or self._detector is self._model:
            return ranges
        return self._in_own_units(transformed(self._model, self._x)[0], ranges)

    def _in_own_units(self, inner: Row, ranges: Ranges) -> Ranges:
        """Take ranges back through the pipeline, for readings that it only shifts and scales."""
        # A pipeline in this mode would learn the rows that it is probed with.
        if getattr(self._model, "_LEARN_UNSUPERVISED_DURING_PREDICT", False):
            return {}
        x = self._x
        names = [name for name in ranges if _is_number(x.get(name)) and _is_number(inner.get(name))]
        steps = {name: abs(x[name]) / 4 or 1.0 for name in names}
        try:
            moved, _ = transformed(self._model, {**x, **{n: x[n] + steps[n] for n in names}})
            found: dict[Hashable, list[float]] = {}
            for name in names:
                if slope := (moved[name] - inner[name]) / steps[name]:
                    found[name] = [x[name] + (end - inner[name]) / slope for end in ranges[name]]
            for side in range(2):
                # One reading at a time would cost a pass for each, so every other one moves.
                for chosen in (list(found)[::2], list(found)[1::2]):
                    back, _ = transformed(self._model, {**x, **{n: found[n][side] for n in chosen}})
                    for name in chosen:
                        low, high = ranges[name]
                        slack = 1e-6 * (high - low + abs(inner[name] - low))
                        if not abs(back[name] - ranges[name][side]) <= slack:
                            del found[name]
        except (ArithmeticError, LookupError, TypeError, ValueError):  # a step refused a probe
            return {}
        return {name: (min(ends), max(ends)) for name, ends in found.items()}


def _is_number(value: Any) -> bool:
    return _is_observed(value) and hasattr(value, "__float__")


def _is_observed(value: Any) -> bool:
    try:
        return not math.isnan(to_number(None, value))
    except TypeError:  # text or a time, for a pipeline to make sense of
        return True
