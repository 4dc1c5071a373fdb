"""Experiments 1 to 3: two clusters that stay, move a few times, or tighten."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from river_sonar import SONAR
from river_sonar.arrays import FloatArray
from river_sonar.baselines import SGDOneClassSVM
from river_sonar.datasets import Clusters

from ..common import markdown_table
from . import plots
from .recipe import FIRST_TWO, SYNTHETIC, Settings, as_array
from .replay import Forgetful, Restartable, Trace, replay, running_mean
from .run import Report, Run, gather, mean, spread

STREAM_SEED = 0
_FOUR_PHASES = [[(-2, 2), (2, -2)], [(-2, -2), (2, 2)], [(2, 2), (2, -2)], [(-2, 2), (-2, -2)]]

# A detector's class, and the rows at which it restarts.
Contenders = dict[str, tuple[Any, Sequence[int]]]
_SONAR_AND_SVM: Contenders = {"SONAR": (SONAR, ()), "SVM": (SGDOneClassSVM, ())}


def stationary(run: Run) -> Report:
    stream = Clusters(phase_length=20_000 // run.shrink, seed=STREAM_SEED)
    return _compare(run, "stationary", stream, FIRST_TWO, _SONAR_AND_SVM, stream.phase_length)


def four_phases(run: Run) -> Report:
    stream = Clusters(centres=_FOUR_PHASES, phase_length=10_000 // run.shrink, seed=STREAM_SEED)
    return _compare(run, "four_phases", stream, FIRST_TWO, _SONAR_AND_SVM, 4 * stream.phase_length)


def transfer(run: Run) -> Report:
    length, diagonal = 10_000 // run.shrink, [(-2, -2), (2, 2)]
    stream = Clusters(centres=[diagonal] * 2, std=[0.6, 0.3], phase_length=length, seed=STREAM_SEED)
    contenders: Contenders = {
        "Lifelong": (SONAR, ()),
        "Step reset": (Restartable, stream.changepoints),
        "Started afresh": (Forgetful, stream.changepoints),
    }
    return _compare(run, "transfer", stream, SYNTHETIC, contenders, length + length // 10)


def _compare(
    run: Run, name: str, stream: Clusters, settings: Settings, contenders: Contenders, snapshot: int
) -> Report:
    rows, probes = as_array(stream), plots.grid(5.0)
    view: dict[str, Any] = {"probes": probes, "probe_at": snapshot - 1}
    traces = gather(
        {
            label: run.each_draw(replay, detector, settings, rows, restart_at=restarts, **view)
            for label, (detector, restarts) in contenders.items()
        }
    )
    plot(run.plots / f"{name}.png", traces, stream.changepoints, probes, rows[:snapshot])
    lines = [[label, *_figures(draws, mean)] for label, draws in traces.items()]
    summary = markdown_table(["Detector", "After", "Before", "Margin", "Area"], lines)
    return Report(summary, details(traces))


def plot(
    path: Path,
    traces: plots.Traces,
    changepoints: Sequence[int],
    probes: FloatArray,
    seen: FloatArray,
) -> None:
    with plots.panels(path, 3) as (errors, margins, plane):
        type_1 = plots.each(traces, lambda trace: running_mean(trace.after))
        plots.curves(errors, "Type I, after learning", type_1, changepoints=changepoints)
        plots.margins(margins, traces, changepoints)
        plots.boundaries(plane, f"Boundary at row {len(seen):,}", traces, probes, seen)
        plots.legend(errors)


def last_margin(trace: Trace) -> float:
    return float(plots.smooth(trace.margins)[-1])


def _area(trace: Trace) -> float:
    """The share of the probes that the boundary accepted, or NaN if there were none."""
    return math.nan if trace.heights is None else float(np.mean(trace.heights >= 0))


def _figures(
    draws: Sequence[Trace], over_draws: Callable[[Iterable[float], int], str]
) -> list[str]:
    return [
        over_draws((float(trace.after.mean()) for trace in draws), 4),
        over_draws((float(trace.before.mean()) for trace in draws), 4),
        over_draws(map(last_margin, draws), 3),
        over_draws(map(_area, draws), 3),
    ]


def details(traces: plots.Traces) -> str:
    header = ["Detector", "Draws", "Type I, after", "Type I, before", "Last margin"]
    lines = [
        [name, len(draws), *_figures(draws, spread), spread((len(t.restarts) for t in draws), 1)]
        for name, draws in traces.items()
    ]
    return markdown_table([*header, "Area accepted", "Restarts"], lines)
