"""The figures as tables: means over seeds, then over a family's files, then over families."""

from __future__ import annotations

import json
from collections.abc import Iterable

import pandas as pd

from benchmarks.common import machine, markdown_table
from benchmarks.quality.runs import GROUPS, Job

_FORMATS = {"Caught": ".1%", "False": ".2f", "Open": ".1%", "NAB": ".1f"}
_PAGES, _ROWS = ["Caught", "False", "Open", "NAB"], ["AUC", "AP", "Recall", "Type-I"]


def collect(jobs: Iterable[Job]) -> pd.DataFrame:
    """A row for each kind of data, contender and file. A family counts once it is all done."""
    found: dict[tuple[str, str, str, int], list[Job]] = {}
    for job in jobs:
        kind = job.path.parent.name
        family = job.path.name.split("_")[0] if kind == "streams" else ""
        found.setdefault((kind, job.contender, family, job.seed), []).append(job)
    rows = [
        {"kind": kind, "contender": contender, "file": job.path.name.removesuffix(".csv.gz")}
        | json.loads(job.file().read_text())
        for (kind, contender, *_), group in found.items()
        if all(job.file().exists() for job in group)
        for job in group
    ]
    keys = ["kind", "contender", "file"]
    files = pd.DataFrame(rows, columns=[*keys, *_PAGES[:3], *_ROWS, "runs", "gain"])
    files = files.groupby(keys, sort=False, as_index=False).mean()
    return files.assign(family=[name.split("_")[0] for name in files.file])


def by_family(files: pd.DataFrame) -> pd.DataFrame:
    return files.groupby(["contender", "family"], sort=False)[[*_PAGES[:3], *_ROWS]].mean()


def by_contender(files: pd.DataFrame) -> pd.DataFrame:
    nab = files[files.family == "nab"].groupby("contender")[["gain", "runs"]].sum()
    families = by_family(files).groupby("contender", sort=False)
    # A mean over only some families could not be compared with the others.
    means = families.mean().where(families.size() == files.family.nunique(), axis=0)
    return means.assign(NAB=50 * nab.gain / nab.runs)


def _table(title: str, frame: pd.DataFrame, names: Iterable[str], columns: list[str]) -> str:
    rows = [
        [name, *(_cell(frame.loc[name, column], column) for column in columns)]
        for name in names
        if name in frame.index
    ]
    return markdown_table([title, *columns], rows)


def _cell(value: float, column: str) -> str:
    return "" if pd.isna(value) else format(value, _FORMATS.get(column.split("/")[-1], ".3f"))


def tables(files: pd.DataFrame) -> dict[str, str]:
    streams = files[files.kind == "streams"]
    means, shuffled = by_contender(streams), by_contender(files[files.kind == "tables"])
    ours, peers, parts = GROUPS["ours"], GROUPS["peers"], GROUPS["detector"]
    found = {
        "machine": machine(),
        "streams": _table("Contender", means, [*ours, *peers], _PAGES + _ROWS),
        "budgets": _table("Option", means, GROUPS["budgets"], _PAGES[:2]),
        "feedback": _table("Contender", means, ["Monitor", *GROUPS["feedback"]], _PAGES[:2]),
        "ablations": _table(
            "Without", means, GROUPS["ablations"], ["Caught", "False", "NAB", "AP"]
        ),
        "tables": _table("Contender", shuffled, ours, _ROWS),
        "tables-peers": _table("Contender", shuffled, peers, _ROWS),
        "detector-streams": _table("Variant", means, ["FalseAlarmFilter", *parts], _ROWS),
        "detector-tables": _table("Variant", shuffled, ["FalseAlarmFilter", *parts], _ROWS),
    }
    if ours.keys() <= set(means.index):
        families = by_family(streams)
        both = families.loc["Monitor"].join(families.loc["FalseAlarmFilter"].add_prefix("Filter/"))
        columns = ["Caught", "False", "AP", "Filter/Caught", "Filter/False", "Filter/AP"]
        found["families"] = _table("Family", both, both.index, columns)
    return found
