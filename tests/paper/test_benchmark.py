import numpy as np
import pytest

from benchmarks.paper import data, real, thresholds
from benchmarks.paper.recipe import SYNTHETIC, as_array, paper_settings
from benchmarks.paper.replay import replay
from benchmarks.paper.run import MissingData
from river_sonar import SONAR, MarginFilter
from river_sonar.datasets import Clusters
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
    quiet = thresholds.quiet_threshold(SYNTHETIC, [ROWS], factor=2, seed=0)
    assert not thresholds.sonarc_restarts(SYNTHETIC, quiet, ROWS, 0)
    assert thresholds.sonarc_restarts(SYNTHETIC, quiet / 2, ROWS, 0)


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
