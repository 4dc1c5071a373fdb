"""The charts on a key's own page: each reading against its range, over the key's latest rows."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..incidents.incident import Incident
from ..report.chart import Chart
from ..report.charts import BLANK_POINTS, RowCharts
from ..report.chunk import FIRST_READING, TIME, Chunk, Expected
from .census import OVERDUE_SPACINGS

MOST_ROWS = 600
MOST_READINGS = 40

LimitsByReading = Mapping[Any, Sequence[float | None]]


class Figure(NamedTuple):
    name: Hashable
    value: float  # the latest, and the range that was expected of it
    low: float
    high: float
    limits: list[float]
    chart: Chart


class KeyCharts:
    def __init__(self, rows: Chunk, incidents: Sequence[Incident], limits: LimitsByReading) -> None:
        rows = rows.last(MOST_ROWS)
        self._incidents, self._limits = incidents, limits
        is_known = np.isfinite(rows.table[:, FIRST_READING:]).sum(axis=0) > 0
        names = [name for name, known in zip(rows.names, is_known.tolist(), strict=True) if known]
        # The order is that of the columns, but that the readings of open incidents come first.
        wrong = {f.name for one in incidents if not one.ended for f in one.opened.features}
        readings = (name for name in names if not isinstance(name, Expected))
        self.names = sorted(readings, key=lambda name: name not in wrong)

        gaps = np.diff(rows.table[:, TIME])
        usual = np.median(gaps[gaps > 0]) if (gaps > 0).any() else np.inf
        blanks = np.repeat(np.flatnonzero(gaps > OVERDUE_SPACINGS * usual)[-10:] + 1, BLANK_POINTS)
        self._is_blank = np.insert(np.zeros(len(rows.table), bool), blanks, True)
        self._rows = Chunk(rows.names, np.insert(rows.table, blanks, np.nan, axis=0), rows.slots)

    def readings(self) -> Iterator[Figure]:
        everywhere = np.arange(len(self._rows.table))
        for name in self.names[:MOST_READINGS]:
            table = self._rows.select(everywhere, [name, Expected(name, 0), Expected(name, 1)])
            values, lows, highs = cells = table[:, FIRST_READING:].T
            limits = [limit for limit in self._limits.get(name, ()) if limit is not None]
            # A limit that is far away would flatten the reading.
            low, high = np.nanmin(cells), np.nanmax(cells)
            near = [x for x in limits if low - 3 * (high - low) <= x <= high + 3 * (high - low)]
            chart = self._charts(name).reading(values, lows, highs, near)
            value, low, high = cells[:, np.flatnonzero(np.isfinite(values))[-1]].tolist()
            yield Figure(name, value, low, high, limits, chart)

    def score(self) -> Chart:
        return self._charts(None).score()

    def _charts(self, name: Hashable) -> RowCharts:
        """The shading is for the incidents that are about this reading, or for all."""
        times = self._rows.table[:, TIME]
        is_wrong, no = np.zeros((2, len(times)), bool)
        for incident in self._incidents:
            opened, ended = incident.opened, incident.ended
            is_about = name is None or any(feature.name == name for feature in opened.features)
            if is_about and opened.since is not None and opened.kind != "silent":
                length = (ended.wrong_seconds or 0.0) if ended else np.inf
                is_wrong |= (opened.since <= times) & (times <= opened.since + length)
        marks = np.column_stack([is_wrong, no, self._is_blank])
        return RowCharts(self._rows.table, marks, "anomaly")
