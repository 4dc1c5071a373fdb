"""Contenders take turns, so that a slow spell of the machine falls on them all."""

from __future__ import annotations

import gc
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

from benchmarks.speed.contenders import CONTENDERS, DAILY_BATCH, DAILY_ROWS, OURS
from benchmarks.speed.rows import Daily, Noise, moments, names
from river_sonar import state
from river_sonar.engine.sonar.model import LONGEST_BLOCK

BLOCK = 10_000
_PAST_FIRST_WINDOW = 300  # the trees and the forest do less work on their first 256 rows


def blocks(stream: Noise, n_rows: int, length: int = BLOCK) -> Iterator[np.ndarray]:
    for start in range(0, n_rows, length):
        yield stream.take(min(length, n_rows - start))


class Runner:
    """One model, with the mean time for a row in each turn."""

    def __init__(self, name: str, width: int) -> None:
        self.contender = CONTENDERS[name]
        self.model = self.contender.make(width)
        self.stream = self.contender.stream(width)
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

    def run(self, n_rows: int) -> None:
        for rows in blocks(self.stream, n_rows):
            self.feed(rows)


def race(contenders: Iterable[str], width: int, rounds: int, turn: float) -> dict[str, Runner]:
    return races(contenders, [width], rounds, turn)[width]


def races(
    contenders: Iterable[str], widths: Sequence[int], rounds: int, turn: float
) -> dict[int, dict[str, Runner]]:
    """After a warm-up, each contender has `rounds` turns of about `turn` seconds at each width."""
    runners: dict[int, dict[str, Runner]] = {width: {} for width in widths}
    lengths = {}
    for name, width in itertools.product(contenders, widths):
        runner = runners[width][name] = Runner(name, width)
        is_daily = name in (DAILY_ROWS, DAILY_BATCH)
        is_ours = is_daily or name in OURS
        runner.run(Daily.MATURE_ROWS if is_daily else 2048 if is_ours else _PAST_FIRST_WINDOW)
        cost = runner.feed(runner.stream.take(512 if is_ours else 30))
        # Whole refresh cycles give each of our turns its share of the periodic work.
        unit = LONGEST_BLOCK if is_ours else 10 if runner.contender.by_row else 512
        lengths[runner] = unit * max(1, min(round(turn / cost), 2**19 // width) // unit)
        runner.turns = []
    for _, (runner, length) in itertools.product(range(rounds), lengths.items()):
        runner.feed(runner.stream.take(length))
    return runners


def speed_ratio(runner: Runner, yardstick: Runner) -> float:
    """The median over the rounds of how many times faster the runner was."""
    return float(np.median(np.divide(yardstick.turns, runner.turns)))


def long_run(name: str, n_rows: int, width: int) -> Runner:
    runner = Runner(name, width)
    runner.run(n_rows)
    return runner


def peak_bytes(name: str, n_rows: int, width: int) -> int:
    """The most that a contender has allocated at once, with its batch of 1,000 rows."""
    contender = CONTENDERS[name]
    tracemalloc.start()
    try:
        model = contender.make(width)
        for rows in blocks(contender.stream(width), n_rows, length=1000):
            contender.step(model, *contender.inputs(rows))
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def held_bytes(model: Any) -> int:
    """What a copy of the model holds in memory."""
    stored = state.to_bytes(model)
    state.from_bytes(stored)  # so that what is cached once is not counted
    tracemalloc.start()
    try:
        copy = state.from_bytes(stored)
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
        del copy
        return held
    finally:
        tracemalloc.stop()


def cost_of_missing(name: str, width: int, share: float, rounds: int) -> float:
    """The time of rows that lack a share of their readings at random, over that of whole rows."""
    whole, holed = Runner(name, width), Runner(name, width)
    rng = np.random.default_rng(1)
    for rows in blocks(whole.stream, rounds * 4 * LONGEST_BLOCK, length=4 * LONGEST_BLOCK):
        whole.feed(rows)
        holed.feed(np.where(rng.random(rows.shape) < share, np.nan, rows))
    return speed_ratio(whole, holed)


def write_rows(path: Path, n_rows: int, width: int) -> None:
    with path.open("w") as file:
        print(*names(width), sep=",", file=file)
        for rows in blocks(Noise(width), n_rows):
            np.savetxt(file, rows, fmt="%.5f", delimiter=",")


def write_daily_rows(path: Path, n_rows: int, width: int) -> None:
    with path.open("w") as file:
        print("time", *names(width), sep=",", file=file)
        for rows in blocks(Daily(width), n_rows):
            cells = rows.astype(object)
            cells[:, 0] = moments(rows[:, 0]).astype(str)
            np.savetxt(file, cells, fmt="%s" + ",%.5f" * width)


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
