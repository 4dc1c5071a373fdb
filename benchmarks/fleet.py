"""Rows a second against the number of keys, in one process and on Spark, and each key's size."""

from __future__ import annotations

import argparse
import gc
import importlib.util
import math
import os
import shutil
import sys
import tracemalloc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from river import anomaly

from river_sonar import SONARC, FalseAlarmFilter, Fleet, spark, state
from river_sonar.engine.model import LONGEST_BLOCK
from river_sonar.inputs import Matrix

from .common import DOCS, fill_figures, machine, markdown_table, seconds

NAMES = [f"x{i}" for i in range(8)]
BATCH_ROWS = 10_000
MATURE_ROWS = 12_000
DEVICES = 1_000_000
# Seconds between a device's rows, and between micro-batches.
WORKLOADS = ((60, 60), (60, 600), (10, 60), (1, 60))


class Plan(NamedTuple):
    key_counts: Sequence[int]
    n_rows: int
    spark_key_counts: Sequence[int]
    spark_rows: int
    spark_cores: Sequence[int]


FULL = Plan((1, 10, 100, 1000, 10_000), 30_000, (10, 100, 1000), 300_000, (1, 2))
QUICK = Plan((1, 100), 5000, (10,), 20_000, (2,))


def new_monitor() -> FalseAlarmFilter:
    return FalseAlarmFilter(SONARC(seed=1))


def table(n_rows: int, seed: int) -> Matrix:
    return Matrix(NAMES, np.random.default_rng(seed).uniform(size=(n_rows, len(NAMES))))


def dicts(n_rows: int, seed: int) -> list[dict[Any, float]]:
    return [dict(zip(NAMES, row, strict=True)) for row in table(n_rows, seed).values.tolist()]


def mature_states(count: int) -> list[bytes]:
    """One monitor at several points of its refresh cycle, so that keys do not move in step."""
    monitor = new_monitor()
    monitor.learn_many(table(MATURE_ROWS, 0))
    states = []
    for seed in range(count):
        monitor.learn_many(table(37, seed + 1))
        states.append(state.to_bytes(monitor))
    return states


def mature_fleet(n_keys: int, states: list[bytes]) -> Fleet:
    # Loaded, since training 10,000 keys would take minutes.
    fleet = Fleet(new_monitor())
    for key in range(n_keys):
        fleet._models[key] = state.from_bytes(states[key % len(states)])
    return fleet


def peer_rate(n_rows: int) -> float:
    model = anomaly.QuantileFilter(anomaly.HalfSpaceTrees(seed=1), q=0.99)
    for x in dicts(500, 1):
        model.anomaly_detector.learn_one(x)
    rows = dicts(n_rows, 2)

    def loop() -> None:
        for x in rows:
            model.classify(model.score_one(x))
            model.learn_one(x)

    return n_rows / seconds(loop)


def fleet_rates(fleet: Fleet, n_rows: int) -> tuple[float, float]:
    """Row by row, and in batches."""
    keys = [row % len(fleet) for row in range(n_rows)]
    rows, values = dicts(n_rows, 3), table(n_rows, 4).values

    def by_row() -> None:
        for key, x in zip(keys, rows, strict=True):
            fleet.classify(key, fleet.score_one(key, x))
            fleet.learn_one(key, x)

    def by_batch() -> None:
        for start in range(0, n_rows, BATCH_ROWS):
            part = slice(start, start + BATCH_ROWS)
            fleet.monitor_many(keys[part], Matrix(NAMES, values[part]))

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
    results = spark.detect(rows, new_monitor(), key="device", time="time")
    return n_rows / seconds(results.write.format("noop").mode("overwrite").save)


def speed_table(plan: Plan, states: list[bytes]) -> str:
    peer = peer_rate(plan.n_rows)
    rates = [("Peer", 1, peer)]
    for n_keys in plan.key_counts:
        by_row, by_batch = fleet_rates(mature_fleet(n_keys, states), plan.n_rows)
        rates += [("`Fleet`, row by row", n_keys, by_row), ("`Fleet`, batches", n_keys, by_batch)]
    rates[1:] = rates[1::2] + rates[2::2]
    has_java = shutil.which("java") or os.environ.get("JAVA_HOME")
    if has_java and importlib.util.find_spec("pyspark"):
        for cores in plan.spark_cores:
            with local_spark(cores) as session:
                spark_rate(session, 10, plan.spark_rows // 10)  # starts the workers
                for n_keys in plan.spark_key_counts:
                    rate = spark_rate(session, n_keys, plan.spark_rows)
                    rates.append((f"Spark, `local[{cores}]`", n_keys, rate))
    else:
        print("Spark is left out: it needs the spark extra and Java.", file=sys.stderr)
    rows = [(way, f"{n:,}", f"{rate:,.0f}", f"{rate / peer:.2f}") for way, n, rate in rates]
    return markdown_table(("Way", "Keys", "Rows a second", "Times the peer"), rows)


def peak_sizes(n_rows: int) -> tuple[int, int]:
    """The most bytes that a key holds, in memory and stored, in a refresh cycle up to this row."""
    first = max(0, n_rows - LONGEST_BLOCK)
    monitor = new_monitor()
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
    for x in rows:
        for monitor in monitors:
            monitor.learn_one(x)
        most_held = max(most_held, tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    return most_held // copies, most_stored


def size_table(sizes: dict[int, tuple[int, int]]) -> str:
    rows = [
        (f"{n_rows:,}", f"{held / 1e3:.0f}", f"{stored / 1e3:.0f}", f"{held / 1e5:.2f}")
        for n_rows, (held, stored) in sizes.items()
    ]
    header = ("Rows learned", "Memory, kB", "Stored, kB", "Memory of 10,000 keys, GB")
    return markdown_table(header, rows, text_columns=0)


def visit(stored: bytes, rows: Matrix) -> bytes:
    """What a micro-batch does for one key."""
    monitor = state.from_bytes(stored)
    monitor.monitor_many(rows)
    return state.to_bytes(monitor)


def million_table(states: list[bytes]) -> str:
    stored_gb = DEVICES * float(np.mean([len(stored) for stored in states])) / 1e9
    rows = []
    for spacing, trigger in WORKLOADS:
        batch = table(trigger // spacing, 7)
        cost = float(np.mean([seconds(partial(visit, stored, batch)) for stored in states]))
        cores = math.ceil(DEVICES * cost / trigger)
        rows.append(
            (f"{spacing} s", f"{trigger} s", f"{DEVICES / spacing:,.0f}", f"{cost * 1e3:.2f}")
            + (str(cores), f"{stored_gb:.0f}", f"{stored_gb * 1e3 / trigger:,.0f}")
        )
    header = ("A row every", "Trigger", "Rows a second", "ms for a key", "Cores", "State, GB")
    return markdown_table((*header, "State written, MB/s"), rows, text_columns=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="fewer keys and rows")
    mode.add_argument("--docs", action="store_true", help="rewrite the tables in docs/fleets.md")
    arguments = parser.parse_args()
    states = mature_states(56)
    ages = (5, 100, 1000, MATURE_ROWS)
    figures = {
        "fleet-size": size_table({n_rows: peak_sizes(n_rows) for n_rows in ages}),
        "fleet-million": million_table(states),
        "fleet-speed": speed_table(QUICK if arguments.quick else FULL, states)
        + f"\n\nMeasured on {machine()}.",
    }
    for name, markdown in figures.items():
        print(markdown, end="\n\n")
        if arguments.docs:
            fill_figures(DOCS / "fleets.md", name, markdown)


if __name__ == "__main__":
    main()
