import numpy as np
import pytest

from benchmarks.paper import data, real, thresholds
from benchmarks.paper.recipe import SYNTHETIC, as_array, paper_settings
from benchmarks.paper.replay import Restartable, replay
from benchmarks.paper.run import MissingData
from river_sonar import SONAR, SONARC, MarginFilter
from river_sonar.datasets import Clusters, DiskShift
from tests.shared import shared_path

ROWS = as_array(Clusters(centres=2, phase_length=300, seed=0))


def test_a_replay_raises_the_margin_filters_alarms_and_learns_no_anomaly():
    settings, anomalous = SYNTHETIC | {"nu": 0.2}, np.arange(len(ROWS)) % 7 == 3
    rule, before, after = MarginFilter(SONAR(**settings, seed=3)), [], []
    for row, skipped in zip(ROWS.tolist(), anomalous, strict=True):
        x = dict(enumerate(row))
        before.append(rule.classify(rule.score_one(x)))
        if not skipped:
            rule.learn_one(x)
        after.append(rule.classify(rule.score_one(x)))
    trace = replay(SONAR, settings, ROWS, seed=3, anomalous=anomalous)
    assert trace.before[1:].tolist() == before[1:]
    assert trace.after.tolist() == after != before


def test_the_tuned_threshold_is_the_lowest_quiet_one():
    settings = thresholds.algorithm_2(SYNTHETIC, 64, None)
    quiet = thresholds.quiet_threshold(settings, [ROWS], factor=2, seed=0)
    assert not thresholds.sonarc_restarts(settings, quiet, ROWS, 0)
    assert thresholds.sonarc_restarts(settings, quiet / 2, ROWS, 0)


@pytest.mark.parametrize(
    ("schedule", "tuned"), [("adagrad", True), ("bottou", True), ("inverse_time", False)]
)
def test_sonarc_finds_the_ten_phases_changes_and_not_the_harmless_shift(schedule, tuned):
    settings = thresholds.algorithm_2(SYNTHETIC | {"schedule": schedule}, 781, None)
    if tuned:
        calm = (as_array(Clusters(centres=1, phase_length=10_000, seed=s)) for s in range(100, 110))
        settings["threshold"] = thresholds.quiet_threshold(settings, calm, factor=1.25, seed=0)
    detector, restarts = SONARC(**settings, seed=0), []
    for phase in np.split(as_array(Clusters(centres=10, phase_length=10_000, seed=0)), 10):
        before = detector.n_restarts
        detector.learn_many(phase)
        restarts.append(detector.n_restarts - before)
    assert restarts[0] == 0 and all(restarts[1:]) and sum(restarts) <= 10
    detector = detector.clone()
    detector.learn_many(as_array(DiskShift(seed=0)))
    assert detector.n_restarts == 0


def test_a_planned_restart_is_the_one_that_sonarc_makes():
    settings = thresholds.algorithm_2(SYNTHETIC, 200, 0.005)
    own = replay(SONARC, settings, ROWS, seed=0)
    planned = replay(Restartable, SYNTHETIC, ROWS, seed=0, restart_at=own.restarts)
    assert own.restarts and planned.margins.tolist() == own.margins.tolist()


def test_only_the_first_restart_in_a_phase_counts_as_finding_it():
    assert thresholds.delays([50, 130, 160, 305], [100, 200, 300]) == [30, 5]


def test_skabs_own_files_are_read_in_time_order(tmp_path):
    for valve, line in (("valve1", "2020-03-10;2.5;1.0;0"), ("valve2", "2020-03-09;1.5;0.0;1")):
        (tmp_path / "data" / valve).mkdir(parents=True)
        (tmp_path / "data" / valve / "0.csv").write_text(f"datetime;A;anomaly;changepoint\n{line}")
    rows, anomalous = data.read_skab(tmp_path)
    assert (rows.tolist(), anomalous.tolist()) == ([[1.5], [2.5]], [False, True])


@pytest.mark.parametrize("read", [data.read_skab, data.read_iot23])
def test_absent_data_says_where_it_comes_from(read, tmp_path):
    with pytest.raises(MissingData, match="github.com"):
        read(tmp_path)


def test_the_authors_protocol_lands_on_their_iot23_figures():
    rows, anomalous = data.read_iot23(shared_path("data"))
    settings, z = paper_settings(real.IOT23.nu, real.IOT23.n_components), data.standardise(rows)
    traces = (replay(SONAR, settings, z, seed=seed, anomalous=anomalous) for seed in range(6))
    ours = np.array([real.online_errors(trace, anomalous, real.AUTHORS) for trace in traces])
    assert all(abs(ours.mean(axis=0) - real.IOT23.published["SONAR"]) < ours.std(axis=0, ddof=1))


def test_the_authors_protocol_gives_few_restarts_and_their_type_2_on_skab():
    rows, anomalous = data.read_skab(shared_path("data"))
    z = data.standardise(rows, whole_numbers=True)
    settings = paper_settings(real.SKAB.nu, real.SKAB.n_components)
    settings = thresholds.algorithm_2(settings, len(rows) // 256, None)
    quiet = thresholds.quiet_threshold(settings, [z[~anomalous]], factor=10, seed=0)
    settings["threshold"] = quiet / 10
    traces = [replay(SONARC, settings, z, seed=seed, anomalous=anomalous) for seed in range(4)]
    assert all(1 <= len(trace.restarts) <= 3 for trace in traces)
    type_2 = np.mean([real.online_errors(trace, anomalous, real.AUTHORS)[1] for trace in traces])
    assert type_2 == pytest.approx(real.SKAB.published["SONARC"][1], abs=0.05)
