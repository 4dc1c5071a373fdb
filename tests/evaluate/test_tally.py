import pickle

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from river_sonar.evaluate.tally import ErrorTally

SIZE = 100_000
SHAPES = {
    "huge": lambda z, t: np.exp(40 * z),
    "crowded": lambda z, t: 0.5 + 1e-12 * z,
    "tied": lambda z, t: np.round(z),
    "half tied": lambda z, t: np.where(t < 0.5, 0.0, z),
    "saturated": lambda z, t: np.minimum(z, 2.5),
    "rising": lambda z, t: z + 50 * t,
    "falling": lambda z, t: z - 50 * t,
    "narrowing": lambda z, t: z * 10 ** (-9 * t),
}


def tally_of(labels, scores):
    tally = ErrorTally()
    for start in range(0, len(labels), 8_000):
        tally.update(labels[start : start + 8_000], scores[start : start + 8_000])
    return tally


@pytest.mark.parametrize("share", [0.00006, 0.3])
@pytest.mark.parametrize("shape", SHAPES)
def test_ranking_measures_are_close_to_exact(shape, share):
    rng = np.random.default_rng(1)
    labels = rng.random(SIZE) < share
    z = rng.normal(size=SIZE) + labels * (3.5 if share < 0.1 else 1)
    scores = SHAPES[shape](z, np.linspace(0, 1, SIZE))
    report = tally_of(labels, scores).report()
    assert report.roc_auc == pytest.approx(roc_auc_score(labels, scores), abs=5e-4)
    exact = average_precision_score(labels, scores)
    assert report.average_precision == pytest.approx(exact, abs=5e-4)
    assert (report.n_rows, report.n_anomalies) == (SIZE, labels.sum())


def test_memory_is_bounded():
    rng = np.random.default_rng(0)
    tally = tally_of(rng.random(200_000) < 0.5, rng.random(200_000))
    assert len(pickle.dumps(tally)) < 1_100_000


def test_infinite_scores_are_ranked():
    assert tally_of([0, 0, 1, 1], [-np.inf, np.inf, np.inf, np.inf]).report().roc_auc == 0.75


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (([0, 1], [0.1, np.nan]), "row 2 is NaN"),
        (([0, 1], [0.1]), "2 labels but scores"),
        (([0, 1], [0.1, 0.2], [True]), "2 labels but alarms"),
        (([1, -1], [0.1, 0.2]), "got -1"),
        ((["0"], [0.1]), "got '0'"),
    ],
)
def test_a_bad_batch_is_refused_whole(batch, message):
    tally = tally_of([0], [0.5])
    with pytest.raises(ValueError, match=message):
        tally.update(*batch)
    assert tally.report().n_rows == 1
