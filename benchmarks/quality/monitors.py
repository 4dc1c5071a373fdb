"""`Monitor`, with weights that were fitted without the family that it is judged on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import Mapper
from benchmarks.fit.fitting import fit, gather
from benchmarks.fit.inputs import places
from benchmarks.quality.data import Data, family_of
from benchmarks.quality.figures import Answers, spans_of
from river_sonar import Monitor
from river_sonar.engine.score.network import Network
from river_sonar.engine.score.weights import fitted_network

BUDGETS = 1, 4, 10, 25
SHIPPED = "shipped"
_FIT_SEED = 1
_FOLDS = 4  # groups of families, which the ablations leave out together to save time

# The inputs that each fit does without.
FITS = {
    "Monitor": (),
    "all-inputs": (),
    "no-SONARC": places("sonarc", "lasting_sonarc", "strangeness", "lasting", "is_tied", "ties"),
    "no-quick-views": places("jump", "short", "medium"),
    "no-slow-views": places("long", "slow", "dwell", "floor", "ceiling", "still", "drift"),
    "no-roughness": places("rough", "quick_rough"),
    "no-kind-of-reading": places(
        *("smoothness", "moving", "rhythm", "spikiness", "tail"),
        *("n_values", "age", "widening", "change"),
    ),
}


class Watching(NamedTuple):
    fit: str
    budget: int

    @property
    def name(self) -> str:
        return f"{self.fit}@{self.budget}"

    def answer(self, data: Data, seed: int, family: str, folder: Path) -> Answers:
        """`patience=600` stands for a person who accepts every lasting change."""
        path = folder / f"{self.fit}-{family}.npy"
        network = fitted_network() if self.fit == SHIPPED else Network(np.load(path))
        monitor = Monitor.with_network(network, budget=self.budget, patience=600, seed=seed)
        result = monitor.monitor_many(data.readings, times=data.times)
        return Answers(result.scores, result.alarms, spans_of(result.events, len(data.labels)))


def fit_without_each_family(
    fits: Sequence[str], paths: list[Path], folder: Path, mapper: Mapper, n_generated: int
) -> None:
    """Write the weights that `Watching` needs, unless they are there."""
    families = sorted({family_of(path) for path in paths})
    alone = [[family] for family in families]
    folds = [families[first::_FOLDS] for first in range(min(_FOLDS, len(families)))]
    missing = [
        (name, left_out)
        for name in fits
        if name in FITS
        for left_out in (alone if name == "Monitor" else folds)
        if not (folder / f"{name}-{left_out[-1]}.npy").exists()
    ]
    if missing:
        folder.mkdir(parents=True, exist_ok=True)
        fit_one = partial(fit, gather(paths, _FIT_SEED, mapper, n_generated), _FIT_SEED)
        found = mapper(fit_one, [one for _, one in missing], [FITS[name] for name, _ in missing])
        for (name, left_out), weights in zip(missing, found, strict=True):
            for family in left_out:
                np.save(folder / f"{name}-{family}.npy", weights)
