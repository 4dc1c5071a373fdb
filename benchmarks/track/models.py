"""The contenders. Each is asked to alarm on one row in a hundred."""

from __future__ import annotations

from typing import Any

from river import anomaly, preprocessing

from river_sonar import SONAR, SONARC, FalseAlarmFilter, Monitor

ALPHA = 0.01
SEED = 42
SLOW = ("LocalOutlierFactor",)  # milliseconds a row, so these run only when named


def contenders() -> dict[str, Any]:
    """River's detectors that need a target are not among them."""
    scaled, in_range = preprocessing.StandardScaler, preprocessing.MinMaxScaler
    rivers: dict[str, Any] = {
        "HalfSpaceTrees": in_range() | anomaly.HalfSpaceTrees(seed=SEED),
        "OneClassSVM": scaled() | anomaly.OneClassSVM(),
        "LocalOutlierFactor": scaled() | anomaly.LocalOutlierFactor(),
    }
    if hasattr(anomaly, "LODA"):
        rivers["LODA"] = anomaly.LODA(seed=SEED)
    return {
        "Monitor": Monitor(alpha=ALPHA, seed=SEED),
        "SONAR": FalseAlarmFilter(SONAR(seed=SEED), alpha=ALPHA),
        "SONARC": FalseAlarmFilter(SONARC(seed=SEED), alpha=ALPHA),
        **{name: anomaly.QuantileFilter(model, q=1 - ALPHA) for name, model in rivers.items()},
    }
