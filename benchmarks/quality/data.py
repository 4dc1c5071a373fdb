"""The labelled files."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class Data(NamedTuple):
    readings: np.ndarray  # NaN where one is missing
    labels: np.ndarray
    times: np.ndarray | None = None  # epoch seconds

    def part(self, rows: slice) -> Data:
        times = None if self.times is None else self.times[rows]
        return Data(self.readings[rows], self.labels[rows], times)

    def filled(self) -> np.ndarray:
        """For peers that cannot skip a missing reading: the last one stands in."""
        return np.asarray(pd.DataFrame(self.readings).ffill().fillna(0))


def files(folder: Path, kind: str) -> list[Path]:
    return sorted((folder / kind).glob("*.csv.gz"))


def family_of(path: Path) -> str:
    return path.name.split("_")[0]


def family_weight(n_runs: int) -> float:
    """In a mean over families, one with few labelled runs counts for less."""
    return min(1.0, n_runs / 20)


@functools.cache
def load(path: Path) -> Data:
    table, times = pd.read_csv(path), None
    labels = table.pop("label").to_numpy(bool)
    if "time" in table:
        moments = pd.to_datetime(table.pop("time"), utc=True)
        times = (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    return Data(np.ascontiguousarray(table.to_numpy(float)), labels, times)
