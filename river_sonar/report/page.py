"""What the templates show. They escape all of it, so nothing here writes HTML."""

from __future__ import annotations

import functools
import hashlib
import heapq
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..incidents import Event, Feature
from ..lengths import duration
from ..readers.names import fold
from . import charts, text
from .chart import Chart
from .chunk import TIME
from .excerpt import Excerpt
from .findings import Findings, beginning, keys_of
from .timeline import MAX_KEYS

if TYPE_CHECKING:
    import jinja2

MAX_LISTED_KEYS = 200


@functools.cache
def templates() -> jinja2.Environment:
    """The report's templates and macros. Other pages add theirs with `overlay`."""
    import jinja2  # most runs draw no page

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"name": text.name, "number": text.number, "plural": text.plural}
    environment.filters |= {"moment": text.moment, "whole": "{:,}".format}
    return environment


class IncidentCard:
    """One incident, in the words of its page brought up to date."""

    def __init__(self, excerpt: Excerpt, findings: Findings) -> None:
        self._excerpt, self._findings = excerpt, findings
        self.opened = self._reworded(excerpt.opened)
        self.closed = excerpt.closed and self._reworded(excerpt.closed)
        self.keys = (excerpt.closed or excerpt.opened).keys  # of a group, with any that joined
        self.features = [self._as_rate(feature) for feature in excerpt.features]
        self.charts = charts.IncidentCharts(excerpt) if len(excerpt.table) else None
        self.is_from_earlier_run = excerpt.opened.row < findings.timeline.first_row
        places = excerpt.places
        self.n_left_out = int(np.ptp(places)) + 1 - len(places) if len(places) else 0

    @property
    def subject(self) -> str:
        if self.opened.kind == "silent":
            lasted = self.closed.wrong_seconds if self.closed else None
            return f"no rows for {duration(lasted)}" if lasted else "no rows"
        return replace(self.opened, wrong_rows=None, wrong_seconds=None).story

    @property
    def so_far(self) -> str:
        """From the first wrong row to the key's latest."""
        excerpt, (start, _) = self._excerpt, beginning(self.opened)
        if not len(excerpt.table) or excerpt.places[-1] <= 0:
            return ""
        if 0 < (seconds := excerpt.table.item(-1, TIME) - start) < np.inf:
            return duration(seconds)
        n_rows = int(excerpt.places[-1]) + 1 - excerpt.start
        return text.plural(n_rows, "row") if excerpt.has_page else ""

    def moment(self, time: float | None) -> str:
        """On the rows' own wall clock."""
        if time is None:
            return ""
        offset = self._excerpt.offset_near(time)
        return text.moment(time + (self._findings.last_offset if offset is None else offset))

    def _reworded(self, event: Event) -> Event:
        """The card names a group's keys itself."""
        return replace(event, keys=(), features=tuple(map(self._as_rate, event.features)))

    def _as_rate(self, feature: Feature) -> Feature:
        name = text.name(feature.name)
        if fold(str(feature.name)) in self._findings.rates:
            name += " (rate per row)" if self._excerpt.opened.time is None else " (rate per second)"
        return replace(feature, name=name)


class ReportPage:
    max_keys = MAX_KEYS

    def __init__(self, title: str, findings: Findings) -> None:
        self.title, self.findings, self.timeline = title, findings, findings.timeline
        self.open_kinds: Counter[str] = Counter(e.kind for e in findings.still_open.values())
        self.ended_kinds = findings.by_kind - self.open_kinds
        self.n_alarms = int(self.timeline.alarms.sum())
        self.n_restarts = int(self.timeline.restarts.sum())
        self.n_warming_up = len(findings.slots) - int(self.timeline.key_is_ready.sum())
        self.start = np.fmin.reduce(self.timeline.earliest)
        self.end = np.fmax.reduce(self.timeline.latest)
        self.zone = text.zone(findings.offsets)
        identity = repr([title, sorted(findings.still_open)])
        self.digest = hashlib.sha256(identity.encode()).hexdigest()

    def cards(self, ended: bool) -> list[IncidentCard]:
        """The newest first."""
        excerpts = [one for one in self.findings.excerpts.values() if bool(one.closed) == ended]
        excerpts.sort(key=lambda excerpt: beginning(excerpt.opened), reverse=True)
        return [IncidentCard(excerpt, self.findings) for excerpt in excerpts]

    def overview(self) -> tuple[Chart, dict[str, Chart]]:
        return charts.overview(self.timeline)

    def keys(self) -> Iterator[dict[str, Any]]:
        """Those with open incidents first, and then those with most."""
        findings, timeline, slots = self.findings, self.timeline, self.findings.slots
        alarms, rows = timeline.key_alarms.sum(axis=1), timeline.key_rows.sum(axis=1)
        n_open = Counter(key for event in findings.still_open.values() for key in keys_of(event))
        by_age = sorted(
            findings.excerpts.values(), key=lambda e: (not e.closed, beginning(e.opened))
        )
        drawn = {key: e.opened.id for e in by_age for key in keys_of(e.closed or e.opened)}

        def kinds(key: Hashable) -> Counter[str]:
            return findings.by_key.get(key) or Counter()

        for key in heapq.nlargest(
            MAX_LISTED_KEYS, slots, lambda k: (n_open[k], kinds(k).total(), alarms[slots[k]])
        ):
            yield {
                "key": key,
                "incident": drawn.get(key),
                "kinds": kinds(key),
                "is_ready": timeline.key_is_ready[slots[key]],
                "counts": [n_open[key], alarms[slots[key]], rows[slots[key]]],
                "strip": charts.key_strip(timeline, slots[key]),
            }
