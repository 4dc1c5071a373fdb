"""The measurements. Each gives a table."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import markdown_table
from benchmarks.speed import timing
from benchmarks.speed.contenders import (
    CONTENDERS,
    FILTER_BATCH,
    MONITOR_BATCH,
    OURS,
    YARDSTICK,
    stored_bytes,
)

WIDTH = 8
BATCHES = {"Filter": FILTER_BATCH, "Monitor": MONITOR_BATCH}


class Effort(NamedTuple):
    rounds: int
    turn: float  # seconds
    widths: tuple[int, ...]
    lengths: tuple[int, int]
    file_rows: int


FULL = Effort(15, 0.1, (1, 8, 64, 512), (10**5, 10**6), 10**6)
QUICK = Effort(3, 0.03, (1, 8), (10**4, 10**5), 50_000)


def _micros(runner: timing.Runner) -> str:
    return f"{1e6 * np.median(runner.turns):,.2f}"


def _kilobytes(runner: timing.Runner) -> str:
    return f"{stored_bytes(runner.model) / 1e3:,.0f}"


def peers(effort: Effort) -> str:
    runners = timing.race(CONTENDERS, WIDTH, effort.rounds, effort.turn)
    rows = [
        [name, _micros(runner), f"{timing.speed_ratio(runner, runners[YARDSTICK]):.3g}"]
        for name, runner in runners.items()
    ]
    return markdown_table(["Contender", "µs a row", "Times the yardstick"], rows)


def features(effort: Effort) -> str:
    names = [*BATCHES.values(), YARDSTICK]
    races = timing.races(names, effort.widths, max(1, effort.rounds * 2 // 3), effort.turn / 2)
    rows = [[f"{name}, µs", *(_micros(race[name]) for race in races.values())] for name in names]
    rows += [
        [f"{model}, kB stored", *(_kilobytes(race[name]) for race in races.values())]
        for model, name in BATCHES.items()
    ]
    return markdown_table(["Features", *map(str, effort.widths)], rows)


def length(effort: Effort) -> str:
    short, long = effort.lengths
    rows = []
    for model, name in BATCHES.items():
        costs = [np.median(timing.long_run(name, n, WIDTH).turns) for n in effort.lengths]
        peaks = [timing.peak_bytes(name, n, WIDTH) for n in effort.lengths]
        rows.append([model, f"{costs[1] / costs[0]:.2f}", f"{peaks[1] / peaks[0]:.2f}"])
    return markdown_table([f"{long:,} rows over {short:,}", "Time a row", "Peak memory"], rows)


def missing(effort: Effort) -> str:
    shares = (0.1, 0.3, 0.6)
    rows = [
        [name, *(f"{timing.cost_of_missing(name, WIDTH, s, effort.rounds):.2f}" for s in shares)]
        for name in OURS[1::2]
    ]
    return markdown_table(["Readings missing", *(f"{share:.0%}" for share in shares)], rows)


def command(effort: Effort) -> str:
    def yardstick_turns() -> list[float]:
        return timing.race([YARDSTICK], WIDTH, effort.rounds, effort.turn / 2)[YARDSTICK].turns

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source, state = Path(folder, "rows.csv"), Path(folder, "filter.state")
        timing.write_rows(source, effort.file_rows, WIDTH)
        timing.write_filter_state(state)
        runs = {
            "Monitor": [],
            "Monitor, `--incidents`": ["--incidents"],
            "Filter, from an old state": ["--state", str(state)],
        }
        for name, options in runs.items():
            before = yardstick_turns()
            seconds = timing.command_seconds(source, effort.file_rows, *options)
            ratio = np.median(before + yardstick_turns()) * effort.file_rows / seconds
            rows.append([name, f"{seconds:.1f}", f"{ratio:.3g}"])
    header = [f"`detect` on {effort.file_rows:,} rows", "Seconds", "Times the yardstick"]
    return markdown_table(header, rows)


SECTIONS = {section.__name__: section for section in (peers, command, features, length, missing)}
