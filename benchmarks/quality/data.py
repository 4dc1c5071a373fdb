"""The labelled files."""

from __future__ import annotations

import csv
import datetime
import functools
import gzip
import itertools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class Data(NamedTuple):
    readings: np.ndarray
    labels: np.ndarray
    times: list[datetime.datetime] | None = None

    def rows(self, with_time: bool = False) -> list[dict[Any, Any]]:
        rows = [{f"x{j}": v for j, v in enumerate(row)} for row in self.readings.tolist()]
        if with_time and self.times:
            return [x | {"time": time} for x, time in zip(rows, self.times, strict=True)]
        return rows

    def seconds(self) -> list[float] | None:
        if self.times is None:
            return None
        return [time.replace(tzinfo=datetime.UTC).timestamp() for time in self.times]


def files(folder: Path, kind: str) -> list[Path]:
    """By name. Every other one, from the first, is in the half that was searched first."""
    return sorted((folder / kind).glob("*.csv.gz"))


@functools.cache
def load(path: Path, max_rows: int | None = None) -> Data:
    with gzip.open(path, "rt", newline="") as file:
        reader = csv.reader(file)
        header = next(reader)
        lines = list(itertools.islice(reader, max_rows))
    times = None
    if "time" in header:
        column = header.index("time")
        times = [datetime.datetime.fromisoformat(line.pop(column)) for line in lines]
    values = np.array(lines, np.float64)
    return Data(values[:, :-1].copy(), values[:, -1] != 0, times)
