"""A week of five-minute steps from Prometheus: learned, or only fetched and decoded."""

import json
from pathlib import Path

import httpx
import numpy as np

from ..common import seconds
from . import history
from .history import N_STEPS, QUERIES, STEP
from .servers import Prometheus
from .watching import watch


def measure(folder: Path, n_keys: int) -> dict[str, float]:
    with history.served(folder, n_keys) as server:
        return {
            "plain": seconds(lambda: _with_json(server, history.windows(n_keys))),
            "own": history.fetch_seconds(server, n_keys),
            "watch": _learn(server, n_keys),
        }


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


def _learn(server: Prometheus, n_keys: int) -> float:
    with watch(*history.options(server), "--backfill=7d") as watching:
        watching.wait_for("Learning the history")
        return seconds(lambda: watching.wait_for(f"Learned {n_keys * N_STEPS:,} rows"))
