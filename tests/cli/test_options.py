"""The options that put the person on call in charge, on new states and on saved ones."""

import shutil
from pathlib import Path

import pytest

from river_sonar import Monitor, load, state
from tests.cli.running import pump, save
from tests.state import stored

STATE = ("--state", "state")


def pages(run):
    """Each one's row, to the nearest 50, and its first reading."""
    opened = [event for event in run.objects if event["event"] == "opened"]
    return [(round(event["row"] / 50) * 50, event["features"][0]["name"]) for event in opened]


@pytest.mark.parametrize("keys", [None, "AB"])
@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--direction TEMP=up", [(1200, "temp")]),
        ("--direction Temp=down", []),
        ("--least-change temp=10", [(1200, "temp")]),
        ("--least-change temp=50", []),
    ],
)
def test_a_move_that_does_not_matter_pages_nobody(cli, option, expected, keys):
    lines = pump(1400, fault=range(1200, 1220), keys=keys)
    by_key = ["--key", "pump", "--no-group"] if keys else []
    found = pages(cli("detect", save(lines), "--incidents", *option.split(), *by_key))
    assert [page for page in found if page[1] == "temp"] == expected * len(keys or "A")


@pytest.mark.parametrize("by_key", [[], ["--key", "pump"]])
def test_options_change_on_a_saved_state_with_nothing_forgotten(cli, by_key):
    def monitor():
        return load("state")["A"] if by_key else load("state")

    lines = pump(1400, fault=range(1200, 1220), keys="A")
    cli("detect", save(lines[:1001]), "--least-change", "flow=1", *by_key, *STATE)
    learned = monitor().anomaly_detector.n_learned
    changes = "--alpha 0.02 --patience 2h --budget 1/day --least-change temp=50 --name north"
    cli("detect", "pump.csv", *changes.split(), *STATE)
    changed = monitor()
    assert isinstance(changed, Monitor) and changed.anomaly_detector.n_learned == learned
    assert (changed.alpha, changed.patience.seconds, changed.budget) == (0.02, 7200, "1/day")
    assert changed.least_change == {"flow": 1, "temp": 50}

    shutil.copy("state", "copy")
    assert not pages(cli("detect", save(lines), "--incidents", "--state", "copy"))
    run = cli("detect", "pump.csv", "--incidents", "--least-change", "temp=0", *STATE)
    assert pages(run) == [(1200, "temp")] and run.objects[0]["name"] == "north"


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--budget often", "1/day"),
        ("--budget 0", "1/day"),
        ("--least-change temp", "setpoint=0.5"),
        ("--least-change temp=-1", "setpoint=0.5"),
        ("--least-change heat=1", "no reading 'heat'"),
        ("--direction temp=left", "up, down or both"),
        ("--timezone Mars/Olympus", "Mars/Olympus"),
        ("--ignore time --budget 1/day", "needs times"),
    ],
)
def test_a_wrong_option_says_what_is_allowed(cli, option, message):
    assert message in cli("detect", save(pump(150)), *option.split(), status=2).err


def test_patience_is_auto_until_a_number_is_given_and_can_go_back(cli):
    for options, expected in [("", "auto"), ("--patience 600", 600), ("", 600)]:
        cli("detect", save(pump(150)), *options.split(), *STATE)
        assert load("state").patience == expected
    cli("detect", "pump.csv", "--patience", "auto", *STATE)
    assert load("state").patience == "auto"


def old_state(name):
    shutil.copy(stored.FIXTURES / "format1" / f"{name}.state", "state")
    Path("rows.csv").write_text(stored.csv_text(stored.N_BEFORE))


def test_alpha_and_patience_change_on_an_old_state_and_its_incidents_can_be_accepted(cli):
    old_state("fleet")
    cli("detect", "rows.csv", "--alpha", 0.05, "--patience", "never", *STATE)
    assert [(m.alpha, m.patience, m.is_holding) for m in [load("state")["a"]]] == [
        (0.05, None, True)
    ]
    assert {event["key"] for event in cli("accept", "state").objects} >= {"a", "b"}
    assert not load("state")["a"].is_holding


@pytest.mark.parametrize("is_old", [False, True])
def test_a_frozen_fleet_drops_no_key(cli, is_old):
    if is_old:
        old_state("fleet")
    else:
        options = ("--key", "pump", "--max-keys", 3, "--drop-idle")
        cli("detect", save([stored.csv_text(stored.N_BEFORE)], "rows.csv"), *options, *STATE)
    keys = set(load("state"))
    strangers = stored.csv_text(200).replace(",a,", ",x,").replace(",b,", ",y,")
    assert len(cli("detect", save([strangers]), "--no-learn", *STATE).rows) == 200
    assert set(load("state")) == keys and len(keys) == 3


def test_lowering_max_keys_drops_the_idlest(cli):
    cli("detect", save(pump(150, keys="ABCD")), "--key", "pump", *STATE)
    lines = pump(152, keys="ABCD")
    cli("detect", save(lines), "--max-keys", 2, "--drop-idle", *STATE)
    assert list(load("state")) == ["C", "D"]


def test_a_misshapen_state_is_refused_in_words(cli):
    cli("detect", save(pump(150)), *STATE)
    saved = state.read("state")
    for part, name in (("run", "n_rows"), ("settings", "alpha")):
        state.write(saved | {part: saved[part] | {name: "many"}}, "state")
        assert "from a copy" in cli("detect", "pump.csv", *STATE, status=2).err
