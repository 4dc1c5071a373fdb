"""The two real data sets: read in place, and scaled as the authors scale them."""

from __future__ import annotations

import csv
import gzip
from pathlib import Path

import numpy as np

from river_sonar.arrays import Flags, FloatArray

from .run import MissingData

_NOT_READINGS = {"time", "datetime", "label", "anomaly", "changepoint"}


def read_skab(folder: Path) -> tuple[FloatArray, Flags]:
    """From the one prepared file, or from SKAB's own files anywhere under the folder."""
    prepared = folder / "streams" / "skab_valves.csv.gz"
    if prepared.exists():
        return _split(_records(prepared, ","), "label")
    records = [r for path in sorted(folder.rglob("valve[12]/*.csv")) for r in _records(path, ";")]
    if not records:
        raise MissingData(
            f"{folder} holds neither streams/skab_valves.csv.gz nor SKAB's valve1 and valve2 "
            "folders. Clone https://github.com/waico/SKAB (GPL-3.0) and pass it as --data."
        )
    return _split(sorted(records, key=lambda record: record["datetime"]), "anomaly")


def read_iot23(folder: Path) -> tuple[FloatArray, Flags]:
    path = folder / "paper" / "iot23_33_1.csv.gz"
    if not path.exists():
        raise MissingData(
            f"{path} does not exist. It is capture 33-1 of IoT-23 (Garcia, Parmisano and Erquiaga, "
            "2020) as prepared in https://github.com/joesuk/SONAR, written as gzipped CSV with the "
            "columns x1 and label (1 for an anomaly)."
        )
    return _split(_records(path, ","), "label")


def standardise(rows: FloatArray, *, whole_numbers: bool = False) -> FloatArray:
    """By the mean and variance of all rows up to and including each, anomalous or not.

    `whole_numbers` cuts the readings and the results to integers, as the SKAB figures need.
    """
    if whole_numbers:
        return np.trunc(standardise(np.trunc(rows)))
    shifted = rows - rows[0]  # so that a large offset does not cancel the variance
    counts = np.arange(1, len(rows) + 1)[:, None]
    means = shifted.cumsum(axis=0) / counts
    variances = np.square(shifted).cumsum(axis=0) / counts - means**2
    return np.asarray((shifted - means) / np.sqrt(np.where(variances > 0, variances, 1.0)))


def _records(path: Path, delimiter: str) -> list[dict[str, str]]:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def _split(records: list[dict[str, str]], label: str) -> tuple[FloatArray, Flags]:
    names = [name for name in records[0] if name not in _NOT_READINGS]
    rows = np.array([[float(record[name]) for name in names] for record in records])
    return rows, np.array([float(record[label]) == 1 for record in records])
