import itertools
import math

import pytest
from river import anomaly, compose, datasets, linear_model, metrics

from river_sonar.compat import AnomalyDetector, AnomalyFilter
from river_sonar.evaluate import AnomalyTrack, iter_progressive_errors, progressive_errors

ROWS = [({"x": 1}, 0), ({"x": 9}, 1), ({"x": 6}, 0), ({"x": 3}, 1), ({"x": 2}, 0)]


class Echo(AnomalyDetector):
    def __init__(self):
        self.calls = []

    def score_one(self, x):
        self.calls.append(("score", x["x"]))
        return x["x"]

    def learn_one(self, x):
        self.calls.append(("learn", x["x"]))


class AboveFive(AnomalyFilter):
    def classify(self, score):
        return score > 5

    def learn_one(self, x):
        self.anomaly_detector.learn_one(x)

    def skip_one(self, x):
        self.anomaly_detector.calls.append(("skip", x["x"]))


def doubling():
    return compose.FuncTransformer(lambda x: {"x": 2 * x["x"]})


def test_figures_of_a_filter():
    report = progressive_errors(ROWS, AboveFive(Echo()))
    assert report.to_dict() == pytest.approx(
        {"type1": 1 / 3, "type2": 1 / 2, "roc_auc": 5 / 6, "average_precision": 5 / 6}
        | {"n_rows": 5, "n_anomalies": 2}
    )


def test_a_pipeline_decides_through_its_filter():
    report = progressive_errors(ROWS, doubling() | AboveFive(Echo()))
    assert (report.type1, report.type2) == (1 / 3, 0)


def test_a_bare_detector_is_ranked_but_has_no_errors():
    report = progressive_errors(ROWS, Echo())
    assert math.isnan(report.type1) and math.isnan(report.type2)
    assert report.roc_auc == pytest.approx(5 / 6)


@pytest.mark.parametrize(
    ("learn_on", "wrap", "second_row"),
    [
        ("all", AboveFive, [("score", 9), ("learn", 9)]),
        ("normal", lambda detector: detector, [("score", 9)]),
        ("normal", AboveFive, [("score", 9), ("skip", 9)]),
    ],
)
def test_each_row_is_scored_before_the_protocol_decides_its_fate(learn_on, wrap, second_row):
    detector = Echo()
    progressive_errors(ROWS[:2], wrap(detector), learn_on)
    assert detector.calls == [("score", 1), ("learn", 1), *second_row]


def test_a_skipped_row_reaches_a_filter_through_its_pipeline():
    detector = Echo()
    progressive_errors(ROWS[1:2], doubling() | AboveFive(detector), "normal")
    assert detector.calls == [("score", 18), ("skip", 18)]


def test_curves_are_lazy_and_match_the_report_on_the_same_rows():
    curve = iter_progressive_errors(itertools.cycle(ROWS), AboveFive(Echo()), step=2_500)
    _, second = itertools.islice(curve, 2)
    assert second == progressive_errors(ROWS * 1_000, AboveFive(Echo()))


@pytest.mark.parametrize(("size", "steps"), [(0, []), (4, [2, 4]), (5, [2, 4, 5])])
def test_the_last_row_is_reported_once(size, steps):
    assert [r.n_rows for r in iter_progressive_errors(ROWS[:size], Echo(), step=2)] == steps
    assert progressive_errors(ROWS[:size], Echo()).n_rows == size


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (Echo(), {"learn_on": "clean"}, "learn_on must be"),
        (Echo(), {"step": 0}, "step must be"),
        (linear_model.LogisticRegression(), {}, "got LogisticRegression"),
        (anomaly.GaussianScorer(), {}, "needs a target"),
    ],
)
def test_a_wrong_call_is_refused_at_once(model, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        iter_progressive_errors(ROWS, model, **options)


def test_a_track_runs_a_clone_and_yields_river_metrics():
    model = AboveFive(Echo())
    checkpoints = list(AnomalyTrack(datasets=[ROWS]).run(model, ROWS, n_checkpoints=2))
    assert [(c["Step"], c["TypeIIError"].get()) for c in checkpoints] == [(3, 0), (5, 0.5)]
    assert isinstance(checkpoints[0]["ROCAUC"], metrics.base.Metric)
    assert model.anomaly_detector.calls == []


@pytest.mark.skipif(not hasattr(datasets, "Shuttle"), reason="Shuttle arrives in River 0.26")
def test_the_default_track_is_shuttle():
    assert [type(dataset) for dataset in AnomalyTrack()] == [datasets.Shuttle]


def test_the_default_track_works_without_shuttle(monkeypatch):
    monkeypatch.delattr(datasets, "Shuttle", raising=False)
    track = AnomalyTrack(learn_on="normal")
    (dataset,) = track
    *_, last = track.run(anomaly.HalfSpaceTrees(n_trees=3, seed=1), dataset)
    assert last["Step"] == dataset.n_samples
    assert last["ROCAUC"].get() > 0.8
