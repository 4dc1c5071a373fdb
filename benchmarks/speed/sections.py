"""The measurements. Each gives a table, and the targets that it bears on."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from benchmarks.common import markdown_table
from benchmarks.speed import contenders, timing
from benchmarks.speed.contenders import CONTENDERS, OURS, YARDSTICK, stored_bytes

WIDTH = 8


class Effort(NamedTuple):
    rounds: int
    turn: float  # seconds
    widths: tuple[int, ...]
    lengths: tuple[int, ...]  # each ten times the last
    file_rows: int


FULL = Effort(15, 0.15, (1, 8, 64, 512), (10**4, 10**5, 10**6, 10**7), 10**6)
QUICK = Effort(3, 0.03, (1, 8), (10**4, 10**5), 50_000)


class Target(NamedTuple):
    name: str
    measured: float
    limit: float
    is_floor: bool

    def row(self) -> list[str]:
        met = self.measured >= self.limit if self.is_floor else self.measured <= self.limit
        bound = f"{'at least' if self.is_floor else 'at most'} {self.limit:g}"
        return [self.name, f"{self.measured:.2f}", bound, "yes" if met else "no"]


Section = tuple[str, list[Target]]


def _micros(runner: timing.Runner) -> str:
    return f"{1e6 * np.median(runner.turns):,.1f}"


def peers(effort: Effort) -> Section:
    runners = timing.race(CONTENDERS, WIDTH, effort.rounds, effort.turn)
    rows = [
        [
            name,
            _micros(runner),
            f"{timing.speed_ratio(runner, runners[YARDSTICK]):.2f}",
            f"{1e6 * np.quantile(runner.calls, 0.999):,.0f}" if runner.contender.by_row else "-",
            f"{stored_bytes(runner.model):,}",
        ]
        for name, runner in runners.items()
    ]
    targets = [
        Target(f"{name}: times {other}", timing.speed_ratio(runners[name], runners[other]), n, True)
        for name, other, n in (
            (contenders.SONAR_ROWS, YARDSTICK, 4),
            (contenders.MONITOR_ROWS, contenders.FILTERED_YARDSTICK, 3),
            (contenders.SONAR_BATCH, YARDSTICK, 20),
            (contenders.MONITOR_BATCH, YARDSTICK, 8),
        )
    ]
    header = ["Contender", "µs a row", "Times the yardstick", "p99.9, µs", "Bytes stored"]
    return markdown_table(header, rows), targets


def features(effort: Effort) -> Section:
    races = timing.races(CONTENDERS, effort.widths, max(1, effort.rounds * 2 // 3), effort.turn / 2)
    peaks = {n: timing.peak_bytes(effort.lengths[0], n) for n in effort.widths}
    rows = [
        [
            name,
            *(
                f"{_micros(race[name])} ({timing.speed_ratio(race[name], race[YARDSTICK]):.2f}×)"
                for race in races.values()
            ),
        ]
        for name in CONTENDERS
    ]
    sizes = {n: stored_bytes(race[contenders.MONITOR_BATCH].model) for n, race in races.items()}
    rows.append(["Default monitor, bytes stored", *(f"{size:,}" for size in sizes.values())])
    rows.append(["Default monitor, peak bytes", *(f"{peak:,}" for peak in peaks.values())])
    few, many = effort.widths[-2:]
    growth: dict[str, Any] = {
        f"{name}: time": timing.speed_ratio(races[few][name], races[many][name]) for name in OURS
    }
    growth["Peak memory"] = peaks[many] / peaks[few]
    growth["Bytes stored"] = sizes[many] / sizes[few]
    targets = [
        Target(f"{name}, {many} features over {few}", float(ratio), 10, False)
        for name, ratio in growth.items()
    ]
    header = ["µs a row (times the yardstick), by features", *map(str, effort.widths)]
    return markdown_table(header, rows), targets


def length(effort: Effort) -> Section:
    runners = {n: timing.long_run(n, WIDTH) for n in effort.lengths}
    costs = {n: float(np.median(runner.turns)) for n, runner in runners.items()}
    # Tracing allocations is slow, so memory is measured up to a million rows.
    peaks = {n: timing.peak_bytes(n, WIDTH) for n in effort.lengths if n <= 10**6}
    sizes = {n: stored_bytes(runner.model) for n, runner in runners.items()}
    rows = [
        [f"{n:,}", _micros(runner), f"{peaks[n]:,}" if n in peaks else "-", f"{sizes[n]:,}"]
        for n, runner in runners.items()
    ]
    targets = [
        Target(f"{name}, {n:,} rows over {n // 10:,}", values[n] / values[n // 10], 1.2, False)
        for name, values in (("Time for a row", costs), ("Peak memory", peaks))
        for n in list(values)[1:]
    ]
    n = max(peaks)
    targets.append(Target(f"Pickled monitor after {n:,} rows, KB", sizes[n] / 1000, 128, False))
    header = ["Rows through monitor_many", "µs a row", "Peak bytes", "Bytes stored"]
    return markdown_table(header, rows), targets


def command(effort: Effort) -> Section:
    def yardstick_turns() -> list[float]:
        return timing.race([YARDSTICK], WIDTH, effort.rounds, effort.turn)[YARDSTICK].turns

    before = yardstick_turns()
    seconds = timing.command_seconds(effort.file_rows, WIDTH)
    cost = seconds / effort.file_rows
    ratio = float(np.median(before + yardstick_turns())) / cost
    row = [f"{effort.file_rows:,}", f"{seconds:.1f}", f"{1e6 * cost:.1f}", f"{ratio:.2f}"]
    table = markdown_table(["Rows", "Seconds", "µs a row", "Times the yardstick"], [row])
    return table, [Target(f"river-sonar detect: times {YARDSTICK}", ratio, 4, True)]


SECTIONS = {"peers": peers, "features": features, "length": length, "command": command}
