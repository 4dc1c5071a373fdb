"""What reaches standard output and standard error, and what happens when they are closed."""

import io
import os
import subprocess
import sys

import numpy as np
import pytest

from river_sonar.cli import console
from river_sonar.cli.lines import join_lines
from tests.cli.running import pump, save


def printed(scores, p_values):
    rows = np.arange(len(scores), dtype=np.longlong)
    text = join_lines(["", " ", " ", " ", "\n"], rows, [], scores, p_values, ["é"] * len(rows))
    return [line.split() for line in text.splitlines()]


def test_numbers_are_printed_as_python_prints_them():
    rng = np.random.default_rng(0)
    edges = [0, 1, 0.5, 0.00125, 1e-4, 9.9999e-5, 0.099996, 0.0000005, -0.25, 1e300, np.nan, np.inf]
    scores = np.concatenate([edges, 0.999 * rng.random(5000), 1 + 10 ** rng.uniform(0, 5, 5000)])
    p_values = np.concatenate([edges, 10 ** rng.uniform(-6, 0, 5000), np.arange(5000) / 4000])
    pairs = enumerate(zip(scores, p_values, strict=True))
    assert printed(scores, p_values) == [
        [str(n), f"{s:.6f}", f"{p:.4g}", "é"] for n, (s, p) in pairs
    ]


def test_scores_stay_apart_at_the_top():
    scores = 1 - 10.0 ** np.arange(-15, -3, 0.1)
    assert [float(line[1]) for line in printed(scores, scores)] == scores.tolist()


@pytest.mark.parametrize("options", ["", "--format jsonl", "--incidents", "--max-keys 1"])
def test_a_keys_escape_codes_are_spelt_out(cli, options):
    file = save(pump(400, range(300, 400), ["\x1b]0;x\x07\x9b2J", "\x1b[2J\u202e"]))
    result = cli("detect", file, "--key", "pump", *options.split(), status=2 * ("max" in options))
    assert (result.out + result.err).replace("\n", "").isprintable()


def test_lines_with_no_row_are_counted(cli):
    assert "Left out 2 lines" in cli("detect", save([*pump(150), "\n", "# done\n"])).err


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
@pytest.mark.parametrize(
    "ending, status, message",
    [
        ("- <&-", 2, "input is closed"),
        ("pump.csv >&-", 2, "output is closed"),
        ("pump.csv 2>&-", 0, ""),
        ("pump.csv 1</dev/null", 2, "cannot be written"),
    ],
)
def test_a_closed_stream_gives_no_traceback(cli, ending, status, message):
    save(pump(150))
    command = f'"{sys.executable}" -m river_sonar detect {ending}'
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert result.returncode == status and message in result.stderr
    assert "Error" not in result.stderr and result.stdout.count("\n") == 151 * (not status)


def test_the_progress_bar_makes_way_for_messages(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    console.progress.show(0.5, "9 rows")
    console.say("Done.")
    drawn, last = terminal.getvalue().rsplit("\r", 1)
    assert "50%" in drawn and "9 rows" in drawn and last == "Done.\n"
