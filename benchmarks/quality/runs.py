"""One contender on one file, and the cache of its figures."""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import ROOT
from benchmarks.quality import variants
from benchmarks.quality.data import Data, load
from benchmarks.quality.figures import figures
from benchmarks.quality.peers import PEERS

GROUPS: dict[str, Mapping[str, Callable[[Data, int], Any]]] = {
    "ours": variants.OURS,
    "budgets": variants.BUDGETS,
    "feedback": variants.FEEDBACK,
    "ablations": variants.ABLATIONS,
    "detector": variants.DETECTOR_ABLATIONS,
    "peers": PEERS,
}
CONTENDERS = {name: answer for group in GROUPS.values() for name, answer in group.items()}


class Job(NamedTuple):
    contender: str
    path: Path
    seed: int
    cache: Path

    def file(self) -> Path:
        key = f"{_code_key(self.contender in PEERS)}{self.path.stat().st_size}"
        digest = hashlib.sha256(key.encode()).hexdigest()[:12]
        return self.cache / self.contender / f"{self.path.name}-{self.seed}-{digest}.json"

    def run(self) -> None:
        data = load(self.path)
        found = figures(data.labels, CONTENDERS[self.contender](data, self.seed))
        self.file().parent.mkdir(parents=True, exist_ok=True)
        partial = self.file().with_suffix(".partial")
        partial.write_text(json.dumps(found))
        partial.replace(self.file())


@functools.cache
def _code_key(is_peer: bool) -> str:
    """What the figures depend on. The slow peers are kept while only our own code changes."""
    if is_peer:
        return version("river") + (ROOT / "benchmarks/quality/peers.py").read_text("utf-8")
    patterns = ("river_sonar/engine/*.p[xy]*", "benchmarks/quality/variants.py")
    return "".join(path.read_text("utf-8") for g in patterns for path in sorted(ROOT.glob(g)))
