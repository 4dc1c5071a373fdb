"""Rows a second against the number of keys, in one process and on Spark, and each key's size."""

from __future__ import annotations

import argparse
import gc
import importlib.util
import itertools
import os
import shutil
import sys
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from river import anomaly, preprocessing

from river_sonar import SONARC, FalseAlarmFilter, Fleet, Monitor, spark, state
from river_sonar.engine.sonar.model import LONGEST_BLOCK
from river_sonar.inputs import Matrix

from .common import DOCS, fill_figures, machine, markdown_table, seconds

NAMES = [f"x{i}" for i in range(8)]
BATCH_ROWS = 10_000
MATURE_ROWS = 12_000
PEER_STEPS = 120  # by which keys are judged against their peers
SEEDS = itertools.count(100)


class Plan(NamedTuple):
    key_counts: Sequence[int]
    n_rows: int
    spark_rows: int
    spark_cores: int
    step_keys: int
    peer_keys: int


FULL = Plan((10, 1000, 10_000), 50_000, 300_000, 2, 3000, 1000)
QUICK = Plan((1, 100), 5000, 20_000, 2, 100, 30)


MODELS: dict[str, Callable[[], Any]] = {
    "Filter": lambda: FalseAlarmFilter(SONARC(seed=1)),
    "Monitor": lambda: Monitor(seed=1),
}


def table(n_rows: int, seed: int) -> Matrix:
    return Matrix(NAMES, np.random.default_rng(seed).uniform(size=(n_rows, len(NAMES))))


def dicts(n_rows: int, seed: int) -> list[dict[Any, float]]:
    return [dict(zip(NAMES, row, strict=True)) for row in table(n_rows, seed).values.tolist()]


def mature_states(new: Callable[[], Any], count: int) -> list[bytes]:
    """One monitor at several points of its refresh cycle, so that keys do not move in step."""
    monitor = new()
    monitor.learn_many(table(MATURE_ROWS, 0))
    states = []
    for seed in range(count):
        monitor.learn_many(table(37, seed + 1))
        states.append(state.to_bytes(monitor))
    return states


def mature_fleet(new: Callable[[], Any], n_keys: int, states: list[bytes]) -> Fleet:
    # Loaded, since training 10,000 keys would take minutes.
    fleet = Fleet(new())
    for key in range(n_keys):
        fleet.adopt(key, state.from_bytes(states[key % len(states)]))
    return fleet


def yardstick_rate(n_rows: int) -> float:
    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1)
    for x in dicts(500, 1):
        model.learn_one(x)
    rows = dicts(n_rows, 2)

    def loop() -> None:
        for x in rows:
            model.score_one(x)
            model.learn_one(x)

    return n_rows / seconds(loop)


def step_rate(fleet: Fleet, n_steps: int) -> float:
    """Batches with one row for each key, as a scrape gives."""
    keys, steps = list(fleet), [table(len(fleet), next(SEEDS)) for _ in range(n_steps)]
    return n_steps * len(keys) / seconds(lambda: [fleet.monitor_many(keys, X) for X in steps])


def step_table(plan: Plan) -> str:
    """Contenders take turns, so that a slow spell of the machine falls on them all."""
    new = MODELS["Monitor"]
    states = mature_states(new, 56)
    large = mature_fleet(new, plan.step_keys, states)
    plain, together = (mature_fleet(new, plan.peer_keys, states) for _ in range(2))
    together.mutate({"group": True, "peers": True})
    for fleet, n_steps in (large, 2), (plain, PEER_STEPS), (together, PEER_STEPS):
        step_rate(fleet, n_steps)
    fleets = {
        f"{plan.step_keys:,} keys": large,
        f"{plan.peer_keys:,} keys": plain,
        f"{plan.peer_keys:,} keys, with groups and peers": together,
    }
    turns = [
        np.array([step_rate(fleet, 15) for fleet in fleets.values()])
        / yardstick_rate(plan.n_rows // 10)
        for _ in range(5)
    ]
    rows = zip(fleets, (f"{speed:.2g}" for speed in np.median(turns, axis=0)), strict=True)
    return markdown_table(("A batch with one row for each key", "Speed"), rows)


def fleet_rates(fleet: Fleet, n_rows: int) -> tuple[float, float]:
    """Row by row, and in batches."""
    keys = [row % len(fleet) for row in range(n_rows)]
    rows, values = dicts(n_rows, 3), table(n_rows, 4).values

    def by_row() -> None:
        for key, x in zip(keys, rows, strict=True):
            if fleet.tracker is not None:
                fleet.watch_one(key, x)
                continue
            fleet.classify(key, fleet.score_one(key, x))
            fleet.learn_one(key, x)

    def by_batch() -> None:
        for start in range(0, n_rows, BATCH_ROWS):
            part = slice(start, start + BATCH_ROWS)
            fleet.monitor_many(keys[part], Matrix(NAMES, values[part]))

    step_rate(fleet, 1)  # a key's first batch also notes where its model lies in memory
    return n_rows / seconds(by_row), n_rows / seconds(by_batch)


@contextmanager
def local_spark(cores: int) -> Iterator[Any]:
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    session = (
        SparkSession.builder.master(f"local[{cores}]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", str(4 * cores))
        .config("spark.sql.adaptive.coalescePartitions.enabled", "false")
        .getOrCreate()
    )
    try:
        yield session
    finally:
        session.stop()


def spark_rate(session: Any, n_keys: int, n_rows: int) -> float:
    readings = (f"rand({i}) as {name}" for i, name in enumerate(NAMES))
    rows = session.range(n_rows).selectExpr(f"id % {n_keys} as device", "id as time", *readings)
    results = spark.detect(rows, Monitor(seed=1), key="device", time="time")
    return n_rows / seconds(results.write.format("noop").mode("overwrite").save)


def speed_table(plan: Plan) -> str:
    yardstick = yardstick_rate(plan.n_rows)
    rates: dict[str, list[float]] = {}
    for name, new in MODELS.items():
        states = mature_states(new, 56)
        found = [fleet_rates(mature_fleet(new, n, states), plan.n_rows) for n in plan.key_counts]
        rates[f"{name}, rows"], rates[f"{name}, batches"] = map(list, zip(*found, strict=True))
    has_java = shutil.which("java") or os.environ.get("JAVA_HOME")
    if has_java and importlib.util.find_spec("pyspark"):
        with local_spark(plan.spark_cores) as session:
            spark_rate(session, 10, plan.spark_rows // 10)  # starts the workers
            rates[f"Monitor on Spark, `local[{plan.spark_cores}]`"] = [
                spark_rate(session, n_keys, plan.spark_rows) for n_keys in plan.key_counts
            ]
    else:
        print("Spark is left out: it needs the spark extra and Java.", file=sys.stderr)
    rows = [(way, *(f"{rate / yardstick:.2g}" for rate in own)) for way, own in rates.items()]
    return markdown_table(("Keys", *(f"{n:,}" for n in plan.key_counts)), rows)


def peak_sizes(new: Callable[[], Any], n_rows: int) -> tuple[int, int]:
    """The most bytes that a key holds, in memory and stored, in a refresh cycle up to this row."""
    first = max(0, n_rows - LONGEST_BLOCK)
    monitor = new()
    monitor.learn_many(table(first, 5))
    stored = state.to_bytes(monitor)
    rows = dicts(n_rows - first, 6)
    most_stored = 0
    for x in rows:
        monitor.learn_one(x)
        most_stored = max(most_stored, len(state.to_bytes(monitor)))

    # Several copies, so that what the interpreter caches once is not taken for a key's own.
    copies = 8
    most_held = 0
    gc.collect()
    tracemalloc.start()
    monitors = [state.from_bytes(stored) for _ in range(copies)]
    gc.collect()
    for x in rows:
        for monitor in monitors:
            monitor.learn_one(x)
        most_held = max(most_held, tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    return most_held // copies, most_stored


def size_table() -> str:
    rows = []
    for name, new in MODELS.items():
        held, stored = peak_sizes(new, MATURE_ROWS)
        states = mature_states(new, 20)
        visit = np.mean([seconds(partial(load_and_store, own)) for own in states])
        rows.append((name, f"{held / 1e3:.0f}", f"{stored / 1e3:.0f}", f"{visit * 1e3:.1f}"))
    return markdown_table(("A mature key", "Memory, kB", "Stored, kB", "Load and store, ms"), rows)


def load_and_store(stored: bytes) -> bytes:
    """What a micro-batch on Spark does for each key, beside its rows."""
    return state.to_bytes(state.from_bytes(stored))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="fewer keys and rows")
    mode.add_argument("--docs", action="store_true", help="rewrite the tables in docs/fleets.md")
    parser.add_argument("--steps", action="store_true", help="only batches with a row for each key")
    arguments = parser.parse_args()
    plan = QUICK if arguments.quick else FULL
    figures = {"fleet-steps": step_table(plan)}
    if not arguments.steps:
        figures |= {"fleet-size": size_table(), "fleet-speed": speed_table(plan)}
    print(machine())
    for name, markdown in figures.items():
        print(markdown, end="\n\n")
        if arguments.docs:
            fill_figures(DOCS / "fleets.md", name, markdown)


if __name__ == "__main__":
    main()
