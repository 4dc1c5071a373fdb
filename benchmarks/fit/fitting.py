"""From a folder of labelled streams to the network's weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import Mapper
from benchmarks.fit.bags import SILENT, Bag, bags_of_file, generated_bags, with_offset
from benchmarks.fit.paging import Recipe, fit_paging
from benchmarks.fit.ranking import Sample, fit_ranking, sample_of
from benchmarks.quality.data import family_of, family_weight, load
from benchmarks.quality.figures import runs_of
from river_sonar.engine.score.network import SHAPE

NOT_FITTED = ("skab",)  # its licence is the GPL
N_GENERATED = 1800  # streams
_HEAVIEST = 3.0  # or one page in a short generated stream would outweigh all its faults
_CAUTION = 3.0  # taken off it where only generated streams were fitted, since real ones are wilder
# Spelt out, so that a change to the main recipe leaves the lessons as they are.
_FIRST_RECIPE = Recipe(decay=0.0025, dropped=0.3, rounds=25, generated=3.0, generated_false=0.55)


class Lessons(NamedTuple):
    bags: list[Bag]
    samples: list[Sample]


def gather(paths: list[Path], seed: int, mapper: Mapper, n_generated: int = N_GENERATED) -> Lessons:
    paths = [path for path in paths if family_of(path) not in NOT_FITTED]
    n_files, n_runs = Counter(map(family_of, paths)), Counter[str]()
    for path in paths:
        n_runs[family_of(path)] += len(runs_of(load(path).labels))
    families = {family: family_weight(n) ** 0.5 for family, n in n_runs.items()}
    total = sum(families.values())
    shares = [families[family] / total / n_files[family] for family in map(family_of, paths)]
    real = [bag for bags in mapper(partial(bags_of_file, seed=seed), paths, shares) for bag in bags]
    bags, weights = gather_generated(n_generated, seed, mapper)
    samples = mapper(partial(sample_of, weights=weights, seed=seed), paths, shares)
    return Lessons(real + bags, [sample for sample in samples if sample is not None])


def gather_generated(n_streams: int, seed: int, mapper: Mapper) -> tuple[list[Bag], np.ndarray]:
    """A page changes what is learned, so most are watched with weights fitted to the first few.

    Those weights are also returned. They have seen no real stream, so a family can be left out of
    whatever is made with them.
    """

    def bags_of(numbers: range, weights: np.ndarray) -> list[Bag]:
        found = mapper(partial(generated_bags, seed=seed, weights=weights), numbers)
        bags = [bag for some in found for bag in some]
        return [bag._replace(weight=min(bag.weight, _HEAVIEST) / len(numbers) / 2) for bag in bags]

    n_first = max(1, n_streams // 3)
    first = bags_of(range(n_first), SILENT)
    weights = np.r_[_paging(first, seed, _FIRST_RECIPE), np.zeros(SHAPE[2] + 1)]
    return first + bags_of(range(n_first, n_streams), weights), with_offset(weights, -_CAUTION)


def fit(
    lessons: Lessons, seed: int, left_out: Collection[str] = (), without: tuple[int, ...] = ()
) -> np.ndarray:
    """One vector for `Network`. It learns nothing from the families that are left out."""
    bags = [bag for bag in lessons.bags if bag.family not in left_out]
    ranking = fit_ranking([one for one in lessons.samples if one.family not in left_out])
    return np.append(_paging(bags, seed, Recipe(without=without)), ranking).astype(np.float16)


def _paging(bags: list[Bag], seed: int, recipe: Recipe) -> np.ndarray:
    return np.concatenate([layer.ravel() for layer in fit_paging(bags, seed, recipe)])
