import pickle

import numpy as np
import pytest
from river import anomaly, base, preprocessing

from river_sonar import SONAR, SONARC, FalseAlarmFilter
from tests.detectors.streams import alarms_by_row, alarms_on, default_monitor, dicts, noise


def trained(width=4, **options):
    monitor = default_monitor(**options)
    monitor.learn_many(noise(4000, width))
    return monitor


def shifted(n_rows, size=8, width=4, seed=1):
    rows = noise(n_rows, width, seed)
    rows[:, 0] += size
    return rows


def test_the_alarm_stays_up_while_a_fault_lasts_and_leaves_no_trace():
    monitor = trained(patience=500)
    fault = monitor.monitor_many(shifted(400))
    assert fault.alarms.mean() > 0.98 and not fault.restarts.any()
    assert monitor.anomaly_detector.n_learned < 4000 + 10
    assert monitor.monitor_many(noise(1000, 4, seed=2)).alarms.mean() < 0.02
    assert monitor.monitor_many(shifted(100, seed=3)).alarms.mean() > 0.95


def test_lone_alarms_are_learned():
    monitor, rows = trained(), noise(1000, 4, seed=1)
    rows[::250, 0] = 7  # well inside the budget of alarms, which they are spent from
    before = monitor.anomaly_detector.n_learned
    assert monitor.monitor_many(rows).alarms[::250].all()
    assert monitor.anomaly_detector.n_learned == before + 1000


@pytest.mark.parametrize("kind", [SONAR, SONARC])
@pytest.mark.parametrize("size", [3, 8, 1000])
@pytest.mark.parametrize("patience", [100, 500])
def test_alarms_are_under_2_percent_within_twice_the_patience_of_a_shift(patience, size, kind):
    monitor = FalseAlarmFilter(kind(seed=1), patience=patience)
    monitor.learn_many(noise(4000, 4))
    alarms = monitor.monitor_many(shifted(2 * patience + 1000, size)).alarms
    assert alarms[:50].mean() > 0.1
    assert alarms[2 * patience :].mean() < 0.02
    assert alarms_on(monitor, {0: size, 1: 9.0, 2: 0.0, 3: 0.0})


@pytest.mark.parametrize("width", [1, 4])
@pytest.mark.parametrize("rows_per_sd", [1000, 5000])
def test_alarms_stay_under_3_percent_on_a_slow_drift(rows_per_sd, width):
    rows = noise(20_000, width, seed=1) + np.arange(20_000)[:, None] / rows_per_sd
    assert trained(width).monitor_many(rows).alarms.mean() < 0.03


def test_a_run_is_accepted_when_patience_runs_out():
    (accepted,) = np.flatnonzero(trained(patience=200).monitor_many(shifted(300)).restarts)
    assert 199 <= accepted < 210


def test_patience_zero_holds_nothing_out():
    rows, monitor = np.vstack([noise(2000, 4), shifted(1000)]), default_monitor(patience=0)
    scores = monitor.monitor_many(rows).scores
    assert monitor.anomaly_detector.n_learned == len(rows)
    assert scores == pytest.approx(SONARC(seed=1).score_learn_many(rows), abs=1e-4)


def test_patience_none_never_accepts_and_holds_in_bounded_memory():
    monitor = trained(patience=None)
    monitor.learn_many(shifted(1000))
    size = len(pickle.dumps(monitor))
    result = monitor.monitor_many(shifted(10_000))
    assert result.alarms.mean() > 0.98 and not result.restarts.any()
    assert len(pickle.dumps(monitor)) < 1.2 * size


@pytest.mark.parametrize("n_held", [30, 300])
def test_accept_takes_up_the_new_normal_at_once(n_held):
    monitor = trained(patience=None)
    monitor.learn_many(shifted(n_held))
    monitor.accept()
    assert monitor.drift_detected
    assert not alarms_on(monitor, {0: 8.0, 1: 0.0, 2: 0.0, 3: 0.0})
    assert alarms_on(monitor, {0: 8.0, 1: 12.0, 2: 0.0, 3: 0.0})
    assert monitor.monitor_many(shifted(1000, seed=2)).alarms.mean() < 0.03
    assert not monitor.drift_detected


def test_accept_with_no_run_changes_nothing():
    monitor, rows = trained(), noise(300, 4, seed=1)
    monitor.accept()
    assert np.array_equal(monitor.monitor_many(rows).scores, trained().monitor_many(rows).scores)


def test_a_detectors_restart_shows_on_the_filter():
    monitor = trained(patience=0)
    restarts = monitor.monitor_many(shifted(1000, 20)).restarts
    assert restarts.sum() == monitor.anomaly_detector.n_restarts > 0


@pytest.mark.parametrize(
    "pipeline",
    [
        preprocessing.StandardScaler() | SONAR(seed=1),
        preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1),
    ],
    ids=str,
)
def test_a_pipeline_is_protected_and_then_accepts(pipeline):
    monitor = FalseAlarmFilter(pipeline, patience=300)
    monitor.learn_many(noise(1500, 4))
    alarms = monitor.monitor_many(noise(1600, 4, seed=1) + 8).alarms
    assert alarms[:290].mean() > 0.95
    assert alarms[600:].mean() < 0.02


class Step(base.Transformer):
    """Adds the change since the last row."""

    def __init__(self):
        self.last, self.n_seen = 0.0, 0

    def transform_one(self, x):
        return x | {"step": x[0] - self.last}

    def learn_one(self, x):
        self.last, self.n_seen = x[0], self.n_seen + 1


def test_a_context_sees_every_row_and_transforms_before_it_learns():
    rows = np.vstack([noise(1000, 4), shifted(200)])
    steps = np.diff(rows[:, 0], prepend=0.0)
    by_hand = [x | {"step": step} for x, step in zip(dicts(rows), steps, strict=True)]
    monitor = default_monitor(context=Step())
    scores = monitor.monitor_many(dicts(rows)).scores
    assert scores == pytest.approx(default_monitor().monitor_many(by_hand).scores, abs=1e-4)
    assert monitor.anomaly_detector.n_learned < monitor.context.n_seen == len(rows)


def test_a_fault_is_held_out_on_heavy_tailed_readings():
    rows = noise(900, 3) ** 3
    rows[700:760] += 90
    assert default_monitor().monitor_many(rows).alarms[700:760].all()


def test_a_feature_seen_only_in_an_accepted_run_joins_in_mid_batch():
    rows = noise(2000, 3)
    rows[:, 2] = np.nan
    rows[1000:, :2] += 10
    rows[1020, 2] = 1.0
    by_batch, by_row = default_monitor(patience=50), default_monitor(patience=50)
    alarms = by_batch.monitor_many(rows).alarms
    assert np.array_equal(alarms, alarms_by_row(by_row, dicts(rows)))
    assert alarms[1200:].mean() < 0.03


def test_a_detectors_own_warm_up_is_not_held_out_as_a_fault():
    trees = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1)
    assert FalseAlarmFilter(trees).monitor_many(noise(1000, 3)).alarms.mean() < 0.04


def test_a_young_monitor_holds_a_fault_out_on_independent_rows():
    rows = noise(800, 8)
    rows[600:, 0] += 10
    assert default_monitor().monitor_many(rows).alarms[600:].all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("in_turns", [False, True])
def test_a_switch_between_two_tight_levels_is_normal(in_turns, seed):
    rng = np.random.default_rng(seed)
    is_on = np.arange(20_000) // 50 % 2 if in_turns else rng.integers(0, 2, 20_000)
    rows = (100 * is_on + rng.normal(0, 0.01, len(is_on)))[:, None]
    monitor = default_monitor()
    assert monitor.monitor_many(rows).alarms[2000:].mean() < 0.012
    assert monitor.classify(monitor.score_one({0: 50}))


@pytest.mark.parametrize("phase", range(6))
def test_every_part_of_a_smooth_daily_cycle_is_learned(phase):
    minutes = np.arange(20 * 1440)
    rows = np.sin(2 * np.pi * minutes / 1440 + phase)[:, None] + 0.01 * noise(len(minutes), 1)
    assert default_monitor().monitor_many(rows).alarms[5 * 1440 :].mean() < 0.04
