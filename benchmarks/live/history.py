"""A week of five-minute steps in a real Prometheus, and what it costs only to fetch them."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from river_sonar.servers.endpoints import Endpoint
from river_sonar.servers.problems import Problems
from river_sonar.servers.tls import tls_context
from river_sonar.sources.prometheus import WINDOW_POINTS
from river_sonar.sources.prometheus_api import PrometheusApi

from ..common import seconds
from .servers import Prometheus

STEP = 300
N_STEPS = 7 * 288
QUERIES = [f"reading_{i}" for i in range(8)]
# The history runs on for this long, so that a folder can be used again.
STEPS_AHEAD = 36


@contextlib.contextmanager
def served(folder: Path, n_keys: int) -> Iterator[Prometheus]:
    server = Prometheus(folder / f"prometheus-{n_keys}")
    if not (server.folder / "data").exists():
        _store(server, n_keys)
    try:
        yield server.start()
    finally:
        server.stop()


def options(server: Prometheus) -> list[str]:
    queries = [f"--query={query}" for query in QUERIES]
    return ["--prometheus", server.url, "--key=instance", "--step=5m", *queries]


def first_step() -> int:
    return (int(time.time()) // STEP - N_STEPS) * STEP


def windows(n_keys: int) -> list[tuple[int, int]]:
    """The start and the number of steps of each, as `watch` asks for them."""
    first, size = first_step(), max(1, WINDOW_POINTS // n_keys)
    return [(first + at * STEP, min(size, N_STEPS - at)) for at in range(0, N_STEPS, size)]


def fetch_seconds(server: Prometheus, n_keys: int) -> float:
    """With our own decoder."""
    endpoint = Endpoint.of("Prometheus", server.url, "http", tls_context())
    client = PrometheusApi(endpoint, STEP * 1000, Problems(print))

    def fetch() -> None:
        for start, n_steps in windows(n_keys):
            for query in QUERIES:
                client.ask(query, start * 1000, n_steps)

    return seconds(fetch)


def _store(server: Prometheus, n_keys: int) -> None:
    rng = np.random.default_rng(0)
    times = (int(time.time()) // STEP + np.arange(-N_STEPS - 2, STEPS_AHEAD)) * STEP
    day, stamps = np.sin(2 * np.pi * times / 86_400), times.tolist()
    series = {
        f'{query}{{instance="host-{key}"}}': (stamps, rng.normal(50 + rng.uniform(0, 9) * day))
        for query in QUERIES
        for key in range(n_keys)
    }
    server.load(series)
