"""Made-up inputs, and what a command wrote."""

import csv
import datetime as dt
import io
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest


class Run(NamedTuple):
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def objects(self):
        return [json.loads(line, parse_constant=pytest.fail) for line in self.out.splitlines()]


class Trickle(io.RawIOBase):
    def __init__(self, lines):
        self.buffer, self._lines = self, iter(lines)

    def read(self, size):
        return next(self._lines, "").encode()


def pump(n=500, fault=range(0), keys=None, **columns):
    """Lines with one row a second. Each further column is a function of the row's number."""
    rng = np.random.default_rng(0)
    columns |= {"pump": lambda i: keys[i % len(keys)]} if keys else {}
    lines = [",".join(["time", "flow", "temp", *columns]) + "\n"]
    for i in range(n):
        time = (dt.datetime(2025, 3, 14) + dt.timedelta(seconds=i)).isoformat()
        cells = [f"{rng.normal(120, 4):.2f}", f"{rng.normal(96 if i in fault else 61, 0.5):.3f}"]
        lines.append(",".join([time, *cells, *(str(of(i)) for of in columns.values())]) + "\n")
    return lines


def save(lines, name="pump.csv"):
    Path(name).write_text("".join(lines), encoding="utf-8")
    return name


def assert_same(rows, expected, fields=None):
    assert len(rows) == len(expected) > 0
    for name in fields or expected[0].keys() - {"score", "p_value", "reason"}:
        assert [row[name] for row in rows] == [row[name] for row in expected], name
    scores = [float(row["score"]) for row in expected]
    assert [float(row["score"]) for row in rows] == pytest.approx(scores, abs=1e-4)
