"""How often the promises hold when a lasting fault is added to one reading of a real stream.

All figures are counts, so they repeat exactly.
"""

from __future__ import annotations

import argparse
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import DOCS, fill_figures, mapping, markdown_table
from benchmarks.quality.data import Data, files, load
from river_sonar import Monitor

LEAST_PAST, MOST_PAST, AFTER = 2500, 16_000, 5500  # rows around the start of a fault
TRIES = 8  # in each stream
SPANS = 3  # of a fault, in distances from the reading's lowest value to its highest


class Course(NamedTuple):
    """For each row from the start of a fault: whether an anomaly is open, and whether it paged."""

    is_open: np.ndarray
    has_paged: np.ndarray


class Trial(NamedTuple):
    shape: Callable[[np.ndarray], np.ndarray]  # from the rows since its start, to its size from 0
    is_kept: Callable[[Course], object]
    accept_at: int | None = None


TRIALS = {
    "A step pages, and is open until its repair 3,500 rows later": Trial(
        lambda row: row < 3500, lambda course: course.is_open[20:3500].all()
    ),
    "That incident ends within 2,000 rows of the repair": Trial(
        lambda row: row < 3500, lambda course: not course.is_open[3500:].all()
    ),
    "A step that is only half repaired stays open": Trial(
        lambda row: np.where(row < 800, 1, 0.5), lambda course: course.is_open[20:].all()
    ),
    "A climb that takes all 5,500 rows is open for the last 500": Trial(
        lambda row: row / AFTER, lambda course: course.is_open[-500:].all()
    ),
    "A leap to three times as far pages again": Trial(
        lambda row: np.where(row < 700, 1, 3), lambda course: course.has_paged[700:720].any()
    ),
    "A further step after an accepted one pages, and stays open": Trial(
        lambda row: np.where(row < 2500, 1, 2), lambda course: course.is_open[2520:].all(), 300
    ),
    "Going back after an accepted step does not page": Trial(
        lambda row: row < 1500, lambda course: not course.has_paged[1500:1520].any(), 100
    ),
}


def watch(data: Data, accept_at: int | None = None) -> Course:
    monitor, n_rows = Monitor(seed=1), len(data.labels)
    pause = n_rows - AFTER + (accept_at or 0)
    first, rest = data.part(slice(pause)), data.part(slice(pause, None))
    events = monitor.monitor_many(first.readings, times=first.times).events
    if accept_at and monitor.open_incidents:
        events += monitor.accept()
    events += monitor.monitor_many(rest.readings, times=rest.times).events
    opened, ended = np.zeros((2, n_rows), int)
    for event in events:
        (opened if event.event == "opened" else ended)[event.row] += event.kind == "anomaly"
    return Course((np.cumsum(opened - ended) > 0)[-AFTER:], opened[-AFTER:] > 0)


def try_reading(data: Data, way: int) -> list[bool] | None:
    """None for one that has gaps, hardly moves, or is in trouble of its own."""
    values = data.readings[:, 0]
    if np.isnan(values).mean() > 0.01 or len(np.unique(values[-AFTER - 2000 : -AFTER])) < 5:
        return None
    is_open = watch(data).is_open
    if is_open[:50].any() or is_open.mean() > 0.1:
        return None
    size, kept = way * SPANS * (np.nanmax(values) - np.nanmin(values)), []
    for trial in TRIALS.values():
        readings = data.readings.copy()
        readings[-AFTER:, 0] += size * trial.shape(np.arange(AFTER))
        kept.append(bool(trial.is_kept(watch(data._replace(readings=readings), trial.accept_at))))
    return kept


def try_stream(path: Path) -> list[list[bool]]:
    data, rng = load(path), np.random.default_rng(zlib.crc32(path.name.encode()))
    (n_rows, width), results = data.readings.shape, []
    for _ in range(TRIES * (n_rows > LEAST_PAST + AFTER)):
        start = int(rng.integers(LEAST_PAST, n_rows - AFTER))
        part = data.part(slice(max(0, start - MOST_PAST), start + AFTER))
        part = part._replace(readings=part.readings[:, [rng.integers(width)]])
        results.append(try_reading(part, rng.choice([-1, 1])))
    return [kept for kept in results if kept is not None]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.promises", description=__doc__
    )
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER", help="holds streams/")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--docs", action="store_true", help="fill the table of docs/quality.md")
    options = parser.parse_args(argv)
    with mapping(options.jobs) as each:
        results = [kept for own in each(try_stream, files(options.data, "streams")) for kept in own]
    if not results:
        parser.error(f"{options.data} has no calm stream of over {LEAST_PAST + AFTER:,} rows")
    counts = zip(TRIALS, np.sum(results, axis=0), strict=True)
    markdown = markdown_table(("What should happen", f"Of {len(results)}"), counts)
    print(markdown)
    if options.docs:
        fill_figures(DOCS / "quality.md", "promises", markdown)


if __name__ == "__main__":
    main()
