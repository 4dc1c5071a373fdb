"""Times in which Prometheus may not have scraped. What they leave out is no key's fault."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags
from .prometheus_api import LOOKBACK_MS, BadQuery, PrometheusApi, Unanswerable
from .promql import Query
from .source import Gap

# After its return, a server may need this long to scrape every target.
FIRST_SCRAPE_SECONDS = 60.0
# A server that has scraped nothing for this long is down.
SCRAPE_MS = 120_000
# A longer range would excuse dead hosts for too long, and is left to `Lulls`.
LONGEST_SPOILED_RANGE_SECONDS = 900.0

Times = NDArray[np.int64]


@dataclass
class Absence:
    last_step: int  # before it
    until: float
    was_down: bool = False  # for certain, as its history shows


class Absences:
    """Times are milliseconds, and `times` are steps in a row."""

    def __init__(self, api: PrometheusApi, queries: Sequence[Query], step: int) -> None:
        self.current: Absence | None = None
        self._api, self._step = api, step
        longest = min(max(q.range_seconds for q in queries), LONGEST_SPOILED_RANGE_SECONDS)
        self._aftermath = 1000 * (FIRST_SCRAPE_SECONDS + longest)

    @property
    def latest(self) -> float:
        """The last time at which the current one can explain a lack of rows."""
        return self.current.until + self._aftermath if self.current else -math.inf

    def note(self, last_step: int) -> None:
        """We have not reached the server since this step."""
        last_step = self.current.last_step if self.current else last_step
        self.current = Absence(last_step, 1000 * time.time())

    def find(self, times: Times, is_empty: Flags, under_way: Absence | None) -> bool:
        """Take up the first stretch of empty steps with no `up` at all, if there was one before."""
        n_earlier = math.ceil(LOOKBACK_MS / self._step) + 1
        steps = int(times[0]) + np.arange(-n_earlier, len(times)) * self._step
        query = f"count(last_over_time(up[{SCRAPE_MS}ms]))"
        try:
            found = self._api.ask(query, int(steps[0]), len(steps)).series
        except (BadQuery, Unanswerable):
            return False
        scraped = steps[~np.isnan(found[0].values)] if found else steps[:0]
        for down in times[is_empty & ~np.isin(times, scraped)].tolist():
            earlier, later = scraped[scraped < down], scraped[scraped > down]
            until = float(later[0] if len(later) else times[-1])
            if len(earlier):
                self.current = Absence(int(earlier[-1]) - SCRAPE_MS, until, was_down=True)
                return True
            if under_way:
                self.current = Absence(under_way.last_step, until, was_down=True)
                return True
        return False

    def spoiled(self, query: Query, times: Times) -> Flags:
        """The steps at which the query's range lacks scrapes, which makes a `rate` dip."""
        if (absence := self.current) and 0 < query.range_seconds <= LONGEST_SPOILED_RANGE_SECONDS:
            scrapes = f"max(count_over_time(up[{query.range_seconds * 1000:.0f}ms]))"
            for _, (usual,) in self._api.ask(scrapes, absence.last_step, 1).series[:1]:
                counts = self._api.ask(scrapes, int(times[0]), len(times)).series
                found = np.nan_to_num(counts[0].values) if counts else np.zeros(len(times))
                # Unless the server was down, one scrape less may be only a matter of timing.
                slack = np.where(absence.was_down & (times < absence.until), 0, min(1, usual / 10))
                return np.asarray((found < usual - slack) & (times > absence.last_step))
        return np.zeros(len(times), bool)

    def gap(self, times: Times, is_lacking: Flags) -> Gap | None:
        """The span that the absence explains. It is over once whole rows come again."""
        if not (absence := self.current):
            return None
        latest, step = self.latest, self._step
        # The first steps may repeat the last samples from before it.
        earliest = max(absence.until, absence.last_step + 4 * step)
        if times[-1] > (latest if is_lacking[-1] else earliest):
            self.current = None
        lacking = times[is_lacking & (times > absence.last_step) & (times <= latest)].tolist()
        return Gap((lacking[0] - step) / 1000, (lacking[-1] + step) / 1000) if lacking else None
