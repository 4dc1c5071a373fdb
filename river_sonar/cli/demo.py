"""`river-sonar demo`: the default monitor on a real stream, and then the paper's setting."""

import datetime as dt
import os
import shlex
import subprocess
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from river import anomaly, datasets, preprocessing

from .. import SONARC, FalseAlarmFilter, Monitor
from ..evaluate import progressive_errors
from ..evaluate.progressive import LearnOn
from ..incidents import Event
from ..run.messages import count
from ..run.settings import DEFAULT_ALPHA, DEFAULT_SEED
from .console import progress, write

DemoRow = tuple[dict[str, float], int]

_PROTOCOLS: dict[LearnOn, str] = {
    "all": "Unlabelled: every row is offered for learning",
    "normal": "Clean: labelled anomalies are scored but not learned",
}
_LINE = "  {:<16}{:>10}{:>9}{:>9}{:>9}{:>10}\n"
_ROWS_PER_UPDATE = 1000


def main(arguments: Namespace) -> None:
    _watch_water_flow()
    if hasattr(datasets, "Shuttle"):
        _compare_on_shuttle()
    else:
        write(
            "\nThe table of Type I and II errors needs the Shuttle data of River 0.26 and later,\n"
            f"and this is River {version('river')}. Run: pip install --upgrade river\n"
        )


def _watch_water_flow() -> None:
    stream = datasets.WaterFlow()
    rows: list[dict[str, Any]] = [{"time": x["Time"], "flow": flow} for x, flow in stream]
    write(
        f"WaterFlow: {len(rows):,} hourly readings of the flow through a pipeline, in litres a "
        "second.\nMonitor watches them with its defaults and no labels. These are its pages:\n\n"
    )
    monitor, n_pages = Monitor(time="time", seed=DEFAULT_SEED), 0
    for row in rows:
        for event in monitor.watch_one(row):
            n_pages += event.event == "opened"
            write(_page(event, row["time"]))
    words = ["river-sonar", "detect", str(stream.path), "--incidents", "--report", "flow.html"]
    command = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
    write(
        f"\n{count(n_pages, 'page')}, {len(monitor.open_incidents)} still open. "
        f"To draw them, run this and open flow.html:\n\n  {command}\n"
    )


def _page(event: Event, now: dt.datetime) -> str:
    state = event.severity.upper() if event.event == "opened" else event.event
    line = f"  {now:%Y-%m-%d %H:%M}  {state:<10}  {event.summary}"
    if event.event == "opened" and event.since is not None:
        line += f", since {dt.datetime.fromtimestamp(event.since, now.tzinfo):%b %d %H:%M}"
    return line + "\n"


def _compare_on_shuttle() -> None:
    rows: list[Any] = list(datasets.Shuttle())
    write(
        f"\nShuttle: {len(rows):,} rows of {len(rows[0][0])} sensor readings, of which "
        f"{sum(label for _, label in rows):,} are anomalous.\n"
        "This is the paper's setting: each row is judged by itself, and then learned.\n"
    )
    for learn_on, title in _PROTOCOLS.items():
        write(f"\n{title}\n")
        write(_LINE.format("", "Asked for", "Type I", "Type II", "ROC AUC", "Rows/s"))
        for name, model in _models().items():
            started = time.perf_counter()
            report = progressive_errors(_with_progress(rows, name), model, learn_on)
            speed = len(rows) / (time.perf_counter() - started)
            progress.clear()
            shares = (f"{share:.2%}" for share in (DEFAULT_ALPHA, report.type1, report.type2))
            write(_LINE.format(name, *shares, f"{report.roc_auc:.3f}", f"{speed:,.0f}"))
    write(
        "\nType I is the share of normal rows that alarmed, and Type II the share of anomalous\n"
        "rows that did not. SONARC is in a FalseAlarmFilter. HalfSpaceTrees has River's\n"
        "MinMaxScaler and QuantileFilter.\n"
    )


def _models() -> dict[str, Any]:
    trees = anomaly.QuantileFilter(
        anomaly.HalfSpaceTrees(seed=DEFAULT_SEED),
        q=1 - DEFAULT_ALPHA,
        protect_anomaly_detector=False,
    )
    return {
        "SONARC": FalseAlarmFilter(SONARC(seed=DEFAULT_SEED), alpha=DEFAULT_ALPHA),
        "HalfSpaceTrees": preprocessing.MinMaxScaler() | trees,
    }


def _with_progress(rows: Sequence[DemoRow], name: str) -> Iterator[DemoRow]:
    for start in range(0, len(rows), _ROWS_PER_UPDATE):
        progress.show(start / len(rows), name)
        yield from rows[start : start + _ROWS_PER_UPDATE]
