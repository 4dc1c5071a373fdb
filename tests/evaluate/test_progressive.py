import datetime as dt
import itertools
import math

import pytest
from river import anomaly, compose, evaluate, linear_model, metrics, preprocessing

from river_sonar import SONAR, FalseAlarmFilter, Monitor
from river_sonar.compat import AnomalyDetector, AnomalyFilter
from river_sonar.evaluate import iter_progressive_errors, progressive_errors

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


class Timed(Echo):
    def score_one(self, x, t=None):
        self.calls.append(("score", x["x"], t))
        return x["x"]

    def learn_one(self, x, t=None, w=1):
        self.calls.append(("learn", x["x"], t, w))


def test_keywords_reach_the_model_and_a_weight_only_its_learning():
    rows = [({"x": 1}, 0, {"t": 5, "w": 2}), [{"x": 2}, 1, {"w": None}], ({"x": 3}, 0, None)]
    model = Timed()
    assert progressive_errors(rows, model).n_rows == 3
    assert model.calls[:3] == [("score", 1, 5), ("learn", 1, 5, 2), ("score", 2, None)]
    assert model.calls[3:] == [("learn", 2, None, 1), ("score", 3, None), ("learn", 3, None, 1)]
    assert rows[0][2] == {"t": 5, "w": 2}


@pytest.mark.parametrize("learn_on", ["all", "normal"])
@pytest.mark.parametrize(
    "model",
    [
        SONAR(seed=1),
        Monitor(seed=1),
        FalseAlarmFilter(SONAR(seed=1)),
        preprocessing.StandardScaler() | FalseAlarmFilter(SONAR(seed=1)),
        anomaly.HalfSpaceTrees(n_trees=2, window_size=10, seed=1),
        anomaly.QuantileFilter(anomaly.OneClassSVM(), q=0.9),
        anomaly.QuantileFilter(preprocessing.StandardScaler() | anomaly.OneClassSVM(), q=0.9),
        preprocessing.StandardScaler() | anomaly.QuantileFilter(anomaly.OneClassSVM(), q=0.9),
    ],
)
def test_a_weight_changes_nothing_for_a_model_that_has_no_use_for_it(model, learn_on):
    weighted = [(x, y, {"w": 1 + i % 3}) for i, (x, y) in enumerate(ROWS * 30)]
    expected = progressive_errors(ROWS * 30, model.clone(), learn_on)
    assert progressive_errors(weighted, model.clone(), learn_on).to_dict() == expected.to_dict()


def test_a_skipped_row_gives_each_step_only_the_keywords_that_it_takes():
    class Patient(AboveFive):
        def skip_one(self, x, t):
            self.anomaly_detector.calls.append(("skip", x["x"], t))

    detector = Timed()
    progressive_errors([({"x": 9}, 1, {"t": 5, "w": 2})], doubling() | Patient(detector), "normal")
    assert detector.calls == [("score", 18, 5), ("skip", 18, 5)]


@pytest.mark.parametrize(
    "timing",
    [
        {},
        {"delay": 2},
        {"moment": "at", "delay": dt.timedelta(days=3)},
        {"moment": lambda x: x["at"].day, "delay": lambda x, y: 3 * y + 1},
    ],
)
def test_a_model_gets_the_calls_that_rivers_own_validation_makes(timing):
    def rows():
        for day, (x, y) in enumerate(ROWS, start=1):
            yield x | {"at": dt.datetime(2025, 1, day)}, y, {"t": day}

    ours, rivers = Timed(), Timed()
    report = progressive_errors(rows(), ours, **timing)
    evaluate.progressive_val_score(rows(), rivers, metrics.ROCAUC(), **timing)
    assert ours.calls == rivers.calls
    assert (report.n_rows, report.roc_auc) == (5, pytest.approx(5 / 6))


@pytest.mark.parametrize("row", [{"a": 1, "b": 0}, ({"x": 1},), ({"x": 1}, 0, 2.5), 7])
def test_a_row_of_another_form_is_named(row):
    with pytest.raises(ValueError, match=r"Row 5 must be \(x, label\)"):
        progressive_errors([*ROWS, row], Echo())
