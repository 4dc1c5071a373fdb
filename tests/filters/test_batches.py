import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from river import anomaly, preprocessing

from river_sonar import SONAR, SONARC, FalseAlarmFilter
from tests.detectors.streams import alarms_by_row, default_monitor, dicts, eventful, split

MONITORS = {
    "default": default_monitor(),
    **{f"patience={n}": default_monitor(patience=n) for n in (0, 1, 25, None)},
    "alpha=0.2": default_monitor(alpha=0.2, patience=150),
    "no change test": FalseAlarmFilter(SONAR(seed=1), patience=150),
    "cold": FalseAlarmFilter(SONARC(restart="cold", seed=1), patience=0),
    "rbf": FalseAlarmFilter(SONARC(kernel="rbf", n_components=64, seed=1), patience=150),
}


def main_job(monitor, rows):
    answers, explanations = [], {}
    for i, x in enumerate(dicts(rows)):
        score = monitor.score_one(x)
        alarm, p_value = monitor.classify(score), monitor.p_value(score)
        if alarm:
            explanations[i] = monitor.explain_one(x)
        monitor.learn_one(x)
        answers.append((score, p_value, alarm, monitor.drift_detected))
    return *map(np.array, zip(*answers, strict=True)), explanations


@pytest.mark.parametrize("untidy", [False, True])
@pytest.mark.parametrize("name", MONITORS)
def test_monitor_many_equals_the_row_loop_however_it_is_split(name, untidy):
    rows = eventful(untidy)
    scores, p_values, alarms, restarts, explanations = main_job(MONITORS[name].clone(), rows)
    assert alarms.any()
    for how in "whole", "ragged":
        monitor, start = MONITORS[name].clone(), 0
        for part in split(rows, how):
            result, span = monitor.monitor_many(part), slice(start, start + len(part))
            assert_allclose(result.scores, scores[span], atol=1e-4, rtol=0)
            assert_allclose(result.p_values, p_values[span], atol=0.01)
            assert np.array_equal(result.alarms, alarms[span])
            assert np.array_equal(result.restarts, restarts[span])
            assert sorted(result.explanations) == np.flatnonzero(result.alarms).tolist()
            for i, shares in result.explanations.items():
                assert shares == pytest.approx(explanations[start + i], abs=1e-4)
            start += len(part)


def test_the_stream_that_batches_are_tested_on_has_held_rows_an_acceptance_and_a_restart():
    patient, hasty = default_monitor(), default_monitor(patience=0)
    assert patient.monitor_many(eventful(untidy=True)).restarts.any()
    assert patient.anomaly_detector.n_learned < 1600
    hasty.learn_many(eventful(untidy=True))
    assert hasty.anomaly_detector.n_restarts


def test_a_foreign_pipeline_gets_the_same_alarms_by_batch():
    trees = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(n_trees=4, height=5, seed=1)
    monitor, rows = FalseAlarmFilter(trees, patience=150), eventful(untidy=False)
    expected = alarms_by_row(monitor.clone(), dicts(rows))
    assert expected.any() and np.array_equal(monitor.monitor_many(rows).alarms, expected)


def test_learn_many_trains_the_threshold_too():
    rows, monitor = eventful(untidy=True), default_monitor()
    monitor.learn_many(rows[:590])
    expected = alarms_by_row(default_monitor(), dicts(rows))[590:]
    assert np.array_equal(alarms_by_row(monitor, dicts(rows[590:])), expected)


def test_monitoring_without_learning_changes_no_later_result():
    rows, monitor = eventful(untidy=True), default_monitor()
    monitor.learn_many(rows[:590])
    assert monitor.monitor_many(rows[1000:], learn=False).alarms.mean() > 0.95
    expected = default_monitor().monitor_many(rows).scores[590:]
    assert_allclose(monitor.monitor_many(rows[590:]).scores, expected, atol=1e-4, rtol=0)


def test_a_monitor_pickled_during_a_held_run_continues_bit_for_bit():
    rows, monitor = eventful(untidy=True), default_monitor()
    monitor.learn_many(rows[:1200])
    twin = pickle.loads(pickle.dumps(monitor))
    ours, theirs = monitor.monitor_many(rows[1200:]), twin.monitor_many(rows[1200:])
    assert np.array_equal(ours.scores, theirs.scores) and np.array_equal(ours.alarms, theirs.alarms)
