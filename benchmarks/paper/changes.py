"""Experiments 4 and 5: who restarts when the boundary moves, and who when it does not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from river_sonar import SONARC
from river_sonar.arrays import FloatArray
from river_sonar.datasets import Clusters, DiskShift

from ..common import markdown_table
from . import clusters, plots
from .clusters import STREAM_SEED
from .recipe import SYNTHETIC, Settings, as_array
from .replay import Restartable, Trace, replay, running_mean
from .run import Report, Run, gather, mean, spread
from .thresholds import algorithm_2, delays, mdfocus_peak, mdfocus_restarts, quiet_threshold

_TUNING_SEEDS = range(100, 110)
_TUNING_FACTOR = 1.05
_BASES_IN_STREAM = 128  # the authors' shortest base is this share of a synthetic stream
_PHASE = 10_000


def ten_phases(run: Run) -> Report:
    length = _PHASE // run.shrink
    stream = Clusters(centres=10, phase_length=length, seed=STREAM_SEED)
    rows, changes = as_array(stream), stream.changepoints
    calm = [as_array(Clusters(centres=1, phase_length=length, seed=s)) for s in _TUNING_SEEDS]
    shortest = len(rows) // _BASES_IN_STREAM
    limit, found = _mdfocus(run, rows, calm)
    theorems = SYNTHETIC | {"schedule": "inverse_time"}
    variants = {
        "SONARC": _tuned(run, SYNTHETIC, shortest, calm),
        "SONARC, `bottou`": _tuned(run, SYNTHETIC | {"schedule": "bottou"}, shortest, calm),
        "SONARC, 1/t": _tuned(run, theorems, shortest, calm),
        "SONARC, 1/t, untuned": algorithm_2(theorems, shortest, None),
    }
    planned = {"Lifelong SONAR": [], "Oracle": changes, "MDFocus": found}
    futures = {
        name: run.each_draw(replay, Restartable, SYNTHETIC, rows, restart_at=restarts)
        for name, restarts in planned.items()
    }
    futures |= {name: run.each_draw(replay, SONARC, v, rows) for name, v in variants.items()}
    traces = gather(futures)
    drawn = {name: traces[name] for name in (*planned, "SONARC")}
    with plots.panels(run.plots / "ten_phases.png", 3) as (after, before, margins):
        type_1 = plots.each(drawn, lambda trace: running_mean(trace.after))
        plots.curves(after, "Type I, after learning", type_1, changepoints=changes)
        type_1 = plots.each(drawn, lambda trace: running_mean(trace.before))
        plots.curves(before, "Type I, before learning", type_1, changepoints=changes)
        plots.margins(margins, drawn, changes)
        plots.legend(after)
    details = [clusters.details(traces), _thresholds(limit, variants)]
    return Report(_changes_found(traces, changes), "\n\n".join(details))


def harmless_shift(run: Run) -> Report:
    length = 5000 // run.shrink
    stream = DiskShift(phase_length=length, seed=STREAM_SEED)
    rows = as_array(stream)
    others = (as_array(DiskShift(phase_length=length, seed=s)) for s in _TUNING_SEEDS[:5])
    calm = [phase for other in others for phase in np.split(other, 2)]
    probes, snapshot = plots.grid(1.6), length + length // 10
    view: dict[str, Any] = {"probes": probes, "probe_at": snapshot - 1}
    limit, found = _mdfocus(run, rows, calm)
    # The authors' bases are so short here that the stream's first steps set the threshold. Those
    # of the ten phases make a keen test, whose silence says more.
    long = 10 * _PHASE // run.shrink // _BASES_IN_STREAM
    variants = {
        "SONARC": _tuned(run, SYNTHETIC, len(rows) // _BASES_IN_STREAM, calm),
        "SONARC, long bases": _tuned(run, SYNTHETIC, long, calm),
        "SONARC, 1/t, untuned": algorithm_2(SYNTHETIC | {"schedule": "inverse_time"}, long, None),
    }
    futures = {name: run.each_draw(replay, SONARC, v, rows, **view) for name, v in variants.items()}
    futures["MDFocus"] = run.each_draw(
        replay, Restartable, SYNTHETIC, rows, restart_at=found, **view
    )
    traces = gather(futures)
    drawn = {name: traces[name] for name in ("SONARC", "MDFocus")}
    path = run.plots / "harmless_shift.png"
    clusters.plot(path, drawn, stream.changepoints, probes, rows[:snapshot])
    lines = [
        [name, mean((t.after.mean() for t in draws), 4), mean((len(t.restarts) for t in draws), 2)]
        for name, draws in traces.items()
    ]
    details = [clusters.details(traces), _thresholds(limit, variants)]
    return Report(markdown_table(["Detector", "After", "Restarts"], lines), "\n\n".join(details))


def _tuned(
    run: Run, settings: Settings, shortest_base: int, calm: Sequence[FloatArray]
) -> Settings:
    """SONARC with the one threshold that keeps every draw quiet on every stationary stream."""
    untuned = algorithm_2(settings, shortest_base, None)
    quiet = run.each_draw(quiet_threshold, untuned, calm, factor=_TUNING_FACTOR)
    return untuned | {"threshold": max(draw.result() for draw in quiet)}


def _mdfocus(run: Run, rows: FloatArray, calm: Sequence[FloatArray]) -> tuple[float, list[int]]:
    """MDFocus's threshold, tuned alike, and the restarts that it then asks for."""
    peaks = [run.submit(mdfocus_peak, stationary) for stationary in calm]
    limit = max(peak.result() for peak in peaks)
    return limit, run.submit(mdfocus_restarts, rows, limit).result()


def _changes_found(traces: dict[str, list[Trace]], changes: Sequence[int]) -> str:
    lines = []
    for name, draws in traces.items():
        waits = [delays(trace.restarts, changes) for trace in draws]
        every_wait = [wait for draw in waits for wait in draw]
        lines.append(
            [
                name,
                mean(map(len, waits), 2),
                mean((len(trace.restarts) for trace in draws), 2),
                spread([np.median(every_wait)] if every_wait else [], 0),
                mean((trace.after.mean() for trace in draws), 4),
                mean((trace.before.mean() for trace in draws), 4),
                mean(map(clusters.last_margin, draws), 3),
            ]
        )
    header = ["Detector", "Found", "Restarts", "Delay", "After", "Before", "Margin"]
    return markdown_table(header, lines)


def _thresholds(mdfocus: float, variants: dict[str, Settings]) -> str:
    lines = [["MDFocus", "–", f"{mdfocus:.4g}"]]
    for name, settings in variants.items():
        threshold = settings["threshold"]
        lines.append([name, settings["shortest_base"], f"{threshold:.3g}" if threshold else "None"])
    return markdown_table(["Detector", "Shortest base", "Threshold"], lines)
