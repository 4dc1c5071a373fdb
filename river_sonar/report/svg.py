"""The shapes that charts are made of."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .text import number


class Plot:
    """A box with `size` evenly spaced points across, and a scale that holds all of `values`."""

    def __init__(
        self, box: tuple[float, float, float, float], size: int, values: ArrayLike
    ) -> None:
        self.left, self.top, self.right, self.bottom = box
        self.step = (self.right - self.left) / max(size, 1)
        known = np.asarray(values, dtype=float)
        known = known[np.isfinite(known)]
        self.is_empty = not len(known)
        self.low = 0.0 if self.is_empty else float(known.min())
        self.high = 0.0 if self.is_empty else float(known.max())

    def x(self, index: Any) -> Any:
        """The middle of a point's slot."""
        return self.left + (index + 0.5) * self.step

    def y(self, value: Any) -> Any:
        half_span = self.high / 2 - self.low / 2  # the whole span may overflow
        share = (value / 2 - self.low / 2) / half_span if half_span else value * 0 + 0.5
        return self.bottom - (0.06 + 0.88 * share) * (self.bottom - self.top)

    def frame(self) -> str:
        return rect("frame", self.left, self.top, self.right, self.bottom)

    def line(self, style: str, values: NDArray[np.float64]) -> str:
        """A line that breaks at NaN. A point with no neighbour shows as a dot."""
        pieces = (
            f"M{self._points(np.arange(start, stop), values)}h0"
            for start, stop in runs(np.isfinite(values))
        )
        return f'<path class="{style}" d="{"".join(pieces)}"/>'

    def area(self, style: str, lows: NDArray[np.float64], highs: NDArray[np.float64]) -> str:
        spans = (
            np.arange(start, stop) for start, stop in runs(np.isfinite(lows) & np.isfinite(highs))
        )
        pieces = (f"M{self._points(at, highs)} {self._points(at[::-1], lows)}z" for at in spans)
        return f'<path class="{style}" d="{"".join(pieces)}"/>'

    def band(self, style: str, lows: NDArray[np.float64], highs: NDArray[np.float64]) -> str:
        """An area that is drawn in steps, and so shows for a lone point too."""
        pieces = []
        for start, stop in runs(np.isfinite(lows) & np.isfinite(highs)):
            edges = []
            for values, order in (highs, 1), (lows, -1):
                ys = np.round(self.y(values[start:stop]), 1)[::order]
                xs = self.x(np.arange(start, stop) + order / 2)[::order]
                ends = np.flatnonzero(np.diff(ys, append=np.nan) != 0)
                edges += [f"V{ys[at]:.1f}H{xs[at]:.1f}" for at in ends]
            pieces.append(f"M{self.x(start - 0.5):.1f},{self.y(lows[start]):.1f}{''.join(edges)}z")
        return f'<path class="{style}" d="{"".join(pieces)}"/>'

    def dots(self, style: str, values: NDArray[np.float64], where: NDArray[np.bool_]) -> str:
        at = np.flatnonzero(where & np.isfinite(values))
        path = "".join(f"M{self.x(index):.1f},{self.y(values[index]):.1f}h0" for index in at)
        return f'<path class="{style}" d="{path}"/>'

    def spans(self, style: str, where: NDArray[np.bool_], top: float, bottom: float) -> str:
        """A bar over each run of true points, wide enough to see."""
        bars = []
        for start, stop in runs(where):
            left = self.x(start - 0.5)
            bars.append(rect(style, left, top, max(self.x(stop - 0.5), left + 2), bottom))
        return "".join(bars)

    def rules(self, style: str, indexes: ArrayLike) -> str:
        xs = self.x(np.asarray(indexes))
        path = "".join(f"M{x:.1f},{self.top}V{self.bottom}" for x in xs)
        return f'<path class="{style}" d="{path}"/>' if path else ""

    def scale(self) -> str:
        """Labels at round values."""
        if self.is_empty:
            return ""
        spread = self.high - self.low
        return "".join(
            label(self.left - 6, self.y(value) + 4, number(value, spread), "end")
            for value in _round_values(self.low, self.high)
        )

    def _points(self, indexes: NDArray[Any], values: NDArray[np.float64]) -> str:
        points = zip(self.x(indexes).tolist(), self.y(values[indexes]).tolist(), strict=True)
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _round_values(low: float, high: float) -> list[float]:
    """Two to five multiples of 1, 2 or 5 times a power of ten."""
    if not sys.float_info.min < high - low < math.inf:
        return sorted({low, high})
    least = (high - low) / 5
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return [step * i for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def runs(where: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(where, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)


def rect(style: str, left: float, top: float, right: float, bottom: float) -> str:
    size = f'width="{right - left:.1f}" height="{bottom - top:.1f}"'
    return f'<rect class="{style}" x="{left:.1f}" y="{top:.1f}" {size}/>'


def label(x: float, y: float, markup: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{markup}</text>'


def svg(width: float, height: float, description: str, *shapes: str) -> str:
    opening = f'<svg viewBox="0 0 {width} {height}" role="img" aria-label="{description}">'
    return f"{opening}{''.join(shapes)}</svg>"
