"""The report's entry point."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from ..incidents import Event
from ..run.rows import Answers
from ..state.files import replace_file
from .chunk import Chunk
from .findings import Findings
from .page import ReportPage, templates

# Small batches, as from a pipe, wait until there are this many rows to work on at once.
CHUNK_ROWS = 4_096
_HEAD_BYTES = 1_000


class ReportCollector:
    """Gathers a run in bounded memory, and writes it as one HTML page that needs nothing else.

    The page is small whatever the run, and says so wherever one of these caps applies:

    - the score is drawn in at most 1,024 buckets of rows;
    - all incidents are counted and marked, and the latest 100 open and 100 ended are drawn;
    - a drawing has the rows around the start of the fault, its page and its end, as far as the
      recent rows of all keys fit in 48 MB;
    - the 200 keys with most incidents are listed, out of the first 50,000 seen.

    Parameters
    ----------
    title
        The page's heading, such as the name of the file.
    rates
        The readings that are the rates of counters.
    zone
        The clock on which `add_rows` draws all rows. Without it, each is on its own.
    """

    def __init__(
        self,
        *,
        title: str = "Anomaly report",
        rates: Collection[str] = (),
        zone: dt.tzinfo | None = None,
    ) -> None:
        self.title, self._zone = title, zone
        self._findings = Findings(rates)
        self._chunks: list[Chunk] = []
        self._n_waiting = 0
        self._events: list[Event] = []

    def add_rows(self, answers: Answers) -> None:
        """Ranges are drawn as they were at each row if it has them, and else as at the page."""
        if size := len(answers):
            chunk = Chunk.of(answers, self._zone, self._findings.slots_of(answers.keys, size))
            if self._chunks and self._chunks[0].names != chunk.names:
                self._flush()
            self._chunks.append(chunk)
            self._n_waiting += size
        self.add_events(answers.events)

    def add_events(self, events: Iterable[Event]) -> None:
        """Take events that came with no rows, or the open incidents of a run that resumes."""
        self._events += events
        if self._n_waiting + len(self._events) >= CHUNK_ROWS:
            self._flush()

    def render(self) -> str:
        """The page for the rows so far. More rows may follow."""
        self._flush()
        page = ReportPage(self.title, self._findings)
        return templates().get_template("report.html").render(page=page)

    def write(self, path: str | os.PathLike[str]) -> bool:
        """Write the page, and say whether it did. If that fails, an older one is left whole.

        A run with no rows keeps an older page that has the same open incidents, and their charts.
        """
        # A name read from a damaged file may hold a lone surrogate, which UTF-8 cannot encode.
        page = self.render().encode(errors="replace")
        if os.path.isfile(path) and not self._findings.timeline.n_rows:
            with open(path, "rb") as old:
                if ReportPage(self.title, self._findings).digest.encode() in old.read(_HEAD_BYTES):
                    return False
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(page)  # a pipe or a device
        else:
            replace_file(path, [page])
        return True

    def _flush(self) -> None:
        self._findings.add(Chunk.join(self._chunks) if self._chunks else None, self._events)
        self._chunks, self._events, self._n_waiting = [], [], 0
