"""One contender on one file, and the cache of what it answered."""

from __future__ import annotations

import functools
import hashlib
import itertools
import os
import re
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common import ROOT
from benchmarks.quality.data import Data, load
from benchmarks.quality.peers import PEERS
from benchmarks.quality.variants import VARIANTS, monitor_of
from river_sonar import FalseAlarmFilter
from river_sonar.compat import AnomalyDetector

Answers = dict[str, np.ndarray]
FIELDS = ("scores", "alarms", "extreme", "restarts")
_POLICY = ("river_sonar/engine/policy.pyx", "river_sonar/engine/calibration.pyx")
_OURS = ("river_sonar/engine/*.py*", "river_sonar/detectors/*.py", "river_sonar/filters/*.py")


class Job(NamedTuple):
    contender: str
    path: Path
    clean: bool
    seed: int
    max_rows: int | None
    cache: Path

    @property
    def data(self) -> Data:
        return load(self.path, self.max_rows)

    def file(self, stage: str = "held") -> Path:
        """Peers have three stages: `bare` scores, then `plain` and `held` calibration."""
        key = f"{_code_key(self.contender, stage)}{self.max_rows}{self.path.stat().st_size}"
        name = f"{self.path.name}-{'clean' if self.clean else 'all'}-{self.seed}-{stage}"
        digest = hashlib.sha256(key.encode()).hexdigest()[:12]
        return self.cache / self.contender / f"{name}-{digest}.npz"

    def read(self, stage: str = "held") -> Answers:
        with np.load(self.file(stage)) as stored:
            return dict(stored)

    def write(self, stage: str, answers: dict[str, Any]) -> None:
        file = self.file(stage)
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}.npz")
        np.savez(partial, **answers)
        partial.replace(file)


def _sources(*patterns: str) -> str:
    return "".join(p.read_text("utf-8") for g in patterns for p in sorted(ROOT.glob(g)))


@functools.cache
def _code_key(contender: str, stage: str) -> str:
    """Everything that the answers depend on, besides the data."""
    if contender in PEERS:
        key = version(PEERS[contender].package) + version("river")
        key += _sources("benchmarks/quality/peers.py")
        if stage != "bare":
            key += _sources(*_POLICY) + str(FalseAlarmFilter(_Replay([])).patience)
        return key
    variant = VARIANTS[contender]
    key = _sources(*_OURS, *["river_sonar/context.py"] * variant.context)
    return key + re.sub(r" at 0x\w+", "", repr(variant))


class _Replay(AnomalyDetector):
    """Gives the scores that a detector gave before, and counts the rows that it may learn."""

    def __init__(self, scores: list[float]) -> None:
        self.scores = scores
        self.n_learned = 0

    def learn_one(self, x: dict[Any, Any]) -> None:
        self.n_learned += 1

    def score_one(self, x: dict[Any, Any]) -> float:
        return self.scores[x["row"]]


class _ScoredOnce(AnomalyDetector):
    """The filter scores a row again to learn it, which would double a peer's cost."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.row: Any = None
        self.score = 0.0

    def learn_one(self, x: dict[Any, Any]) -> None:
        self.model.learn_one(x)
        self.row = None

    def score_one(self, x: dict[Any, Any]) -> float:
        if x is not self.row:
            self.row, self.score = x, self.model.score_one(x)
        return self.score


def answer(monitor: FalseAlarmFilter, rows: Any, skipped: np.ndarray) -> Answers:
    """The monitor's answer to each row. Those marked `skipped` are scored but not learned."""
    edges = [0, *(np.flatnonzero(skipped[1:] != skipped[:-1]) + 1).tolist(), len(rows)]
    results = [
        monitor.monitor_many(rows[start:stop], learn=not skipped[start])
        for start, stop in itertools.pairwise(edges)
    ]
    return {name: np.concatenate([getattr(r, name) for r in results]) for name in FIELDS}


def run(job: Job) -> None:
    data = job.data
    skipped = data.labels & job.clean
    if job.contender in PEERS:
        _run_peer(job, data, skipped)
        return
    variant = VARIANTS[job.contender]
    rows = data.rows(with_time=True) if variant.context else data.readings
    monitor = monitor_of(variant, job.seed, timed=data.times is not None)
    start = time.process_time()
    answers = answer(monitor, rows, skipped)
    job.write("held", {**answers, "seconds": time.process_time() - start})


def _run_peer(job: Job, data: Data, skipped: np.ndarray) -> None:
    make = functools.partial(PEERS[job.contender].make, data.readings.shape[1], job.seed)
    rows = data.rows()
    if not job.file("bare").exists():
        model, scores = make(), []
        start = time.process_time()
        for x, skip in zip(rows, skipped.tolist(), strict=True):
            scores.append(model.score_one(x))
            if not skip:
                model.learn_one(x)
        job.write("bare", {"scores": scores, "seconds": time.process_time() - start})
    bare = job.read("bare")
    numbers = [{"row": i} for i in range(len(rows))]
    scores = bare["scores"].tolist()
    plain = answer(FalseAlarmFilter(_Replay(scores), patience=0), numbers, skipped)
    job.write("plain", bare | plain)

    # If the filter holds nothing out, the peer would learn the same rows and give the same scores.
    replay = _Replay(scores)
    held = answer(FalseAlarmFilter(replay), numbers, skipped)
    if replay.n_learned < np.count_nonzero(~skipped) or held["restarts"].any():
        held = answer(FalseAlarmFilter(_ScoredOnce(make())), rows, skipped)
    job.write("held", bare | held)
