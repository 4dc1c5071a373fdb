"""The measurements. Each gives a table."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import markdown_table
from benchmarks.speed import timing
from benchmarks.speed.contenders import (
    DAILY_BATCH,
    DAILY_ROWS,
    DAILY_YARDSTICK,
    FILTER_BATCH,
    ON_A_DAILY_CYCLE,
    ON_NOISE,
    OURS,
    YARDSTICK,
)
from river_sonar import state

WIDTH = 8
BATCHES = {"Filter": FILTER_BATCH, "Monitor": DAILY_BATCH}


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


def _kilobytes(n_bytes: int) -> str:
    return f"{n_bytes / 1e3:,.0f}"


def _detect(effort: Effort, yardstick: str, source: Path, *options: str) -> tuple[float, float]:
    """Its seconds, and its speed over that of the yardstick just before and after."""

    def yardstick_turns() -> list[float]:
        return timing.race([yardstick], WIDTH, effort.rounds, effort.turn / 2)[yardstick].turns

    before = yardstick_turns()
    seconds = timing.command_seconds(source, effort.file_rows, *options)
    return seconds, float(np.median(before + yardstick_turns())) * effort.file_rows / seconds


def daily(effort: Effort) -> str:
    runners = timing.race(ON_A_DAILY_CYCLE, WIDTH, effort.rounds, effort.turn)
    yardstick = runners[DAILY_YARDSTICK]
    rows = [
        [way, _micros(runners[name]), f"{timing.speed_ratio(runners[name], yardstick):.3g}"]
        for way, name in (("Monitor, dict rows", DAILY_ROWS), ("Monitor, batches", DAILY_BATCH))
    ]
    with tempfile.TemporaryDirectory() as folder:
        timing.write_daily_rows(source := Path(folder, "rows.csv"), effort.file_rows, WIDTH)
        seconds, ratio = _detect(effort, DAILY_YARDSTICK, source, "--incidents")
    rows.append(
        ["`detect --incidents`", f"{1e6 * seconds / effort.file_rows:,.2f}", f"{ratio:.3g}"]
    )
    rows.append([YARDSTICK, _micros(yardstick), "1"])
    return markdown_table(["Times and a daily cycle", "µs a row", "Times the yardstick"], rows)


def peers(effort: Effort) -> str:
    runners = timing.race(ON_NOISE, WIDTH, effort.rounds, effort.turn)
    rows = [
        [name, _micros(runner), f"{timing.speed_ratio(runner, runners[YARDSTICK]):.3g}"]
        for name, runner in runners.items()
    ]
    return markdown_table(["Contender", "µs a row", "Times the yardstick"], rows)


def features(effort: Effort) -> str:
    timed = {**BATCHES, YARDSTICK: YARDSTICK}
    rounds = max(1, effort.rounds * 2 // 3)
    races = timing.races(timed.values(), effort.widths, rounds, effort.turn / 2).values()
    rows = [
        [f"{model}, µs", *(_micros(race[name]) for race in races)] for model, name in timed.items()
    ]
    for model, name in BATCHES.items():
        trained = [race[name].model for race in races]
        rows += [
            [f"{model}, kB stored", *(_kilobytes(len(state.to_bytes(one))) for one in trained)],
            [f"{model}, kB in memory", *(_kilobytes(timing.held_bytes(one)) for one in trained)],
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
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "rows.csv")
        timing.write_rows(source, effort.file_rows, WIDTH)
        runs = {"Monitor": [], "Monitor, `--incidents`": ["--incidents"]}
        for name, options in runs.items():
            seconds, ratio = _detect(effort, YARDSTICK, source, *options)
            rows.append([name, f"{seconds:.1f}", f"{ratio:.3g}"])
    header = [f"`detect` on {effort.file_rows:,} rows", "Seconds", "Times the yardstick"]
    return markdown_table(header, rows)


SECTIONS = {
    section.__name__: section for section in (daily, peers, command, features, length, missing)
}
