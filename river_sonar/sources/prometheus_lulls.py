"""Past minutes in which Prometheus missed scrapes, which a long range or an offset meets later."""

import contextlib
import time

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Flags, FloatArray
from .prometheus_absences import SCRAPE_MS, Times
from .prometheus_api import LOOKBACK_MS, BadQuery, PrometheusApi, Unanswerable
from .promql import Query

_MINUTE = 60_000
_MINUTES_AT_ONCE = 720
# What is read before the earliest time that a query reaches, to see what is usual.
_MARGIN = 720 * _MINUTE
_SCRAPES = "max(count_over_time(up[59999ms]))"


class Lulls:
    """They are found in the server's samples of `up`, so a restart forgets none.

    Times are milliseconds. `reach` is how far any query looks back.
    """

    def __init__(self, api: PrometheusApi, reach: float) -> None:
        self._api, self._reach = api, int(reach)
        self._next: int | None = None
        self._minutes, self._counts = np.zeros(0), np.zeros(0)  # of those that have any scrapes
        self._starts, self._ends = np.zeros(0), np.zeros(0)
        self._pause = float(_MINUTE)  # between two of those, as a rule
        self.silent_since = np.inf  # if the server has scraped nothing after this time

    def read_for(self, times: Times) -> None:
        earliest = (int(times[0]) - self._reach - _MARGIN) // _MINUTE * _MINUTE
        settled = max(int(times[-1]), int(1000 * time.time()) - SCRAPE_MS)
        last = min(int(times[-1]) + SCRAPE_MS, settled)
        self._next = self._next or max(_MINUTE, earliest)
        while (n_minutes := min(_MINUTES_AT_ONCE, (last - self._next) // _MINUTE + 1)) > 0:
            with contextlib.suppress(BadQuery, Unanswerable):
                for _, counts in self._api.ask(_SCRAPES, self._next, n_minutes, _MINUTE).series:
                    (scraped,) = np.nonzero(counts > 0)
                    self._minutes = np.append(self._minutes, self._next + scraped * _MINUTE)
                    self._counts = np.append(self._counts, counts[scraped])
            self._next += n_minutes * _MINUTE
        is_silent = self.silent_since == self._minutes[-1:].max(initial=0)
        if is_silent and self._api.ask(_SCRAPES, last, 1).series:
            # It is back, and the steps before this minute is over must know that.
            self._minutes = np.append(self._minutes, self._next)
            self._counts = np.append(self._counts, self._counts[-1])
            self._next += _MINUTE
        kept = slice(max(0, int(np.searchsorted(self._minutes, earliest)) - 60), None)
        self._minutes, self._counts = self._minutes[kept], self._counts[kept]
        if len(self._minutes) > 1:
            self._find(self._minutes, self._counts, self._next - _MINUTE)

    def touch(self, starts: Times, ends: Times) -> Flags:
        """Whether each of these spans overlaps a lull."""
        n_begun = np.searchsorted(self._starts, ends)
        return np.asarray(n_begun > np.searchsorted(self._ends, starts))

    def spoil(self, query: Query, times: Times) -> Flags:
        """The steps at which a lull makes the query's value wrong."""
        is_wrong = np.zeros(len(times), bool)
        for far, near in query.fragile_spans:
            is_wrong |= self.touch(times - int(1000 * far), times - int(1000 * near))
        return is_wrong

    def share_scraped(self, starts: Times, ends: Times) -> FloatArray:
        """Of each of these spans, to about a minute. Never 0."""
        n_minutes = np.diff(np.searchsorted(self._minutes, [starts, ends], "right"), axis=0)[0]
        return np.asarray(np.minimum(1, np.maximum(1, n_minutes) * self._pause / (ends - starts)))

    def _find(self, minutes: FloatArray, counts: FloatArray, last: int) -> None:
        pauses = np.diff(minutes)
        usual = self._pause = float(np.quantile(pauses, 0.9, method="lower"))
        nearby = sliding_window_view(np.pad(counts, 2), 5).max(axis=1)
        thin = minutes[(counts < np.quantile(counts, 0.1)) & (counts < nearby)]
        (long,) = np.nonzero(pauses > 1.5 * usual)
        self.silent_since = minutes[-1] if last - minutes[-1] > 1.5 * usual else np.inf
        # Samples may be pushed to a server that scrapes no more, so that lull has an end too.
        starts = [*thin, *minutes[long], self.silent_since]
        ends = [*thin, *minutes[long + 1], self.silent_since + 2 * LOOKBACK_MS]
        self._starts, self._ends = np.sort(starts) - _MINUTE - usual, np.sort(ends) + 2 * usual
