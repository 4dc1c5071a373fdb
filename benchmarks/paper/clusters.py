"""Experiments 1 to 3: two clusters that stay, move a few times, or tighten."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from river_sonar import SONAR
from river_sonar.baselines import SGDOneClassSVM
from river_sonar.datasets import Clusters

from ..common import markdown_table
from . import plots
from .recipe import SYNTHETIC, Floats, as_array
from .replay import replay, running_mean
from .run import Run, gather, spread

STREAM_SEED = 0
_FOUR_PHASES = [[(-2, 2), (2, -2)], [(-2, -2), (2, 2)], [(2, 2), (2, -2)], [(-2, 2), (-2, -2)]]

# A detector's class, and the rows at which it starts afresh.
Contenders = dict[str, tuple[Any, Sequence[int]]]
_SONAR_AND_SVM: Contenders = {"SONAR": (SONAR, ()), "SGD one-class SVM": (SGDOneClassSVM, ())}


def stationary(run: Run) -> str:
    stream = Clusters(phase_length=20_000 // run.shrink, seed=STREAM_SEED)
    return _compare(run, "stationary", stream, _SONAR_AND_SVM, stream.phase_length)


def four_phases(run: Run) -> str:
    stream = Clusters(centres=_FOUR_PHASES, phase_length=10_000 // run.shrink, seed=STREAM_SEED)
    return _compare(run, "four_phases", stream, _SONAR_AND_SVM, 4 * stream.phase_length)


def transfer(run: Run) -> str:
    length, diagonal = 10_000 // run.shrink, [(-2, -2), (2, 2)]
    stream = Clusters(centres=[diagonal] * 2, std=[0.6, 0.3], phase_length=length, seed=STREAM_SEED)
    contenders: Contenders = {
        "Lifelong SONAR": (SONAR, ()),
        "Restarted SONAR": (SONAR, stream.changepoints),
    }
    return _compare(run, "transfer", stream, contenders, length + length // 10)


def _compare(run: Run, name: str, stream: Clusters, contenders: Contenders, snapshot: int) -> str:
    rows, probes = as_array(stream), plots.grid(5.0)
    view: dict[str, Any] = {"probes": probes, "probe_at": snapshot - 1}
    traces = gather(
        {
            label: run.each_draw(replay, detector, SYNTHETIC, rows, restart_at=restarts, **view)
            for label, (detector, restarts) in contenders.items()
        }
    )
    plot(run.plots / f"{name}.png", traces, stream.changepoints, probes, rows[:snapshot])
    return table(traces, snapshot)


def plot(
    path: Path, traces: plots.Traces, changepoints: Sequence[int], probes: Floats, seen: Floats
) -> None:
    with plots.panels(path, 3) as (errors, margins, plane):
        type_1 = plots.each(traces, lambda trace: running_mean(trace.after))
        plots.curves(errors, "Type I, after learning", type_1, changepoints=changepoints)
        plots.margins(margins, traces, changepoints)
        plots.boundaries(plane, f"Boundary at row {len(seen):,}", traces, probes, seen)
        plots.legend(errors)


def table(traces: plots.Traces, snapshot: int | None = None, restarts: bool = False) -> str:
    """With a snapshot, also the share of the probes that the boundary then accepted."""
    header = ["Detector", "Draws", "Type I, after", "Type I, before", "Last margin"]
    header += [f"Area accepted at row {snapshot:,}"] if snapshot else []
    header += ["Restarts"] if restarts else []
    lines = []
    for name, draws in traces.items():
        line = [
            name,
            len(draws),
            spread((trace.after.mean() for trace in draws), 5),
            spread((trace.before.mean() for trace in draws), 5),
            spread((plots.smooth(trace.margins)[-1] for trace in draws), 3),
        ]
        if snapshot:
            line.append(spread((np.mean(np.asarray(trace.heights) >= 0) for trace in draws), 3))
        if restarts:
            line.append(spread((len(trace.restarts) for trace in draws), 1))
        lines.append(line)
    return markdown_table(header, lines)
