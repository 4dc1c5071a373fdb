"""Rows from Prometheus: one for each key and step, with a reading for each query."""

import queue
import threading
import time
from collections.abc import Sequence

import numpy as np

from ..readers import Batch
from ..readers.results import Floats
from ..records import Fields, Record
from ..servers.endpoints import Endpoint
from ..servers.http import TooMuch
from ..servers.problems import OUTAGE, LiveError, Problems, Say
from ..servers.times import time_text
from .promql import BadQuery, Prometheus, Query, Series, Unanswerable
from .source import Key, batch_of

DEFAULT_STEP_SECONDS = 60.0
# A scrape is stamped when it starts, and stored only when it ends.
DEFAULT_DELAY_SECONDS = 10.0
# A window of history is about this many points of each query. Prometheus refuses 11,000 steps.
WINDOW_POINTS = 500_000
MOST_STEPS = 10_000
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 10.0


class PrometheusSource:
    """Fetches in a thread, a window ahead. Times are milliseconds, on multiples of the step."""

    may_cause_gaps = needs_save = False

    def __init__(
        self,
        endpoint: Endpoint,
        queries: Sequence[Query],
        key_labels: Sequence[str],
        say: Say,
        *,
        step: float | None = None,
        backfill: float | None = None,
        delay: float | None = None,
        saved: Fields | None = None,
    ) -> None:
        self.problems = Problems(say)
        self.n_skipped = 0
        self._say = say
        self._queries = queries
        self._names = tuple(query.name for query in queries)
        if len(set(self._names)) < len(queries):
            raise LiveError("Two queries have the same name. Give each its own: NAME=PROMQL.")
        self._key_labels = key_labels
        self._is_new = saved is None
        self._step = _step_of(step, saved)
        self._delay = min(self._step / 1000, DEFAULT_DELAY_SECONDS) if delay is None else delay
        if saved is None:
            self._first_live = self._latest()
            self._next = self._first_live - int((backfill or 0) * 1000 // self._step) * self._step
            self._next = max(self._next, 2 * self._step)
        else:
            self._first_live, self._next = saved.integer("first_live"), saved.integer("next")
        self._server = Prometheus(endpoint, self._step, self.problems)
        self._n_series = 0  # in the widest answer of the last window
        self._most_steps = MOST_STEPS
        self._has_found_nothing = False
        self._windows: queue.Queue[tuple[Batch | None, int]] = queue.Queue(maxsize=1)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._fetch_for_ever, daemon=True)

    @property
    def is_in_history(self) -> bool:
        return self._next < self._first_live

    @property
    def is_caught_up(self) -> bool:
        return not self.is_in_history and self._next >= self._latest() - self._step

    @property
    def lag(self) -> float:
        return max(0.0, time.time() - (self._next - self._step) / 1000)

    def start(self) -> None:
        try:
            self._try_queries()
        except LiveError as error:
            # A service that has run before has pages to deliver, and may boot before its server.
            if self._is_new or isinstance(error, BadQuery):
                raise
            self.problems.report(OUTAGE, str(error))
        if not self.is_caught_up:
            doing = "Learning the history" if self.is_in_history else "Catching up"
            self._say(f"{doing} since {time_text(self._next / 1000)}.")
        self._thread.start()

    def take(self, wait: float) -> Batch | None:
        try:
            batch, self._next = self._windows.get(timeout=wait)
        except queue.Empty:
            if not self._thread.is_alive():
                raise LiveError(f"Reading from {self._server.endpoint} has stopped.") from None
            return None
        self._has_found_nothing &= batch is None
        if self._has_found_nothing and not self.is_in_history:
            raise self._nothing_found()
        return batch

    def clock(self) -> float | None:
        if self.is_in_history:
            return None
        return (self._latest() if self.problems.outage else self._next - self._step) / 1000

    def stop(self) -> None:
        self._stopping.set()

    def record(self) -> Record:
        return {"step": self._step, "next": self._next, "first_live": self._first_live}

    def acknowledge(self, position: Record) -> None:
        """Prometheus keeps its history by itself."""

    def close(self) -> None:
        pass

    def _latest(self) -> int:
        return int((time.time() - self._delay) * 1000) // self._step * self._step

    def _try_queries(self) -> None:
        """Find at the start what is wrong with a query, while someone is there to mend it."""
        now = int(time.time() * 1000)
        for query in self._queries:
            found = self._server.ask(query.text, now, 1)
            self._n_series = max(self._n_series, len(found))
            if not found:
                self._mention_empty(query)
            if doubts := self._by_key(query, found)[1]:
                raise BadQuery(doubts[0])
        self._has_found_nothing = self._is_new and not self._n_series
        if self._has_found_nothing and not self.is_in_history:
            raise self._nothing_found()

    def _mention_empty(self, query: Query) -> None:
        self.problems.warn_once(f"The answer to {query.text!r} is empty: no series matches it now.")

    def _nothing_found(self) -> LiveError:
        return LiveError(
            f"{self._server.endpoint} has no data for any query. Check the metrics' names and "
            "labels, and that their targets are up."
        )

    def _fetch_for_ever(self) -> None:
        start, pause = self._next, FIRST_RETRY_SECONDS
        while not self._stopping.is_set():
            n_steps = self._steps_to_ask(start)
            if n_steps <= 0:
                self._stopping.wait(min(1.0, start / 1000 + self._delay - time.time()))
                continue
            try:
                batch = self._fetch(start, n_steps)
            except LiveError as error:
                if isinstance(error, TooMuch) and n_steps > 1:
                    self._most_steps = max(1, n_steps // 4)
                    continue
                self.problems.report(OUTAGE, str(error))
                self._stopping.wait(pause)
                pause = min(2 * pause, LAST_RETRY_SECONDS)
                continue
            self.problems.clear(OUTAGE, f"{self._server.endpoint} answers again.")
            start, pause = start + n_steps * self._step, FIRST_RETRY_SECONDS
            self._most_steps = min(MOST_STEPS, self._most_steps * 3 // 2 + 1)
            self._windows.put((batch, start))

    def _steps_to_ask(self, start: int) -> int:
        last = self._first_live - self._step if start < self._first_live else self._latest()
        fitting = max(1, WINDOW_POINTS // max(1, self._n_series))
        return min((last - start) // self._step + 1, fitting, self._most_steps)

    def _fetch(self, start: int, n_steps: int) -> Batch | None:
        columns: list[dict[Key, Floats]] = []
        n_series = 0
        for query in self._queries:
            try:
                found = self._server.readings(query.text, start, n_steps)
            except Unanswerable as error:
                if n_steps > 1:
                    raise
                # It would fail on this step for ever, and hold up every later one.
                self.problems.warn_once(f"{error} Its reading is left out wherever that happens.")
                self.n_skipped += 1
                columns.append({})
                continue
            column, doubts = self._by_key(query, found)
            for doubt in doubts:
                self.problems.warn_once(f"{doubt} Until then, those readings are left out.")
            if not found and start + n_steps * self._step > self._latest():
                self._mention_empty(query)
            self.n_skipped += len(doubts)
            columns.append(column)
            n_series = max(n_series, len(found))
        self._n_series = n_series or self._n_series

        keys = sorted({key for column in columns for key in column})
        places = {key: place for place, key in enumerate(keys)}
        table = np.full((len(columns), len(keys), n_steps), np.nan)
        for readings, column in zip(table, columns, strict=True):
            for key, values in column.items():
                readings[places[key]] = values
        steps, owners = np.nonzero(~np.isnan(table).all(axis=0).T)
        if not len(steps):
            return None
        row_keys = [keys[owner] for owner in owners.tolist()] if self._key_labels else None
        seconds = (start + steps * self._step) / 1000
        return batch_of(self._names, table.T[steps, owners], seconds, row_keys)

    def _by_key(self, query: Query, found: list[Series]) -> tuple[dict[Key, Floats], list[str]]:
        """Each key's values, and why some are left out. Series that take turns are joined."""
        groups: dict[Key, list[Series]] = {}
        doubts = []
        for series in found:
            if lacking := [label for label in self._key_labels if label not in series.labels]:
                doubts.append(
                    f"A series of {query.text!r} has no label {lacking[0]!r} for --key. Its labels "
                    f"are: {', '.join(series.labels) or 'none'}. Change the query or the key."
                )
            else:
                key = tuple(series.labels[label] for label in self._key_labels)
                groups.setdefault(key, []).append(series)
        column = {}
        for key, group in groups.items():
            column[key] = group[0].values
            if len(group) > 1:
                stack = np.array([series.values for series in group])
                clash = (~np.isnan(stack)).sum(axis=0) > 1
                column[key] = np.where(clash, np.nan, np.fmax.reduce(stack))
                if clash.any():
                    doubts.append(_several(query, group))
        return column, doubts


def _several(query: Query, group: list[Series]) -> str:
    first, second = group[0].labels, group[1].labels
    label = min((name for name, _ in first.items() ^ second.items()), default="LABEL")
    return (
        f"{query.text!r} gives several series for one model, which differ in {label!r}. "
        f"Pass --key {label}, or join them in the query with sum or max."
    )


def _step_of(seconds: float | None, saved: Fields | None) -> int:
    step = max(1, round((seconds or DEFAULT_STEP_SECONDS) * 1000))
    if saved is None:
        return step
    before = saved.integer("step", 1)
    if seconds and step != before:
        raise LiveError(
            f"--step contradicts the saved state, which was made with --step {before / 1000:g}s. "
            "Leave the option out, or start again with a new state file."
        )
    return before
