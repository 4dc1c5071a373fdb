"""What the fit learns from: sets of rows that should hold one page, or none."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from benchmarks.fit.generated import generated
from benchmarks.fit.inputs import places
from benchmarks.fit.planted import ALL_KINDS, plant
from benchmarks.quality.data import Data, family_of, load
from benchmarks.quality.figures import SLACK, covered, runs_of
from river_sonar import Monitor
from river_sonar.engine.score.network import N_WEIGHTS, SHAPE, Network

Kind = Literal["normal", "labelled", "planted"]

GENERATED = "generated"  # as a family
_NORMAL_ROWS = 100  # in a bag
_AFTERMATH = 30  # rows after a labelled run, which are in no bag
_KEPT = {"normal": 10, "labelled": 40, "planted": 40}  # rows of a bag
_USUAL, _RECORD = places(standing="over_usual"), places(standing="over_record")
_SLOW = places("changed", "drift")
_PLANTED_ROWS, _PLANTED_APART, _MILDEST = 20_000, 1200, 0.6


class Bag(NamedTuple):
    family: str
    kind: Kind
    is_single: bool  # its stream has one reading
    weight: float  # its part in its file's false pages for 10,000 rows, or in its file's runs
    rows: np.ndarray


class Seen(NamedTuple):
    """What a monitor made of each row."""

    inputs: np.ndarray
    summaries: np.ndarray
    evidence: np.ndarray  # -inf if it was not worth weighing, and inf if it paged as plain


def with_offset(weights: np.ndarray, change: float) -> np.ndarray:
    """A copy whose evidence is higher by this much."""
    changed = weights.astype(np.float32)
    changed[-SHAPE[2] - 2] += change
    return changed


# With these only plain faults page, so that no fit depends on an earlier one.
SILENT = with_offset(np.zeros(N_WEIGHTS), -99)


def look_at(data: Data, network: Network) -> Seen:
    monitor = Monitor.with_network(network, alpha=1e-4, patience=600, seed=1)
    batch = monitor.open_batch(data.readings, True, data.times)
    seen = Seen(*batch.keep_features())
    monitor._step.run(batch)
    return seen


def _telling(seen: Seen, rows: np.ndarray, n_kept: int) -> np.ndarray:
    """The rows that stand out most, by each of a few rough measures in turn."""
    rows = rows[np.isfinite(seen.evidence[rows])]
    if len(rows) > n_kept:
        usual, record = seen.inputs[rows][:, _USUAL], seen.inputs[rows][:, _RECORD]
        measures = [usual.clip(-1).mean(1), record.max(1), record[:, :3].sum(1)]
        measures += [usual[:, -2:].sum(1), seen.inputs[rows][:, _SLOW].sum(1)]
        ranks = np.argsort(np.argsort(-np.array(measures), kind="stable"), kind="stable").min(0)
        rows = rows[np.argsort(ranks, kind="stable")[:n_kept]]
    return np.asarray(seen.inputs[rows], np.float16)


def _bags(
    data: Data, seen: Seen, family: str, kind: Kind, weight: float, sets: list[np.ndarray]
) -> list[Bag]:
    """Rows among which a plain fault has paged leave nothing for the score to decide."""
    undecided = (rows for rows in sets if not np.isposinf(seen.evidence[rows]).any())
    found = (_telling(seen, rows, _KEPT[kind]) for rows in undecided)
    is_single = data.readings.shape[1] == 1
    return [Bag(family, kind, is_single, weight, rows) for rows in found if len(rows)]


def _labelled_bags(data: Data, family: str, share: float, network: Network) -> list[Bag]:
    seen, runs = look_at(data, network), runs_of(data.labels)
    is_normal = ~covered(len(data.labels), runs + [-SLACK, _AFTERMATH])
    rows = np.arange(len(data.labels))
    normal = np.split(rows[is_normal], np.arange(_NORMAL_ROWS, is_normal.sum(), _NORMAL_ROWS))
    faulty = [rows[start : end + SLACK // 2] for start, end in runs]
    return [
        *_bags(data, seen, family, "normal", share * 1e4 / (~data.labels).sum(), normal),
        *_bags(data, seen, family, "labelled", share / max(1, len(runs)), faulty),
    ]


def bags_of_file(path: Path, share: float, seed: int) -> list[Bag]:
    """`share` is what the file counts for, where a whole family counts for 1."""
    data, family = load(path), family_of(path)
    bags = _labelled_bags(data, family, share, Network(SILENT))
    n_rows, width = data.readings.shape
    rng = np.random.default_rng([seed, zlib.crc32(path.name.encode())])
    for _ in range(10 if width > 1 else 3):
        start = int(rng.integers(max(1, n_rows - _PLANTED_ROWS)))
        part = data.part(slice(start, start + _PLANTED_ROWS))
        readings, faults = plant(*part[:2], rng, ALL_KINDS, _PLANTED_APART, _MILDEST)
        if faults:
            seen = look_at(part._replace(readings=readings), Network(SILENT))
            sets = [np.arange(fault.start, fault.end) for fault in faults]
            bags += _bags(data, seen, family, "planted", 1.0, sets)
    return bags


def generated_bags(number: int, seed: int, weights: np.ndarray) -> list[Bag]:
    return _labelled_bags(generated([seed, number]), GENERATED, 1.0, Network(weights))
