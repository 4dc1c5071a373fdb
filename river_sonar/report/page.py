"""What the templates show. They escape all of it, so nothing here writes HTML."""

from __future__ import annotations

import functools
import hashlib
import heapq
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..run.messages import count
from . import charts, text
from .card import IncidentCard
from .chart import Chart
from .excerpt import beginning, keys_of
from .findings import Findings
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
    environment.filters |= {"name": text.name, "number": text.number, "plural": count}
    environment.filters |= {"moment": text.moment, "whole": "{:,}".format}
    return environment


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
        rates, offset = self.findings.rates, self.findings.last_offset
        return [IncidentCard(excerpt, rates, self.end - offset, offset) for excerpt in excerpts]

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
