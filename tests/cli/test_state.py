import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from river_sonar import load
from river_sonar.run.state_file import StateFile
from tests.cli.running import assert_same, pump, save

STATE = ("--state", "state")


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--patience 1m",
        "--log flow",
        "--key pump --patience 1m --counter total",
        "--key pump --key site --max-keys 3 --drop-idle --counter total",
    ],
)
def test_file_pipe_and_resumed_halves_agree(cli, options):
    def site(i):
        return i // 50 if i > 450 else 0

    lines = pump(640, range(340, 640), "AB", total=lambda i: i % 300 * 9 + i % 7, site=site)
    options = options.split()
    whole = cli("detect", save(lines), *options).rows
    assert_same(cli("detect", "-", *options, pipe=lines).rows, whole)
    first = cli("detect", save(lines[:371]), *options, *STATE).rows
    second = cli("detect", save([lines[0], *lines[371:]]), *STATE).rows
    assert_same(first + second, whole)
    assert "1m" not in options or any(row["restart"] == "1" for row in whole)


def test_a_growing_file_is_read_once_and_half_lines_wait(cli):
    lines = pump()
    whole = cli("detect", save(lines)).rows
    first = cli("detect", save([*lines[:301], lines[301][:-6]]), *STATE)
    second = cli("detect", save(lines), *STATE)
    assert "left for the next run" in first.err and "skipping the 301 lines" in second.err
    assert_same(first.rows + second.rows, whole)


@pytest.mark.parametrize("rotated", [False, True])
def test_a_waiting_line_is_never_lost(cli, rotated):
    lines = pump(302)
    whole = cli("detect", save(lines if rotated else lines[:302])).rows
    first = cli("detect", save([*lines[:301], lines[301].strip()]), *STATE).rows
    if rotated:
        save([lines[0], lines[302]])
    assert_same(first + cli("detect", "pump.csv", *STATE).rows, whole)


def test_a_restart_pages_nobody_twice_and_accept_ends_the_incident(cli):
    lines, options = pump(700, range(300, 700)), ("--incidents", "--patience", "never", *STATE)
    opened = cli("detect", save(lines[:400]), *options).objects[-1]
    assert cli("detect", save(lines[:600]), *options).objects == []
    assert opened["id"] in cli("accept", "state", "wrong", status=2).err
    (accepted,) = cli("accept", "state", opened["id"]).objects
    assert (accepted["event"], accepted["id"], accepted["row"]) == ("accepted", opened["id"], 598)
    assert len(cli("detect", save(lines), "--alarms-only", *STATE).rows) < 20


def test_no_learn_leaves_the_model_alone(cli):
    cli("detect", save(pump(300)), *STATE)
    before = load("state").anomaly_detector.n_learned
    assert len(cli("detect", save(pump()), "--no-learn", *STATE).rows) == 200
    assert load("state").anomaly_detector.n_learned == before > 0


@pytest.mark.parametrize("option", ["--seed 2", "--counter flow", "--log flow", "--ignore flow"])
def test_contradicting_options_are_refused(cli, option):
    cli("detect", save(pump(150)), *STATE)
    before = Path("state").read_bytes()
    assert "contradicts" in cli("detect", "pump.csv", *option.split(), *STATE, status=2).err
    assert Path("state").read_bytes() == before


def test_a_state_in_use_is_refused(cli):
    with StateFile("state"):
        assert "in use" in cli("detect", save(pump(150)), *STATE, status=2).err


def start(*arguments):
    code = "import sys; from river_sonar.cli import main; "
    code += "from river_sonar.run import checkpoints as s; "
    code += f"s.CHECKPOINT_SECONDS = {arguments[0]}; sys.exit(main())"
    command = [sys.executable, "-c", code, "detect", *arguments[1:], *STATE]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGKILL"])
def test_a_quiet_pipe_is_answered_saved_and_stopped(cli, name):
    lines, number = pump(200), getattr(signal, name)
    with start(1 if name == "SIGKILL" else 1000, "-", "--format", "jsonl") as process:
        for row, text in (99, "".join(lines[:101])), (100, lines[101]):
            process.stdin.write(text)
            process.stdin.flush()
            while json.loads(process.stdout.readline())["row"] < row:
                pass
        while name == "SIGKILL" and not Path("state").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(number)
        assert process.wait(60) == (-number if name == "SIGKILL" else 128 + number)
        assert "Traceback" not in process.stderr.read()
    rest = cli("detect", save(lines), *STATE).rows
    assert len(rest) == 99 or (name == "SIGKILL" and 99 < len(rest) < 200)
    assert_same(rest, cli("detect", "pump.csv").rows[-len(rest) :])


def test_rows_whose_answers_met_a_closed_pipe_are_not_saved(cli):
    with start(0, save(pump()), "--format", "jsonl") as process:
        process.stdout.close()
        assert process.wait(60) == 0 and "Error" not in process.stderr.read()
    assert not Path("state").exists()
