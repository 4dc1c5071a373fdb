import gzip

import numpy as np
import pytest

for package in "tqdm", "pysad", "rcf3", "matplotlib":
    pytest.importorskip(package, reason="needs the bench extra")

from benchmarks.quality import peers, report, runs  # noqa: E402
from benchmarks.quality.__main__ import CONTENDERS, plan  # noqa: E402
from benchmarks.quality.variants import ABLATIONS, VARIANTS, monitor_of  # noqa: E402
from river_sonar import FalseAlarmFilter  # noqa: E402
from tests.detectors.streams import alarms_by_row, dicts, noise, score_then_learn  # noqa: E402


def test_the_baselines_equal_obvious_versions_that_see_only_the_past():
    rows = noise(80) @ noise(3, seed=1) + 100
    models = peers.ZScores(3), peers.Mahalanobis(3), peers.Neighbours(3, window=20)
    scores = np.array([score_then_learn(model, dicts(rows)) for model in models])
    for i in range(10, 80):
        past = rows[:i]
        z = (rows[i] - past.mean(0)) / past.std(0)
        inverse = np.linalg.inv(np.corrcoef(past.T) + peers.Mahalanobis.RIDGE * np.eye(3))
        nearest = sorted(np.linalg.norm((past[-20:] - rows[i]) / past.std(0), axis=1))[:5]
        expected = [np.linalg.norm(z), np.sqrt(z @ inverse @ z), np.mean(nearest)]
        assert scores[:, i] == pytest.approx(expected)


def test_each_ablation_changes_the_scores_and_is_undone():
    def scores(name):
        return monitor_of(VARIANTS[name], 1, timed=False).monitor_many(rows).scores

    rows = noise(900)
    rows[300::70] *= 4
    rows[700:760] += 90
    default = scores("sonarc")
    for name in ABLATIONS.keys() - {"no-forgetting"}:  # forgetting starts after thousands of rows
        assert not np.array_equal(scores(name), default), name
    assert np.array_equal(scores("sonarc"), default)


def test_every_contender_runs_and_is_reported(tmp_path):
    rows, labels = noise(260, 2), np.arange(260) // 20 == 11
    rows[labels] += 30
    (tmp_path / "streams").mkdir()
    with gzip.open(tmp_path / "streams" / "pump.csv.gz", "wt") as file:
        print("time,a,b,label", file=file)
        for i, (a, b) in enumerate(rows):
            print(f"2024-01-01 {i // 60:02}:{i % 60:02}:00,{a},{b},{int(labels[i])}", file=file)
    jobs = plan(tmp_path, tmp_path / "cache", quick=True)
    jobs = [job for job in jobs if not job.clean or job.contender in ("sonarc", "z-scores")]
    for job in jobs:
        runs.run(job)
        if job.contender == "z-scores" and not job.clean:
            for stage, options in ("held", {}), ("plain", {"patience": 0}):
                direct = alarms_by_row(FalseAlarmFilter(peers.ZScores(2), **options), dicts(rows))
                assert np.array_equal(job.read(stage)["alarms"], direct)
    records = report.collect(jobs)
    text = "".join(report.tables(records).values())
    assert all(name in text for name in [*CONTENDERS, report.RANDOM])
    assert report.mean([r for r in records if r.contender == "sonarc"], "ROC AUC") > 0.9
    report.plot(records, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
