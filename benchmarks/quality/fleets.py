"""What grouping and peers do on a real fleet. All figures are counts, so they repeat exactly."""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.common import DOCS, fill_figures, markdown_table
from benchmarks.quality.data import files
from river_sonar import Fleet, Monitor
from river_sonar.filters.result import MonitorResult
from river_sonar.incidents import Event

FOLDS = 3  # a third of the keys are newcomers at a time
FIRST_STEP = 1440  # at which they first join, among peers that know their daily rhythm
LIFE = 288  # steps for which each newcomer is followed
LATE = 6  # steps after a labelled run, in which a page still belongs to it


def load(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, parse_dates=["time"])
    return table.assign(step=table.time.rank(method="dense").astype(int) - 1)


def new_fleet(**options: Any) -> Fleet:
    return Fleet(Monitor(time="time", seed=1), **options)


def feed(fleet: Fleet, table: pd.DataFrame) -> MonitorResult:
    readings = table.drop(columns=["key", "label", "step"])
    result = fleet.monitor_many(table.key, readings, expected=False)
    result.events.extend(fleet.flush())
    return result


def n_named(alone: list[Event], events: list[Event], still_open: list[Event]) -> int:
    """The pages of lone keys during which an incident of that kind was open that names the key."""
    opened = {event.id: event.row for event in events if event.event == "opened"}
    spans = [(event, float(event.row)) for event in events if event.event != "opened"]
    spans += [(event, math.inf) for event in still_open]
    return sum(
        any(
            page.kind == last.kind
            and page.key in (last.keys or [last.key])
            and opened[last.id] <= page.row <= end
            for last, end in spans
        )
        for page in alone
    )


def grouping_table(table: pd.DataFrame) -> str:
    rows = []
    alone: list[Event] | None = None
    for title, options in {
        "Each key alone": {},
        "`group=True`": {"group": True},
        "`group=True, peers=True`": {"group": True, "peers": True},
    }.items():
        fleet = new_fleet(**options)
        events = feed(fleet, table).events
        pages = [event for event in events if event.event == "opened"]
        alone = pages if alone is None else alone
        n_peer = sum(event.kind == "peer" for event in pages)
        rows.append((title, len(pages), n_peer, n_named(alone, events, fleet.open_incidents)))
    return markdown_table(("Fleet", "Pages", "Of kind `peer`", "Lone pages still named"), rows)


def newcomers(table: pd.DataFrame, start: str) -> pd.DataFrame:
    """Each newcomer's rows, with their p-values and whether they opened an anomaly.

    A key joins again and again as a new one, while the other two thirds stay.
    """
    keys, lives = sorted(set(table.key)), []
    for fold in range(1 if start == "none" else FOLDS):
        new = keys if start == "none" else keys[fold::FOLDS]
        fleet = new_fleet(peers=start == "warm")
        feed(fleet, table[(table.step < FIRST_STEP) & (~table.key.isin(new) | (start == "none"))])
        for first in range(FIRST_STEP, table.step.max() - LIFE + 2, LIFE):
            part, first_row = table[table.step.between(first, first + LIFE - 1)], rows_seen(fleet)
            result, paged = feed(fleet, part), np.zeros(len(part), bool)
            for event in result.events:
                paged[event.row - first_row] |= (event.event, event.kind) == ("opened", "anomaly")
            part = part.assign(p_value=result.p_values, paged=paged, life=first)
            lives.append(part[part.key.isin(new)])
            if start != "none":
                fleet.retire(new)
    return pd.concat(lives)


def rows_seen(fleet: Fleet) -> int:
    assert fleet.tracker is not None
    return fleet.tracker.n_rows


def start_figures(rows: pd.DataFrame) -> tuple[object, ...]:
    n_runs = n_caught = n_false = 0
    for _, own in rows.groupby(["key", "life"]):
        is_near = own.label.rolling(LATE + 1, min_periods=1).max().astype(bool)
        runs = (is_near & ~is_near.shift(fill_value=False)).cumsum()[is_near]
        n_runs, n_caught = n_runs + runs.nunique(), n_caught + runs[own.paged].nunique()
        n_false += (own.paged & ~is_near).sum()
    precision = average_precision_score(rows.label, -rows.p_value)
    return f"{n_caught} of {n_runs}", n_false, f"{precision:.2f}"


def start_table(table: pd.DataFrame) -> str:
    titles = {"cold": "From nothing", "warm": "From a peer", "none": "The same key, long known"}
    rows = [(title, *start_figures(newcomers(table, start))) for start, title in titles.items()]
    header = "A key's first day", "Faults paged", "False pages", "Average precision"
    return markdown_table(header, rows)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.quality.fleets", description=__doc__
    )
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER", help="holds fleets/")
    parser.add_argument("--docs", action="store_true", help="fill the tables of docs/fleets.md")
    options = parser.parse_args(argv)
    if not (paths := files(options.data, "fleets")):
        parser.error(f"{options.data} has no fleets/*.csv.gz")
    for path in paths:
        table = load(path)
        figures = {"fleet-groups": grouping_table(table), "fleet-start": start_table(table)}
        for name, markdown in figures.items():
            print(f"## {path.name}: {name}\n\n{markdown}\n")
            if options.docs:
                fill_figures(DOCS / "fleets.md", name, markdown)


if __name__ == "__main__":
    main()
