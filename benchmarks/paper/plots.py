"""The paper's plots, each a mean over draws with a band of one standard deviation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from river_sonar.arrays import FloatArray

from .replay import MARGIN_EVERY, Trace

Traces = Mapping[str, Sequence[Trace]]

# Okabe and Ito's colours, with a dash each, since curves often lie on one another.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")
_DASHES = ("solid", "dashed", "dashdot", "dotted", "solid")
_POINTS = 400
_GRID = 121
_OUTLINES = 3  # draws whose boundary is drawn


@contextmanager
def panels(path: Path, n_columns: int, n_rows: int = 1) -> Iterator[Any]:
    from matplotlib.figure import Figure
    from PIL import Image

    figure = Figure(figsize=(3.7 * n_columns, 3.1 * n_rows), dpi=85)
    figure.set_layout_engine("constrained", w_pad=0.12)
    yield figure.subplots(n_rows, n_columns)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
    # A palette makes the file a third of the size.
    Image.open(path).convert("RGB").quantize(255, Image.Quantize.FASTOCTREE).save(path)


def curves(
    axes: Any,
    title: str,
    draws: Mapping[str, Sequence[FloatArray]],
    *,
    every: int = 1,
    unit: str = "rows",
    changepoints: Sequence[int] = (),
) -> None:
    """Each curve has a value for every `every` rows."""
    settled = []
    for (name, values), colour, dash in zip(draws.items(), _COLOURS, _DASHES, strict=False):
        length = len(values[0])
        shown = np.unique(np.linspace(0, length - 1, _POINTS).astype(int))
        stack = np.array([curve[shown] for curve in values])
        mean, deviation, x = stack.mean(axis=0), stack.std(axis=0), shown * every
        axes.plot(x, mean, color=colour, linestyle=dash, linewidth=1.3, label=name)
        axes.fill_between(x, mean - deviation, mean + deviation, color=colour, alpha=0.15, lw=0)
        settled += [edge[len(shown) // 20 :] for edge in (mean - deviation, mean + deviation)]
    # The first rows swing so far that they would flatten the rest.
    low, high = np.percentile(np.concatenate(settled), [0.5, 99.5])
    room = 0.15 * (high - low) or 0.01
    axes.set_ylim(low - room, high + room)
    for row in changepoints:
        axes.axvline(row, color="0.85", linewidth=0.6, zorder=0)
    axes.set_title(title, fontsize=10)
    axes.set_xlabel(unit)
    axes.locator_params(axis="x", nbins=4)


def each(traces: Traces, curve: Callable[[Trace], FloatArray]) -> dict[str, list[FloatArray]]:
    return {name: [curve(trace) for trace in draws] for name, draws in traces.items()}


def margins(axes: Any, traces: Traces, changepoints: Sequence[int] = ()) -> None:
    # At −1 every row is accepted. Early on, while w is nearly 0, the ratio goes far beyond.
    smoothed = each(traces, lambda trace: smooth(trace.margins.clip(-1, 1)))
    curves(axes, "Margin ρ/‖w‖, smoothed", smoothed, every=MARGIN_EVERY, changepoints=changepoints)


def smooth(values: FloatArray, window: int = 10) -> FloatArray:
    """The mean of each value and those just before it."""
    sums = np.convolve(values, np.ones(window))[: len(values)]
    return sums / np.minimum(np.arange(1, len(values) + 1), window)


def legend(axes: Any) -> None:
    handles, names = axes.get_legend_handles_labels()
    axes.figure.legend(handles, names, loc="outside upper center", ncols=5, frameon=False)


def grid(reach: float) -> FloatArray:
    """Points that fill the square [−reach, reach]²."""
    ticks = np.linspace(-reach, reach, _GRID)
    return np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)


def boundaries(
    axes: Any, title: str, traces: Traces, probes: FloatArray, recent: FloatArray
) -> None:
    x1, x2 = probes.T.reshape(2, _GRID, _GRID)
    axes.scatter(*recent[-600:].T, s=2, color="0.6")
    for draws, colour, dash in zip(traces.values(), _COLOURS, _DASHES, strict=False):
        for i, trace in enumerate(draws[:_OUTLINES]):
            heights = np.reshape(np.asarray(trace.heights), x1.shape)
            if heights.min() < 0 < heights.max():
                style = {"linewidths": 0.6 if i else 1.4, "alpha": 0.5 if i else 1.0}
                axes.contour(x1, x2, heights, [0], colors=colour, linestyles=dash, **style)
    axes.set_title(title, fontsize=10)
    axes.set_aspect("equal")
