"""Our monitors, and the ablations that switch off one addition at a time."""

from __future__ import annotations

from typing import Any, NamedTuple

from river_sonar import SONAR, SONARC, FalseAlarmFilter
from river_sonar.context import Context
from river_sonar.engine.tuning import Tuning


class Variant(NamedTuple):
    detector: dict[str, Any] = {}  # the detector's arguments
    filter: dict[str, Any] = {}  # the filter's arguments
    tuning: Tuning = Tuning()
    restarts: bool = True
    context: bool = False


OURS = {
    "sonarc": Variant(),
    "sonar": Variant(restarts=False),
    "sonarc-context": Variant(context=True),
}
_PAPER = {"kernel": "rbf", "gamma": 0.5, "nu": 0.01, "schedule": "inverse_time"}
ABLATIONS = {
    "rbf-kernel": Variant({"kernel": "rbf"}),
    "laplacian-kernel": Variant({"kernel": "laplacian"}),
    # The paper standardises its readings, so this keeps our scaler and drops the centre term.
    "paper-settings": Variant(_PAPER, {"patience": 0}, Tuning(centre_weight=1e-9), restarts=False),
    "no-forgetting": Variant({"schedule": "inverse_time"}),
    "no-hold-out": Variant(filter={"patience": 0}),
    "no-centre-term": Variant(tuning=Tuning(centre_weight=0.0)),
    "no-tail-compression": Variant(tuning=Tuning(knee=1e4)),
    "no-clipping": Variant(tuning=Tuning(clip=1e6, residual_clip=1e6)),
    "no-whitening": Variant(tuning=Tuning(shrinkage=1.0)),
    "no-doubt": Variant(tuning=Tuning(doubt=0.0)),
    "no-gate": Variant(tuning=Tuning(gate_fence=1e9)),
    "uniform-weights": Variant(tuning=Tuning(learns_weights=False), restarts=False),
    "centre-term-alone": Variant(tuning=Tuning(height_weight=0.0), restarts=False),
}
VARIANTS = OURS | ABLATIONS


def monitor_of(variant: Variant, seed: int, timed: bool) -> FalseAlarmFilter:
    kind = SONARC if variant.restarts else SONAR
    detector = kind.with_tuning(variant.tuning, seed=seed, **variant.detector)
    context = Context(time="time" if timed else None) if variant.context else None
    return FalseAlarmFilter(detector, context=context, **variant.filter)
