"""Contenders take turns, so that a slow spell of the machine falls on them all."""

from __future__ import annotations

import itertools
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.contenders import CONTENDERS, OURS
from river_sonar import SONARC, FalseAlarmFilter
from river_sonar.cli.settings import Settings
from river_sonar.cli.state_file import StateFile
from river_sonar.cli.watcher import Watcher
from river_sonar.engine.model import LONGEST_BLOCK
from river_sonar.incidents import IncidentTracker

BLOCK = 10_000
_PAST_FIRST_WINDOW = 300  # the trees and the forest do less work on their first 256 rows


def blocks(n_rows: int, width: int, length: int = BLOCK, seed: int = 0) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(seed)
    for start in range(0, n_rows, length):
        yield rng.standard_normal((min(length, n_rows - start), width))


class Runner:
    """One model, with the mean time for a row in each turn."""

    def __init__(self, name: str, width: int) -> None:
        self.contender = CONTENDERS[name]
        self.model = self.contender.make(width)
        self.turns: list[float] = []

    def feed(self, rows: np.ndarray) -> float:
        """Returns the seconds for each row."""
        step, model = self.contender.step, self.model
        inputs: list[Any] = self.contender.inputs(rows)
        start = time.perf_counter()
        for x in inputs:
            step(model, x)
        self.turns.append((time.perf_counter() - start) / len(rows))
        return self.turns[-1]


def race(names: Iterable[str], width: int, rounds: int, turn: float) -> dict[str, Runner]:
    return races(names, [width], rounds, turn)[width]


def races(
    names: Iterable[str], widths: Sequence[int], rounds: int, turn: float
) -> dict[int, dict[str, Runner]]:
    """After a warm-up, each contender has `rounds` turns of about `turn` seconds at each width."""
    entries = list(itertools.product(names, widths))
    runners: dict[int, dict[str, Runner]] = {width: {} for width in widths}
    lengths = {}
    rng = np.random.default_rng(0)
    for name, width in entries:
        runner = runners[width][name] = Runner(name, width)
        runner.feed(rng.standard_normal((2048 if name in OURS else _PAST_FIRST_WINDOW, width)))
        cost = runner.feed(rng.standard_normal((512 if name in OURS else 30, width)))
        # Whole refresh cycles give each of our turns its share of the periodic work.
        unit = LONGEST_BLOCK if name in OURS else 10 if runner.contender.by_row else 512
        lengths[name, width] = unit * max(1, min(round(turn / cost), 2**19 // width) // unit)
        runner.turns = []
    for _, (name, width) in itertools.product(range(rounds), entries):
        runners[width][name].feed(rng.standard_normal((lengths[name, width], width)))
    return runners


def speed_ratio(runner: Runner, yardstick: Runner) -> float:
    """The median over the rounds of how many times faster the runner was."""
    return float(np.median(np.divide(yardstick.turns, runner.turns)))


def long_run(name: str, n_rows: int, width: int) -> Runner:
    runner = Runner(name, width)
    for rows in blocks(n_rows, width):
        runner.feed(rows)
    return runner


def peak_bytes(name: str, n_rows: int, width: int) -> int:
    """The most that a contender has allocated at once, with its batch of 1,000 rows."""
    contender = CONTENDERS[name]
    tracemalloc.start()
    try:
        model = contender.make(width)
        for rows in blocks(n_rows, width, length=1000):
            contender.step(model, rows)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def cost_of_missing(name: str, width: int, share: float, rounds: int) -> float:
    """The time of rows that lack a share of their readings at random, over that of whole rows."""
    whole, holed = Runner(name, width), Runner(name, width)
    rng = np.random.default_rng(0)
    for rows in blocks(rounds * 4 * LONGEST_BLOCK, width, length=4 * LONGEST_BLOCK):
        whole.feed(rows)
        holed.feed(np.where(rng.random(rows.shape) < share, np.nan, rows))
    return speed_ratio(whole, holed)


def write_rows(path: Path, n_rows: int, width: int) -> None:
    with path.open("w") as file:
        print(*(f"x{j}" for j in range(width)), sep=",", file=file)
        for rows in blocks(n_rows, width):
            np.savetxt(file, rows, fmt="%.5f", delimiter=",")


def write_filter_state(path: Path) -> None:
    """A state that has learned nothing and holds the filter, as one from release 0.1 does."""
    watcher = Watcher(Settings(), FalseAlarmFilter(SONARC(seed=1)), IncidentTracker())
    with StateFile(str(path)) as state_file:
        state_file.write(watcher.to_data() | {"bookmark": None})


def command_seconds(source: Path, n_rows: int, *options: str) -> float:
    """`river-sonar detect` from a CSV file to another file, with the interpreter's start."""
    command = [sys.executable, "-m", "river_sonar", "detect", str(source), *options]
    with tempfile.TemporaryFile() as answers:
        start = time.perf_counter()
        done = subprocess.run(command, stdout=answers, stderr=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - start
    if done.returncode or f"Read {n_rows:,} rows" not in done.stderr:
        raise RuntimeError(f"detect did not answer every row: {done.stderr}")
    return seconds
