"""What a contender answered on one file, and the figures that this earns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from river_sonar.incidents import Event

SLACK = 5  # rows by which a page may miss a labelled run
_NAB_FALSE_COST = 0.11  # its standard profile


class Answers(NamedTuple):
    scores: np.ndarray
    alarms: np.ndarray
    incidents: list[tuple[int, int]]  # each one's first row, and the row after its last


def spans_of(events: Iterable[Event], n_rows: int) -> list[tuple[int, int]]:
    spans: dict[str, tuple[int, int]] = {}
    for event in events:
        if event.kind == "anomaly":
            is_opening = event.event == "opened"
            spans[event.id] = (
                (event.row, n_rows) if is_opening else (spans[event.id][0], event.row + 1)
            )
    return list(spans.values())


def runs_of(labels: np.ndarray) -> np.ndarray:
    """Each labelled run, as its first row and the row after its last."""
    return np.flatnonzero(np.diff(labels, prepend=False, append=False)).reshape(-1, 2)


def covered(size: int, spans: Iterable[Sequence[Any]]) -> np.ndarray:
    rows = np.zeros(size, bool)
    for start, end, *_ in spans:
        rows[max(0, start) : end] = True
    return rows


def figures(labels: np.ndarray, answers: Answers) -> dict[str, float]:
    is_open, normal, runs = np.zeros(len(labels), bool), ~labels, runs_of(labels)
    for start, end in answers.incidents:
        is_open[start:end] = True
    n_false = sum(not labels[start:end].any() for start, end in answers.incidents)
    found = {
        "False": 1e4 * n_false / normal.sum(),
        "Open": is_open[normal].mean(),
        "Type-I": answers.alarms[normal].mean(),
        "runs": len(runs),
        "gain": nab_gain(labels, [start for start, _ in answers.incidents]),
    }
    if len(runs):
        found["Caught"] = np.mean([is_open[start:end].any() for start, end in runs])
        found["AUC"] = roc_auc_score(labels, answers.scores)
        found["AP"] = average_precision_score(labels, answers.scores)
        found["Recall"] = answers.alarms[labels].mean()
    return {name: float(value) for name, value in found.items()}


def nab_gain(labels: np.ndarray, openings: list[int]) -> float:
    """Numenta's score over detecting nothing: up to 2 for each run, less a cost for false ones."""
    probation = min(int(0.15 * len(labels)), 750)
    runs, gain, found = runs_of(labels).tolist(), 0.0, set()
    for row in sorted(row for row in openings if row >= probation):
        start, end = next(((s, e) for s, e in reversed(runs) if s <= row), (0, 0))
        if row >= end:  # false, but less so just after a run
            lateness = (row - end + 1) / max(1, end - start - 1) if end else np.inf
            gain -= _NAB_FALSE_COST * (np.tanh(2.5 * lateness) if lateness <= 3 else 1)
        elif start not in found:
            found.add(start)
            gain += 1 + np.tanh(2.5 * (end - row) / (end - start)) / np.tanh(2.5)
    return gain
