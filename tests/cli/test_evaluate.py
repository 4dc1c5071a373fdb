import pytest

from river_sonar import Monitor
from river_sonar.evaluate import progressive_errors
from tests.cli.running import pump, save
from tests.shared import shared_path


@pytest.mark.parametrize("learn_on", ["all", "normal"])
def test_figures_are_those_of_the_library(cli, learn_on):
    fault = {*range(300, 320), 380, 400}
    lines = pump(fault=fault, label=lambda i: int(i in fault or i == 450))
    cells = (map(float, line.split(",")[1:]) for line in lines[1:])
    rows = [({"flow": flow, "temp": temp}, label) for flow, temp, label in cells]
    expected = progressive_errors(rows, Monitor(seed=1), learn_on).to_dict()
    run = cli("evaluate", save(lines), "--label", "label", "--learn-on", learn_on, "--json")
    (figures,) = run.objects
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    own, chance = figures["incidents"], figures["random_incidents"]
    assert own["labelled"] == chance["labelled"] == 4 and own["caught"] > chance["caught"] > 0
    assert all(type(count) is int for count in (own["caught"], own["false"], chance["labelled"]))


def test_each_key_is_measured_by_its_own_incidents(cli):
    lines = pump(
        2_000, fault=range(1_800, 1_900, 2), keys="AB", label=lambda i: int(i // 100 == 18)
    )
    run = cli("evaluate", save(lines), "--label", "label", "--key", "pump", "--json")
    assert (run.objects[0]["incidents"]["labelled"], run.objects[0]["incidents"]["caught"]) == (
        2,
        1,
    )


def test_unlabelled_rows_do_not_count(cli):
    lines = pump(keys="AB", label=lambda i: "" if i < 10 else int(300 <= i < 320))
    run = cli("evaluate", save(lines), "--label", "label", "--key", "pump")
    assert "Rows 490 " in (text := " ".join(run.out.split())) and "Labelled incidents 2 2" in text


@pytest.mark.parametrize("name", ["cicids_style.csv", "zeek_conn.log"])
def test_labels_in_words_are_understood(cli, name):
    (figures,) = cli("evaluate", shared_path(f"cases/{name}"), "--label", "label", "--json").objects
    assert (figures["n_anomalies"], figures["type2"]) == (1, 0)
