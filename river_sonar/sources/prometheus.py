"""Rows from Prometheus: one for each key and step, with a reading for each query."""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Iterator, Sequence

from ..readers import Batch
from ..records import Fields, Record
from ..servers.endpoints import Endpoint
from ..servers.http import Busy, TooMuch
from ..servers.problems import OUTAGE, LiveError, Problems
from ..times import time_text
from .prometheus_api import BadQuery, PrometheusApi
from .prometheus_planned import PlannedQuery
from .prometheus_rows import LimitsByName, RowFetcher, Steps
from .promql import Query
from .source import Gap

DEFAULT_STEP_SECONDS = 60.0
# A scrape is stamped when it starts, and stored only when it ends.
DEFAULT_DELAY_SECONDS = 10.0
# A window of history is about this many points of each query. Prometheus refuses 11,000 steps.
WINDOW_POINTS = 500_000
MOST_STEPS = 10_000
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 10.0
# Steps with a partial answer are asked for again for this long. Then the rest must be watched.
PARTIAL_SECONDS = 600.0
LAG_CHECK_SECONDS = 60.0
LONGEST_LAG_SECONDS = 3600.0

Progress = tuple[int, int, int, int, float, Gap | None]


class PrometheusSource:
    """Fetches in a thread, a window ahead. Times are milliseconds, on multiples of the step.

    With a `span`, in seconds, it gives those steps as if they were live, and then `is_over`.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        queries: Sequence[Query],
        key_labels: Sequence[str],
        problems: Problems,
        *,
        step: float | None = None,
        backfill: float | None = None,
        delay: float | None = None,
        planned: PlannedQuery | None = None,
        saved: Fields | None = None,
        span: tuple[float, float] | None = None,
        limits: LimitsByName | None = None,
    ) -> None:
        self.problems, self._span = problems, span
        self.gap: Gap | None = None
        self._is_new = saved is None
        self._step = _step_of(step, saved)
        self.step = self._step / 1000
        self._delay = min(self.step, DEFAULT_DELAY_SECONDS) if delay is None else delay
        self._server_lag, self._lag_check_due = 0.0, 0.0
        self._backfill = int((backfill or 0) * 1000 // self._step) * self._step
        self._api = PrometheusApi(endpoint, self._step, problems)
        self._fetcher = RowFetcher(
            self._api, queries, key_labels, self._step, problems, planned, limits
        )
        if saved is None:
            self._begin_now()
        else:
            self._first = self._last = 0  # only a span has them
            self._next = saved.integer("next")
            is_from_backtest = saved.is_none("first_live")
            self._first_live = self._latest() if is_from_backtest else saved.integer("first_live")
        self._most_steps = MOST_STEPS
        self._partial_since: float | None = None
        self._has_found_nothing = False
        self._windows: queue.Queue[Steps] = queue.Queue(maxsize=1)
        self._pieces: Iterator[Steps] = iter(())
        self._failure = LiveError(f"Reading from {endpoint} has stopped.")
        self._stopping = threading.Event()

    @property
    def n_skipped(self) -> int:
        return self._fetcher.n_skipped

    @property
    def is_in_history(self) -> bool:
        return self._next < self._first_live

    @property
    def is_caught_up(self) -> bool:
        return not self.is_in_history and self._next >= self._latest() - self._step

    @property
    def is_over(self) -> bool:
        return self._span is not None and self._next > self._last

    @property
    def share_taken(self) -> float:
        """Of the span, and the history before it."""
        return (self._next - self._first) / (self._last + self._step - self._first)

    @property
    def lag(self) -> float:
        return max(0.0, time.time() - (self._next - self._step) / 1000)

    @property
    def progress(self) -> Progress:
        """What a copy of this source needs, to tell of rows that were taken from this one."""
        return self._first, self._first_live, self._last, self._next, self._server_lag, self.gap

    @progress.setter
    def progress(self, other: Progress) -> None:
        self._first, self._first_live, self._last, self._next, self._server_lag, self.gap = other

    def probe(self) -> None:
        if not self._fetcher.try_queries(int(time.time() * 1000), must_fit_keys=True):
            raise self._no_data()

    def start(self) -> None:
        self._check_lag()
        if self._is_new:
            self._begin_now()
        elif not self.is_in_history:
            self._fetcher.absences.note(self._next - self._step)
        try:
            moment = self._last if self._span else int(time.time() * 1000)
            may_have_data = self._fetcher.try_queries(moment, must_fit_keys=self._is_new)
            self._has_found_nothing = self._is_new and not may_have_data
        except LiveError as error:
            # A service that has run before has pages to deliver, and may boot before its server.
            if isinstance(error, BadQuery) or (self._is_new and not isinstance(error, Busy)):
                raise
            if not self._span:
                self.problems.report(OUTAGE, str(error))
        self._refuse_if_empty()
        if not (self.is_caught_up or self._span):
            doing = "Learning the history" if self.is_in_history else "Catching up"
            self.problems.say(f"{doing} since {time_text(self._next / 1000)}.")
        # A short first window gives the model work while the next is fetched.
        self._most_steps = max(1, min(self._most_steps, self._fitting_steps() // 4))
        # Made only now, since one made before a fork would count as stopped.
        self._thread = threading.Thread(target=self._fetch_for_ever, daemon=True)
        self._thread.start()

    def take(self, wait: float) -> Batch | None:
        if (piece := next(self._pieces, None)) is None:
            try:
                piece = self._windows.get(timeout=wait)
            except queue.Empty:
                if not self._thread.is_alive() and self._windows.empty():
                    raise self._failure from None
                return None
            if not self.is_in_history:
                self._pieces = piece.cut_at_empty_steps(self._next, self._step)
                piece = next(self._pieces)
        batch, self._next, gap, _ = piece
        if gap:
            goes_on = self.gap and gap.start <= self.gap.end
            self.gap = Gap(self.gap.start, gap.end) if self.gap and goes_on else gap
        self._has_found_nothing &= batch is None
        self._refuse_if_empty()
        return batch

    def clock(self) -> float | None:
        if self.is_in_history or self.problems.outage:
            return None
        return (self._next - self._step) / 1000

    def stop(self) -> None:
        self._stopping.set()

    def record(self) -> Record:
        first_live = None if self._span else self._first_live
        return {"step": self._step, "next": self._next, "first_live": first_live}

    def acknowledge(self, position: Record) -> None:
        """Prometheus keeps its history by itself."""

    def close(self) -> None:
        pass

    def _begin_now(self) -> None:
        self._first_live = self._last = self._latest()
        if self._span:
            self._first_live = math.ceil(round(self._span[0] * 1000) / self._step) * self._step
            if self._first_live > self._last:
                raise LiveError("No step lies between --from and --until, or the present.")
        self._first = self._next = max(self._first_live - self._backfill, 2 * self._step)

    def _latest(self) -> int:
        now = min(time.time() - self._full_delay(), self._span[1] if self._span else math.inf)
        return round(now * 1000) // self._step * self._step

    def _seconds_until(self, step: int) -> float:
        return step / 1000 + self._full_delay() - time.time()

    def _full_delay(self) -> float:
        return max(self._delay, self._server_lag + min(self._delay, 1.0))

    def _check_lag(self) -> None:
        if time.monotonic() < self._lag_check_due:
            return
        try:
            lag = self._api.lag()
        except LiveError:
            return  # the queries that follow will tell what is wrong
        self._server_lag = lag if 0 < lag < LONGEST_LAG_SECONDS else 0.0
        self._lag_check_due = time.monotonic() + LAG_CHECK_SECONDS

    def _refuse_if_empty(self) -> None:
        if self._has_found_nothing and (self.is_over if self._span else not self.is_in_history):
            raise self._no_data()

    def _no_data(self) -> LiveError:
        return LiveError(
            f"{self._api.endpoint} has no data for any query. Check the metrics' names and "
            "labels, and that their targets are up."
        )

    def _fetch_for_ever(self) -> None:
        start, pause = self._next, FIRST_RETRY_SECONDS
        while not self._stopping.is_set():
            if start <= self._latest():
                self._check_lag()
            if (n_steps := self._steps_to_ask(start)) <= 0:
                if self._span:
                    return
                self._stopping.wait(min(1.0, self._seconds_until(start)))
                continue
            try:
                steps = self._fetch(start, n_steps)
            except LiveError as error:
                if isinstance(error, TooMuch) and n_steps > 1:
                    self._most_steps = max(1, n_steps // 4)
                    continue
                if not self._span:
                    self.problems.report(OUTAGE, str(error))
                    if start >= self._first_live:
                        self._fetcher.absences.note(start - self._step)
                elif pause == LAST_RETRY_SECONDS:
                    self._failure = error
                    return
                self._stopping.wait(pause)
                pause = min(2 * pause, LAST_RETRY_SECONDS)
                continue
            self.problems.clear(OUTAGE, f"{self._api.endpoint} answers again.")
            start, pause = steps.end, FIRST_RETRY_SECONDS
            self._most_steps = min(MOST_STEPS, self._most_steps * 3 // 2 + 1)
            while not self._stopping.is_set():
                with contextlib.suppress(queue.Full):
                    self._windows.put(steps, timeout=1.0)
                    break

    def _steps_to_ask(self, start: int) -> int:
        last = self._last if self._span else self._latest()
        if start < self._first_live:
            last = min(last, self._first_live - self._step)
        return min((last - start) // self._step + 1, self._fitting_steps(), self._most_steps)

    def _fitting_steps(self) -> int:
        points = WINDOW_POINTS // 2 if self._span else WINDOW_POINTS  # two processes hold them
        return max(1, points // max(1, self._fetcher.n_series))

    def _fetch(self, start: int, n_steps: int) -> Steps:
        is_present = start + n_steps * self._step >= max(self._latest(), self._first_live + 1)
        is_stored = self._span or start < self._first_live
        fetch = self._fetcher.fetch_stored if is_stored else self._fetcher.fetch
        steps = fetch(start, n_steps, is_present=is_present)
        if not steps.partial:
            self._partial_since = None
            self.problems.clear("partial_answers", f"{self._api.endpoint} answers in full again.")
            return steps
        problem = f"{self._api.endpoint} gives only partial answers: {steps.partial}."
        self._partial_since = self._partial_since or time.monotonic()
        if time.monotonic() < self._partial_since + PARTIAL_SECONDS:
            raise LiveError(problem)
        self.problems.report("partial_answers", f"{problem} Only that part is watched.")
        return steps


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
