"""Experiments 6 and 7: SKAB and IoT-23, each run three ways."""

from __future__ import annotations

from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from river_sonar import SONAR, SONARC
from river_sonar.baselines import SGDOneClassSVM

from ..common import markdown_table
from . import plots
from .data import read_iot23, read_skab, standardise
from .recipe import Flags, Floats, paper_settings
from .replay import Trace, f1, replay, replay_monitor, running_mean
from .run import Run, gather, spread
from .thresholds import algorithm_2, quiet_threshold

AUTHORS, BEFORE, DEFAULTS = "Authors'", "Scored first", "Our defaults"
SVM, EXACT, UNTUNED = "SGD one-class SVM", "SONARC, Algorithm 2", "SONARC, threshold=None"


class Study(NamedTuple):
    name: str
    nu: float
    n_components: int
    whole_numbers: bool
    published: dict[str, tuple[float, float]]  # online Type I and II, from `joesuk/SONAR`


SKAB = Study(
    name="skab",
    nu=0.005,
    n_components=236,
    whole_numbers=True,
    published={
        SVM: (0.000416, 0.6233),
        "SONAR": (0.000515, 0.5688),
        EXACT: (0.00072, 0.5512),
        UNTUNED: (0.00072, 0.5512),
    },
)
IOT23 = Study(
    name="iot23",
    nu=0.1,
    n_components=18,
    whole_numbers=False,
    # The authors' SONARC never restarts here, so its figures are SONAR's.
    published={SVM: (0.0676, 0.598)} | dict.fromkeys(("SONAR", EXACT, UNTUNED), (0.0428, 0.697)),
)

Results = dict[str, dict[str, list[Trace]]]  # by protocol, then by detector


def skab(run: Run) -> str:
    return _three_ways(run, SKAB, *read_skab(run.data))


def iot23(run: Run) -> str:
    return _three_ways(run, IOT23, *read_iot23(run.data))


def online_errors(trace: Trace, anomalous: Flags, protocol: str) -> tuple[float, float]:
    return errors(_alarms(trace, protocol), anomalous)


def errors(alarms: Flags, anomalous: Flags) -> tuple[float, float]:
    return float(alarms[~anomalous].mean()), float(1 - alarms[anomalous].mean())


def _alarms(trace: Trace, protocol: str) -> Flags:
    return trace.after if protocol == AUTHORS else trace.before


def _three_ways(run: Run, study: Study, rows: Floats, anomalous: Flags) -> str:
    rows, anomalous = rows[: len(rows) // run.shrink], anomalous[: len(rows) // run.shrink]
    settings = paper_settings(study.nu, study.n_components)
    scaled = {BEFORE: standardise(rows)}
    if study.whole_numbers:
        scaled[AUTHORS] = standardise(rows, whole_numbers=True)
    quiet = {
        protocol: run.submit(quiet_threshold, settings, [z[~anomalous]], factor=10, seed=0)
        for protocol, z in scaled.items()
    }
    monitor = run.each_draw(replay_monitor, study.nu, rows, anomalous)
    futures: dict[str, dict[str, list[Future[Trace]]]] = {}
    thresholds = {}
    for protocol, z in scaled.items():
        # The paper's choice: the largest power of ten that detects a change.
        thresholds[protocol] = quiet[protocol].result() / 10
        contenders: dict[str, tuple[Any, dict[str, Any]]] = {
            SVM: (SGDOneClassSVM, settings),
            "SONAR": (SONAR, settings),
            EXACT: (SONARC, algorithm_2(settings, thresholds[protocol])),
            UNTUNED: (SONARC, algorithm_2(settings, None)),
        }
        futures[protocol] = {
            name: run.each_draw(replay, detector, options, z, anomalous=anomalous)
            for name, (detector, options) in contenders.items()
        }
    # Without casts, the two protocols are two counts of the same runs.
    authors = AUTHORS if study.whole_numbers else BEFORE
    results = {
        AUTHORS: gather(futures[authors]),
        BEFORE: gather(futures[BEFORE]),
        DEFAULTS: gather({"Default monitor": monitor}),
    }
    _plot(run.plots / f"{study.name}.png", results, anomalous)
    tuned = (
        f"Algorithm 2's threshold: {thresholds[authors]:g} under the authors' protocol, "
        f"and {thresholds[BEFORE]:g} when scored first."
    )
    tables = [_against_published(study, results[AUTHORS], anomalous), _table(results, anomalous)]
    return "\n\n".join([*tables, tuned])


def _against_published(study: Study, traces: dict[str, list[Trace]], anomalous: Flags) -> str:
    header = ["Authors' protocol", "Type I, published", "Ours", "Difference"]
    header += ["Type II, published", "Ours", "Difference"]
    lines = []
    for name, draws in traces.items():
        ours = np.array([online_errors(trace, anomalous, AUTHORS) for trace in draws])
        line = [name]
        for published, values, digits in zip(study.published[name], ours.T, (5, 3), strict=True):
            gap = f"{values.mean() - published:+.{digits}f}"
            line += [f"{published:g}", spread(values, digits), gap]
        lines.append(line)
    return markdown_table(header, lines)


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
