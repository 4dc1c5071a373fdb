"""The figures as tables: means over a family's files, then over families."""

from __future__ import annotations

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd

from benchmarks.common import machine, markdown_table
from benchmarks.quality.data import family_weight
from benchmarks.quality.monitors import BUDGETS, FITS, SHIPPED
from benchmarks.quality.runs import GROUPS, WITH_FAULTS, Job

_PAGES, _ROWS = ["Caught", "False", "Open", "NAB"], ["AUC", "AP", "Recall", "Type-I"]
_FAULTS = ["One", "Several", "Named", "Kept"]
_AT = {"At 5": 5, "At 6": 6}  # false pages, at which contenders are compared
_FORMATS = dict.fromkeys(["Caught", "Open", *_AT, *_FAULTS], ".0%")
_FORMATS |= {"Open": ".1%", "Generated": ".1%", "False": ".1f", "NAB": ".0f"}
_LABELS = {"Monitor@4": "Monitor, family left out", f"{SHIPPED}@4": "Monitor, as shipped"}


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
    counts = [*_FAULTS, *(f"{name}/of" for name in _FAULTS)]
    keys = ["kind", "contender", "file"]
    files = pd.DataFrame(rows, columns=[*keys, *_PAGES[:3], *_ROWS, "runs", "gain", *counts])
    files = files.groupby(keys, sort=False, as_index=False).mean()
    return files.assign(family=[name.split("_")[0] for name in files.file])


def by_family(files: pd.DataFrame) -> pd.DataFrame:
    return files.groupby(["contender", "family"], sort=False)[[*_PAGES[:3], *_ROWS]].mean()


def by_contender(files: pd.DataFrame) -> pd.DataFrame:
    if files.empty:
        return pd.DataFrame()
    families, sums = by_family(files), files.groupby("contender").sum(numeric_only=True)
    n_runs = files.drop_duplicates("file").groupby("family").runs.sum()
    weights = families.notna().mul(n_runs.map(family_weight), axis=0, level="family")
    means = (families * weights).groupby("contender").sum() / weights.groupby("contender").sum()
    # A mean over only some families could not be compared with the others.
    means = means.where(families.groupby("contender").size() == len(n_runs), axis=0)
    nab = files[files.family == "nab"].groupby("contender")[["gain", "runs"]].sum()
    means["NAB"] = 50 * nab.gain / nab.runs
    for name in _FAULTS:
        means[name] = sums[name] / sums[f"{name}/of"]
    means.loc[means.index.isin(GROUPS["peers"]), "Named"] = np.nan  # they name nothing
    for fit in (*FITS, SHIPPED):
        curve = means.reindex([f"{fit}@{budget}" for budget in BUDGETS]).dropna(subset="False")
        if len(curve) > 1:
            for column, false in _AT.items():
                caught = np.interp(false, curve["False"], curve["Caught"], np.nan, np.nan)
                means.loc[f"{fit}@4", column] = caught
    return means


def _table(title: str, frame: pd.DataFrame, names: Iterable[str], columns: list[str]) -> str:
    rows = [
        [_LABELS.get(name, name), *(_cell(frame.loc[name, column], column) for column in columns)]
        for name in names
        if name in frame.index
    ]
    return markdown_table([title, *columns], rows)


def _cell(value: float, column: str) -> str:
    return "" if pd.isna(value) else format(value, _FORMATS.get(column.split("/")[-1], ".3f"))


def tables(files: pd.DataFrame, generated: pd.Series) -> dict[str, str]:
    streams = files[files.kind == "streams"]
    means, shuffled = by_contender(streams), by_contender(files[files.kind == "tables"])
    means = means.reindex(columns=[*_PAGES, *_ROWS, *_FAULTS, *_AT])
    ours, peers, parts = [*_LABELS, "FalseAlarmFilter"], GROUPS["peers"], GROUPS["detector"]
    planted = [name for name in (*ours, *peers) if name in WITH_FAULTS]
    budgets = [f"Monitor@{budget}" for budget in BUDGETS]
    fits = means.rename(index={f"{fit}@4": fit for fit in FITS}).assign(Generated=generated)
    found = {
        "machine": machine(),
        "streams": _table("Contender", means, [*ours, *peers], [*_AT, *_PAGES, *_ROWS]),
        "faults": _table("Contender", means, planted, _FAULTS),
        "budgets": _table(
            "Budget",
            means.rename(index=dict(zip(budgets, map(str, BUDGETS), strict=True))),
            map(str, BUDGETS),
            _PAGES[:3],
        ),
        "ablations": _table(
            "Fit", fits, list(FITS)[1:], ["At 6", "Generated", "False", *_FAULTS[:2]]
        ),
        "tables": _table("Contender", shuffled, ours, _ROWS),
        "tables-peers": _table("Contender", shuffled, peers, _ROWS),
        "detector-streams": _table("Variant", means, ["FalseAlarmFilter", *parts], _ROWS),
        "detector-tables": _table("Variant", shuffled, ["FalseAlarmFilter", *parts], _ROWS),
    }
    if "Monitor@4" in means.index:
        own = by_family(streams).loc["Monitor@4"]
        found["families"] = _table("Family", own, own.index, ["Caught", "False", "Open", "AP"])
    return found
