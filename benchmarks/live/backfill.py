"""A week of five-minute steps from Prometheus: learned, or only fetched and decoded."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx
import numpy as np

from river_sonar.servers.endpoints import Endpoint
from river_sonar.servers.problems import Problems
from river_sonar.servers.tls import tls_context
from river_sonar.sources.prometheus import WINDOW_POINTS
from river_sonar.sources.prometheus_api import PrometheusApi

from ..common import seconds
from .servers import Prometheus
from .watching import watch

STEP = 300
N_STEPS = 7 * 288
QUERIES = [f"reading_{i}" for i in range(8)]
# The history runs on for this long, so that a folder can be used again.
STEPS_AHEAD = 36


def measure(folder: Path, n_keys: int) -> dict[str, float]:
    server = Prometheus(folder / f"prometheus-{n_keys}")
    if not (server.folder / "data").exists():
        _store(server, n_keys)
    server.start()
    try:
        first = (int(time.time()) // STEP - N_STEPS) * STEP
        size = max(1, WINDOW_POINTS // n_keys)
        windows = [(first + at * STEP, min(size, N_STEPS - at)) for at in range(0, N_STEPS, size)]
        backtest, memory = _backtest(server, 7)
        return {
            "backtest": backtest,
            "memory": memory,
            "memory_of_half": _backtest(server, 3.5)[1],
            "plain": seconds(lambda: _with_json(server, windows)),
            "own": seconds(lambda: _with_our_decoder(server, windows)),
            "watch": _learn(server, n_keys),
        }
    finally:
        server.stop()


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


def _with_json(server: Prometheus, windows: list[tuple[int, int]]) -> None:
    with httpx.Client(timeout=60, headers={"Accept-Encoding": "identity"}) as client:
        for start, n_steps in windows:
            span = {"start": start, "end": start + (n_steps - 1) * STEP, "step": STEP}
            for query in QUERIES:
                reply = client.post(
                    f"{server.url}/api/v1/query_range", data=span | {"query": query}
                )
                for series in json.loads(reply.content)["data"]["result"]:
                    np.array([float(value) for _, value in series["values"]])


def _with_our_decoder(server: Prometheus, windows: list[tuple[int, int]]) -> None:
    endpoint = Endpoint.of("Prometheus", server.url, "http", tls_context())
    client = PrometheusApi(endpoint, STEP * 1000, Problems(print))
    for start, n_steps in windows:
        for query in QUERIES:
            client.ask(query, start * 1000, n_steps)


def _options(server: Prometheus) -> list[str]:
    queries = [f"--query={query}" for query in QUERIES]
    return ["--prometheus", server.url, "--key=instance", "--step=5m", *queries]


def _backtest(server: Prometheus, days: float) -> tuple[float, float]:
    """Its seconds, from the program's start, and its peak of memory in MB, on Linux."""
    command = [
        sys.executable,
        "-m",
        "river_sonar",
        "backtest",
        f"--from={days}d",
        *_options(server),
    ]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        said = process.stderr.read() if process.stderr else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(said.decode())
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def _learn(server: Prometheus, n_keys: int) -> float:
    with watch(*_options(server), "--backfill=7d") as watching:
        watching.wait_for("Learning the history")
        return seconds(lambda: watching.wait_for(f"Learned {n_keys * N_STEPS:,} rows"))
