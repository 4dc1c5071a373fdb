"""`FalseAlarmFilter(SONARC())`, and the same with one part switched off."""

from __future__ import annotations

from typing import Any

from benchmarks.quality.data import Data
from benchmarks.quality.figures import Answers
from benchmarks.quality.peers import Contender, filtered
from river_sonar import SONAR, SONARC
from river_sonar.engine.tuning import DEFAULT, Tuning


def detector(
    tuning: Tuning = DEFAULT, kind: Any = SONARC, patience: int = 600, **arguments: Any
) -> Contender:
    def answer(data: Data, seed: int) -> Answers:
        model = kind.with_tuning(tuning, seed=seed, **arguments)
        return filtered(model, data.readings, data, patience=patience)

    return answer


FILTER = {"FalseAlarmFilter": detector()}
_PAPER: dict[str, Any] = {"kernel": "rbf", "gamma": 0.5, "nu": 0.01, "schedule": "inverse_time"}
DETECTOR_ABLATIONS = {
    "no-restarts": detector(kind=SONAR),
    "rbf-kernel": detector(kernel="rbf"),
    "laplacian-kernel": detector(kernel="laplacian"),
    # The paper standardises its readings, so this keeps our scaler and drops the centre term.
    "paper-settings": detector(Tuning(centre_weight=1e-9), SONAR, 0, **_PAPER),
    "no-forgetting": detector(schedule="inverse_time"),
    "no-hold-out": detector(patience=0),
    "no-centre-term": detector(Tuning(centre_weight=0.0)),
    "no-tail-compression": detector(Tuning(knee=1e4)),
    "no-clipping": detector(Tuning(clip=1e6, residual_clip=1e6)),
    "no-whitening": detector(Tuning(shrinkage=1.0)),
    "no-doubt": detector(Tuning(doubt=0.0)),
    "no-gate": detector(Tuning(gate_fence=1e9)),
    "uniform-weights": detector(Tuning(learns_weights=False), SONAR),
    "centre-term-alone": detector(Tuning(height_weight=0.0), SONAR),
}
