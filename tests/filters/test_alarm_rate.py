import numpy as np
import pytest
from river import anomaly, preprocessing

from river_sonar import SONAR, FalseAlarmFilter, MarginFilter
from river_sonar.compat import AnomalyDetector
from tests.detectors.streams import alarms_by_row, alarms_on, default_monitor, dicts, noise


class Echo(AnomalyDetector):
    """Scores a row as its first reading."""

    def learn_one(self, x):
        pass

    def score_one(self, x):
        return x[0]


@pytest.mark.parametrize("alpha, n_rows", [(0.001, 200_000), (0.01, 50_000), (0.05, 20_000)])
def test_type_1_is_within_15_percent_of_alpha(alpha, n_rows):
    alarms = default_monitor(alpha=alpha).monitor_many(noise(n_rows, 4)).alarms
    assert alarms.mean() == pytest.approx(alpha, rel=0.15)


@pytest.mark.parametrize(
    "detector",
    [
        preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(n_trees=5, height=6, seed=1),
        preprocessing.StandardScaler() | SONAR(seed=1),
        Echo(),
    ],
    ids=str,
)
def test_any_detector_or_pipeline_gets_the_rate_asked_for(detector):
    alarms = alarms_by_row(FalseAlarmFilter(detector, alpha=0.05), dicts(noise(6000) * 1e3 - 1e4))
    assert alarms[1000:].mean() == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize("level", [0.0, 0.7, -3.0])
def test_constant_scores_never_alarm_and_a_higher_one_does(level):
    monitor = FalseAlarmFilter(Echo())
    assert not monitor.monitor_many(np.full((3000, 1), level)).alarms.any()
    assert monitor.classify(level + 0.01)


@pytest.mark.parametrize("n_levels", [2, 10, 150])
def test_tied_scores_do_not_overspend(n_levels):
    monitor = FalseAlarmFilter(Echo(), alpha=0.01)
    scores = np.random.default_rng(0).integers(n_levels, size=(20_000, 1))
    assert monitor.monitor_many(scores).alarms.mean() <= 0.0115
    assert monitor.classify(n_levels)


def test_no_alarm_is_raised_until_alpha_can_be_honoured():
    monitor = FalseAlarmFilter(Echo(), alpha=0.01)
    assert not monitor.monitor_many(np.arange(99.0)[:, None]).alarms.any()
    assert (monitor.is_ready, monitor.classify(1e9), monitor.p_value(1e9)) == (False, False, 1)
    monitor.learn_many(noise(200))
    assert monitor.is_ready and monitor.classify(1e9)


def test_p_values_of_normal_rows_are_uniform():
    p_values = default_monitor().monitor_many(noise(20_000)).p_values[3000:]
    for level in 0.01, 0.1, 0.5, 0.9:
        assert np.mean(p_values <= level) == pytest.approx(level, rel=0.2)


@pytest.mark.parametrize("nu", [0.05, 0.2])
@pytest.mark.parametrize("standardize", [True, False])
def test_margin_filter_learns_every_row_and_alarms_on_about_nu(nu, standardize):
    detector = SONAR(nu=nu, standardize=standardize, seed=1)
    alarms = alarms_by_row(MarginFilter(detector), dicts(noise(4000, 2) * 0.3))
    # With η = 1/t, ρ = ν − violations/t.
    assert alarms.mean() == pytest.approx(nu - detector.rho, rel=0.05)
    assert nu / 2 < alarms.mean() <= nu
    assert detector.n_learned == 4000


def test_margin_filter_takes_a_pipeline():
    model = MarginFilter(preprocessing.StandardScaler() | SONAR(seed=1))
    alarms_by_row(model, dicts(noise(1000, 2) + 50))
    assert alarms_on(model, {0: 50, 1: 58}) and not alarms_on(model, {0: 50, 1: 50})
