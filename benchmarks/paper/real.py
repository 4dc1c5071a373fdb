"""Experiments 6 and 7: SKAB and IoT-23, each run three ways."""

from __future__ import annotations

from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from river_sonar import SONAR, SONARC
from river_sonar.arrays import Flags, FloatArray
from river_sonar.baselines import SGDOneClassSVM

from ..common import markdown_table
from . import plots
from .data import read_iot23, read_skab, standardise
from .recipe import Settings, paper_settings
from .replay import Trace, f1, replay, replay_monitor, running_mean
from .run import Report, Run, gather, mean, spread
from .thresholds import algorithm_2, quiet_threshold

AUTHORS, BEFORE, DEFAULTS = "Authors'", "Scored first", "Our defaults"
SVM, TUNED, UNTUNED, OURS = "SVM", "SONARC", "SONARC, untuned", "Our filter"
_BASES_IN_STREAM = 256  # the authors' shortest base is this share of a real stream
_KEENER = (0.1, 0.01)  # thresholds that show how much the result depends on the tuned one


class Study(NamedTuple):
    name: str
    nu: float
    n_components: int
    whole_numbers: bool
    published: dict[str, tuple[float, float]]  # online Type I and II, from `joesuk/SONAR`
    threshold: float | None = None  # None tunes it on the stream


SKAB = Study(
    name="skab",
    nu=0.005,
    n_components=236,
    whole_numbers=True,
    published={
        SVM: (0.000416, 0.6233),
        "SONAR": (0.000515, 0.5688),
        TUNED: (0.00072, 0.5512),
    },
)
IOT23 = Study(
    name="iot23",
    nu=0.1,
    n_components=18,
    whole_numbers=False,
    # The authors' SONARC never restarts here, so its figures are SONAR's.
    published={SVM: (0.0676, 0.598)} | dict.fromkeys(("SONAR", TUNED), (0.0428, 0.697)),
    # SKAB's. Its rule of tuning cannot serve here, since it asks for a restart.
    threshold=10.0,
)

Results = dict[str, dict[str, list[Trace]]]  # by protocol, then by detector


def skab(run: Run) -> Report:
    return _three_ways(run, SKAB, *read_skab(run.data))


def iot23(run: Run) -> Report:
    return _three_ways(run, IOT23, *read_iot23(run.data))


def online_errors(trace: Trace, anomalous: Flags, protocol: str) -> tuple[float, float]:
    return errors(_alarms(trace, protocol), anomalous)


def errors(alarms: Flags, anomalous: Flags) -> tuple[float, float]:
    return float(alarms[~anomalous].mean()), float(1 - alarms[anomalous].mean())


def _alarms(trace: Trace, protocol: str) -> Flags:
    return trace.after if protocol == AUTHORS else trace.before


def _three_ways(run: Run, study: Study, rows: FloatArray, anomalous: Flags) -> Report:
    rows, anomalous = rows[: len(rows) // run.shrink], anomalous[: len(rows) // run.shrink]
    settings = paper_settings(study.nu, study.n_components)
    untuned = algorithm_2(settings, len(rows) // _BASES_IN_STREAM, None)
    scaled = {BEFORE: standardise(rows)}
    if study.whole_numbers:
        scaled[AUTHORS] = standardise(rows, whole_numbers=True)
    # Without casts, the two protocols are two counts of the same runs.
    authors = AUTHORS if study.whole_numbers else BEFORE
    monitor = run.each_draw(replay_monitor, study.nu, rows, anomalous)
    futures: dict[str, dict[str, list[Future[Trace]]]] = {}
    thresholds = {}
    for protocol, z in scaled.items():
        thresholds[protocol] = study.threshold or _largest_to_restart(run, untuned, z[~anomalous])
        contenders: dict[str, tuple[Any, Settings]] = {
            SVM: (SGDOneClassSVM, settings),
            "SONAR": (SONAR, settings),
            TUNED: (SONARC, untuned | {"threshold": thresholds[protocol]}),
            UNTUNED: (SONARC, untuned),
        }
        futures[protocol] = {
            name: run.each_draw(replay, detector, options, z, anomalous=anomalous)
            for name, (detector, options) in contenders.items()
        }
    sweep = {
        f"SONARC, threshold={threshold:g}": run.each_draw(
            replay, SONARC, untuned | {"threshold": threshold}, scaled[authors], anomalous=anomalous
        )
        for threshold in _KEENER
    }
    results = {
        AUTHORS: gather(futures[authors]),
        BEFORE: gather(futures[BEFORE]),
        DEFAULTS: gather({OURS: monitor}),
    }
    _plot(run.plots / f"{study.name}.png", results, anomalous)
    tuned = (
        f"SONARC's shortest base is {untuned['shortest_base']} rows. Its threshold is "
        f"{thresholds[authors]:g} under the authors' protocol, and {thresholds[BEFORE]:g} when "
        "scored first."
    )
    details = _table(results | {AUTHORS: results[AUTHORS] | gather(sweep)}, anomalous)
    return Report(_against_published(study, results, anomalous), f"{details}\n\n{tuned}")


def _largest_to_restart(run: Run, settings: Settings, normal: FloatArray) -> float:
    """The paper's choice of threshold: the largest power of ten that detects a change."""
    quiet = run.each_draw(quiet_threshold, settings, [normal], factor=10)
    return max(draw.result() for draw in quiet) / 10


def _against_published(study: Study, results: Results, anomalous: Flags) -> str:
    """Each cell of errors is Type I/Type II."""

    def cell(protocol: str, name: str) -> str:
        draws = results[protocol][name]
        type_1, type_2 = np.array([online_errors(t, anomalous, protocol) for t in draws]).T
        return f"{mean(type_1, 4)}/{mean(type_2, 3)}"

    def restarts(protocol: str, name: str) -> str:
        return mean((len(trace.restarts) for trace in results[protocol][name]), 1)

    lines = [
        [
            name,
            f"{one:.4f}/{two:.3f}",
            cell(AUTHORS, name),
            restarts(AUTHORS, name),
            cell(BEFORE, name),
        ]
        for name, (one, two) in study.published.items()
    ]
    lines.append([OURS, "", "", "", cell(DEFAULTS, OURS)])
    return markdown_table(["Detector", "Published", AUTHORS, "Restarts", BEFORE], lines)


def _table(results: Results, anomalous: Flags) -> str:
    header = ["Protocol", "Detector", "Draws", "Type I", "Type II", "Restarts"]
    header += ["Final Type I", "Final Type II", "Final F1"]
    lines = []
    for protocol, traces in results.items():
        for name, draws in traces.items():
            online = np.array([online_errors(trace, anomalous, protocol) for trace in draws])
            final = np.array([(*errors(t.final, anomalous), f1(t.final, anomalous)) for t in draws])
            line = [protocol, name, len(draws), spread(online[:, 0], 5), spread(online[:, 1], 3)]
            line.append(spread((len(trace.restarts) for trace in draws), 1))
            lines.append(line + [spread(column, 2) for column in final.T])
    return markdown_table(header, lines, text_columns=2)


def _plot(path: Path, results: Results, anomalous: Flags) -> None:
    """The default monitor is drawn with the runs that are, like it, scored first."""
    rows = {AUTHORS: results[AUTHORS], BEFORE: results[BEFORE] | results[DEFAULTS]}
    with plots.panels(path, 3, 2) as grid:
        for (protocol, traces), (type_1, type_2, margins) in zip(rows.items(), grid, strict=True):
            alarms = {name: [_alarms(t, protocol) for t in draws] for name, draws in traces.items()}
            false = {n: [running_mean(a[~anomalous]) for a in each] for n, each in alarms.items()}
            missed = {n: [running_mean(~a[anomalous]) for a in each] for n, each in alarms.items()}
            plots.curves(type_1, f"{protocol}: Type I", false, unit="normal rows")
            plots.curves(type_2, f"{protocol}: Type II", missed, unit="anomalous rows")
            plots.margins(margins, results[protocol])
        plots.legend(grid[1][0])
