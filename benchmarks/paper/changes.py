"""Experiments 4 and 5: who restarts when the boundary moves, and who when it does not."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np

from river_sonar import SONAR, SONARC
from river_sonar.datasets import Clusters, DiskShift

from . import clusters, plots, untuned
from .clusters import STREAM_SEED
from .recipe import SYNTHETIC, Floats, as_array
from .replay import Trace, replay, running_mean
from .run import Run, gather, spread
from .thresholds import algorithm_2, mdfocus_peak, mdfocus_restarts, quiet_threshold

_TUNING_SEEDS = range(100, 110)
# SONARC's shortest bases set its threshold, and show their range within a few hundred rows.
_SONARC_TUNING_ROWS = 300
_SONARC_TUNING_FACTOR = 1.25


def ten_phases(run: Run) -> str:
    length = 10_000 // run.shrink
    stream = Clusters(centres=10, phase_length=length, seed=STREAM_SEED)
    rows, changes = as_array(stream), stream.changepoints
    calm = [as_array(Clusters(centres=1, phase_length=length, seed=s)) for s in _TUNING_SEEDS]
    peaks = [run.submit(mdfocus_peak, stationary) for stationary in calm]
    sonarc = run.each_draw(_tuned_sonarc, rows, calm)
    limit = max(peak.result() for peak in peaks)
    found = run.submit(mdfocus_restarts, rows, limit)
    futures = {
        "Lifelong SONAR": run.each_draw(replay, SONAR, SYNTHETIC, rows),
        "Oracle restarts": run.each_draw(replay, SONAR, SYNTHETIC, rows, restart_at=changes),
        "MDFocus restarts": run.each_draw(
            replay, SONAR, SYNTHETIC, rows, restart_at=found.result()
        ),
    }
    untuned_table = untuned.compare(run, rows, changes, run.plots / "ten_phases_untuned.png")
    traces = gather(futures) | {"SONARC, Algorithm 2": [draw.result()[1] for draw in sonarc]}
    with plots.panels(run.plots / "ten_phases.png", 3) as (after, before, margins):
        type_1 = plots.each(traces, lambda trace: running_mean(trace.after))
        plots.curves(after, "Type I, after learning", type_1, changepoints=changes)
        type_1 = plots.each(traces, lambda trace: running_mean(trace.before))
        plots.curves(before, "Type I, before learning", type_1, changepoints=changes)
        plots.margins(margins, traces, changes)
        plots.legend(after)
    parts = [clusters.table(traces, restarts=True), _thresholds(limit, sonarc), untuned_table]
    return "\n\n".join(parts)


def harmless_shift(run: Run) -> str:
    length = 5000 // run.shrink
    stream = DiskShift(phase_length=length, seed=STREAM_SEED)
    rows, changes = as_array(stream), stream.changepoints
    others = (as_array(DiskShift(phase_length=length, seed=s)) for s in _TUNING_SEEDS[:5])
    calm = [phase for other in others for phase in np.split(other, 2)]
    probes, snapshot = plots.grid(1.6), length + length // 10
    view: dict[str, Any] = {"probes": probes, "probe_at": snapshot - 1}
    peaks = [run.submit(mdfocus_peak, stationary) for stationary in calm]
    sonarc = run.each_draw(_tuned_sonarc, rows, calm, **view)
    limit = max(peak.result() for peak in peaks)
    found = run.submit(mdfocus_restarts, rows, limit).result()
    restarted = run.each_draw(replay, SONAR, SYNTHETIC, rows, restart_at=found, **view)
    untuned_table = untuned.compare(run, rows, changes)
    traces = {
        "SONARC, Algorithm 2": [draw.result()[1] for draw in sonarc],
        "MDFocus restarts": [draw.result() for draw in restarted],
    }
    clusters.plot(run.plots / "harmless_shift.png", traces, changes, probes, rows[:snapshot])
    table = clusters.table(traces, snapshot, restarts=True)
    return "\n\n".join([table, _thresholds(limit, sonarc), untuned_table])


def _tuned_sonarc(
    rows: Floats, calm: Sequence[Floats], *, seed: int, **view: Any
) -> tuple[float, Trace]:
    """Tuned for each draw, since the distance to a short base depends on the random start."""
    openings = [stationary[:_SONARC_TUNING_ROWS] for stationary in calm]
    threshold = quiet_threshold(SYNTHETIC, openings, factor=_SONARC_TUNING_FACTOR, seed=seed)
    return threshold, replay(SONARC, algorithm_2(SYNTHETIC, threshold), rows, seed=seed, **view)


def _thresholds(mdfocus: float, sonarc: Sequence[Future[tuple[float, Trace]]]) -> str:
    tuned = spread((draw.result()[0] for draw in sonarc), 1)
    return f"Tuned thresholds: {mdfocus:.1f} for MDFocus, and {tuned} for SONARC."
