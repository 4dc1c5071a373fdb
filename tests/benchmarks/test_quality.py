import numpy as np
import pytest

for package in "tqdm", "rcf3":
    pytest.importorskip(package, reason="needs the bench extra")

from benchmarks.quality import peers  # noqa: E402
from benchmarks.quality.__main__ import main  # noqa: E402
from benchmarks.quality.data import Data  # noqa: E402
from benchmarks.quality.figures import Answers, figures, nab_gain  # noqa: E402
from benchmarks.quality.runs import CONTENDERS  # noqa: E402
from tests.monitor.streams import faulty  # noqa: E402


def test_the_figures_of_a_case_worked_by_hand():
    labels = np.isin(np.arange(1000) // 50, (4, 12))
    alarms = np.isin(np.arange(1000), [*range(200, 210), *range(800, 809)])
    found = figures(labels, Answers(labels * 1.0, alarms, [(190, 220), (800, 835)]))
    expected = {"Caught": 0.5, "False": 1e4 / 900, "Open": 0.05, "Recall": 0.1, "Type-I": 0.01}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_nab_pays_once_for_a_window_and_charges_after_probation():
    labels = np.arange(5000) // 100 == 20
    assert nab_gain(labels, [2000, 2050]) == pytest.approx(2)
    assert nab_gain(labels, [700, 1000, 4000]) == pytest.approx(-0.22)
    assert -0.02 < nab_gain(labels, [2101]) < 0


@pytest.mark.parametrize("name", ["rolling-median", "records"])
def test_the_baselines_see_only_the_past(name):
    rows = np.random.default_rng(1).normal(size=(600, 2))
    whole, part = (peers.PEERS[name](Data(rows[:n], np.zeros(n, bool)), 1) for n in (600, 400))
    assert whole.scores[:400] == pytest.approx(part.scores)
    assert whole.scores[200:].std() > 0


def test_every_contender_runs_and_is_reported(tmp_path, capsys):
    frame = faulty(np.random.default_rng(1), 500, (420, 20, 0, 30), width=2)
    (tmp_path / "streams").mkdir()
    frame.assign(label=(frame.x0 > 15) * 1).to_csv(tmp_path / "streams/pump.csv.gz", index=False)
    main(["--data", str(tmp_path), "--out", str(tmp_path / "out"), "--jobs", "1"])
    lines = capsys.readouterr().out.splitlines()
    assert all(any(line.startswith(f"| {name} ") for line in lines) for name in CONTENDERS)
    assert "100.0%" in next(line for line in lines if line.startswith("| Monitor "))
