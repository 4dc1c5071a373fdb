"""SONARC with `threshold=None` on the streams of experiments 4 and 5, beside the oracle."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from river_sonar import SONAR, SONARC

from ..common import markdown_table
from . import plots
from .recipe import SYNTHETIC, Floats, Settings, features
from .run import Run, gather, spread
from .thresholds import algorithm_2, delays

_BLOCK = 128  # this test restarts only at multiples of its shortest base
_THEOREMS = SYNTHETIC | {"schedule": "inverse_time", "nu": 0.1}


class Blocks(NamedTuple):
    errors: Floats  # the share of each block outside the boundary as it stood before the block
    margins: Floats
    restarts: list[int]


def replay_blocks(
    detector_class: Any,
    settings: Settings,
    rows: Floats,
    *,
    seed: int,
    restart_at: Sequence[int] = (),
) -> Blocks:
    detector = detector_class(**settings, seed=seed)
    z = features(rows, settings["n_components"], seed)
    errors, margins, restarts = [], [], []
    for start in range(0, len(rows), _BLOCK):
        stop = min(start + _BLOCK, len(rows))
        errors.append(np.mean(z[start:stop] @ detector.weights < detector.rho))
        margins.append(detector.margin)
        for change in (row for row in restart_at if start <= row < stop):
            detector, start = detector.clone(), change
            restarts.append(change)
        detector.learn_many(rows[start:stop])
        if getattr(detector, "drift_detected", False):
            restarts.append(stop)
    return Blocks(np.array(errors), np.array(margins), restarts)


def compare(run: Run, rows: Floats, changes: Sequence[int], plot: Path | None = None) -> str:
    rare = algorithm_2(_THEOREMS | {"nu": SYNTHETIC["nu"]}, None)
    futures = {
        "Lifelong SONAR": run.each_draw(replay_blocks, SONAR, _THEOREMS, rows),
        "Oracle restarts": run.each_draw(replay_blocks, SONAR, _THEOREMS, rows, restart_at=changes),
        "SONARC": run.each_draw(replay_blocks, SONARC, algorithm_2(_THEOREMS, None), rows),
        f"SONARC, λ = {rare['nu']}": run.each_draw(replay_blocks, SONARC, rare, rows),
    }
    results = gather(futures)
    if plot:
        _plot(plot, dict(list(results.items())[:3]), changes)
    header = [f"η = 1/t, λ = {_THEOREMS['nu']}, `threshold=None`", "Draws", "Type I, next block"]
    header += ["Median margin", "Restarts", "Changes followed by one", "Median delay, rows"]
    lines = []
    for name, draws in results.items():
        waits = [delays(draw.restarts, changes) for draw in draws]
        if name == "Oracle restarts":
            waits = [[0] * len(changes)] * len(draws)
        lines.append(
            [
                name,
                len(draws),
                spread(draw.errors.mean() for draw in draws),
                spread((float(np.median(draw.margins)) for draw in draws), 3),
                spread((len(draw.restarts) for draw in draws), 1),
                spread(map(len, waits), 1),
                spread((float(np.median(wait)) if wait else math.nan for wait in waits), 0),
            ]
        )
    return markdown_table(header, lines)


def _plot(path: Path, results: dict[str, list[Blocks]], changes: Sequence[int]) -> None:
    errors = {name: [plots.smooth(d.errors) for d in draws] for name, draws in results.items()}
    margins = {name: [d.margins for d in draws] for name, draws in results.items()}
    with plots.panels(path, 2) as (left, right):
        title = "Type I on the next block, smoothed"
        plots.curves(left, title, errors, every=_BLOCK, changepoints=changes)
        plots.curves(right, "Margin ρ/‖w‖", margins, every=_BLOCK, changepoints=changes)
        plots.legend(left)
