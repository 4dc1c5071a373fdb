"""A stream's incidents and mutes as they stand, and the events that open and end them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, Literal

from ..engine.faults import Cause, Mark, Size
from ..records import Fields
from .events import KINDS, PAUSES, Event, Feature, Kind, Transition, finite_or_none, id_of
from .incident import RECENT, FaultFinder, Faults, Incident, Now
from .mutes import Mute, Reason
from .repeats import Series

MOST_MUTES = 100  # of one kind, for each stream
MOST_NAMED = 3


class IncidentLog:
    """It decides nothing. `IncidentMachine` says when an incident opens or ends."""

    is_holiday: Callable[[float], bool] | None = None  # of a time

    def __init__(self, sources: dict[Kind, FaultFinder], key: Hashable, name: str | None) -> None:
        self.sources = sources
        self.key = key
        self.name = name
        self.generation = 0
        self.on_new_id: Callable[[str, Hashable], None] | None = None  # for its fleet
        self.open: list[Incident] = []
        self.muted: list[Incident] = []
        self.closed: list[Incident] = []
        self.mutes: list[Mute] = []
        self.series: dict[tuple[Kind, Hashable, str], Series] = {}

    def restored(self, fields: Fields) -> None:
        if not all(one.ended for one in self.closed):
            fields.refuse("closed", "incidents that have ended")
        if not all(one.fields or one.episodes for one in self.open):
            fields.refuse("open", "incidents that have a fault, or wait for one to come back")
        if not all(one.fields for one in self.muted):
            fields.refuse("muted", "incidents that have a fault")
        if not all(mute.schedule is None or mute.schedule.period > 0 for mute in self.mutes):
            fields.refuse("mutes", "on schedules whose periods are above 0")

    # Events.

    def faults_of(self, kind: Kind, names: Sequence[Hashable]) -> Faults:
        return {name: self.sources[kind].fault(kind, name) for name in names}

    def draft(
        self,
        kind: Kind,
        faults: Faults,
        now: Now,
        causes: Sequence[Cause] | None = None,
    ) -> Incident:
        """An incident that nobody has been told of."""
        names = [name for name in faults if kind != "silent"]
        if causes is None:
            named = names if kind in PAUSES else names[:MOST_NAMED]
            causes = [self.sources[kind].cause(kind, name) for name in named]
        first = min(fault.first for fault in faults.values())
        is_critical = any(fault.is_critical for fault in faults.values())
        is_critical |= kind in PAUSES and len(faults) > 1
        # From the stream's rows so far, so that only a replay gives the same id. Categories are
        # not among the readings that the digest covers.
        texts = sorted(cause.value for cause in causes if isinstance(cause.value, str))
        count = first.row if kind == "silent" else now.count + 1
        parts = self.name, self.key, self.generation, kind, now.digest, count, *names[:1], *texts
        opened = Event(
            "opened",
            id_of(parts),
            kind,
            now.row,
            finite_or_none(now.time),
            self.key,
            tuple(map(Feature.of, causes)),
            "critical" if is_critical else "warning",
            self.name,
            since=finite_or_none(first.time),
            seconds_left=finite_or_none(max(next(iter(faults.values())).arrival - now.time, 0.0)),
            **_lasted(kind, first, Mark(now.count + 1, now.time), now),
        )
        if self.on_new_id is not None:
            self.on_new_id(opened.id, self.key)
        return Incident(opened, first, Mark(now.count, now.time), list(faults))

    def end(
        self,
        incident: Incident,
        event: Transition,
        now: Now,
        by: Literal["person", "time"] | None = None,
        is_between_rows: bool = False,
    ) -> Event:
        faults = self.faults_of(incident.kind, incident.fields)
        incident.end = incident.latest_end(faults)
        incident.sizes, incident.length = incident.extent(faults)
        features = []
        for feature in incident.opened.features:
            latest = Feature.of(self.sources[incident.kind].cause(incident.kind, feature.name))
            if is_between_rows:
                latest = replace(feature, value=None)
            elif incident.kind in PAUSES or latest.low is None:
                latest = replace(feature, value=latest.value)
            features.append(replace(latest, note=feature.note))
        incident.ended = replace(
            incident.opened,
            event=event,
            row=now.row,
            time=finite_or_none(now.time),
            features=tuple(features),
            dismissed=incident.dismissed,
            by=by,
            **_lasted(incident.kind, incident.first, incident.end, now),
        )
        self.open.remove(incident)
        # A batch reviews one kind after another, so the order is by row and not by arrival.
        self.closed.append(incident)
        self.closed.sort(key=_when_ended)
        del self.closed[:-RECENT]
        return incident.ended

    # Mutes.

    def new_mute(
        self,
        incident: Incident,
        reason: Reason,
        sizes: dict[Hashable, Size],
        length: float,
        now: Now,
    ) -> Mute:
        if incident.episodes is not None:
            return replace(incident.episodes, reason=reason)
        made = Mark(now.count, now.time)
        return Mute(incident.id, incident.kind, reason, None, None, dict(sizes), length, made)

    def add_mute(self, mute: Mute, now: Now) -> None:
        in_use, at = {incident.mute for incident in self.muted}, Mark(now.count, now.time)
        same = [one for one in self.mutes if one.kind == mute.kind and one.id not in in_use]
        gone = {one.id for one in same if one.has_expired(at)} | {mute.id}
        gone |= {one.id for one in sorted(same, key=lambda one: one.matched.row)[: 1 - MOST_MUTES]}
        self.mutes = [one for one in self.mutes if one.id not in gone] + [mute]

    def mute_for(self, kind: Kind, faults: Faults, now: Now) -> Mute | None:
        """The first that covers these faults."""
        mutes = (self._with_holidays(mute, faults) for mute in self._mutes_in_force(kind, now))
        return next((mute for mute in mutes if mute.covers(faults)), None)

    def _with_holidays(self, mute: Mute, faults: Faults) -> Mute:
        if self.is_holiday is None or mute.schedule is None:
            return mute
        cadence: Any = self.sources["silent"]
        unit = 1.0 if mute.kind == "silent" else cadence.spacing()
        return mute.with_holidays(next(iter(faults.values())).first.time, unit, self.is_holiday)

    def _mutes_in_force(self, kind: Kind, now: Now) -> list[Mute]:
        """The episodes of a lingering incident are followed as a mute's faults are."""
        at = Mark(now.count, now.time)
        lingering = [one.episodes for one in self.open if one.episodes and one.kind == kind]
        own = [one for one in self.mutes if one.kind == kind and not one.has_expired(at)]
        source: Any = self.sources[kind]
        return lingering + [
            mute
            for mute in own
            if all(source.has_gone_back(name, change) for name, change in mute.changes.items())
        ]

    def mute_of(self, incident: Incident) -> Mute | None:
        mutes = [one.episodes for one in self.open if one.episodes] + self.mutes
        mute = next((mute for mute in mutes if mute.id == incident.mute), None)
        if mute is None or self.is_holiday is None:
            return mute
        return self._with_holidays(mute, self.faults_of(incident.kind, incident.fields))

    def episodes_of(self, incident: Incident) -> list[Incident]:
        return [one for one in self.muted if one.mute == incident.id]

    def listed_mutes(self, now: Mark) -> list[Mute]:
        in_use = {incident.mute for incident in self.muted}
        mutes = [mute for mute in self.mutes if mute.id in in_use or not mute.has_expired(now)]
        mutes.sort(key=lambda mute: KINDS.index(mute.kind))
        return [replace(mute, key=self.key, name=self.name) for mute in mutes]


def _lasted(kind: Kind, first: Mark | None, end: Mark | None, now: Now) -> dict[str, Any]:
    if first is None or end is None:
        return {}
    rows = None if kind == "silent" else max(1, end.row - first.row)
    seconds = round((now.time if math.isnan(end.time) else end.time) - first.time, 6)
    return {"wrong_rows": rows, "wrong_seconds": seconds if 0 <= seconds < math.inf else None}


def _when_ended(incident: Incident) -> tuple[int, int]:
    assert incident.ended is not None
    return incident.ended.row, KINDS.index(incident.kind)
