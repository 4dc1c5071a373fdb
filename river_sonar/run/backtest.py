"""The service of `watch` over stored history, with its pages counted and sent to nobody."""

import heapq
import zlib
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..destinations.labels import key_text
from ..readers import Batch
from ..servers.problems import LiveError, Say
from ..sources.prometheus import Progress, PrometheusSource
from ..sources.source import rows_of
from ..state.journal import Body, Journal
from .ahead import ahead
from .messages import count
from .outages import Outages
from .rows import UNNAMED_TIME
from .run import Run
from .service import POLL_SECONDS, Service, Viewer

# Other budgets are tried on this many keys, so that a large fleet takes little longer.
TRIAL_KEYS = 40
_BUDGET_FACTORS = (0.25, 1, 4)
_MOST_NOISY = 5
_WEEK_SECONDS = 7 * 86_400


class _Tally(Journal):
    """Counts the pages, and hands each event on at once."""

    def __init__(self, show: Callable[[list[Body]], None]) -> None:
        super().__init__()
        self._show = show
        self.keys: Counter[str] = Counter()
        self.readings: Counter[str] = Counter()

    def add(self, events: Iterable[Body], *, again: bool = False) -> list[Body]:
        self._show(taken := super().add(events, again=again))
        for page in (body for body in taken if body["event"] == "opened"):
            keys = page.get("keys") or [page["key"]]
            self.keys.update(key_text(key) for key in keys if key is not None)
            self.readings.update(feature["name"] for feature in page["features"][:1])
        return taken


class _Trial(NamedTuple):
    budget: float | str
    n_rows: int
    n_pages: int


class Fetched(NamedTuple):
    batch: Batch | None
    is_history: bool
    progress: Progress
    trials: dict[float, _Trial]  # by the factor on the budget, up to the end of this window


class Backtest:
    """Give each of `windows` to `judge`, and close it at the end."""

    def __init__(
        self,
        run: Run,
        source: PrometheusSource,
        show: Callable[[list[Body]], None],
        say: Say,
        viewer: Viewer | None,
    ) -> None:
        self._tally, self._source, self._say = _Tally(show), source, say
        self.service = Service(run, source, self._tally, say, viewer=viewer)
        self.windows = ahead(_fetched_and_tried(source, run))
        self._trials: dict[float, _Trial] = {}
        self._now = 0.0
        self._outages = Outages(lambda: self._now)
        self._first = self._last = np.nan  # the times of the rows that could page

    @property
    def n_pages(self) -> int:
        return self.service.n_opened.total()

    def judge(self, window: Fetched | str) -> None:
        """Text is what the source has to say."""
        if isinstance(window, str):
            self._say(window)
            return
        batch, is_history, self._source.progress, self._trials = window
        if not is_history:
            self._page_for_downtime(batch)
        self.service.advance(batch, is_history)
        if batch and batch.seconds is not None and not is_history:
            self._first, self._last = np.fmin(self._first, batch.seconds[0]), batch.seconds[-1]

    def _page_for_downtime(self, batch: Batch | None) -> None:
        """`watch` would have found the server gone, where its history has a gap."""
        run, gap, events = self.service.run, self._source.gap, []
        if batch and batch.seconds is not None:
            self._now = float(batch.seconds[0])
            events = self._outages.end(run.n_rows, event="recovered")
        elif gap and (now := self._source.clock()) and gap.start < now < gap.end:
            self._now = now
            cause = "Prometheus scraped nothing"
            events = self._outages.begin(cause, gap.start, run.n_rows, run.settings.name)
        self.service.publish(events)

    def summary(self) -> list[str]:
        service, run, n_pages = self.service, self.service.run, self.n_pages
        seconds = self._last - self._first + service.source.step
        if not seconds > 0:
            return ["No row lies in the range."]

        def pages(number: int) -> str:
            return f"{count(number, 'page')}, or {number * _WEEK_SECONDS / seconds:,.1f} a week"

        keys = f" of {count(len(run.monitors), 'key')}" if run.is_fleet else ""
        lines = [
            f"Judged {count(service.n_rows, 'row')}{keys}, over {seconds / 86_400:,.1f} days.",
            f"It would have sent {pages(n_pages)}. {len(run.open_incidents):,} would be open.",
        ]
        if n_cold := len(run.monitors) - run.n_ready:
            whose = f" for {count(n_cold, 'key')}" if run.is_fleet else ""
            lines.append(f"The warm-up never ended{whose}, so try a longer range.")
        noisiest = {
            "By kind": service.n_opened,
            "Noisiest keys": self._tally.keys,
            "Noisiest readings": self._tally.readings,
        }
        for title, counts in noisiest.items():
            if most := counts.most_common(_MOST_NOISY):
                lines.append(f"{title}: {', '.join(f'{name} ({n:,})' for name, n in most)}")
        same = self._trials[1]
        scale = service.n_rows / max(1, same.n_rows)
        note = f" (estimated from {TRIAL_KEYS} keys)" * (scale > 1)
        for trial in self._trials.values():
            if trial is not same:
                more = round(scale * (trial.n_pages - same.n_pages))
                budget = str(trial.budget).removesuffix(".0")
                lines.append(f"With --budget {budget}: {pages(max(0, n_pages + more))}{note}.")
        return lines


def _fetched_and_tried(source: PrometheusSource, run: Run) -> Generator[Fetched | str, None, None]:
    # A page changes what is learned after it, so only a run of its own tells a budget's pages.
    trials: dict[float, Service] = {}
    for factor in _BUDGET_FACTORS:
        settings = replace(run.settings, budget=_scaled(run.settings.budget, factor))
        own = Run.new(settings, time=UNNAMED_TIME, keyed=run.is_fleet)
        trials[factor] = Service(own, source, Journal(), lambda message: None)
    said: deque[str] = deque()
    source.problems.say = said.append
    try:
        source.start()
        while not source.is_over:
            is_history, batch = source.is_in_history, source.take(POLL_SECONDS)
            yield from (said.popleft() for _ in range(len(said)))
            sample, counts = batch and _sample(batch), {}
            for factor, trial in trials.items():
                trial.advance(sample, is_history)
                n_pages = trial.n_opened.total()
                counts[factor] = _Trial(trial.run.settings.budget, trial.n_rows, n_pages)
            yield Fetched(batch, is_history, source.progress, counts)
    except LiveError:
        yield from list(said)
        raise
    finally:
        source.stop()


def _scaled(budget: float | str, factor: float) -> float | str:
    if not isinstance(budget, str):
        return budget * factor
    pages, _, length = budget.partition("/")
    return f"{float(pages) * factor:g}/{length}"


def _sample(batch: Batch) -> Batch:
    """The rows of a few keys, chosen by chance and alike in each batch."""
    if len(keys := set(batch.keys or ())) <= TRIAL_KEYS:
        return batch
    chosen = set(heapq.nsmallest(TRIAL_KEYS, keys, lambda key: zlib.crc32(repr(key).encode())))
    is_chosen = np.fromiter(map(chosen.__contains__, batch.keys or ()), bool, len(batch))
    return rows_of(batch, np.flatnonzero(is_chosen))
