"""The report's charts, as SVG."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..incidents import Feature
from ..incidents.events import KINDS
from .chunk import ALARM, FIRST_READING, RESTART, ROW, SCORE, THRESHOLD
from .excerpt import HEAD_ROWS, Excerpt
from .svg import Plot, label, rect, svg
from .text import moment, number, plural, text
from .timeline import BUCKETS, BUCKETS_PER_KEY, Timeline

WIDE, NARROW = 1080, 530
LANE_HEIGHT = 17
# Blank points that stand for the undrawn middle of a long incident.
BREAK_POINTS = 8


def overview(timeline: Timeline) -> str:
    """The score over the whole run, above a lane for each kind of incident."""
    size = timeline.n_buckets
    lowest, highest = timeline.lowest[:size], timeline.highest[:size]
    mean, threshold = timeline.means()
    plot = Plot((76, 4, WIDE - 4, 250), size, [lowest, highest, threshold])
    shapes = [
        plot.frame(),
        plot.spans("shade anomaly", timeline.any_open("anomaly"), plot.top, plot.bottom),
        plot.area("range", lowest, highest),
        plot.line("series", mean),
        plot.line("threshold", threshold),
        plot.rules("restart", np.flatnonzero(timeline.restarts)),
        plot.scale(),
    ]
    top = plot.bottom + 8
    for kind in reversed(KINDS):
        if (is_open := timeline.any_open(kind)).any():
            shapes += [
                rect("frame", plot.left, top, plot.right, top + 12),
                plot.spans(f"mark {kind}", is_open, top, top + 12),
                label(plot.left - 6, top + 10, kind, "end"),
            ]
            top += LANE_HEIGHT
    for bucket in np.unique(np.linspace(0, size - 1, 6).astype(int)).tolist():
        anchor = {size - 1: "end", 0: "start"}.get(bucket, "middle")
        row, time = timeline.first_row + bucket * timeline.width, timeline.earliest[bucket]
        if anchor == "end":
            row, time = timeline.last_row, timeline.latest[bucket]
        shapes.append(label(plot.x(bucket), top + 12, f"row {row:,}", anchor))
        shapes.append(label(plot.x(bucket), top + 27, moment(time), anchor))
    return svg(WIDE, top + 32, "The score over the whole run", *shapes)


def key_strip(timeline: Timeline, slot: int) -> str:
    """A key's share of alarms over the run. Where it sent nothing, the strip is blank."""
    buckets = timeline.n_buckets * BUCKETS_PER_KEY / BUCKETS
    rows, alarms = timeline.key_rows[slot], timeline.key_alarms[slot]
    plot = Plot((0, 0, 256 * BUCKETS_PER_KEY / buckets, 20), BUCKETS_PER_KEY, [])
    bars = "".join(
        f"M{plot.x(at):.1f},18v{-18 * (alarms[at] / rows[at]) ** 0.5:.1f}"
        for at in np.flatnonzero(alarms)
    )
    return svg(
        256,
        20,
        "Alarms over the run",
        plot.spans("present", rows > 0, 18, 20),
        f'<path class="bars" stroke-width="{plot.step * 0.8:.1f}" d="{bars}"/>',
    )


def incident_charts(excerpt: Excerpt) -> str:
    """Each main feature against its usual range, and then the score."""
    table = excerpt.table
    if not len(table):
        return '<p class="note">No rows of this key were at hand to draw.</p>'
    if excerpt.n_left_out:
        table = np.insert(table, [HEAD_ROWS] * BREAK_POINTS, np.nan, axis=0)
    figures = [
        _feature_chart(excerpt, table, feature, table[:, column])
        for column, feature in enumerate(excerpt.opened.features, start=FIRST_READING)
    ]
    plot = _small_plot(len(table), table[:, [SCORE, THRESHOLD]])
    shapes = [
        plot.line("threshold", table[:, THRESHOLD]),
        plot.line("series", table[:, SCORE]),
        plot.dots("alarm", table[:, SCORE], table[:, ALARM] > 0),
        plot.rules("restart", np.flatnonzero(table[:, RESTART] > 0)),
    ]
    caption = "<b>Score</b> <span>with its threshold and alarms</span>"
    figures.append(_figure(excerpt, table, plot, caption, shapes))
    return f'<div class="charts">{"".join(figures)}</div>'


def _feature_chart(
    excerpt: Excerpt, table: NDArray[np.float64], feature: Feature, values: NDArray[np.float64]
) -> str:
    low, high = feature.low, feature.high
    plot = _small_plot(len(table), np.append(values, np.array([low, high], dtype=float)))
    shapes, facts, spread = [], [], 0.0
    if low is not None and high is not None:
        spread = high - low
        shapes.append(rect("usual", plot.left, plot.y(high) - 0.5, plot.right, plot.y(low) + 0.5))
        facts.append(f"usually {number(low, spread)} to {number(high, spread)}")
    facts.insert(0, "no reading" if feature.value is None else number(feature.value, spread))
    shapes.append(plot.line("series", values))
    caption = f"<b>{text(feature.name)}</b> <span>{', '.join(facts)}</span>"
    return _figure(excerpt, table, plot, caption, shapes)


def _small_plot(size: int, values: NDArray[np.float64]) -> Plot:
    return Plot((84, 2, NARROW - 2, 112), size, values)


def _figure(
    excerpt: Excerpt, table: NDArray[np.float64], plot: Plot, caption: str, shapes: list[str]
) -> str:
    rows = np.fmax.accumulate(table[:, ROW])  # carries the row number across a break
    during = (rows >= excerpt.opened.row) & (
        rows <= (excerpt.closed.row if excerpt.closed else np.inf)
    )
    if not during.any() and excerpt.closed is None:
        during[-1] = True  # a key that is still silent has no rows to shade
    below = plot.bottom + 15
    labels = [
        label(plot.left, below, f"row {rows[0]:,.0f}", "start"),
        label(plot.right, below, f"{rows[-1]:,.0f}", "end"),
    ]
    if excerpt.n_left_out:
        cut = np.isnan(table[:, ROW])
        labels.append(plot.spans("break", cut, plot.top - 1, plot.bottom + 1))
        note = f"{plural(excerpt.n_left_out, 'row')} not drawn"
        labels.append(label(plot.x(HEAD_ROWS + BREAK_POINTS / 2), below, note))
    shade = plot.spans(f"shade {excerpt.opened.kind}", during, plot.top, plot.bottom)
    description = "The rows around the incident"
    chart = svg(NARROW, below + 4, description, plot.frame(), shade, *shapes, plot.scale(), *labels)
    return f"<figure><figcaption>{caption}</figcaption>{chart}</figure>"
