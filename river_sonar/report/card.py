"""One incident as the macro `incident` shows it, in the report and on the live page."""

from __future__ import annotations

import functools
from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np

from ..incidents import Event, Feature
from ..lengths import duration
from ..readers.names import fold
from ..run.messages import count
from . import text
from .charts import IncidentCharts
from .chunk import TIME
from .excerpt import Excerpt, beginning


def reading_name(name: Hashable, rates: Collection[str], has_times: bool = True) -> str:
    """`rates` are the readings that were counters."""
    is_rate = fold(str(name)) in map(fold, rates)
    return text.name(name) + f" (rate per {'second' if has_times else 'row'})" * is_rate


class IncidentCard:
    """`now` is the latest time known, or NaN. `offset` is the wall clock's from UTC by then."""

    def __init__(
        self, excerpt: Excerpt, rates: Collection[str], now: float, offset: float = 0.0
    ) -> None:
        self._excerpt, self._rates, self._now, self._offset = excerpt, rates, now, offset
        self.opened = self._reworded(excerpt.opened)
        self.closed = excerpt.closed and self._reworded(excerpt.closed)
        self.keys = (excerpt.closed or excerpt.opened).keys  # of a group, with any that joined
        self.drawn_key = excerpt.key
        self.features = [self._renamed(feature) for feature in excerpt.features]
        places = excerpt.places
        self.n_left_out = int(np.ptp(places)) + 1 - len(places) if len(places) else 0

    @functools.cached_property
    def charts(self) -> IncidentCharts | None:
        return IncidentCharts(self._excerpt) if len(self._excerpt.table) else None

    @property
    def subject(self) -> str:
        if self.opened.kind == "silent":
            lasted = self.closed.wrong_seconds if self.closed else None
            return f"no rows for {duration(lasted)}" if lasted else "no rows"
        opened = self.opened
        if opened.kind == "forecast" and opened.time is not None:  # its "in 2 hours" is long past
            feature, arrival = opened.features[0], opened.time + (opened.seconds_left or 0)
            limit = feature.low if feature.high is None else feature.high
            return f"{feature.name} was on course to reach {limit:.15g} by {self.moment(arrival)}"
        return self._story(self._excerpt.opened)

    @property
    def ending(self) -> str:
        """How it ended, and by whose doing."""
        closed = self.closed
        if closed is None or closed.dismissed:
            return "dismissed" if closed else ""
        return f"{closed.event} by a person" if closed.by == "person" else closed.outcome

    @property
    def so_far(self) -> str:
        """From the first wrong row to the key's latest, or for a silence until now."""
        excerpt, (start, _) = self._excerpt, beginning(self.opened)
        if self.opened.kind == "silent" and 0 < self._now - start < np.inf:
            return duration(self._now - start)
        if not len(excerpt.table) or excerpt.places[-1] <= 0:
            return ""
        if 0 < (seconds := excerpt.table.item(-1, TIME) - start) < np.inf:
            return duration(seconds)
        n_rows = int(excerpt.places[-1]) + 1 - excerpt.start
        return count(n_rows, "row") if excerpt.has_page else ""

    def moment(self, time: float | None) -> str:
        """On the rows' own wall clock."""
        if time is None:
            return ""
        offset = self._excerpt.offset_near(time)
        return text.moment(time + (self._offset if offset is None else offset))

    def _story(self, event: Event) -> str:
        """Without how long it has lasted, which the card says beside it."""
        return replace(self._reworded(event), wrong_rows=None, wrong_seconds=None).story

    def _reworded(self, event: Event) -> Event:
        """The card names a group's keys itself."""
        return replace(event, keys=(), features=tuple(map(self._renamed, event.features)))

    def _renamed(self, feature: Feature) -> Feature:
        has_times = self._excerpt.opened.time is not None
        return replace(feature, name=reading_name(feature.name, self._rates, has_times))
