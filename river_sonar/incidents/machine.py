"""The one state machine that opens and ends a stream's incidents, and owns their ids and mutes.

Sources find faults: the judge of a `Monitor`, a filter's count of alarms, sensor health, limits,
and a key's peers. Each fault belongs to one incident, which is in one of these states:

    open ──── over ─────────────► recovered      lingering: open, between the episodes
      │ ───── worse ────────────► superseded                of a fault that keeps coming back
      │ ───── person, or time ──► accepted       muted:     followed in silence, and opened
      └────── keeps coming back ► lingering                 if it outgrows its mute, or once it
                                                            has lasted for `min_duration`
"""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Literal

from ..engine.faults import Cause, Fault, Mark, Size
from .events import LIMITS, PAUSES, Event, Kind
from .incident import Faults, Incident, Now, Teaching
from .log import IncidentLog
from .mutes import Schedule
from .repeats import Episode, Series

Patience = int | dt.timedelta | Literal["auto"] | None

AUTO_ROWS = 600  # after which a mild change that has settled is accepted
RECOVERING_ROWS = 100  # for which patience waits on a fault that has gone quiet
TOGETHER = 3  # this many sensors that fail at one row are one outage
JOINING_ROWS = 30  # a mild fault that begins this soon after a page is part of its incident,
JOINING_ROWS_IF_CRITICAL = 10  # and a critical one, or a turn for the worse, only this soon
LINGERING_GAPS = 5  # usual gaps without an episode, after which a fault has stopped coming back
STORM_ROWS, MOST_DOUBLINGS = 300, 4  # each further page within these rows doubles both lengths
ONSET_ROWS = 3  # that a plain fault may take to be noticed
STRAY_VALUES = 5  # of an anomaly, that may look right one after another and be no break in it,
STRAY_SHARE = 0.2  # or this share of the rows for which it has lasted


class IncidentMachine(IncidentLog):
    patience: Patience = None
    min_duration: int | dt.timedelta = 0

    # What the sources report.

    def report(
        self, kind: Kind, names: Sequence[Hashable], now: Now, causes: Sequence[Cause] | None = None
    ) -> list[Event]:
        """These fields have just gone wrong, the worst first. `causes` are named in their place."""
        if len(names) > 1 and (kind in LIMITS or (kind in PAUSES and len(names) < TOGETHER)):
            return [event for name in names for event in self.report(kind, [name], now)]
        faults = self.faults_of(kind, names)
        incident = self.draft(kind, faults, now, causes)
        if (mute := self.mute_for(kind, faults, now)) is not None:
            incident.mute = mute.id
            self.muted.append(incident)
            return []
        if not self._is_due(incident, faults, now):
            self.muted.append(incident)
            return []
        return self._open(incident, now)

    def _open(self, incident: Incident, now: Now) -> list[Event]:
        """Unless it is part of one that has only just opened."""
        is_critical = incident.opened.severity == "critical"
        if (host := self._host_of(incident, now)) is None:
            self.open.append(incident)
            return [incident.opened]
        host.fields += incident.fields
        if is_critical and host.opened.severity != "critical":
            return self._supersede(host, now, incident.fields)
        if is_critical and now.count - host.began.row > JOINING_ROWS_IF_CRITICAL:
            host.worse += incident.fields  # it gets a page of its own if it lasts
        return []

    def review(self, kind: Kind, now: Now) -> list[Event]:
        """Look at how each fault of this kind stands, and move its incident on."""
        events = []
        for incident in [one for one in self.muted if one.kind == kind]:
            events += self._review_muted(incident, now)
        unmuted = {event.id for event in events}  # their pages already tell of this row
        for incident in [one for one in self.open if one.kind == kind and one.id not in unmuted]:
            events += self._review_open(incident, now)
        return events

    def due(self, kinds: Sequence[Kind], now: Now) -> Mark:
        """The count of rows, and the time, at which to `review` even if no source has news."""
        row = time = math.inf
        for incident in self.muted:
            if incident.kind not in kinds or incident.kind == "silent":
                continue
            if incident.kind == "anomaly" or incident.first is None:
                row = 0
            else:
                row = min(row, incident.first.row + self.longest_muted(incident) - 1)
        for incident in (one for one in self.open if one.kind in kinds):
            if incident.episodes is not None and not incident.fields:
                row = min(row, self._lingers_until(incident))
            if (
                incident.kind in LIMITS
                and self.faults_of(incident.kind, incident.fields)[incident.fields[0]].is_over
            ):
                row = 0  # its limit has been moved
            if incident.worse:
                row = 0
            if incident.kind == "anomaly":
                rows, seconds = self.patience_lengths()
                is_waiting = self.patience == "auto" and now.count >= incident.began.row + rows
                if not is_waiting or self._is_mild_and_settled(incident):
                    row = min(row, incident.began.row + rows)
                time = min(time, incident.began.time + seconds)
        return Mark(row, time)  # type: ignore[arg-type]

    def longest_muted(self, incident: Incident) -> float:
        mute = self.mute_of(incident)
        longest = 0 if mute is None else math.inf if incident.is_answered else mute.longest
        return max(longest, self._least_silence()) if incident.kind == "silent" else longest

    def _review_open(self, incident: Incident, now: Now) -> list[Event]:
        faults = self.faults_of(incident.kind, incident.fields)
        if incident.kind == "forecast" and self._is_past_limit(incident.fields[0]):
            self._take_as_normal(incident)
            return [self.end(incident, "superseded", now)]
        incident.worse += [name for name, fault in faults.items() if fault.is_worse]
        # One that is back in its range by the time that it could page has nothing to show.
        worse = [name for name in incident.worse if _is_still_out(faults.get(name))]
        if worse and self._is_owed_a_page(incident, [faults[name] for name in worse], now):
            return self._supersede(incident, now, worse)
        incident.worse = list(dict.fromkeys(worse))
        if any(fault.is_learned for fault in faults.values()):
            return [self.accept(incident, now, "time")]
        if self._release_those_back(incident, faults, is_told=True):
            if not faults:
                return self._finish(incident, now)
            if unnamed := _unnamed_and_critical(incident, faults, now):
                return self._supersede(incident, now, unnamed)
        if self._is_out_of_patience(incident, faults, now):
            return [self.accept(incident, now, "time")]
        is_between_episodes = not faults and not self.episodes_of(incident)
        if is_between_episodes and now.count >= self._lingers_until(incident):
            return [self.end(incident, "recovered", now)]
        return []

    def _review_muted(self, incident: Incident, now: Now) -> list[Event]:
        faults, mute = self.faults_of(incident.kind, incident.fields), self.mute_of(incident)
        if mute is None:
            return self._unmute(incident, faults, now)
        if incident.is_answered:
            if any(_has_outgrown(incident.sizes.get(name), one) for name, one in faults.items()):
                return self._unmute(incident, faults, now)
            if mute.reason == "dismissed":
                mute.widen(*incident.extent(faults))
        elif not mute.covers(faults):
            # A night's pause may turn out to be the weekend's.
            mute = self.mute_for(incident.kind, faults, now) if mute.schedule else None
            if mute is None:
                return self._unmute(incident, faults, now)
            incident.mute = mute.id

        host = next((one for one in self.open if one.episodes is mute), None)
        is_critical = incident.kind == "anomaly" and any(f.is_critical for f in faults.values())
        if host is not None and is_critical and host.opened.severity != "critical":
            return self._unmute(incident, faults, now)
        if host is None or self._is_a_relapse(incident.kind, faults):
            mute.matched = Mark(now.count, now.time)
        if mute.schedule is not None:
            moment = mute.schedule.moment_of(next(iter(faults.values())))
            mute.schedule = replace(mute.schedule, last=moment)
        self._release_those_back(incident, faults)
        if not incident.fields:
            self.muted.remove(incident)
            if host is not None:
                host.end = incident.end
            if mute.schedule and incident.kind in PAUSES:  # it follows nights that grow longer
                mute.length += (incident.length - mute.length) / 4
            if mute.reason == "accepted" and incident.kind in (*PAUSES, "forecast"):
                self.mutes.remove(mute)
        elif host is None and self._is_out_of_patience(incident, faults, now):
            self.muted.remove(incident)
            mute.changes |= self._take_as_normal(incident)
        return []

    def _is_a_relapse(self, kind: Kind, faults: Faults) -> bool:
        """Or any small thing would keep open an incident that hides all but the largest."""
        return any(
            one.size is None or self._series(kind, name, one.size).is_kept_up_by(max(one.size[1:]))
            for name, one in faults.items()
        )

    def _unmute(self, incident: Incident, faults: Faults, now: Now) -> list[Event]:
        """It has no mute, has outgrown it, or the mute has been taken back."""
        is_due = incident.is_answered or self._is_due(incident, faults, now)
        if not is_due:
            self._release_those_back(incident, faults)
        if is_due or not faults:
            self.muted.remove(incident)
        if not is_due:
            return []
        if incident.mute is None:  # the page names first those that are still wrong
            faults = dict(sorted(faults.items(), key=lambda item: item[1].n_right))
        page = self.draft(incident.kind, faults, now)
        if incident.kind == "silent" and not incident.is_answered:
            # The same id, however late it is noticed.
            page.opened = replace(page.opened, id=incident.id)
        if incident.mute is None:
            return self._open(page, now)
        hosts = [one for one in self.open if one.episodes and one.episodes.id == incident.mute]
        for host in hosts:  # the fault is still one that keeps coming back
            page.gap = host.gap
        self.open.append(page)
        return [page.opened, *(self.end(host, "superseded", now) for host in hosts)]

    def _supersede(self, incident: Incident, now: Now, worst: Sequence[Hashable]) -> list[Event]:
        """The new page comes first, so that at no moment is nothing open."""
        names = list(dict.fromkeys([*worst, *incident.fields]))
        page = self.draft(incident.kind, self.faults_of(incident.kind, names), now)
        page.sizes, page.gap = dict(incident.sizes), incident.gap
        ended = self.end(incident, "superseded", now)
        self.open.append(page)
        return [page.opened, ended]

    def _finish(self, incident: Incident, now: Now) -> list[Event]:
        """All its fields are back. It ends, unless the same has been happening again and again."""
        all_series = [self._series(incident.kind, *item) for item in incident.sizes.items()]
        if incident.kind == "anomaly" and incident.opened.features:
            self._mute_if_job(incident, now)
        elif incident.kind in PAUSES and (routine := all_series[0].routine_pause()):
            mute = self.new_mute(incident, "routine", incident.sizes, routine[0], now)
            self.add_mute(replace(mute, schedule=routine[1]), now)
            for series in all_series:
                series.start_again()
        for series in all_series:
            if series.episodes and (gap := series.relapse_gap() or incident.gap):
                if series.episodes[-1].length > LINGERING_GAPS * gap:
                    series.start_again()  # they were the onset of one lasting fault
                    continue
                longest = max(episode.length for episode in series.episodes)
                incident.episodes = self.new_mute(incident, "routine", incident.sizes, longest, now)
                incident.gap = gap
                return []
        return [self.end(incident, "recovered", now)]

    def _mute_if_job(self, incident: Incident, now: Now) -> None:
        """The new mute takes the place of one that this episode has outgrown."""
        if job := self._job(incident.kind, incident.opened.features[0].name):
            mute = replace(
                self.new_mute(incident, "routine", incident.sizes, job[0], now), schedule=job[1]
            )
            for old in [one for one in self.mutes if one.is_like(mute)]:
                mute.widen(old.sizes, old.length)
                self.mutes.remove(old)
            self.add_mute(mute, now)

    def _job(self, kind: Kind, name: Hashable) -> tuple[float, Schedule] | None:
        return self._either_way(kind, name).unpunctual_job() if kind == "anomaly" else None

    def _either_way(self, kind: Kind, name: Hashable) -> Series:
        ways = [self.series.get((kind, name, way), Series()) for way in ("up", "down")]
        episodes = sorted(episode for series in ways for episode in series.episodes)
        older = [episode for series in ways for episode in series.older]
        return Series(min(series.calm_since for series in ways), episodes, older)

    def _release_those_back(
        self, incident: Incident, faults: Faults, is_told: bool = False
    ) -> bool:
        """Take them out of `faults` too, and return whether there were any."""
        back = {name: fault for name, fault in faults.items() if fault.is_over}
        incident.end = incident.latest_end(back)
        incident.sizes, incident.length = incident.extent(back)
        for name, fault in back.items():
            lesson: Teaching = "fault" if is_told and fault.size is None else "none"
            if is_told and fault.size is not None:
                series = self._series(incident.kind, name, fault.size)
                size = fault.stayed or max(fault.size[1:])
                series.add(Episode(*fault.first, fault.start, fault.length, size, fault.is_slight))
                either_way = self._either_way(incident.kind, name)
                if not (series.relapse_gap() or incident.gap or self._job(incident.kind, name)):
                    is_normal = series.is_routine() or series.is_mode() or either_way.is_mode()
                    lesson = "routine" if is_normal else "fault"
            incident.fields.remove(name)
            del faults[name]
            self.sources[incident.kind].release(incident.kind, name, lesson)
        return bool(back)

    def _series(self, kind: Kind, name: Hashable, size: Size) -> Series:
        way = size.way if size.way in ("up", "down") else ""
        return self.series.setdefault((kind, name, way), Series())

    def _is_past_limit(self, name: Hashable) -> bool:
        return any(one.kind == "limit" and name in one.fields for one in self.open)

    # How long a fault must last before it pages.

    def _is_due(self, incident: Incident, faults: Faults, now: Now) -> bool:
        return self._has_lasted(incident, faults, now) and not self._is_told(incident, faults, now)

    def _is_told(self, incident: Incident, faults: Faults, now: Now) -> bool:
        """Whether an anomaly is only the jump past a limit that has paged, or the way back."""
        if incident.kind != "anomaly" or "limit" not in self.sources:
            return False
        is_settled = now.count - incident.began.row > JOINING_ROWS_IF_CRITICAL
        breaches = {
            one.opened.features[0].name: one
            for one in self.closed + self.open
            if one.kind == "limit" and one.began.row >= incident.began.row - JOINING_ROWS
        }
        return all(
            name in breaches
            and (fault.n_right if breaches[name].ended else not (is_settled and fault.is_worse))
            for name, fault in faults.items()
        )

    def _has_lasted(self, incident: Incident, faults: Faults, now: Now) -> bool:
        """Whether it has been wrong for `min_duration` on end. A break moves its `first`."""
        if not (least := self.min_duration):
            return True
        if incident.kind == "silent":
            return faults[None].length >= self._least_silence()
        lasted = now.count - incident.first.row if incident.first else 0
        strays = 0 if incident.kind in LIMITS else max(STRAY_VALUES, STRAY_SHARE * lasted)
        if all(fault.n_right > strays for fault in faults.values()):
            incident.first = None
        if not any(fault.end.row > now.count and not fault.n_right for fault in faults.values()):
            return False
        first = incident.first = incident.first or Mark(now.count, now.time)
        if incident.kind == "anomaly" and first.row <= incident.began.row - ONSET_ROWS:
            first = incident.began  # when a mild one began is only a guess
        if isinstance(least, dt.timedelta):  # a row with no time does not wait
            return not now.time - first.time < least.total_seconds()
        return now.count + 1 - first.row >= least

    def _least_silence(self) -> float:
        """On the clock that measures it."""
        least, source = self.min_duration, self.sources["silent"]
        if isinstance(least, dt.timedelta):
            return (
                0 if math.isnan(source.fault("silent", None).first.time) else least.total_seconds()
            )
        return least and least * source.spacing()  # type: ignore[attr-defined]

    # Patience.

    def patience_lengths(self) -> tuple[float, float]:
        """In rows and in seconds."""
        patience = self.patience
        if isinstance(patience, dt.timedelta):
            return math.inf, patience.total_seconds() or math.inf
        return AUTO_ROWS if patience == "auto" else patience or math.inf, math.inf

    def _is_out_of_patience(self, incident: Incident, faults: Faults, now: Now) -> bool:
        rows, seconds = self.patience_lengths()
        is_due = now.count - incident.began.row >= rows or now.time - incident.began.time >= seconds
        if not (is_due and now.learns and incident.kind not in PAUSES + LIMITS):
            return False
        # One that may be about to recover is left to do so.
        last_wrong = max((fault.end.row for fault in faults.values()), default=math.inf)
        if last_wrong <= now.count < last_wrong + RECOVERING_ROWS:
            return False
        return (
            self.patience != "auto" or incident.is_answered or self._is_mild_and_settled(incident)
        )

    def _is_mild_and_settled(self, incident: Incident) -> bool:
        faults = self.faults_of(incident.kind, incident.fields).values()
        return bool(faults) and all(fault.is_settled and not fault.is_critical for fault in faults)

    # Acceptance, by a person or by time.

    def accept(
        self,
        incident: Incident,
        now: Now,
        by: Literal["person", "time"],
        is_between_rows: bool = False,
    ) -> Event:
        sizes, length = incident.extent(self.faults_of(incident.kind, incident.fields))
        ended = self.end(incident, "accepted", now, by, is_between_rows)
        mute = self.new_mute(incident, "accepted", sizes, length, now)
        if incident.episodes is not None:
            mute.reason = "routine" if incident.kind in PAUSES else "accepted"
            if by == "time":
                self._stop_lingering(incident)
                return ended
        elif incident.kind in (*PAUSES, "forecast"):
            mute.length = 0  # only this one is excused
            mute.sizes = mute.sizes or dict.fromkeys(incident.fields, Size(""))
            self.go_on_muted(incident)
        else:
            mute.changes = self._take_as_normal(incident)
            if by == "time" or not sizes:
                return ended
        self.add_mute(mute, now)
        return ended

    def _stop_lingering(self, incident: Incident) -> None:
        """Time makes no mute, so the next episode pages."""
        for item in incident.sizes.items():
            self._series(incident.kind, *item).start_again()
        for episode in self.episodes_of(incident):
            self.muted.remove(episode)
            self._take_as_normal(episode)

    def _take_as_normal(self, incident: Incident) -> dict[Hashable, list[Any]]:
        source, fields = self.sources[incident.kind], incident.fields
        for name in fields if incident.kind == "anomaly" and "peer" in self.sources else ():
            self.sources["peer"].move(name)  # type: ignore[attr-defined]
        changes = {name: source.accept(incident.kind, name) for name in fields}
        return {name: change for name, change in changes.items() if change is not None}

    def go_on_muted(self, incident: Incident) -> None:
        if incident.fields:
            own = replace(incident, fields=list(incident.fields), sizes=dict(incident.sizes))
            self.muted.append(replace(own, mute=incident.id, is_answered=True, ended=None))

    # One disturbance makes few pages, however many readings it touches.

    def _host_of(self, new: Incident, now: Now) -> Incident | None:
        """The open incident whose page is recent enough to stand for this one."""
        if new.kind in PAUSES + LIMITS:
            return None
        is_critical = new.opened.severity == "critical"
        rows = JOINING_ROWS_IF_CRITICAL if is_critical else JOINING_ROWS
        rows *= self._backing_off(new.kind, now)
        hosts = (one for one in reversed(self.open) if one.kind == new.kind and one.fields)
        if all(fault.is_familiar for fault in self.faults_of(new.kind, new.fields).values()):
            rows = max(rows, STORM_ROWS)
        elif is_critical:
            hosts = (one for one in hosts if not self._was_a_spike(one))
        return next((one for one in hosts if now.count - one.began.row <= rows), None)

    def _was_a_spike(self, incident: Incident) -> bool:
        faults = self.faults_of(incident.kind, incident.fields).values()
        return all(fault.n_right and fault.length < ONSET_ROWS for fault in faults)

    def _backing_off(self, kind: Kind, now: Now) -> int:
        """How many times as long as usual a page stands for what follows it."""
        pages = (one.began.row for one in self.open + self.closed if one.kind == kind)
        n_recent = sum(now.count - row < STORM_ROWS for row in pages)
        return 1 << min(max(n_recent - 1, 0), MOST_DOUBLINGS)

    def _is_owed_a_page(self, incident: Incident, worse: Sequence[Fault], now: Now) -> bool:
        """A warning that turns critical pages at once. All else waits for the last page."""
        if incident.opened.severity != "critical" and any(one.is_critical for one in worse):
            return now.count > incident.began.row
        last = max(one.began.row for one in self.open if one.kind == incident.kind)
        rows = JOINING_ROWS_IF_CRITICAL * self._backing_off(incident.kind, now)
        return now.count - last > rows and any(
            one.length > JOINING_ROWS_IF_CRITICAL for one in worse
        )

    def _lingers_until(self, incident: Incident) -> float:
        assert incident.episodes is not None
        return incident.episodes.matched.row + LINGERING_GAPS * incident.gap


def _unnamed_and_critical(incident: Incident, faults: Faults, now: Now) -> list[Hashable]:
    """The fields that joined it and are still far out, once all that its page named are back."""
    if incident.kind in PAUSES or any(one.name in faults for one in incident.opened.features):
        return []
    return [
        name
        for name, one in faults.items()
        if one.is_critical and one.end.row > now.count and _is_still_out(one)
    ]


def _is_still_out(fault: Fault | None) -> bool:
    return fault is not None and (fault.is_worse or not fault.n_right)


def _has_outgrown(answered: Size | None, fault: Fault) -> bool:
    """Whether a fault that a person answered has since leapt, or crept to twice as far."""
    if answered is None or fault.size is None:
        return fault.is_worse
    return fault.is_worse or max(fault.size[1:]) > max(answered[1:]) + sum(answered[1:])
