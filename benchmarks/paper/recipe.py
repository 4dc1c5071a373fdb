"""The paper's settings, and its feature map for a whole stream at once."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from river_sonar import RandomFourierFeatures
from river_sonar.arrays import FloatArray

Settings = dict[str, Any]

GAMMA = 0.5
_PROBE = 0.01  # a step so short that no phase passes π


def paper_components(n_features: int, nu: float) -> int:
    """(D/r²)·log(D/(δr²)) with r = ½ and δ = λ/2, rounded up to an even number."""
    return 2 * math.ceil(4 * n_features * math.log(4 * n_features / (nu / 2)) / 2)


def paper_settings(nu: float, n_components: int, schedule: str = "adagrad") -> Settings:
    return {
        "nu": nu,
        "kernel": "rbf",
        "gamma": GAMMA,
        "n_components": n_components,
        "standardize": False,
        "schedule": schedule,
    }


SYNTHETIC = paper_settings(0.01, paper_components(2, 0.01))
FIRST_TWO = SYNTHETIC | {"schedule": "bottou"}  # the authors run these without AdaGrad


def as_array(dataset: Iterable[tuple[dict[str, float], bool]]) -> FloatArray:
    return np.array([list(x.values()) for x, _ in dataset])


def features(rows: FloatArray, n_components: int, seed: int) -> FloatArray:
    """The z that a detector with this seed makes of each row.

    The transformer takes a row at a time, so its frequencies are read off one step along each axis.
    """
    transformer = RandomFourierFeatures(gamma=GAMMA, n_components=n_components, seed=seed)
    steps = (_PROBE * np.eye(rows.shape[1])).tolist()
    probes = [list(transformer.transform_one(dict(enumerate(step))).values()) for step in steps]
    cosines, sines = np.hsplit(np.array(probes), 2)
    phases = (rows @ np.arctan2(sines, cosines) / _PROBE).astype(np.float32)
    waves = np.hstack([np.cos(phases), np.sin(phases)])
    return waves.astype(np.float64) * math.sqrt(2 / n_components)
