"""The one state machine that opens and ends a stream's incidents, and owns their ids and mutes.

Sources find faults: the judge of a `Monitor`, a filter's count of alarms, sensor health, and a
key's peers. Each fault belongs to one incident, which is in one of these states:

    open ──── over ─────────────► recovered      lingering: open, between the episodes
      │ ───── worse ────────────► superseded                of a fault that keeps coming back
      │ ───── person, or time ──► accepted       muted:     followed in silence, and opened
      └────── keeps coming back ► lingering                 if it outgrows its mute
"""

from __future__ import annotations

import datetime as dt
import hashlib
import json
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol

from ..engine.faults import Cause, Fault, Mark, Size
from ..records import Fields
from .events import KINDS, PAUSES, Event, Feature, Kind, Transition, finite_or_none, jsonable
from .mutes import Mute, Reason
from .repeats import Episode, Series

Lesson = Literal["none", "fault", "routine"]
Patience = int | dt.timedelta | Literal["auto"] | None

RECENT = 20  # ended incidents kept for each stream
MOST_MUTES = 100  # of one kind, for each stream
AUTO_ROWS = 600  # after which a mild change that has settled is accepted
TOGETHER = 3  # this many sensors that fail at one row are one outage
JOINING_ROWS = 30  # a mild fault that begins this soon after a page is part of its incident,
JOINING_ROWS_IF_CRITICAL = 10  # and a critical one, or a turn for the worse, only this soon
LINGERING_GAPS = 5  # usual gaps without an episode, after which a fault has stopped coming back
MOST_NAMED = 3


class FaultFinder(Protocol):
    """What finds faults, and holds each field from then until it is released or accepted."""

    def cause(self, kind: Kind, name: Hashable) -> Cause: ...
    def fault(self, kind: Kind, name: Hashable) -> Fault: ...
    def release(self, kind: Kind, name: Hashable, lesson: Lesson) -> None: ...
    def accept(self, kind: Kind, name: Hashable) -> list[Any] | None: ...
    def undo(self, kind: Kind, name: Hashable, change: list[Any]) -> None: ...


class Now(NamedTuple):
    """The latest row, or a moment after it."""

    count: int  # type: ignore[assignment]  # the stream's own rows before it
    row: int  # the number by which it is reported
    time: float  # NaN if it has none
    digest: int = 0  # of the stream's rows so far
    learns: bool = True


@dataclass
class Incident:
    opened: Event
    first: Mark | None  # the first wrong row; None if the release that opened it did not say
    began: Mark  # where it opened, which patience counts from
    fields: list[Hashable]  # those that are still wrong
    sizes: dict[Hashable, Size] = field(default_factory=dict)  # of those that are not, any more
    end: Mark | None = None  # and where they were right again
    length: float = 0.0
    ended: Event | None = None
    dismissed: bool = False
    worse: list[Hashable] = field(default_factory=list)  # fields that are owed a further page
    # While it is muted: the id of its mute, and whether a person answered this very incident.
    mute: str | None = None
    is_answered: bool = False
    # While it lingers: the episodes that belong to it, and the mean rows between them.
    episodes: Mute | None = None
    gap: float = 0.0

    @property
    def id(self) -> str:
        return self.opened.id

    @property
    def kind(self) -> Kind:
        return self.opened.kind

    @staticmethod
    def find(incidents: Iterable[Incident], id: str) -> Incident:
        for incident in incidents:
            if incident.id == id:
                return incident
        raise ValueError(
            f"No incident has the id {id!r}. Open ones are kept, and each stream's last {RECENT} "
            "that ended."
        )


class IncidentMachine:
    def __init__(self, sources: dict[Kind, FaultFinder], key: Hashable, name: str | None) -> None:
        self.sources = sources
        self.key = key
        self.name = name
        self.generation = 0
        self.on_new_id: Callable[[str, Hashable], None] | None = None  # for its fleet
        self.patience: Patience = None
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

    # What the sources report.

    def report(
        self, kind: Kind, names: Sequence[Hashable], now: Now, causes: Sequence[Cause] | None = None
    ) -> list[Event]:
        """These fields have just gone wrong, the worst first. `causes` are named in their place."""
        if kind in PAUSES and 1 < len(names) < TOGETHER:
            return [event for name in names for event in self.report(kind, [name], now)]
        faults = self._faults(kind, names)
        incident = self._draft(kind, faults, now, causes)
        for mute in self._mutes_in_force(kind, now):
            if mute.covers(faults):
                incident.mute = mute.id
                self.muted.append(incident)
                return []
        is_critical = incident.opened.severity == "critical"
        if host := self._just_opened(kind, now, is_critical):
            host.fields += names
            if is_critical and host.opened.severity != "critical":
                return self._supersede(host, now, names)
            return []
        self.open.append(incident)
        return [incident.opened]

    def review(self, kind: Kind, now: Now) -> list[Event]:
        """Look at how each fault of this kind stands, and move its incident on."""
        events = []
        for incident in [one for one in self.muted if one.kind == kind]:
            events += self._review_muted(incident, now)
        for incident in [one for one in self.open if one.kind == kind]:
            events += self._review_open(incident, now)
        return events

    def due(self, kinds: Sequence[Kind], now: Now) -> Mark:
        """The count of rows, and the time, at which to `review` even if no source has news."""
        row = time = math.inf
        for incident in self.muted:
            if incident.kind == "anomaly" in kinds:
                row = 0
            elif incident.kind in kinds and incident.kind != "silent" and incident.first:
                row = min(row, incident.first.row + self.longest_muted(incident) - 1)
        for incident in (one for one in self.open if one.kind in kinds):
            if incident.episodes is not None and not incident.fields:
                row = min(row, self._lingers_until(incident))
            if incident.worse:
                row = min(row, incident.began.row + JOINING_ROWS_IF_CRITICAL + 1)
            if incident.kind == "anomaly":
                rows, seconds = self._patience()
                is_waiting = self.patience == "auto" and now.count >= incident.began.row + rows
                if not is_waiting or self._is_mild_and_settled(incident):
                    row = min(row, incident.began.row + rows)
                time = min(time, incident.began.time + seconds)
        return Mark(row, time)  # type: ignore[arg-type]

    def longest_muted(self, incident: Incident) -> float:
        mute = self._mute_of(incident)
        return 0 if mute is None else math.inf if incident.is_answered else mute.longest

    def _review_open(self, incident: Incident, now: Now) -> list[Event]:
        faults = self._faults(incident.kind, incident.fields)
        incident.worse += [name for name, fault in faults.items() if fault.is_worse]
        if worse := [name for name in incident.worse if name in faults]:
            is_escalation = incident.opened.severity != "critical" and any(
                faults[name].is_critical for name in worse
            )
            if now.count - incident.began.row > (0 if is_escalation else JOINING_ROWS_IF_CRITICAL):
                return self._supersede(incident, now, worse)
        incident.worse = list(dict.fromkeys(worse))
        if any(fault.is_learned for fault in faults.values()):
            return [self._accept(incident, now, "time")]
        if self._release_those_back(incident, faults):
            if not faults:
                return self._finish(incident, now)
            if unnamed := _unnamed_and_critical(incident, faults, now):
                return self._supersede(incident, now, unnamed)
        if self._is_out_of_patience(incident, faults, now):
            return [self._accept(incident, now, "time")]
        is_between_episodes = not faults and not self._episodes_of(incident)
        if is_between_episodes and now.count >= self._lingers_until(incident):
            return [self._end(incident, "recovered", now)]
        return []

    def _review_muted(self, incident: Incident, now: Now) -> list[Event]:
        faults, mute = self._faults(incident.kind, incident.fields), self._mute_of(incident)
        if mute is None:
            return self._unmute(incident, faults, now)
        if incident.is_answered:
            if any(_has_outgrown(incident.sizes.get(name), one) for name, one in faults.items()):
                return self._unmute(incident, faults, now)
            if mute.reason == "dismissed":
                mute.widen(*_extent(incident, faults))
        elif not mute.covers(faults):
            return self._unmute(incident, faults, now)

        mute.matched = Mark(now.count, now.time)
        host = next((one for one in self.open if one.episodes is mute), None)
        if mute.schedule is not None:
            moment = mute.schedule.moment_of(next(iter(faults.values())))
            mute.schedule = replace(mute.schedule, last=moment)
        self._release_those_back(incident, faults)
        if not incident.fields:
            self.muted.remove(incident)
            if host is not None:
                host.end = incident.end
            if mute.schedule is not None:  # so that it follows nights that grow longer
                mute.length += (incident.length - mute.length) / 4
            if mute.reason == "accepted" and incident.kind in PAUSES:
                self.mutes.remove(mute)
        elif host is None and self._is_out_of_patience(incident, faults, now):
            self.muted.remove(incident)
            mute.changes |= self._take_as_normal(incident)
        return []

    def _unmute(self, incident: Incident, faults: dict[Hashable, Fault], now: Now) -> list[Event]:
        """It has outgrown its mute, or the mute has been taken back."""
        self.muted.remove(incident)
        page = self._draft(incident.kind, faults, now)
        if incident.kind == "silent" and not incident.is_answered:
            # The same id, however late it is noticed.
            page.opened = replace(page.opened, id=incident.id)
        hosts = [one for one in self.open if one.episodes and one.episodes.id == incident.mute]
        self.open.append(page)
        return [page.opened, *(self._end(host, "superseded", now) for host in hosts)]

    def _supersede(self, incident: Incident, now: Now, worst: Sequence[Hashable]) -> list[Event]:
        """The new page comes first, so that at no moment is nothing open."""
        names = list(dict.fromkeys([*worst, *incident.fields]))
        page = self._draft(incident.kind, self._faults(incident.kind, names), now)
        page.sizes = dict(incident.sizes)
        ended = self._end(incident, "superseded", now)
        self.open.append(page)
        return [page.opened, ended]

    def _finish(self, incident: Incident, now: Now) -> list[Event]:
        """All its fields are back. It ends, unless the same has been happening again and again."""
        all_series = [self._series(incident.kind, *item) for item in incident.sizes.items()]
        if incident.kind in PAUSES and (routine := all_series[0].routine_pause()):
            mute = self._new_mute(incident, "routine", incident.sizes, routine[0], now)
            self._add_mute(replace(mute, schedule=routine[1]), now)
            for series in all_series:
                series.start_again()
        for series in all_series:
            if gap := series.relapse_gap():
                longest = max(episode.length for episode in series.episodes)
                incident.episodes = self._new_mute(
                    incident, "routine", incident.sizes, longest, now
                )
                incident.gap = gap
                return []
        return [self._end(incident, "recovered", now)]

    def _release_those_back(self, incident: Incident, faults: dict[Hashable, Fault]) -> bool:
        """Take them out of `faults` too, and return whether there were any."""
        back = {name: fault for name, fault in faults.items() if fault.is_over}
        incident.end = _latest_end(incident, back)
        incident.sizes, incident.length = _extent(incident, back)
        for name, fault in back.items():
            lesson: Lesson = "none"
            if incident.mute is None and fault.size is not None:
                series = self._series(incident.kind, name, fault.size)
                series.add(Episode(*fault.first, fault.start, fault.length))
                if not series.relapse_gap():
                    lesson = "routine" if series.is_routine() else "fault"
            incident.fields.remove(name)
            del faults[name]
            self.sources[incident.kind].release(incident.kind, name, lesson)
        return bool(back)

    def _series(self, kind: Kind, name: Hashable, size: Size) -> Series:
        way = size.way if size.way in ("up", "down") else ""
        return self.series.setdefault((kind, name, way), Series())

    # Patience.

    def _patience(self) -> tuple[float, float]:
        """In rows and in seconds."""
        patience = self.patience
        if isinstance(patience, dt.timedelta):
            return math.inf, patience.total_seconds() or math.inf
        return AUTO_ROWS if patience == "auto" else patience or math.inf, math.inf

    def _is_out_of_patience(
        self, incident: Incident, faults: dict[Hashable, Fault], now: Now
    ) -> bool:
        rows, seconds = self._patience()
        is_due = now.count - incident.began.row >= rows or now.time - incident.began.time >= seconds
        if not (is_due and now.learns and incident.kind not in PAUSES):
            return False
        # One that may be about to recover is left to do so.
        if faults and not any(fault.end.row > now.count for fault in faults.values()):
            return False
        return (
            self.patience != "auto" or incident.is_answered or self._is_mild_and_settled(incident)
        )

    def _is_mild_and_settled(self, incident: Incident) -> bool:
        faults = self._faults(incident.kind, incident.fields).values()
        return bool(faults) and all(fault.is_settled and not fault.is_critical for fault in faults)

    # What a person says.

    def accept(self, id: str, now: Now) -> Event:
        """End an open incident, and take what its fields now do as normal."""
        return self._accept(Incident.find(self.open, id), now, "person", is_between_rows=True)

    def abandon(self, id: str, now: Now) -> Event:
        """End an open incident that nobody will wait for. It leaves no mute."""
        ended = self._accept(Incident.find(self.open, id), now, "time", is_between_rows=True)
        self.mutes = [mute for mute in self.mutes if mute.id != id]
        self.muted = [incident for incident in self.muted if incident.mute != id]
        return ended

    def retire(self, now: Now) -> list[Event]:
        """End all open incidents, as the stream has been replaced."""
        oldest_first = sorted(self.open, key=lambda one: (one.opened.row, one.id))
        return [self._end(one, "retired", now, is_between_rows=True) for one in oldest_first]

    def dismiss(self, id: str, now: Now) -> list[Event]:
        """Mute the like of an open or recent incident. An open one ends, and goes on in silence."""
        incident = Incident.find(self.open + self.closed, id)
        if incident.dismissed:
            return []
        incident.dismissed = True
        faults = {} if incident.ended else self._faults(incident.kind, incident.fields)
        sizes, length = _extent(incident, faults)
        if not sizes and not incident.ended:  # a filter's, which has nothing to tell it by
            return [self.accept(id, now)]
        if sizes:
            mute = self._new_mute(incident, "dismissed", sizes, length, now)
            mute.changes = next((one.changes for one in self.mutes if one.id == id), {})
            self._add_mute(mute, now)
        if incident.ended:
            return []
        incident.sizes = sizes
        self._go_on_muted(incident)
        return [self._end(incident, "accepted", now, "person", is_between_rows=True)]

    def undo(self, id: str) -> None:
        """Take back a mute. What it was keeping quiet pages at the next row."""
        mute = next((mute for mute in self.mutes if mute.id == id), None)
        if mute is None:
            raise ValueError(f"No mute has the id {id!r}.")
        self.mutes.remove(mute)
        # With no row in between, a silence's new page would get the id of the answered one.
        self.generation += mute.kind == "silent"
        for name, change in mute.changes.items():
            self.sources[mute.kind].undo(mute.kind, name, change)
        for incident in self.closed:
            incident.dismissed &= incident.id != id

    def listed_mutes(self, now: Mark) -> list[Mute]:
        in_use = {incident.mute for incident in self.muted}
        mutes = [mute for mute in self.mutes if mute.id in in_use or not mute.has_expired(now)]
        mutes.sort(key=lambda mute: KINDS.index(mute.kind))
        return [replace(mute, key=self.key, name=self.name) for mute in mutes]

    def _accept(
        self,
        incident: Incident,
        now: Now,
        by: Literal["person", "time"],
        is_between_rows: bool = False,
    ) -> Event:
        sizes, length = _extent(incident, self._faults(incident.kind, incident.fields))
        ended = self._end(incident, "accepted", now, by, is_between_rows)
        mute = self._new_mute(incident, "accepted", sizes, length, now)
        if incident.episodes is not None:
            mute.reason = "routine" if incident.kind in PAUSES else "accepted"
            if by == "time":
                self._stop_lingering(incident)
                return ended
        elif incident.kind in PAUSES:
            mute.length = 0  # only this pause is excused
            self._go_on_muted(incident)
        else:
            mute.changes = self._take_as_normal(incident)
            if by == "time" or not sizes:
                return ended
        self._add_mute(mute, now)
        return ended

    def _stop_lingering(self, incident: Incident) -> None:
        """Time makes no mute, so the next episode pages."""
        for item in incident.sizes.items():
            self._series(incident.kind, *item).start_again()
        for episode in self._episodes_of(incident):
            self.muted.remove(episode)
            self._take_as_normal(episode)

    def _take_as_normal(self, incident: Incident) -> dict[Hashable, list[Any]]:
        source, fields = self.sources[incident.kind], incident.fields
        for name in fields if incident.kind == "anomaly" and "peer" in self.sources else ():
            self.sources["peer"].move(name)  # type: ignore[attr-defined]
        changes = {name: source.accept(incident.kind, name) for name in fields}
        return {name: change for name, change in changes.items() if change is not None}

    def _go_on_muted(self, incident: Incident) -> None:
        if incident.fields:
            own = replace(incident, fields=list(incident.fields), sizes=dict(incident.sizes))
            self.muted.append(replace(own, mute=incident.id, is_answered=True, ended=None))

    # Mutes.

    def _new_mute(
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

    def _add_mute(self, mute: Mute, now: Now) -> None:
        in_use, at = {incident.mute for incident in self.muted}, Mark(now.count, now.time)
        same = [one for one in self.mutes if one.kind == mute.kind and one.id not in in_use]
        gone = {one.id for one in same if one.has_expired(at)} | {mute.id}
        gone |= {one.id for one in sorted(same, key=lambda one: one.matched.row)[: 1 - MOST_MUTES]}
        self.mutes = [one for one in self.mutes if one.id not in gone] + [mute]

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

    def _mute_of(self, incident: Incident) -> Mute | None:
        mutes = [one.episodes for one in self.open if one.episodes] + self.mutes
        return next((mute for mute in mutes if mute.id == incident.mute), None)

    def _episodes_of(self, incident: Incident) -> list[Incident]:
        return [one for one in self.muted if one.mute == incident.id]

    def _lingers_until(self, incident: Incident) -> float:
        assert incident.episodes is not None
        return incident.episodes.matched.row + LINGERING_GAPS * incident.gap

    # Events.

    def _faults(self, kind: Kind, names: Sequence[Hashable]) -> dict[Hashable, Fault]:
        return {name: self.sources[kind].fault(kind, name) for name in names}

    def _just_opened(self, kind: Kind, now: Now, is_critical: bool) -> Incident | None:
        rows = JOINING_ROWS_IF_CRITICAL if is_critical else JOINING_ROWS
        for incident in reversed(() if kind in PAUSES else self.open):
            if incident.kind == kind and incident.fields and now.count - incident.began.row <= rows:
                return incident
        return None

    def _draft(
        self,
        kind: Kind,
        faults: dict[Hashable, Fault],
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
            hashlib.blake2b(json.dumps(jsonable(parts)).encode(), digest_size=8).hexdigest(),
            kind,
            now.row,
            finite_or_none(now.time),
            self.key,
            tuple(map(_feature, causes)),
            "critical" if is_critical else "warning",
            self.name,
            since=finite_or_none(first.time),
            **_lasted(kind, first, Mark(now.count + 1, now.time), now),
        )
        if self.on_new_id is not None:
            self.on_new_id(opened.id, self.key)
        return Incident(opened, first, Mark(now.count, now.time), list(faults))

    def _end(
        self,
        incident: Incident,
        event: Transition,
        now: Now,
        by: Literal["person", "time"] | None = None,
        is_between_rows: bool = False,
    ) -> Event:
        faults = self._faults(incident.kind, incident.fields)
        incident.end = _latest_end(incident, faults)
        incident.sizes, incident.length = _extent(incident, faults)
        features = []
        for feature in incident.opened.features:
            latest = _feature(self.sources[incident.kind].cause(incident.kind, feature.name))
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


def _extent(
    incident: Incident, faults: dict[Hashable, Fault]
) -> tuple[dict[Hashable, Size], float]:
    """How far each of its fields has gone, and how long the longest has been wrong."""
    sizes = {name: fault.size for name, fault in faults.items() if fault.size is not None}
    length = max([incident.length, *(fault.length for fault in faults.values())])
    return incident.sizes | sizes, length


def _unnamed_and_critical(
    incident: Incident, faults: dict[Hashable, Fault], now: Now
) -> list[Hashable]:
    """The fields that joined it and are still far out, once all that its page named are back."""
    if incident.kind in PAUSES or any(one.name in faults for one in incident.opened.features):
        return []
    return [name for name, one in faults.items() if one.is_critical and one.end.row > now.count]


def _has_outgrown(answered: Size | None, fault: Fault) -> bool:
    """Whether a fault that a person answered has since leapt, or crept to twice as far."""
    if answered is None or fault.size is None:
        return fault.is_worse
    return fault.is_worse or max(fault.size[1:]) > max(answered[1:]) + sum(answered[1:])


def _latest_end(incident: Incident, faults: dict[Hashable, Fault]) -> Mark | None:
    ends = [*(fault.end for fault in faults.values()), *filter(None, [incident.end])]
    return max(ends, key=lambda end: end.row, default=None)


def _lasted(kind: Kind, first: Mark | None, end: Mark | None, now: Now) -> dict[str, Any]:
    if first is None or end is None:
        return {}
    rows = None if kind == "silent" else max(1, end.row - first.row)
    seconds = round((now.time if math.isnan(end.time) else end.time) - first.time, 6)
    return {"wrong_rows": rows, "wrong_seconds": seconds if 0 <= seconds < math.inf else None}


def _when_ended(incident: Incident) -> tuple[int, int]:
    assert incident.ended is not None
    return incident.ended.row, KINDS.index(incident.kind)


def _feature(cause: Cause) -> Feature:
    value = cause.value if isinstance(cause.value, str) else finite_or_none(cause.value)
    return Feature(
        cause.name, value, finite_or_none(cause.low), finite_or_none(cause.high), cause.note
    )
