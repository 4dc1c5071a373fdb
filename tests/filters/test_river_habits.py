"""What a River user would try."""

import datetime as dt
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import anomaly, compose, evaluate, metrics, preprocessing

from river_sonar import SONAR, SONARC, FalseAlarmFilter, Fleet, MarginFilter, Monitor, load, save
from river_sonar.context import Context
from river_sonar.incidents import IncidentTracker
from river_sonar.state import StateError
from tests.detectors.streams import dicts, labelled, noise, score_then_learn

PUMP = [{"flow": 120 + 4 * a, "temp": 61 + b / 2} for a, b in noise(1500, 2).tolist()]


def trained(model, rows=PUMP[:1000]):
    score_then_learn(model, rows)
    return model


@pytest.mark.parametrize("change", [setattr, lambda model, name, to: model.mutate({name: to})])
@pytest.mark.parametrize("alpha", [0.1, 0.002])
def test_alpha_changes_on_a_trained_filter_with_nothing_forgotten(change, alpha):
    rows = noise(25_000)
    model = FalseAlarmFilter(SONARC(seed=1))
    model.learn_many(rows[:5000])
    before = model.score_many(rows[5000:5100])
    change(model, "alpha", alpha)
    model = pickle.loads(pickle.dumps(model))
    assert model.is_ready and np.array_equal(model.score_many(rows[5000:5100]), before)
    assert model.monitor_many(rows[5000:]).alarms.mean() == pytest.approx(alpha, rel=0.25)
    assert model.clone().alpha == alpha


def test_a_far_lower_alpha_does_not_switch_the_alarms_off():
    model = trained(FalseAlarmFilter(SONARC(seed=1)))
    model.alpha = 1e-5
    assert model.classify(model.score_one({"flow": 120, "temp": 70}))


def test_patience_changes_during_a_fault():
    model = trained(FalseAlarmFilter(SONARC(seed=1), patience=None))
    fault = [x | {"temp": x["temp"] + 9} for x in PUMP]
    assert not model.monitor_many(fault[:700]).restarts.any()
    model.patience = 750
    assert np.flatnonzero(model.monitor_many(fault[700:]).restarts)[0] in range(45, 55)


def test_patience_goes_by_the_clock_however_the_rows_are_split():
    rows = PUMP[:1000] + [x | {"temp": x["temp"] + 9} for x in PUMP[1000:]]
    times = 30.0 * np.arange(len(rows))
    for size in (1, 7, len(rows)):
        model = FalseAlarmFilter(SONARC(seed=1), patience=dt.timedelta(hours=1))
        parts = [slice(start, start + size) for start in range(0, len(rows), size)]
        restarts = [model.monitor_many(rows[part], times=times[part]).restarts for part in parts]
        assert np.flatnonzero(np.concatenate(restarts))[0] == 1002 + 120


def test_a_bad_new_value_is_refused_and_changes_nothing():
    model = FalseAlarmFilter(SONAR())
    for name, value in (("alpha", 2), ("patience", -1)):
        with pytest.raises(ValueError, match=name):
            setattr(model, name, value)
    assert (model.alpha, model.patience) == (0.01, 600)


def test_mutating_a_fleet_reaches_every_key():
    fleet = Fleet(FalseAlarmFilter(SONAR()))
    fleet.learn_one("old", PUMP[0])
    fleet.mutate({"model": {"alpha": 0.05}})
    fleet.learn_one("new", PUMP[0])
    assert [fleet[key].alpha for key in fleet] == [0.05, 0.05]


def test_assigning_a_fixed_argument_warns():
    detector = SONAR()
    with pytest.warns(UserWarning, match="nu is fixed.*clone"):
        detector.nu = 0.5
    assert detector.clone().nu == 0.5


@pytest.mark.parametrize(
    "model",
    [
        SONARC(),
        FalseAlarmFilter(SONARC(), context=Context()),
        FalseAlarmFilter(preprocessing.StandardScaler() | SONAR()),
        MarginFilter(SONAR()),
        Context() | SONAR(),
    ],
    ids=str,
)
def test_a_clone_with_attributes_goes_on_like_its_original(model):
    twin = trained(model).clone(include_attributes=True)
    assert np.array_equal(score_then_learn(twin, PUMP[1000:]), score_then_learn(model, PUMP[1000:]))


@pytest.mark.parametrize("join", [lambda a, b: a | b, compose.Pipeline])
def test_a_context_in_a_pipeline_transforms_before_it_learns(join):
    inside = FalseAlarmFilter(SONAR(seed=1), patience=0, context=Context())
    expected = score_then_learn(inside, PUMP)
    assert np.array_equal(score_then_learn(join(Context(), SONAR(seed=1)), PUMP), expected)


def test_a_context_tells_a_repeated_dict_from_a_pipelines_second_look():
    rows = [x for x in PUMP[:300] for _ in range(2)]
    scores = [
        score_then_learn(FalseAlarmFilter(SONAR(seed=1), context=Context()), own)
        for own in (rows, [dict(x) for x in rows])
    ]
    assert np.array_equal(*scores)


def test_one_hot_columns_without_their_zeros_draw_a_warning():
    rows = [{"proto": "tcp" if i % 3 else "udp"} for i in range(300)]
    with pytest.warns(UserWarning, match="drop_zeros=False"):
        trained(preprocessing.OneHotEncoder(drop_zeros=True) | SONAR(seed=1), rows)
    with warnings.catch_warnings(action="error"):
        model = trained(FalseAlarmFilter(preprocessing.OneHotEncoder() | SONAR(seed=1)), rows)
    assert model.classify(model.score_one({"proto": "irc"}))


@pytest.mark.parametrize(
    "front",
    [
        preprocessing.StandardScaler(),
        preprocessing.StandardScaler(with_std=False),
        preprocessing.MinMaxScaler(),
        preprocessing.MaxAbsScaler(),
        compose.Discard("flow") | compose.Prefixer("pump_"),
        (compose.Select("flow") | preprocessing.StandardScaler())
        + (compose.Select("mode") | preprocessing.OneHotEncoder()),
    ],
    ids=str,
)
def test_a_pipeline_with_rivers_steps_saves_and_goes_on(front, tmp_path):
    rows = [x | {"mode": i % 3} for i, x in enumerate(PUMP)]
    model = trained(front | SONAR(seed=1), rows[:1000])
    save(model, tmp_path / "model")
    found = score_then_learn(load(tmp_path / "model"), rows[1000:])
    assert np.array_equal(found, score_then_learn(model, rows[1000:]))


def test_a_step_that_cannot_be_saved_is_named(tmp_path):
    with pytest.raises(StateError, match="RobustScaler.*pickle"):
        save(preprocessing.RobustScaler() | SONAR(), tmp_path / "model")


@pytest.mark.parametrize("scaler", [preprocessing.StandardScaler, preprocessing.MinMaxScaler])
def test_an_incident_behind_a_scaler_has_its_range_in_the_readings_units(scaler):
    model, tracker = FalseAlarmFilter(scaler() | SONAR(seed=1)), IncidentTracker()
    events = [e for x in [*PUMP, {"flow": 120, "temp": 99}] for e in tracker.watch_one(model, x)]
    feature = events[-1].features[0]
    assert (feature.name, feature.value) == ("temp", 99)
    assert (feature.low, feature.high) == pytest.approx((59.5, 62.5), abs=0.4)


def test_a_step_that_mixes_readings_gives_no_false_range():
    model = trained(FalseAlarmFilter(preprocessing.Normalizer() | SONAR(seed=1)))
    assert model.monitor_many([{"flow": 120, "temp": 200}]).usual_ranges == {0: {}}


@pytest.mark.parametrize("model", [SONAR(), FalseAlarmFilter(SONAR()), MarginFilter(SONAR())])
def test_sample_weights_are_ignored(model):
    rows = [(x, y, {"w": 2.0}) for x, y in labelled(600)]
    assert evaluate.progressive_val_score(rows, model, metrics.ROCAUC()).get() > 0.7


@pytest.mark.parametrize("method", ["learn_one", "score_one", "explain_one", "learn_many"])
@pytest.mark.parametrize(
    "model", [SONAR(), FalseAlarmFilter(SONAR()), MarginFilter(SONAR()), Monitor()], ids=str
)
def test_a_misspelt_keyword_is_an_error(model, method):
    x = {"flow": 1.0}
    with pytest.raises(TypeError, match="lern"):
        getattr(model, method)([x] if method == "learn_many" else x, lern=False)


def test_a_filter_can_follow_a_step_that_takes_the_time():
    model = FalseAlarmFilter(SONAR())
    model.learn_one({"flow": 1.0}, t=dt.datetime(2025, 1, 1))
    assert model.anomaly_detector.n_learned == 1


FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("time", [dt.datetime(2025, 1, 1), dt.date(2025, 1, 1), dt.timedelta(1)])
def test_a_column_of_times_is_refused_by_name(frame, time):
    with pytest.raises(TypeError, match="'when'.*not a number"):
        SONAR().learn_many(frame({"flow": [1.5, 2.5], "when": [time, time]}))


@pytest.mark.parametrize("frame", FRAMES)
def test_a_result_becomes_the_callers_kind_of_frame(frame):
    rows = [*PUMP, {"flow": 120.0, "temp": 70.0}]
    X = frame({name: [x[name] for x in rows] for name in ("flow", "temp")})
    result = FalseAlarmFilter(SONAR(seed=1)).monitor_many(X)
    table = result.to_frame()
    assert type(table) is type(X)
    assert np.array_equal(np.asarray(table["score"]), result.scores)
    assert np.asarray(table["feature"])[-1] == "temp"


def test_a_pandas_result_keeps_the_index():
    X = pd.DataFrame(PUMP[:5], index=list("abcde"))
    assert list(FalseAlarmFilter(SONAR()).monitor_many(X).to_frame().index) == list("abcde")


@pytest.mark.parametrize(
    "model",
    [
        FalseAlarmFilter(SONAR()),
        FalseAlarmFilter(SONAR(), context=Context()),
        FalseAlarmFilter(preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(n_trees=2)),
        MarginFilter(SONAR()),
    ],
)
def test_a_filter_scores_a_batch_as_it_does_rows(model):
    found = trained(model).score_many(pd.DataFrame(PUMP[1000:1050]))
    assert found.tolist() == [model.score_one(x) for x in PUMP[1000:1050]]


def test_alpha_holds_for_a_detector_whose_own_scores_jump():
    alarms = FalseAlarmFilter(anomaly.OneClassSVM()).monitor_many(120 + 4 * noise(20_000)).alarms
    assert 0 < alarms.mean() < 0.02


@pytest.mark.parametrize("detector", [SONARC(seed=1), preprocessing.MaxAbsScaler() | SONAR(seed=1)])
def test_rows_with_no_reading_spend_no_alarms(detector):
    rows = [row for x in dicts(noise(3000)) for row in [x] + [{}] * 9]
    alarms = FalseAlarmFilter(detector).monitor_many(rows).alarms
    assert 0.005 < alarms[::10].mean() < 0.015


@pytest.mark.parametrize("seed", range(2))
def test_alpha_holds_from_the_start_on_a_thousand_readings(seed):
    rows = np.random.default_rng(seed).normal(size=(4000, 1000))
    assert 0.005 < FalseAlarmFilter(SONARC(seed=1)).monitor_many(rows).alarms.mean() < 0.015
