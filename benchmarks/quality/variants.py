"""Our contenders: `Monitor`, the filter, and each with one part switched off."""

from __future__ import annotations

from typing import Any

import numpy as np

from benchmarks.quality.data import Data
from benchmarks.quality.figures import Answers, spans_of
from benchmarks.quality.peers import Contender, filtered
from river_sonar import SONAR, SONARC, Monitor
from river_sonar.engine.constants import Constants
from river_sonar.engine.tuning import DEFAULT, Tuning

_NEVER = 1e9  # a bar that nothing clears
_FEEDBACK_ROWS = 16  # the person on call answers within this many rows


def monitor(options: dict[str, Any] | None = None, **constants: float) -> Contender:
    def answer(data: Data, seed: int) -> Answers:
        model = Monitor.with_constants(Constants(**constants), seed=seed, **options or {})
        result = model.monitor_many(data.readings, times=data.times)
        return Answers(result.scores, result.alarms, spans_of(result.events, len(data.labels)))

    return answer


def dismissing(data: Data, seed: int) -> Answers:
    """Uses the labels: each incident that ends without touching a labelled row is dismissed."""
    model, results = Monitor(seed=seed), []
    opened_at: dict[str, int] = {}
    for start in range(0, len(data.labels), _FEEDBACK_ROWS):
        rows = slice(start, start + _FEEDBACK_ROWS)
        times = None if data.times is None else data.times[rows]
        results.append(model.monitor_many(data.readings[rows], times=times))
        for event in results[-1].events:
            first = opened_at.setdefault(event.id, event.row)
            is_over = event.kind == "anomaly" and event.event != "opened"
            if is_over and not data.labels[first : event.row + 1].any():
                model.dismiss(event.id)
    return Answers(
        np.concatenate([result.scores for result in results]),
        np.concatenate([result.alarms for result in results]),
        spans_of((event for result in results for event in result.events), len(data.labels)),
    )


def detector(
    tuning: Tuning = DEFAULT, kind: Any = SONARC, patience: int = 600, **arguments: Any
) -> Contender:
    def answer(data: Data, seed: int) -> Answers:
        model = kind.with_tuning(tuning, seed=seed, **arguments)
        return filtered(model, data.readings, data, patience=patience)

    return answer


OURS = {"Monitor": monitor(), "FalseAlarmFilter": detector()}
BUDGETS = {f"budget={pages}": monitor({"budget": pages}) for pages in (1, 4, 10)}
FEEDBACK = {"dismissing": dismissing}
ABLATIONS = {
    "SONARC": monitor(sonar_weight=0, lasting_weight=0, lasting_bar=_NEVER, scores_sonar=0),
    "states": monitor(state_weight=0),
    "clock": monitor(uses_clock=0),
    "found-period": monitor(finds_period=0),
    "jumps": monitor(jump_weight=0, jump_bar=_NEVER),
    "means": monitor(short_weight=0, medium_weight=0, long_weight=0),
    "roughness": monitor(rough_weight=0),
    "single-readings": monitor(worst_weight=0, own_bar=_NEVER, spike_bar=_NEVER),
    "often": monitor(own_often=0, joint_often=0),
    "echo": monitor(echo=0),
}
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
