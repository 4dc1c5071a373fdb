"""Seeded streams, and the loops that a user would write over them."""

import numpy as np
import pytest
from river import datasets

from river_sonar import SONARC, FalseAlarmFilter

needs_shuttle = pytest.mark.skipif(
    not hasattr(datasets, "Shuttle"), reason="Shuttle arrives in River 0.26"
)


def default_monitor(seed=1, **options):
    return FalseAlarmFilter(SONARC(seed=seed), **options)


def noise(n_rows, width=3, seed=0):
    return np.random.default_rng(seed).standard_normal((n_rows, width))


def clusters(n_rows, centres, seed=0):
    rng = np.random.default_rng(seed)
    return np.asarray(centres)[rng.integers(len(centres), size=n_rows)] + rng.normal(
        0, 0.3, (n_rows, len(centres[0]))
    )


def dicts(rows):
    """Named as an array's columns are: 0, 1, 2..."""
    return [dict(enumerate(row)) for row in np.asarray(rows).tolist()]


def labelled(n_rows=1000, seed=0):
    """Readings on very different scales, with one anomaly in fifty after the first hundred rows."""
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((n_rows, 4))
    labels = (np.arange(n_rows) % 50 == 49) & (np.arange(n_rows) > 100)
    rows[labels] += rng.choice([-5, 5], (labels.sum(), 4))
    rows = rows * [4, 0.5, 0.01, 300] + [120, 61, 0, 5000]
    names = ["flow", "temp", "shake", "speed"]
    return [
        (dict(zip(names, row, strict=True)), int(label))
        for row, label in zip(rows.tolist(), labels, strict=True)
    ]


def eventful(untidy):
    """A short fault, then a lasting shift. If untidy: gaps, a late feature and a wild reading."""
    rows = noise(1700, 4, seed=3)
    rows[600:640, 0] += 8
    rows[1000:, :2] += 9
    if untidy:
        rows[np.random.default_rng(4).random(rows.shape) < 0.03] = np.nan
        rows[:333, 3] = np.nan
        rows[450] = np.nan
        rows[500, 1] = np.inf
        rows[800, 2] = 1e300
    return rows


def split(rows, how):
    if how == "whole":
        return [rows]
    sizes = np.random.default_rng(5).choice([0, 1, 2, 5, 17, 64, 129, 300], 200)
    edges = sizes.cumsum()
    return np.split(rows, edges[edges < len(rows)])


def score_then_learn(model, rows):
    scores = []
    for x in rows:
        scores.append(model.score_one(x))
        model.learn_one(x)
    return np.array(scores)


def alarms_by_row(monitor, rows):
    alarms = []
    for x in rows:
        alarms.append(monitor.classify(monitor.score_one(x)))
        monitor.learn_one(x)
    return np.array(alarms)


def alarms_on(monitor, x):
    return monitor.classify(monitor.score_one(x))
