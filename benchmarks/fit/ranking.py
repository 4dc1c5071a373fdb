"""Fits the line that gives a row its score, so that labelled rows rank above the others."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.fit.bags import look_at
from benchmarks.quality.data import family_of, load
from river_sonar.engine.score.network import Network, summary_places

_LABELLED_ROWS, _CALM_ROWS, _ROUSED_ROWS = 400, 500, 1500  # that are drawn from a file
_IS_HELD, _N_POOLED = (int(summary_places()[name]) for name in ("is_held", "strangeness"))


class Sample(NamedTuple):
    """Rows of one file. The weights of its labelled rows sum to 1, as do those of the others."""

    family: str
    share: float
    summaries: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def sample_of(path: Path, share: float, weights: np.ndarray, seed: int) -> Sample | None:
    """As a monitor that pages with these weights sees it, since a page changes what is learned."""
    data, rng = load(path), np.random.default_rng(seed)
    summaries = look_at(data, Network(weights)).summaries
    is_known = np.isfinite(summaries).all(axis=1)
    is_normal = is_known & ~data.labels
    if not (is_known & data.labels).any() or not is_normal.any():
        return None
    # The few normal rows that rank high decide the precision, so more of them are drawn.
    sizes = summaries[:, :_N_POOLED].mean(axis=1)
    is_roused = sizes > np.quantile(sizes[is_normal], 0.9)
    rows, row_weights = [], []
    for chosen, n_rows, total in [
        (is_known & data.labels, _LABELLED_ROWS, (is_known & data.labels).sum()),
        (is_normal & ~is_roused, _CALM_ROWS, is_normal.sum()),
        (is_normal & is_roused, _ROUSED_ROWS, is_normal.sum()),
    ]:
        rows.append(drawn := rng.permutation(np.flatnonzero(chosen))[:n_rows])
        row_weights.append(np.full(len(drawn), chosen.sum() / total / max(1, len(drawn))))
    kept = np.concatenate(rows)
    return Sample(
        family_of(path), share, summaries[kept], data.labels[kept], np.concatenate(row_weights)
    )


def fit_ranking(
    samples: list[Sample],
    rarity: float = 15.0,
    held: float = 3.0,
    doubt: float = 0.1,
    decay: float = 0.002,
) -> np.ndarray:
    """The line's slopes and offset, by a logistic fit in which each file has its own offset.

    Normal rows count `rarity` times as much as labelled ones, which favours the top of the
    ranking. Those of an incident count `held` times as much again, since the threshold does not
    adapt to them. `doubt` bounds what a labelled row with nothing to see can cost.
    """
    rows = np.concatenate([sample.summaries for sample in samples]).astype(float)
    labels = np.concatenate([sample.labels for sample in samples])
    files = np.repeat(np.arange(len(samples)), [len(sample.labels) for sample in samples])
    weights = np.concatenate([sample.share * sample.weights for sample in samples])
    weights *= np.where(labels, 1, rarity) / weights[labels].sum()
    weights[~labels & (rows[:, _IS_HELD] > 0)] *= held
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 0.1
    rows, width = (rows - centre) / spread, rows.shape[1]
    signs, least = np.where(labels, 1, -1), np.where(labels, doubt, doubt / 10)
    scales = np.bincount(files, weights * labels) ** -0.5

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, offsets = line[:width], line[width:] * scales
        p = expit(signs * (rows @ slopes + offsets[files] - np.log(rarity)))
        chances = least + (1 - least) * p
        pulls = -signs * weights * (1 - least) * p * (1 - p) / chances
        gradient = np.r_[pulls @ rows + decay * slopes, np.bincount(files, pulls) * scales]
        return decay * slopes @ slopes / 2 - weights @ np.log(chances), gradient

    start = np.r_[np.full(width, 0.05), np.zeros(len(samples))]
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60})
    slopes = found.x[:width] / spread
    # A typical row then has a rank like SONARC's, with which it is blended.
    return np.asarray(np.r_[slopes, -centre @ slopes])
