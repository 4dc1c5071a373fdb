import pickle
from functools import partial

import numpy as np
import pytest

for package in "tqdm", "rcf3":
    pytest.importorskip(package, reason="needs the bench extra")

from benchmarks.fit import fitting  # noqa: E402
from benchmarks.fit.__main__ import main as fit  # noqa: E402
from benchmarks.fit.planted import Planted  # noqa: E402
from benchmarks.quality import peers  # noqa: E402
from benchmarks.quality.__main__ import main  # noqa: E402
from benchmarks.quality.data import Data  # noqa: E402
from benchmarks.quality.figures import Answers, Span, fault_counts, figures, nab_gain  # noqa: E402
from benchmarks.quality.runs import CONTENDERS  # noqa: E402
from river_sonar import Monitor  # noqa: E402
from river_sonar.engine.score.network import Network  # noqa: E402
from tests.monitor.streams import faulty  # noqa: E402


def test_the_figures_of_a_case_worked_by_hand():
    labels = np.isin(np.arange(1000) // 50, (4, 12))
    alarms = np.isin(np.arange(1000), [*range(200, 210), *range(800, 809)])
    found = figures(labels, Answers(labels * 1.0, alarms, [Span(197, 220), Span(800, 842)]))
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


def test_planted_faults_are_counted_by_their_pages():
    faults = [
        Planted("step", 0, 100, 200),
        Planted("step", 1, 500, 600),
        Planted("spike", 0, 900, 901),
    ]
    counts = fault_counts(faults, [Span(101, 230, 0), Span(510, 550, 0)], width=2)
    assert counts == {"Several": 2, "Named": 1, "Kept": 1} | {
        "Several/of": 3,
        "Named/of": 3,
        "Kept/of": 2,
    }


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Two small families, and a fit of few steps."""
    monkeypatch.setattr(fitting, "Recipe", partial(fitting.Recipe, rounds=2, steps=20))
    (tmp_path / "streams").mkdir()
    for seed, name in enumerate(["pump", "fan"]):
        frame = faulty(np.random.default_rng(seed), 500, (420, 20, 0, 30), width=2)
        labelled = frame.assign(label=(frame.x0 > 15) * 1)
        labelled.to_csv(tmp_path / f"streams/{name}_1.csv.gz", index=False)
    return ["--data", str(tmp_path), "--jobs", "1", "--generated", "12"]


def test_every_contender_runs_and_is_reported(data, tmp_path, capsys):
    main([*data, "--out", str(tmp_path / "out")])
    lines = capsys.readouterr().out.splitlines()
    names = {name.partition("@")[0] for name in CONTENDERS} - {"shipped", "Monitor"}
    assert all(any(line.startswith(f"| {name} ") for line in lines) for name in names)
    assert "100%" in next(line for line in lines if line.startswith("| Monitor, as shipped"))
    assert next(line for line in lines if line.startswith("| all-inputs")).split("|")[3].strip()
    left_out = [np.load(path) for path in (tmp_path / "out").glob("*/Monitor-*.npy")]
    assert len(left_out) == 2 and not np.array_equal(*left_out)


def test_the_fit_is_repeatable_and_its_weights_travel_with_a_saved_model(data, tmp_path):
    for name in "ab":
        fit([*data, "--out", str(tmp_path / f"{name}.npy")])
    weights = np.load(tmp_path / "a.npy")
    assert np.array_equal(weights, np.load(tmp_path / "b.npy"))
    rows = np.random.default_rng(1).normal(size=(900, 2)).cumsum(axis=0)
    fitted = Monitor.with_network(Network(weights), seed=1)
    models = fitted, pickle.loads(pickle.dumps(fitted)), Monitor(seed=1)
    own, loaded, shipped = (model.monitor_many(rows).scores for model in models)
    assert np.array_equal(own, loaded) and not np.array_equal(own, shipped)
