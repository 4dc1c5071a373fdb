"""One contender on one file, and the cache of its figures."""

from __future__ import annotations

import functools
import hashlib
import json
import zlib
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import ROOT
from benchmarks.fit.planted import plant
from benchmarks.quality import variants
from benchmarks.quality.data import Data, family_of, load
from benchmarks.quality.figures import Answers, fault_counts, figures
from benchmarks.quality.monitors import BUDGETS, FITS, SHIPPED, Watching
from benchmarks.quality.peers import PEERS, Contender


def _watching(*fits: str, budgets: tuple[int, ...] = BUDGETS) -> dict[str, Watching]:
    return {one.name: one for fit in fits for one in (Watching(fit, n) for n in budgets)}


GROUPS: dict[str, Mapping[str, Contender | Watching]] = {
    "ours": _watching("Monitor", SHIPPED) | variants.FILTER,
    "ablations": _watching(*list(FITS)[1:], budgets=BUDGETS[:3]),
    "detector": variants.DETECTOR_ABLATIONS,
    "peers": PEERS,
}
CONTENDERS = {name: answer for group in GROUPS.values() for name, answer in group.items()}
WITH_FAULTS = {f"{SHIPPED}@4", *variants.FILTER, "rolling-median", "records"}
WITH_FAULTS |= {f"{fit}@4" for fit in FITS}


class Job(NamedTuple):
    contender: str
    path: Path
    seed: int
    cache: Path

    def file(self) -> Path:
        folder = cache_folder(self.cache, self.contender in PEERS) / self.contender
        return folder / f"{self.path.name}-{self.seed}-{self.path.stat().st_size}.json"

    def answer(self, data: Data) -> Answers:
        contender = CONTENDERS[self.contender]
        if isinstance(contender, Watching):
            return contender.answer(data, self.seed, family_of(self.path), cache_folder(self.cache))
        return contender(data, self.seed)

    def run(self) -> None:
        data = load(self.path)
        found = figures(data.labels, self.answer(data))
        if self.contender in WITH_FAULTS and self.path.parent.name == "streams":
            # Not the faults that the fit saw: its seeds begin with its own.
            rng = np.random.default_rng([zlib.crc32(self.path.name.encode()), self.seed])
            readings, faults = plant(data.readings, data.labels, rng)
            if faults:
                incidents = self.answer(data._replace(readings=readings)).incidents
                found |= fault_counts(faults, incidents, readings.shape[1])
        self.file().parent.mkdir(parents=True, exist_ok=True)
        partial = self.file().with_suffix(".partial")
        partial.write_text(json.dumps(found))
        partial.replace(self.file())


def cache_folder(cache: Path, is_peer: bool = False) -> Path:
    return cache / _code_key(is_peer)


@functools.cache
def _code_key(is_peer: bool) -> str:
    """What the figures depend on. The slow peers are kept while only our own models change."""
    patterns = ["benchmarks/quality/figures.py", "benchmarks/quality/peers.py"]
    patterns += ["river_sonar/engine/alarms/*.p[xy]*"]  # the peers sit behind our filter
    if not is_peer:
        patterns += ["benchmarks/fit/*.py", "benchmarks/quality/[mv]*.py", "river_sonar/engine/*.h"]
        patterns += [
            f"river_sonar/{part}/**/*.p[xy]*" for part in ("engine", "incidents", "monitor")
        ]
        patterns += ["river_sonar/engine/score/weights.npy"]
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    content = b"".join(path.read_bytes() for path in paths if path.suffix not in (".pyc", ".pyi"))
    return hashlib.sha256(version("river").encode() + content).hexdigest()[:12]
