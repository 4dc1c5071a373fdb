"""`status`, `accept` and `dismiss`, on a stopped state and on one that `detect` is writing."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from river_sonar.cli import handover
from river_sonar.cli.state_file import StateFile
from tests.cli.running import pump, save

OPTIONS = ["--incidents", "--patience", "never", "--state", "s"]
LINES = pump(1_000, fault=range(980, 1_000))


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
        while process.poll() is None and not Path("s.requests").exists():
            time.sleep(0.02)
        return process

    yield follow
    for process in processes:
        process.kill()
        process.communicate()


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
    assert f"{event['time'].replace('T', ' ')} JST" in cli("status", "s").out


def test_dismiss_ends_an_incident_in_a_stopped_state(cli, opened):
    (event,) = cli("dismiss", "s", opened["id"]).objects
    assert (event["event"], event["id"], event["dismissed"]) == ("accepted", opened["id"], True)
    assert not status(cli)["open"] and status(cli)["recent"][-1]["dismissed"]


def test_a_closed_incident_can_be_dismissed(cli, opened):
    cli("accept", "s")
    assert not cli("dismiss", "s", opened["id"]).out
    assert status(cli)["recent"][-1]["dismissed"]


@pytest.mark.parametrize("command", [["status"], ["accept"], ["dismiss", "1"]])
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


def test_a_request_that_no_writer_takes_is_withdrawn(cli, opened, monkeypatch):
    monkeypatch.setattr(handover, "ANSWER_SECONDS", 0.1)
    monkeypatch.setattr(handover, "_OFFER_SECONDS", 0.1)
    with StateFile("s"), handover.Inbox("s"):
        assert "Nothing was changed" in cli("accept", "s", status=2).err
        assert not list(Path("s.requests").iterdir())
        assert "last checkpoint" in cli("status", "s").err
    assert status(cli)["open"]
