"""Fits the network that decides pages. A bag's evidence is that of its highest row."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmarks.fit.bags import GENERATED, Bag
from river_sonar.engine.score.network import SHAPE


class Recipe(NamedTuple):
    """Chosen by left-out families, then by the fitted streams and the scenario tests."""

    decay: float = 0.0014  # of the weights
    dropped: float = 0.3  # the share of units that each step does without
    rounds: int = 50
    steps: int = 300
    # What these count for, where catching every labelled run counts for 1.
    false: float = 0.2  # one false page in 10,000 rows
    several: float = 3.0
    single: float = 29.0  # the runs of one reading, whose streams have budget to spare
    planted_single: float = 5.0
    planted_several: float = 1.5
    generated: float = 5.0
    generated_false: float = 0.6
    # The chances that a label is wrong, which bound what one bag can cost.
    unseen: float = 0.05
    unlabelled: float = 0.05
    unseen_if_made: float = 0.003
    without: tuple[int, ...] = ()  # inputs


class Layers(NamedTuple):
    first: np.ndarray
    biases: np.ndarray
    second: np.ndarray
    offset: np.ndarray

    def evidence(self, inputs: np.ndarray) -> np.ndarray:
        units = inputs.reshape(-1, SHAPE[0]) @ self.first  # as one product, which is far faster
        units += self.biases
        evidence = np.maximum(units, 0, out=units) @ self.second + self.offset
        return np.asarray(evidence.reshape(inputs.shape[:-1]))


def _weights(bags: list[Bag], recipe: Recipe) -> np.ndarray:
    """A family's planted faults count by the root of their number."""
    is_single, kinds = np.array([bag.is_single for bag in bags]), np.array([b.kind for b in bags])
    is_made = np.array([bag.family == GENERATED for bag in bags])
    planted = Counter(bag.family for bag in bags if bag.kind == "planted")
    weights = np.array([bag.weight for bag in bags])
    weights[kinds == "planted"] = [planted[b.family] ** -0.5 for b in bags if b.kind == "planted"]
    weights[kinds == "normal"] *= np.where(is_made, recipe.generated_false, recipe.false)[
        kinds == "normal"
    ]
    weights[kinds == "labelled"] *= np.where(
        is_made, recipe.generated, np.where(is_single, recipe.single, recipe.several)
    )[kinds == "labelled"]
    for chosen, total in (is_single, recipe.planted_single), (~is_single, recipe.planted_several):
        chosen = chosen & (kinds == "planted")
        weights[chosen] *= total / max(weights[chosen].sum(), 1e-9)
    return weights


def fit_paging(bags: list[Bag], seed: int, recipe: Recipe) -> Layers:
    """Each round finds every bag's highest row again, and trains on the last three found."""
    rng, weights = np.random.default_rng(seed), _weights(bags, recipe)
    is_page = np.array([bag.kind != "normal" for bag in bags])
    if is_page.all() or not is_page.any():
        raise ValueError("too few streams: the fit needs both faults and normal rows to weigh")
    is_real = np.array([bag.kind == "labelled" and bag.family != GENERATED for bag in bags])
    doubts = np.where(is_real, recipe.unseen, recipe.unseen_if_made)
    doubts[~is_page] = recipe.unlabelled
    inputs = np.concatenate([bag.rows for bag in bags]).astype(np.float32)
    sizes = np.array([len(bag.rows) for bag in bags])
    starts = np.cumsum(sizes) - sizes
    centre, spread = inputs[starts].mean(0), inputs[starts].std(0) + 0.1
    spread[list(recipe.without)] = np.inf
    inputs -= centre
    inputs /= spread

    shapes = SHAPE[:2], SHAPE[1:2], SHAPE[1:2], ()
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
            rows, signs = inputs[highest[drawn]], np.where(is_page[drawn], 1, -1)
            gradients = _gradients(layers, rows, signs, doubts[drawn], count, recipe, rng)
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
    sign: np.ndarray,
    doubt: np.ndarray,
    counts: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Layers:
    """Of −log(doubt + (1 − doubt)·p), where p is the chance given to a bag's label."""
    inputs = rows[np.arange(len(rows)), layers.evidence(rows).argmax(1)]
    units = (inputs @ layers.first + layers.biases).clip(0)
    kept = (rng.random(units.shape, np.float32) >= recipe.dropped) / np.float32(1 - recipe.dropped)
    units *= kept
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
