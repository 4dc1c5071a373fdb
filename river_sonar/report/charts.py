"""The report's charts, as SVG."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..incidents import Feature
from ..incidents.events import KINDS
from .chunk import ALARM, FIRST_READING, RESTART, ROW, SCORE, THRESHOLD, TIME
from .excerpt import HEAD_ROWS, Excerpt
from .svg import Plot, label, rect, svg
from .text import clock, moment, number, plural, text
from .timeline import BUCKETS, BUCKETS_PER_KEY, Timeline

WIDE, NARROW = 1080, 530
LANE_HEIGHT = 17
# Blank points that stand for the undrawn middle of a long incident, or for a silence.
BREAK_POINTS = 8
AXIS_LABELS, LABEL_WIDTH = 4, 110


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
        for line, words in enumerate(filter(None, [moment(time), f"row {row:,}"])):
            shapes.append(label(plot.x(bucket), top + 12 + 15 * line, words, anchor))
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
    """Each main feature against its expected range, and then the score."""
    if not len(excerpt.table):
        return '<p class="note">No rows of this key were at hand to draw.</p>'
    drawing = _Drawing(excerpt)
    figures = [
        drawing.feature(feature, FIRST_READING + 3 * index)
        for index, feature in enumerate(excerpt.features)
    ]
    return f'<div class="charts">{"".join(figures)}{drawing.score()}</div>'


class _Drawing:
    """What one incident's charts share: rows, the stretch that was wrong, and the time axis."""

    def __init__(self, excerpt: Excerpt) -> None:
        self.opened, table = excerpt.opened, excerpt.table
        start, stop = excerpt.wrong_span()
        self.n_left_out = excerpt.n_left_out
        marks = np.zeros((len(table), 2))
        marks[start:stop, 0] = 1
        marks[:, 1] = table[:, ROW] == self.opened.row
        if self.opened.kind == "silent":
            table = np.insert(table, [start] * 2 * BREAK_POINTS, np.nan, axis=0)
            marks = np.insert(0 * marks, [start] * 2 * BREAK_POINTS, (1, 0), axis=0)
        elif self.n_left_out:
            table = np.insert(table, [HEAD_ROWS] * BREAK_POINTS, np.nan, axis=0)
            marks = np.insert(marks, [HEAD_ROWS] * BREAK_POINTS, 0, axis=0)
        self.table: NDArray[np.float64] = table
        self.is_wrong, self.is_paged = marks.T > 0

    def feature(self, feature: Feature, column: int) -> str:
        values, lows, highs = self.table[:, column : column + 3].T
        low, high = feature.low, feature.high
        facts, spread = [], 0.0
        if low is not None and high is not None:
            spread = high - low
            facts.append(f"expected {number(low, spread)} to {number(high, spread)}")
            if np.isnan(lows).all():
                lows, highs = np.full(len(values), low), np.full(len(values), high)
        value = "no reading" if feature.value is None else number(float(feature.value), spread)
        facts = [f"{value} when paged", *([text(feature.note)] if feature.note else facts)]
        plot = self._plot([values, lows, highs])
        caption = f"<b>{text(feature.name)}</b> <span>{', '.join(facts)}</span>"
        shapes = [plot.band("usual", lows, highs), plot.line("series", values)]
        return self._figure(plot, caption, shapes)

    def score(self) -> str:
        table = self.table
        plot = self._plot(table[:, [SCORE, THRESHOLD]])
        shapes = [
            plot.line("threshold", table[:, THRESHOLD]),
            plot.line("series", table[:, SCORE]),
            plot.dots("alarm", table[:, SCORE], table[:, ALARM] > 0),
            plot.rules("restart", np.flatnonzero(table[:, RESTART] > 0)),
        ]
        return self._figure(plot, "<b>Score</b> <span>with its threshold and alarms</span>", shapes)

    def _plot(self, values: ArrayLike) -> Plot:
        return Plot((84, 14, NARROW - 2, 124), len(self.table), values)

    def _figure(self, plot: Plot, caption: str, shapes: list[str]) -> str:
        kind = self.opened.kind
        under = [plot.frame(), plot.spans(f"shade {kind}", self.is_wrong, plot.top, plot.bottom)]
        over = [plot.rules(f"paged {kind}", np.flatnonzero(self.is_paged)), plot.scale()]
        for at in np.flatnonzero(self.is_paged):
            over.append(label(plot.x(at), plot.top - 4, "paged", "end"))
        if self.n_left_out and kind != "silent":
            cut = np.isnan(self.table[:, ROW])
            over.append(plot.spans("break", cut, plot.top - 1, plot.bottom + 1))
            note = f"{plural(self.n_left_out, 'row')} not drawn"
            over.append(label(plot.x(HEAD_ROWS + BREAK_POINTS / 2), plot.top - 4, note))
        shapes = [*under, *shapes, *over, *self._axis(plot)]
        chart = svg(NARROW, plot.bottom + 21, "The rows around the incident", *shapes)
        return f"<figure><figcaption>{caption}</figcaption>{chart}</figure>"

    def _axis(self, plot: Plot) -> Iterator[str]:
        """Rows are evenly spaced, so each label is the time of the row above it."""
        times = self.table[:, TIME]
        has_times = bool(np.isfinite(times).any())
        known = np.flatnonzero(np.isfinite(times if has_times else self.table[:, ROW]))
        span = float(times[known].max()) - float(times[known].min())
        wanted = np.linspace(0, len(times) - 1, AXIS_LABELS)
        last_x = -math.inf
        for at in (known[np.abs(known - place).argmin()] for place in wanted):
            if (x := plot.x(at)) - last_x < LABEL_WIDTH:
                continue
            words = f"row {self.table[at, ROW]:,.0f}"
            if has_times:
                words = clock(times[at], span, with_date=last_x < 0)
            anchor = "end" if x > plot.right - LABEL_WIDTH / 2 else "middle"
            yield f'<path class="tick" d="M{x:.1f},{plot.bottom}v4"/>'
            yield label(x, plot.bottom + 17, words, anchor)
            last_x = x
