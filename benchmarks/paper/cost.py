"""Experiment 8: time and memory against a batch one-class SVM, as the rows grow."""

from __future__ import annotations

import pickle
from typing import NamedTuple

import numpy as np

from river_sonar import SONAR
from river_sonar.arrays import FloatArray
from river_sonar.datasets import Clusters

from ..common import markdown_table, seconds
from . import plots
from .recipe import GAMMA, SYNTHETIC, as_array
from .run import Report, Run

_ROWS = (1000, 4000, 16_000, 64_000)
_SAMPLE = 1000  # rows that are scored, or added one by one
_REPEATS = 3


class Cost(NamedTuple):
    train_ms: float
    update_us: float
    score_us: float
    state_kb: float


_TITLES = ("Learn all, ms", "Learn one more, µs", "Score a row, µs", "State to go on, kB")


def cost(run: Run) -> Report:
    """Runs in this process, while the pool has nothing to do."""
    sizes = [n_rows // run.shrink for n_rows in _ROWS]
    stream = as_array(Clusters(phase_length=sizes[-1] + _SAMPLE, seed=0))
    sample = stream[-_SAMPLE:]
    batch_cost(sample, sample)  # so that no import is timed
    costs = {
        name: [measure(stream[:n_rows], sample) for n_rows in sizes]
        for name, measure in (("SONAR", sonar_cost), ("OneClassSVM", batch_cost))
    }
    with plots.panels(run.plots / "cost.png", 3) as panels:
        for axes, column in zip(panels, (0, 2, 3), strict=True):
            for name, measured in costs.items():
                axes.loglog(sizes, [each[column] for each in measured], "o-", label=name)
            axes.set_title(_TITLES[column], fontsize=10)
            axes.set_xlabel("rows")
        plots.legend(panels[0])
    lines = [
        [name, f"{n_rows:,}", *(f"{value:,.2f}" for value in each)]
        for name, measured in costs.items()
        for n_rows, each in zip(sizes, measured, strict=True)
    ]
    batch, ours = (np.array(costs[name]) for name in ("OneClassSVM", "SONAR"))
    ratios = [
        [f"{n_rows:,}", *(f"{float(f'{ratio:.2g}'):,.10g}" for ratio in each)]
        for n_rows, each in zip(sizes, batch / ours, strict=True)
    ]
    header = ["Rows", "Learn all", "Learn one more", "Score", "State"]
    return Report(
        markdown_table(header, [ratios[0], ratios[-1]]),
        markdown_table(["Detector", "Rows", *_TITLES], lines),
    )


def sonar_cost(rows: FloatArray, sample: FloatArray) -> Cost:
    detector = SONAR(**SYNTHETIC, seed=0)
    train = seconds(lambda: detector.learn_many(rows))
    state = len(pickle.dumps(detector))
    score = seconds(lambda: detector.score_many(sample), _REPEATS) / len(sample)
    more = [dict(enumerate(row)) for row in sample.tolist()]

    def learn_singly() -> None:
        for x in more:
            detector.learn_one(x)

    return Cost(
        1e3 * train, 1e6 * seconds(learn_singly, _REPEATS) / len(more), 1e6 * score, state / 1e3
    )


def batch_cost(rows: FloatArray, sample: FloatArray) -> Cost:
    """One more row means another fit, so the rows are part of the state."""
    from sklearn.svm import OneClassSVM

    svm = OneClassSVM(nu=SYNTHETIC["nu"], gamma=GAMMA)
    train = seconds(lambda: svm.fit(rows))
    state = len(pickle.dumps((svm, rows)))
    score = seconds(lambda: svm.decision_function(sample), _REPEATS) / len(sample)
    update = seconds(lambda: svm.fit(np.vstack([rows, sample[:1]])))
    return Cost(1e3 * train, 1e6 * update, 1e6 * score, state / 1e3)
