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

from benchmarks.speed.contenders import CONTENDERS, MONITOR_BATCH, OURS
from river_sonar.engine.model import LONGEST_BLOCK

BLOCK = 10_000
_PAST_FIRST_WINDOW = 300  # the trees and the forest do less work on their first 256 rows


def blocks(n_rows: int, width: int, length: int = BLOCK, seed: int = 0) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(seed)
    for start in range(0, n_rows, length):
        yield rng.standard_normal((min(length, n_rows - start), width))


class Runner:
    """One model, with the time of each call and the mean time for a row in each turn."""

    def __init__(self, name: str, width: int) -> None:
        self.contender = CONTENDERS[name]
        self.model = self.contender.make(width)
        self.calls: list[float] = []
        self.turns: list[float] = []

    def feed(self, rows: np.ndarray) -> float:
        """Returns the seconds for each row."""
        step, model, clock = self.contender.step, self.model, time.perf_counter
        inputs: list[Any] = self.contender.inputs(rows)
        stamps = [clock()]
        for x in inputs:
            step(model, x)
            stamps.append(clock())
        self.calls += np.diff(stamps).tolist()
        self.turns.append((stamps[-1] - stamps[0]) / len(rows))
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
        lengths[name, width] = unit * max(1, min(round(turn / cost), 2**21 // width) // unit)
        runner.calls, runner.turns = [], []
    for _, (name, width) in itertools.product(range(rounds), entries):
        runners[width][name].feed(rng.standard_normal((lengths[name, width], width)))
    return runners


def speed_ratio(runner: Runner, yardstick: Runner) -> float:
    """The median over the rounds of how many times faster the runner was."""
    return float(np.median(np.divide(yardstick.turns, runner.turns)))


def long_run(n_rows: int, width: int) -> Runner:
    runner = Runner(MONITOR_BATCH, width)
    for rows in blocks(n_rows, width):
        runner.feed(rows)
    return runner


def peak_bytes(n_rows: int, width: int) -> int:
    """The most that the default monitor has allocated at once, with its batch of 1,000 rows."""
    contender = CONTENDERS[MONITOR_BATCH]
    tracemalloc.start()
    try:
        model = contender.make(width)
        for rows in blocks(n_rows, width, length=1000):
            contender.step(model, rows)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def command_seconds(n_rows: int, width: int) -> float:
    """`river-sonar detect` from a CSV file to another, with the interpreter's start."""
    with tempfile.TemporaryDirectory() as folder:
        source, answers = Path(folder, "rows.csv"), Path(folder, "answers.csv")
        with source.open("w") as file:
            print(*(f"x{j}" for j in range(width)), sep=",", file=file)
            for rows in blocks(n_rows, width):
                np.savetxt(file, rows, fmt="%.5f", delimiter=",")
        command = [sys.executable, "-m", "river_sonar", "detect", str(source)]
        with answers.open("w") as file:
            start = time.perf_counter()
            done = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, text=True)
            seconds = time.perf_counter() - start
        if done.returncode or answers.read_bytes().count(b"\n") != n_rows + 1:
            raise RuntimeError(f"detect did not answer every row: {done.stderr}")
    return seconds
