"""A chart as plain data, which the macro `chart` turns into SVG that fits any width."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import FloatArray
from .text import number

# Paths are drawn in a square of this side, which is stretched. Labels keep their size.
SIDE = 1000


class ChartLabel(NamedTuple):
    percent: float  # across or down
    text: str


class Chart:
    """`size` evenly spaced points across, and a scale that holds all of `values`."""

    def __init__(self, size: int, values: ArrayLike = ()) -> None:
        self._step = SIDE / max(size, 1)
        cells = np.asarray(values, dtype=float)
        known: list[float] = cells[np.isfinite(cells)].tolist()
        self._low, self._high = min(known, default=0.0), max(known, default=0.0)
        self.paths: list[tuple[str, str]] = []  # a style, and the path's data
        self.above: list[ChartLabel] = []
        self.below: list[ChartLabel] = []
        self.scale = [
            ChartLabel(self._y(value) * 100 / SIDE, number(value, self._high - self._low))
            for value in (_round_values(self._low, self._high) if known else ())
        ]

    def label(self, at: float, text: str) -> ChartLabel:
        return ChartLabel(self._x(at) * 100 / SIDE, text)

    def line(self, style: str, values: FloatArray) -> None:
        """A line that breaks at NaN. A point with no neighbour shows as a dot."""
        pieces = (self._points(np.arange(*run), values) for run in _runs(np.isfinite(values)))
        self._add(style, (f"M{points}h0" for points in pieces))

    def band(self, style: str, lows: FloatArray, highs: FloatArray) -> None:
        """The area between two lines, which also shows for a lone point."""
        pieces = []
        for start, stop in _runs(np.isfinite(lows) & np.isfinite(highs)):
            at = np.array([start - 0.49, *range(start, stop), stop - 0.51])
            pieces.append(f"M{self._points(at, highs)} {self._points(at[::-1], lows)}z")
        self._add(style, pieces)

    def dots(self, style: str, values: FloatArray, where: NDArray[np.bool_]) -> None:
        shown = np.flatnonzero(where & np.isfinite(values))
        self._add(style, (f"M{self._x(at):.1f},{self._y(values[at]):.0f}h0" for at in shown))

    def spans(self, style: str, where: NDArray[np.bool_]) -> None:
        """The full height, over each run of true points."""
        edges = ((self._x(start - 0.5), self._x(stop - 0.5)) for start, stop in _runs(where))
        self._add(style, (f"M{left:.1f},0H{right:.1f}V{SIDE}H{left:.1f}z" for left, right in edges))

    def bars(self, style: str, shares: FloatArray) -> None:
        """Upright lines from the bottom, each for a share of the full height."""
        shown = np.flatnonzero(shares > 0)
        self._add(style, (f"M{self._x(at):.1f},{SIDE}v{-SIDE * shares[at]:.0f}" for at in shown))

    def _add(self, style: str, pieces: Iterable[str]) -> None:
        if data := "".join(pieces):
            self.paths.append((style, data))

    def _x(self, at: Any) -> Any:
        return (at + 0.5) * self._step

    def _y(self, value: Any) -> Any:
        half_span = self._high / 2 - self._low / 2  # the whole span may overflow
        share = (value / 2 - self._low / 2) / half_span if half_span else value * 0 + 0.5
        return SIDE * (0.94 - 0.88 * share)

    def _points(self, at: NDArray[Any], values: FloatArray) -> str:
        ys = self._y(values[np.rint(at).astype(int)]).round()
        moves = np.diff(ys, prepend=np.nan, append=np.nan) != 0
        corners = moves[:-1] | moves[1:]
        return " ".join(map("{:.0f},{:.0f}".format, self._x(at[corners]), ys[corners]))


def _round_values(low: float, high: float) -> list[float]:
    """Two to five multiples of 1, 2 or 5 times a power of ten."""
    if not sys.float_info.min < high - low < math.inf:
        return sorted({low, high})
    least = (high - low) / 5
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return [step * i for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _runs(where: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(where, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)
