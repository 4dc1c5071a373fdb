"""Fits the network that decides pages. A bag's evidence is that of its highest row."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.fit.bags import GENERATED, Bag


class Recipe(NamedTuple):
    units: int = 32
    decay: float = 0.03  # of the weights
    noise: float = 0.0  # added to the inputs, in their own deviations
    dropped: float = 0.0  # the share of units that each step does without
    rounds: int = 8
    steps: int = 120
    planted: float = 1.5  # what these kinds of bag count for, beside the labelled ones
    normal: float = 3.0
    generated: float = 3.0  # as so many families
    # The chances that a label is wrong, which bound what one bag can cost.
    unseen: float = 0.15
    unlabelled: float = 0.05
    without: tuple[int, ...] = ()  # inputs


class Layers(NamedTuple):
    first: np.ndarray
    biases: np.ndarray
    second: np.ndarray
    offset: np.ndarray

    def evidence(self, inputs: np.ndarray) -> np.ndarray:
        return np.asarray((inputs @ self.first + self.biases).clip(0) @ self.second + self.offset)


def _weights(bags: list[Bag], recipe: Recipe) -> np.ndarray:
    """Families count alike, unless they have few bags."""
    sizes, totals = Counter(bag[:2] for bag in bags), defaultdict[tuple[str, str], float](float)
    for bag in bags:
        totals[bag[:2]] += bag.weight
    weights = np.array(
        [
            bag.weight / totals[bag[:2]] * min(1, sizes[bag[:2]] / 40) ** 0.5
            * (recipe.generated if bag.family == GENERATED else 1)
            for bag in bags
        ]
    )  # fmt: skip
    kinds = np.array([bag.kind for bag in bags])
    for kind, total in ("labelled", 1), ("planted", recipe.planted), ("normal", recipe.normal):
        weights[kinds == kind] *= total / weights[kinds == kind].sum()
    return weights


def fit_paging(bags: list[Bag], seed: int, recipe: Recipe = Recipe()) -> Layers:  # noqa: B008
    """Each round finds every bag's highest row again, and trains on the last three found."""
    rng, weights = np.random.default_rng(seed), _weights(bags, recipe)
    is_page = np.array([bag.kind != "normal" for bag in bags])
    inputs = np.concatenate([bag.rows for bag in bags]).astype(np.float32)
    sizes = np.array([len(bag.rows) for bag in bags])
    starts = np.cumsum(sizes) - sizes
    centre, spread = inputs[starts].mean(0), inputs[starts].std(0) + 0.1
    spread[list(recipe.without)] = np.inf
    inputs -= centre
    inputs /= spread

    shapes = (inputs.shape[1], recipe.units), (recipe.units,), (recipe.units,), ()
    layers = Layers(*(rng.uniform(-0.1, 0.1, shape).astype(np.float32) for shape in shapes))
    adam, highest, chance = _Adam(layers, recipe.decay), starts[:, None], np.ones(len(bags))
    for turn in range(recipe.rounds):
        # Normal bags are drawn by how likely they are to page, and weighted back.
        of_pages, of_normal = weights * is_page, weights * ~is_page * (chance + 0.01)
        pages = rng.choice(len(bags), (recipe.steps, 128), p=of_pages / of_pages.sum())
        normal = rng.choice(len(bags), (recipe.steps, 384), p=of_normal / of_normal.sum())
        counts = np.hstack(
            [np.full(pages.shape, 1 / 128), of_normal.sum() / (chance[normal] + 0.01) / 384]
        )
        for drawn, count in zip(np.hstack([pages, normal]), counts, strict=True):
            gradients = _gradients(layers, inputs[highest[drawn]], is_page[drawn], count, recipe, rng)
            adam.step(gradients, 0.01 * (1 - turn / recipe.rounds))
        evidence = layers.evidence(inputs)
        best = np.maximum.reduceat(evidence, starts)
        places = np.where(evidence == best.repeat(sizes), np.arange(len(inputs)), len(inputs))
        highest = np.column_stack([highest, np.minimum.reduceat(places, starts)])[:, -3:]
        chance = expit(best)
    first = layers.first / spread[:, None]
    return layers._replace(first=first, biases=layers.biases - centre @ first)


def _gradients(
    layers: Layers,
    rows: np.ndarray,
    is_page: np.ndarray,
    counts: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Layers:
    """Of −log(doubt + (1 − doubt)·p), where p is the chance given to a bag's label."""
    inputs = rows[np.arange(len(rows)), layers.evidence(rows).argmax(1)]
    if recipe.noise:
        inputs += recipe.noise * rng.standard_normal(inputs.shape, np.float32)
    units = (inputs @ layers.first + layers.biases).clip(0)
    kept = (rng.random(units.shape, np.float32) >= recipe.dropped) / np.float32(1 - recipe.dropped)
    units *= kept
    sign, doubt = np.where(is_page, 1, -1), np.where(is_page, recipe.unseen, recipe.unlabelled)
    p = expit(sign * (units @ layers.second + layers.offset))
    pull = (-sign * counts * (1 - doubt) * p * (1 - p) / (doubt + (1 - doubt) * p)).astype("f")
    inner = pull[:, None] * layers.second * (units > 0) * kept
    return Layers(inputs.T @ inner, inner.sum(0), units.T @ pull, pull.sum())


class _Adam:
    def __init__(self, layers: Layers, decay: float) -> None:
        self.layers, self.decay, self.n_steps = layers, decay, 0
        self.moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]

    def step(self, gradients: Layers, rate: float) -> None:
        self.n_steps += 1
        for layer, gradient, moments in zip(self.layers, gradients, self.moments, strict=True):
            gradient = gradient + self.decay * layer * (layer.ndim > 0)
            moments[0] += 0.1 * (gradient - moments[0])
            moments[1] += 0.001 * (gradient**2 - moments[1])
            size = np.sqrt(moments[1] / (1 - 0.999**self.n_steps)) + 1e-8
            layer -= rate * moments[0] / (1 - 0.9**self.n_steps) / size
