"""What a large fleet costs: to store a key, to wait for a checkpoint, and to end a backfill."""

from __future__ import annotations

import argparse
import gc
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from river import anomaly, preprocessing

from river_sonar import Fleet, load, save, state
from river_sonar.cli.live_arguments import MOST_RANGES
from river_sonar.inputs import Matrix
from river_sonar.live.metrics import Metrics
from river_sonar.live.page import LivePage
from river_sonar.live.traces import Traces
from river_sonar.readers import Batch
from river_sonar.run.rows import UNNAMED_TIME, plain_batch
from river_sonar.run.run import Run
from river_sonar.run.service import POLL_SECONDS, Service
from river_sonar.run.settings import Settings
from river_sonar.run.state_file import StateFile
from river_sonar.servers.problems import Problems
from river_sonar.state.journal import Journal

from . import fleet as fleet_benchmark
from .common import DOCS, fill_figures, machine, markdown_table, seconds

NAMES = [f"x{i}" for i in range(8)]
START, STEP = 1.7e9, 60.0
SCRAPE_SECONDS = 0.25  # between two scrapes


class Sizes(NamedTuple):
    mature_rows: int
    stored_keys: int
    served_keys: int
    finished_series: tuple[int, int]
    batches: fleet_benchmark.Plan
    steps: tuple[float, ...] = (60.0, 5.0, 1.0)


FULL = Sizes(12_000, 500, 10_000, (1000, 4000), fleet_benchmark.FULL)
TINY = Sizes(200, 3, 20, (5, 20), fleet_benchmark.QUICK._replace(step_keys=5, peer_keys=5))


class Steps:
    """A source that has a row for every key at every step, as Prometheus has."""

    is_in_history, is_caught_up, gap = False, True, None
    n_skipped, lag, step, due = 0, 0.0, 0.0, 0.0

    def __init__(self, keys: list[str], n_steps: int) -> None:
        self.keys, self.n_steps, self.n_saves = keys, n_steps, 0
        self.problems = Problems(print)

    def take(self, wait: float) -> Batch | None:
        if time.monotonic() < self.due:
            return None
        self.due = time.monotonic() + self.step
        self.n_steps += 1
        values = np.random.default_rng(self.n_steps).uniform(size=(len(self.keys), len(NAMES)))
        times = np.full(len(self.keys), START + STEP * self.n_steps)
        return plain_batch(NAMES, values, seconds=times, keys=[(key,) for key in self.keys])

    def clock(self) -> float:
        return START + STEP * self.n_steps

    def record(self) -> dict[str, int]:
        return {"steps": self.n_steps}

    def acknowledge(self, position: object) -> None:
        self.n_saves += 1


def new_run() -> Run:
    return Run.new(Settings(max_keys=10**6), time=UNNAMED_TIME, keyed=True)


def mature_run(n_keys: int, n_rows: int) -> Run:
    """Its keys are copies, since training 10,000 would take an hour."""
    run = new_run()
    monitor = run.model.model.clone()
    values = np.random.default_rng(0).uniform(size=(n_rows, len(NAMES)))
    monitor.monitor_many(Matrix(NAMES, values), times=START + STEP * np.arange(1 - n_rows, 1))
    data = state.to_bytes(monitor)
    for key in range(n_keys):
        run.model.adopt(f"host{key}", state.from_bytes(data))
    return run


def yardstick(n_rows: int) -> float:
    """The seconds in which `MinMaxScaler() | HalfSpaceTrees()` scores and learns a row."""
    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=1)
    values = np.random.default_rng(0).uniform(size=(n_rows, len(NAMES)))
    rows = [dict(zip(NAMES, row, strict=True)) for row in values.tolist()]

    def loop() -> None:
        for x in rows:
            model.score_one(x)
            model.learn_one(x)

    return seconds(loop, repeats=3) / n_rows


def one_key(sizes: Sizes, folder: Path) -> Iterator[tuple[str, str]]:
    fleet: Fleet = mature_run(sizes.stored_keys, sizes.mature_rows).model
    path, monitor = folder / "fleet", fleet["host0"]
    # They take turns, so that a slow spell of the machine falls on them all.
    turns = [
        (
            yardstick(sizes.mature_rows // 4),
            seconds(lambda: state.from_bytes(state.to_bytes(monitor)), repeats=20),
            (seconds(lambda: save(fleet, path)) + seconds(lambda: load(path))) / len(fleet),
        )
        for _ in range(3)
    ]
    row, in_memory, on_disk = np.min(turns, axis=0)
    for where, cost in ("as bytes", in_memory), ("in a fleet's file", on_disk):
        yield f"Store and load a mature key, {where}", f"{cost / row:.0f} rows' time"
    yield "A mature key in the file", f"{path.stat().st_size / len(fleet) / 1000:.0f} kB"


def longest_pause(sizes: Sizes, folder: Path) -> Iterator[tuple[str, str]]:
    """As `watch --listen`. Every key changes at each step, which may come within the checkpoint."""
    run = mature_run(sizes.served_keys, sizes.mature_rows)
    keys = f"{sizes.served_keys:,} keys"
    source: Any = Steps(list(run.model), 0)
    gc.freeze()  # as `watch` does
    with StateFile(str(folder / "state")) as file:
        traces = Traces(run)
        service = Service(run, source, file.store.journal, lambda message: None, viewer=traces)
        service.most_ranges = MOST_RANGES
        metrics = Metrics(LivePage(service, traces), ["host"])
        service.step()
        yield f"A step of {keys}, with no checkpoint", f"{seconds(service.step):.2f} s"
        for source.step in sizes.steps:
            with service.keep_in(file, ["host"], "steps") as checkpoints:
                checkpoints.hurry(at_any_cost=True)
                rows, scrape = during_a_checkpoint(service, source, metrics)
            yield f"The longest wait in a checkpoint, at `--step {source.step:g}s`: rows", rows
            yield "The same: `/metrics`", scrape
    yield f"Open a state of {keys}", f"{seconds(StateFile(file.path).read):.1f} s"


def during_a_checkpoint(service: Service, source: Steps, metrics: Metrics) -> tuple[str, str]:
    """The longest step and the longest scrape."""
    n_saves, source.due = source.n_saves, 0.0

    def longest(job: Callable[[], object], rest: float) -> str:
        times = [seconds(job)]
        while source.n_saves == n_saves:
            time.sleep(rest)
            times.append(seconds(job))
        return f"{max(times):.2f} s"

    with ThreadPoolExecutor(1) as scraper:
        scrape = scraper.submit(longest, lambda: list(metrics.collect()), SCRAPE_SECONDS)
        return longest(service.step, POLL_SECONDS), scrape.result()


def end_of_backfill(n_series: int) -> tuple[str, str]:
    source: Any = Steps([f"pod{key}" for key in range(n_series + 2)], 0)
    source.is_in_history, source.is_caught_up = True, False
    service = Service(new_run(), source, Journal(), lambda message: None)
    for step in range(100):
        source.keys = source.keys if step < 50 else source.keys[:2]
        service.step()
    assert len(service.run.model.tracker.open_incidents) >= n_series
    return (
        f"End a backfill with {n_series:,} finished series",
        f"{seconds(service.end_history):.2f} s",
    )


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="only check that it runs")
    parser.add_argument("--write", action="store_true", help="put the figures in the docs")
    arguments = parser.parse_args(argv)
    sizes = TINY if arguments.tiny else FULL
    with tempfile.TemporaryDirectory() as folder:
        rows = [*one_key(sizes, Path(folder))]  # before thousands of keys have cut up the heap
        batches = fleet_benchmark.step_table(sizes.batches)
        rows += longest_pause(sizes, Path(folder))
    rows += map(end_of_backfill, sizes.finished_series)
    figures = f"{markdown_table(['At 8 readings', 'Cost'], rows)}\n\n{machine()}."
    print(batches, figures, sep="\n\n")
    if arguments.write:
        fill_figures(DOCS / "saved-state.md", "store", figures)
        fill_figures(DOCS / "fleets.md", "fleet-steps", batches)


if __name__ == "__main__":
    main()
