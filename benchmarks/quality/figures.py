"""What a contender answered on one file, and the figures that this earns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.fit.planted import Planted
from river_sonar.incidents import Event

SLACK = 5  # rows by which a page may miss a labelled run
_NAB_FALSE_COST = 0.11  # its standard profile


class Span(NamedTuple):
    """An incident."""

    start: int
    end: int  # the row after its last
    named: Hashable = None  # first


class Answers(NamedTuple):
    scores: np.ndarray
    alarms: np.ndarray
    incidents: list[Span]


def spans_of(events: Iterable[Event], n_rows: int) -> list[Span]:
    spans: dict[str, Span] = {}
    for event in events:
        if event.kind == "anomaly" and event.event == "opened":
            named = event.features[0].name if event.features else None
            spans[event.id] = Span(event.row, n_rows, named)
        elif event.kind == "anomaly":
            spans[event.id] = spans[event.id]._replace(end=event.row + 1)
    return list(spans.values())


def runs_of(labels: np.ndarray) -> np.ndarray:
    """Each labelled run, as its first row and the row after its last."""
    return np.flatnonzero(np.diff(labels, prepend=False, append=False)).reshape(-1, 2)


def covered(size: int, spans: Iterable[Any]) -> np.ndarray:
    rows = np.zeros(size, bool)
    for start, end, *_ in spans:
        rows[max(0, start) : end] = True
    return rows


def figures(labels: np.ndarray, answers: Answers) -> dict[str, float]:
    normal, runs = ~labels, runs_of(labels)
    is_near = covered(len(labels), runs + [-SLACK, SLACK])
    true = [(span.start - SLACK, span.end) for span in answers.incidents if is_near[span.start]]
    found = {
        "False": 1e4 * (len(answers.incidents) - len(true)) / normal.sum(),
        "Open": covered(len(labels), answers.incidents)[normal].mean(),
        "Type-I": answers.alarms[normal].mean(),
        "runs": len(runs),
        "gain": nab_gain(labels, [span.start for span in answers.incidents]),
    }
    if len(runs):
        is_met = covered(len(labels), true)
        found["Caught"] = np.mean([is_met[start:end].any() for start, end in runs])
        found["AUC"] = roc_auc_score(labels, answers.scores)
        found["AP"] = average_precision_score(labels, answers.scores)
        found["Recall"] = answers.alarms[labels].mean()
    return {name: float(value) for name, value in found.items()}


def fault_counts(faults: list[Planted], incidents: list[Span], width: int) -> dict[str, float]:
    """For each figure of planted faults: how many passed, and as `name/of`, how many were tried."""
    counts = Counter[str]()
    for fault in faults:
        pages = [span for span in incidents if fault.start <= span.start < fault.end + SLACK]
        passed = {"One" if width == 1 else "Several": bool(pages)}
        if width > 1:
            passed["Named"] = any(span.named == fault.column for span in pages)
        if pages and fault.kind != "spike":
            passed["Kept"] = any(span.end >= fault.end for span in pages)
        counts.update({name: int(value) for name, value in passed.items()})
        counts.update(f"{name}/of" for name in passed)
    return dict(counts)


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
