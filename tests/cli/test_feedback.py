"""`status`, `accept`, `dismiss` and `undo`, on a stopped state and on one that `detect` writes."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from river_sonar.run import requests
from river_sonar.run.state_file import StateFile
from tests.cli.running import pump, save

OPTIONS = ["--incidents", "--patience", "never", "--state", "s"]
LONGER = pump(1_040, fault=range(980, 1_040))
LINES = LONGER[:1_001]


@pytest.fixture
def opened(cli):
    """The event of an incident that is open in the state `s`."""
    return cli("detect", save(LINES), *OPTIONS).objects[-1]


@pytest.fixture
def follow(cli):
    """Starts `detect` on a pipe that stays open after these lines."""
    processes = []

    def follow(lines):
        command = [sys.executable, "-m", "river_sonar", "detect", "-", *OPTIONS]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        processes.append(process := subprocess.Popen(command, **pipes))
        process.stdin.writelines(lines)
        process.stdin.flush()
        while process.poll() is None and not StateFile("s").has_writer:
            time.sleep(0.02)
        return process

    yield follow
    for process in processes:
        with process:  # which closes its pipes
            process.kill()


def status(cli):
    return cli("status", "s", "--json").objects[0]


def test_status_lists_keys_and_incidents_and_changes_nothing(cli):
    lines = pump(1_000, fault=range(980, 1_000), keys=["a"]) + ["2025-03-14T00:16:40,1,2,\x1b[2J\n"]
    event = cli("detect", save(lines), "--key", "pump", *OPTIONS).objects[-1]
    before = Path("s").read_bytes()
    known = status(cli)
    assert (known["running"], known["rows"], known["open"][-1]["id"]) == (False, 1_001, event["id"])
    assert [(key["rows"], key["ready"]) for key in known["keys"]] == [(1_000, True), (1, False)]
    text = cli("status", "s").out
    assert event["summary"] in text and "warming up" in text and "\x1b" not in text
    assert Path("s").read_bytes() == before


def test_status_tells_the_time_by_the_rows_own_clock(cli):
    event = cli("detect", save(LINES), "--timezone", "Asia/Tokyo", *OPTIONS).objects[-1]
    text = cli("status", "s").out
    assert f"  {event['time'].replace('T', ' ')} JST" in text
    assert f"since {event['since'].replace('T', ' ')} JST" in text


def test_dismiss_ends_an_incident_in_a_stopped_state(cli, opened):
    (event,) = cli("dismiss", "s", opened["id"]).objects
    assert (event["event"], event["id"], event["dismissed"]) == ("accepted", opened["id"], True)
    assert not status(cli)["open"] and status(cli)["recent"][-1]["dismissed"]


def test_a_closed_incident_can_be_dismissed(cli, opened):
    cli("accept", "s")
    assert not cli("dismiss", "s", opened["id"]).out
    assert status(cli)["recent"][-1]["dismissed"]


@pytest.mark.parametrize(("command", "reason"), [("accept", "accepted"), ("dismiss", "dismissed")])
def test_an_answer_is_listed_as_a_mute_and_undo_brings_the_page_back(cli, opened, command, reason):
    assert status(cli)["mutes"] == [] and "Mutes: none" in cli("status", "s").out
    assert cli(command, "s", opened["id"]).objects[0]["by"] == "person"
    (mute,) = status(cli)["mutes"]
    assert (mute["id"], mute["reason"], mute["features"]) == (opened["id"], reason, ["temp"])
    assert f"{mute['id']}  {mute['summary']}" in cli("status", "s").out
    run = cli("detect", save(LONGER[:1_021]), *OPTIONS)
    assert not run.out and "1 mute in force" in run.err

    assert "mute on temp up" in cli("undo", "s", mute["id"]).err
    assert status(cli)["mutes"] == []
    (again,) = cli("detect", save(LONGER), *OPTIONS).objects
    assert (again["event"], again["features"][0]["name"]) == ("opened", "temp")


def test_undo_names_the_mutes_that_there_are_and_changes_nothing(cli, opened):
    cli("dismiss", "s", opened["id"])
    before = Path("s").read_bytes()
    assert opened["id"] in cli("undo", "s", "unknown", status=2).err
    assert Path("s").read_bytes() == before


@pytest.mark.parametrize("command", ["accept", "dismiss"])
def test_undo_pages_again_for_a_key_that_is_still_silent(cli, command):
    lines = [line for i, line in enumerate(pump(600, keys="ab")) if i < 300 or i % 2]
    options = ["--key", "pump", *OPTIONS]
    silent = cli("detect", save(lines[:380]), *options).objects[-1]
    cli(command, "s", silent["id"])
    assert not cli("detect", save(lines[:420]), *options).out
    assert [mute["key"] for mute in status(cli)["mutes"]] == ["b"]
    cli("undo", "s", silent["id"])
    (again,) = cli("detect", save(lines), *options).objects
    assert (again["event"], again["kind"], again["key"]) == ("opened", "silent", "b")
    assert again["since"] == silent["since"] and again["id"] != silent["id"]


def test_an_evicted_keys_incident_is_accepted_by_time_and_leaves_no_mute(cli):
    lines = pump(1_001, fault=range(980, 1_000), pump=lambda i: "ab"[i // 1_000])
    options = ["--key", "pump", "--max-keys", 1, "--drop-idle", *OPTIONS]
    ended = cli("detect", save(lines), *options).objects[-1]
    assert (ended["event"], ended["by"], ended["key"]) == ("accepted", "time", "a")
    assert status(cli)["mutes"] == []


@pytest.mark.parametrize("command", [["status"], ["accept"], ["dismiss", "1"], ["undo", "1"]])
def test_a_missing_state_is_named(cli, command):
    assert "none does not exist" in cli(command[0], "none", *command[1:], status=2).err


@pytest.mark.skipif(sys.platform == "win32", reason="a waiting detect needs a timer signal")
@pytest.mark.parametrize("command, n_lines", [("accept", 0), ("accept", 1_001), ("dismiss", 1_001)])
def test_a_running_detect_does_it_and_writes_the_event(cli, opened, follow, command, n_lines):
    process = follow(LINES[:n_lines])
    assert opened["id"] in cli(command, "s", "unknown", status=2).err
    assert status(cli)["running"]
    assert not cli(command, "s", opened["id"]).out
    event = json.loads(process.stdout.readline())
    assert (event["event"], event["id"]) == ("accepted", opened["id"])
    process.kill()
    process.wait()
    assert not status(cli)["running"] and not status(cli)["open"]


@pytest.mark.skipif(sys.platform == "win32", reason="a waiting detect needs a timer signal")
def test_a_running_detect_takes_back_a_mute(cli, opened, follow):
    cli("dismiss", "s", opened["id"])
    process = follow(LINES)
    assert "running process" in cli("undo", "s", opened["id"]).err
    assert status(cli)["running"] and not status(cli)["mutes"]
    output, _ = process.communicate("".join(LONGER[len(LINES) :]))
    assert [json.loads(line)["event"] for line in output.splitlines()] == ["opened"]


def test_a_request_that_no_writer_takes_is_withdrawn(cli, opened, monkeypatch):
    monkeypatch.setattr(requests, "ANSWER_SECONDS", 0.1)
    monkeypatch.setattr(requests, "_OFFER_SECONDS", 0.1)
    with StateFile("s") as file:
        assert "Nothing was changed" in cli("accept", "s", status=2).err
        assert not file.store.take("requests")
        assert "last checkpoint" in cli("status", "s").err
    assert status(cli)["open"]
