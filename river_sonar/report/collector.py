"""The report's entry point."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..filters.result import MonitorResult
from ..incidents import Event
from ..incidents.batch import CheckedRows, check_keys
from ..state.files import replace_file
from .charts import incident_charts
from .chunk import Chunk
from .findings import Findings
from .page import render_page

# Small batches, as from a pipe, wait until there are this many rows to work on at once.
CHUNK_ROWS = 4_096


class ReportCollector:
    """Gathers a run in bounded memory, and writes it as one HTML page that needs nothing else.

    The page is small whatever the run, and says so wherever one of these caps applies:

    - the score is drawn in at most 1,024 buckets of rows, each with its highest score;
    - all incidents are counted and marked, and the latest 100 open and 100 ended are drawn;
    - a drawing has up to 290 rows, of which 90 come before the incident, or fewer where the recent
      rows of all keys would not fit in 48 MB;
    - the 200 keys with most incidents are listed, out of the first 50,000 seen.

    Parameters
    ----------
    title
        The page's heading, such as the name of the file.

    Examples
    --------
    >>> import numpy as np
    >>> from river_sonar.incidents import IncidentTracker

    >>> readings = np.random.default_rng(0).normal(size=(600, 1))
    >>> readings[300:] = np.nan
    >>> no, ones = np.zeros(600, dtype=bool), np.ones(600)
    >>> result = MonitorResult(ones / 2, ones, no, no, ones, no, {}, {})
    >>> events = IncidentTracker().update(["flow"], readings, result)

    >>> report = ReportCollector(title="pump.csv")
    >>> report.update(["flow"], readings, result, events)
    >>> "still open" in report.render()
    True
    """

    def __init__(self, *, title: str = "Anomaly report") -> None:
        self.title = title
        self._findings = Findings()
        self._next_row: int | None = None
        self._chunks: list[Chunk] = []
        self._n_waiting = 0
        self._offset = 0.0
        self._events: list[Event] = []

    def update(
        self,
        names: Sequence[Hashable],
        readings: ArrayLike,
        result: MonitorResult,
        events: Iterable[Event],
        *,
        times: ArrayLike | None = None,
        rows: ArrayLike | None = None,
        keys: Sequence[Hashable] | NDArray[Any] | None = None,
        offsets: ArrayLike | None = None,
    ) -> None:
        """Take a batch, with the same arguments as the tracker had, and the events it returned.

        `rows` must rise. A resumed tracker counts on from its saved state, so pass `rows` to both.
        `offsets` has the seconds by which each row's wall clock is ahead of UTC. Expected ranges
        are drawn as they were at each row if `result` has them, and else as they were at the page.
        """
        batch = CheckedRows(names, readings, result, times, rows, first_row=self._next_row or 0)
        keys = None if keys is None else check_keys(keys, batch.size)
        if batch.size:
            goes_back = self._next_row is not None and batch.row(0) < self._next_row
            if goes_back or (batch.rows[1:] <= batch.rows[:-1]).any():
                raise ValueError("rows must rise from each row to the next, across batches too.")
            ahead = np.nan_to_num(np.broadcast_to(0.0 if offsets is None else offsets, batch.size))
            chunk = Chunk.of(batch, result, self._findings.slots_of(keys, batch.size), ahead)
            if self._chunks and self._chunks[0].names != chunk.names:
                self._flush()
            self._chunks.append(chunk)
            self._n_waiting += batch.size
            self._next_row = batch.row(-1) + 1
            if batch.times is not None and len(self._findings.offsets) < 2:
                known = ahead[np.isfinite(batch.times)]
                self._findings.offsets.update((known.min(), known.max()) if len(known) else ())
            if not self._findings.timeline.n_rows and len(self._chunks) == 1:
                self._events = [_shifted(event, ahead[0]) for event in self._events]
            events = list(events)
            at = np.searchsorted(batch.rows, [event.row for event in events]).clip(
                0, batch.size - 1
            )
            self._events += map(_shifted, events, ahead[at])
            self._offset, events = float(ahead[-1]), ()
        self.add_events(events)

    def add_events(self, events: Iterable[Event]) -> None:
        """Take events that came with no rows.

        These are the events of a tracker's `accept` and `forget`, and, before the first batch of a
        resumed run, its `open_incidents`.
        """
        self._events += (_shifted(event, self._offset) for event in events)
        if self._n_waiting + len(self._events) >= CHUNK_ROWS:
            self._flush()

    def render(self) -> str:
        """The page for the rows so far. More rows may follow."""
        self._flush()
        return render_page(self.title, self._findings)

    def charts(self, id: str) -> str | None:
        """The HTML of one incident's charts, for `style.css`. None if it is not drawn."""
        self._flush()
        excerpt = self._findings.excerpts.get(id)
        return None if excerpt is None else incident_charts(excerpt)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file. If that fails, an older one there is left whole."""
        # A name read from a damaged file may hold a lone surrogate, which UTF-8 cannot encode.
        page = self.render().encode(errors="replace")
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(page)  # a pipe or a device
        else:
            replace_file(path, [page])

    def _flush(self) -> None:
        self._findings.add(Chunk.join(self._chunks) if self._chunks else None, self._events)
        self._chunks, self._events, self._n_waiting = [], [], 0


def _shifted(event: Event, offset: float) -> Event:
    if not offset:
        return event
    time, since = (None if own is None else own + offset for own in (event.time, event.since))
    return replace(event, time=time, since=since)
