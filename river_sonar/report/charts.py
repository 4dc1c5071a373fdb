"""What goes into each of the report's charts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..arrays import FloatArray
from ..incidents.events import KINDS, LIMITS
from .chart import Chart, ChartLabel
from .chunk import ALARM, FIRST_READING, OFFSET, RESTART, ROW, SCORE, THRESHOLD, TIME
from .excerpt import Excerpt
from .text import clock
from .timeline import BUCKETS, BUCKETS_PER_KEY, ScoreTimeline

# Blank points that stand for the undrawn middle of a long incident, or for a silence.
BLANK_POINTS = 12
AXIS_LABELS = 5


def overview(timeline: ScoreTimeline) -> tuple[Chart, dict[str, Chart]]:
    """The score over the whole run, and a lane for each kind of incident that occurred."""
    size = timeline.n_buckets
    lowest, highest = timeline.lowest[:size], timeline.highest[:size]
    mean, threshold = timeline.means()
    chart = Chart(size, [lowest, highest, threshold])
    chart.spans("shade anomaly", timeline.any_open("anomaly"))
    chart.band("range", lowest, highest)
    chart.line("series", mean)
    chart.line("threshold", threshold)
    chart.bars("restart", np.sign(timeline.restarts))
    times = timeline.earliest[:size] if timeline.is_in_order else np.full(size, np.nan)
    chart.below = _axis(
        chart, times, timeline.first_row + timeline.width * np.arange(size, dtype=float)
    )
    lanes: dict[str, Chart] = {
        kind: Chart(size) for kind in reversed(KINDS) if timeline.any_open(kind).any()
    }
    for kind, lane in lanes.items():
        lane.spans(f"mark {kind}", timeline.any_open(kind))
    return chart, lanes


def key_strip(timeline: ScoreTimeline, slot: int) -> Chart:
    """A key's share of alarms over the run. Where it sent nothing, the strip is blank."""
    size = -(-timeline.n_buckets * BUCKETS_PER_KEY // BUCKETS)
    rows, alarms = timeline.key_rows[slot, :size], timeline.key_alarms[slot, :size]
    chart = Chart(size)
    chart.spans("present", rows > 0)
    chart.bars("bars", np.sqrt(alarms / np.maximum(rows, 1)))
    return chart


class RowCharts:
    """Charts that share their rows, a shaded stretch and the axis.

    `marks` says of each row whether it is shaded, whether it paged, and whether it is left out.
    """

    def __init__(self, table: FloatArray, marks: NDArray[np.bool_], kind: str) -> None:
        self._table, self._marks, self._kind = table, marks, kind

    def reading(
        self, values: FloatArray, lows: FloatArray, highs: FloatArray, limits: Sequence[float] = ()
    ) -> Chart:
        lines = [np.full(len(values), limit) for limit in limits]
        chart = self._frame([values, lows, highs, *lines])
        chart.band("usual", lows, highs)
        for line in lines:
            chart.line("bound", line)
        chart.line("series", values)
        return chart

    def score(self) -> Chart:
        table = self._table
        chart = self._frame([table[:, SCORE], table[:, THRESHOLD]])
        chart.line("threshold", table[:, THRESHOLD])
        chart.line("series", table[:, SCORE])
        chart.dots("alarm", table[:, SCORE], table[:, ALARM] > 0)
        chart.bars("restart", table[:, RESTART])
        return chart

    def _frame(self, values: list[FloatArray]) -> Chart:
        table, kind = self._table, self._kind
        is_wrong, is_page, is_left_out = self._marks.T
        chart = Chart(len(table), values)
        chart.spans(f"shade {kind}", is_wrong)
        chart.spans("break", is_left_out)
        chart.bars(f"paged {kind}", is_page * 1.0)
        chart.above = [chart.label(at, "paged") for at in np.flatnonzero(is_page).tolist()]
        chart.below = _axis(chart, table[:, TIME] + table[:, OFFSET], table[:, ROW])
        return chart


class IncidentCharts(RowCharts):
    def __init__(self, excerpt: Excerpt) -> None:
        self._excerpt, opened, places = excerpt, excerpt.opened, excerpt.places
        is_page = (places == 0) & excerpt.has_page
        marks = np.column_stack([excerpt.is_wrong(), is_page, np.zeros(len(places), bool)])
        blanks = np.flatnonzero(np.diff(places) > 1) + 1
        blank_marks = False, False, True
        if opened.kind == "silent":
            # The silence lies between two rows, and only the time can tell which.
            times, since = excerpt.table[:, TIME], opened.since
            is_before = places < 0 if since is None else times <= since
            blanks, blank_marks = np.repeat(is_before.sum(), 2), (True, False, False)
            marks[:] = False
        blanks = np.repeat(blanks, BLANK_POINTS)
        table = np.insert(excerpt.table, blanks, np.nan, axis=0)
        super().__init__(table, np.insert(marks, blanks, blank_marks, axis=0), opened.kind)

    def feature(self, index: int) -> Chart:
        feature, column = self._excerpt.features[index], FIRST_READING + 3 * index
        values, lows, highs = self._table[:, column : column + 3].T
        if self._kind in LIMITS:
            limits = [limit for limit in (feature.low, feature.high) if limit is not None]
            return self.reading(values, lows, highs, limits)
        if feature.low is not None and feature.high is not None:
            if self._kind == "peer":  # their range is known only at the page
                width = len(values) // 25 + 1
                is_near = np.convolve(self._marks[:, 1], np.ones(width), "same") > 0
                lows, highs = np.where(is_near, [[feature.low], [feature.high]], np.nan)
            elif np.isnan(lows).all():
                lows, highs = np.full((2, len(values)), [[feature.low], [feature.high]])
        return self.reading(values, lows, highs)


def _axis(chart: Chart, times: FloatArray, rows: FloatArray) -> list[ChartLabel]:
    """Rows are evenly spaced, so each label is the time or the number of the row above it."""
    has_times = bool(np.isfinite(times).any())
    known = np.flatnonzero(np.isfinite(times if has_times else rows))
    span = times[known].max().item() - times[known].min().item()
    labels: list[ChartLabel] = []
    for wanted in np.linspace(0, 0.88 * (len(rows) - 1), AXIS_LABELS):  # the last must fit too
        at = int(known[np.abs(known - wanted).argmin()])
        is_near = abs(at - wanted) <= len(rows) / 30
        text = clock(times[at], span, with_date=not labels) if has_times else f"row {rows[at]:,.0f}"
        labels.append(chart.label(at, text if is_near else ""))
    return labels
