import itertools

import pytest
from river import datasets

from river_sonar import Monitor
from river_sonar.evaluate import progressive_errors
from tests.cli.running import pump, save
from tests.shared import shared_path


@pytest.mark.parametrize("learn_on", ["all", "normal"])
def test_figures_are_those_of_the_library(cli, learn_on):
    fault = {*range(300, 320), 200, 400}
    lines = pump(fault=fault, label=lambda i: int(i in fault or i == 450))
    cells = (map(float, line.split(",")[1:]) for line in lines[1:])
    rows = [({"flow": flow, "temp": temp}, label) for flow, temp, label in cells]
    expected = progressive_errors(rows, Monitor(seed=1), learn_on).to_dict()
    run = cli("evaluate", save(lines), "--label", "label", "--learn-on", learn_on, "--json")
    (figures,) = run.objects
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert figures["incidents"]["caught"] >= 2 and figures["random_incidents"]["labelled"] == 4


def test_keys_have_their_own_incidents_and_unlabelled_rows_do_not_count(cli):
    lines = pump(keys="AB", label=lambda i: "" if i < 10 else int(300 <= i < 320))
    run = cli("evaluate", save(lines), "--label", "label", "--key", "pump")
    assert "Rows 490 " in (text := " ".join(run.out.split())) and "Labelled incidents 2 2" in text


@pytest.mark.parametrize("name", ["cicids_style.csv", "zeek_conn.log"])
def test_labels_in_words_are_understood(cli, name):
    (figures,) = cli("evaluate", shared_path(f"cases/{name}"), "--label", "label", "--json").objects
    assert (figures["n_anomalies"], figures["type2"]) == (1, 0)


@pytest.mark.skipif(not hasattr(datasets, "Shuttle"), reason="needs River's Shuttle data")
def test_demo_compares_both_models_in_both_protocols(cli, monkeypatch):
    rows = list(itertools.islice(datasets.Shuttle(), 400))
    monkeypatch.setattr(datasets, "Shuttle", lambda: rows)
    lines = [line.split() for line in cli("demo").out.splitlines() if "%" in line]
    assert [line[0] for line in lines] == ["Monitor", "HalfSpaceTrees"] * 2


def test_demo_says_what_to_upgrade(cli, monkeypatch):
    monkeypatch.delattr(datasets, "Shuttle", raising=False)
    assert "pip install --upgrade river" in cli("demo", status=2).err
