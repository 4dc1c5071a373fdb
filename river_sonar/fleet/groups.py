"""One page for one cause: incidents of several keys that begin together become one.

Each key keeps its own incidents. This is a stage after them, which decides only what is told.
Moments and steps are on the fleet's clock, which counts seconds, or rows if there are no times.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import FloatArray
from ..engine.faults import Mark
from ..incidents import Event
from ..incidents.events import id_of, nan_if_none
from ..incidents.incident import RECENT, Incident
from ..records import Fields
from ..schema import declare

WAIT_STEPS = 0.9  # an opening waits for the rest of its step, and not for a row of the next
TOGETHER_STEPS = 6  # keys notice one cause this far apart, as mild faults take longer to page
JOINING_STEPS = 60  # after which a key pages anew, or a large fleet's group would swallow all
FAR_WORSE = 3  # times as far outside its range as the rest, at which a key pages by itself
WORSE = 1.5  # times as far as the worst that was told, at which a member that worsens pages again


class Held(NamedTuple):
    """An event that has not been told yet."""

    event: Event
    moment: float
    step: float  # between two rows of a key

    @property
    def began(self) -> float:
        if self.event.since is not None:
            return self.event.since
        return self.moment - ((self.event.wrong_rows or 1) - 1) * self.step

    @property
    def size(self) -> float:
        """1, and the widths of its range by which its worst reading is outside it."""
        return 1 + max((abs(feature.outside) for feature in self.event.features), default=0)


class Sighting(NamedTuple):
    """A key that is far outside its range, and needs another row or two before it pages."""

    key: Hashable
    moment: float
    readings: dict[Hashable, float]  # the widths by which each is outside, negative if below


@dataclass(eq=False)
class IncidentGroup:
    """Incidents with one cause. While it has one key, that key's own events are told."""

    lead: Held  # the opening of the member that went wrong first
    first: float  # when its first member paged
    latest: float  # and its latest
    size: float = 0.0  # of its worst member, when that joined
    keys: dict[Hashable, float] = field(default_factory=dict)  # and when each went wrong
    members: dict[str, bool] = field(default_factory=dict)  # by id, whether each is still open
    n_open: int = 0
    accepted: Event | None = None  # the ending of a member that did not come back
    opened: Event | None = None  # as it was told
    ended: Event | None = None
    is_dismissed: bool = False

    @property
    def id(self) -> str:
        assert self.opened is not None
        return self.opened.id

    def is_like(self, event: Event) -> bool:
        """Whether the same kind of thing is wrong with one of the same readings."""
        own = self.lead.event
        return own.kind == event.kind and (
            own.kind == "silent"
            or any(
                one.name == other.name and one.outside * other.outside >= 0
                for one in own.features
                for other in event.features
            )
        )

    def would_take(self, sighting: Sighting) -> bool:
        return self.lead.event.kind == "anomaly" and any(
            0 < abs(far := sighting.readings.get(feature.name, 0.0)) <= FAR_WORSE * self.size
            and far * feature.outside >= 0
            for feature in self.lead.event.features
        )

    def began_with(self, held: Held) -> bool:
        apart = min(abs(held.moment - self.latest), abs(held.began - self.lead.began))
        is_young = abs(held.moment - self.first) <= JOINING_STEPS * held.step
        return is_young and apart <= TOGETHER_STEPS * held.step

    def widened(self, event: Event, **changes: Any) -> Event:
        """An event with the group's keys, the first to go wrong first."""
        keys = tuple(sorted(self.keys, key=self.keys.__getitem__))
        since = self.lead.event.since
        return replace(event, key=None, keys=keys, shared=_shared(keys), since=since, **changes)

    def as_incident(self) -> Incident:
        assert self.opened is not None
        opened = self.opened if self.ended else self.widened(self.opened)
        began = Mark(opened.row, nan_if_none(opened.time))
        return Incident(opened, None, began, [], ended=self.ended, dismissed=self.is_dismissed)


class Groups:
    """A fleet's groups, and the events that are waiting for the end of their step."""

    def __init__(self) -> None:
        self.waiting: list[Held] = []
        self.sightings: list[Sighting] = []  # of the latest step
        self.open: list[IncidentGroup] = []  # with the pages of one key that others may still join
        self.closed: list[IncidentGroup] = []
        self._of_member: dict[str, IncidentGroup] = {}  # by the ids of open members
        self._waiting_ids: set[str] = set()
        self._wait = (-math.inf, math.inf)  # a row outside these moments is of another step

    def restored(self, fields: Fields) -> None:
        if not all(group.opened for group in self.open + self.closed):
            fields.refuse("open", "groups that have been told")
        for group in self.open:
            self._of_member |= {id: group for id, is_open in group.members.items() if is_open}
        waiting, self.waiting = self.waiting, []
        for held in waiting:
            self._hold(held)

    # Events in, and events out.

    def pass_time(self, moments: FloatArray | float) -> list[Event]:
        """Rows have come at these moments. If a step is over, its events are told."""
        start, stop = self._wait
        is_over = self.waiting and np.any((moments <= start) | (moments >= stop))
        return self.release() if is_over else []

    def take(self, events: Iterable[Event], moment: float, step: float) -> list[Event]:
        """Returns the events that need not wait. With no `moment`, an opening is told at once."""
        told = []
        for event in events:
            if event.event == "opened":
                must_wait = not math.isnan(moment)
            else:  # it may come neither before its opening, nor before what took over from it
                must_wait = bool(self.waiting) and (
                    event.event == "superseded" or event.id in self._waiting_ids
                )
            if must_wait:
                self._hold(Held(event, moment, step))
            else:
                told += self._tell(event)
        return told

    def sight(self, sighting: Sighting, step: float) -> None:
        if self.sightings and abs(sighting.moment - self.sightings[0].moment) > 2 * step:
            is_recent = (abs(sighting.moment - one.moment) < step for one in self.sightings)
            self.sightings = list(itertools.compress(self.sightings, is_recent))
        self.sightings.append(sighting)

    def _hold(self, held: Held) -> None:
        self.waiting.append(held)
        if held.event.event == "opened":
            self._waiting_ids.add(held.event.id)
            (start, stop), wait = self._wait, WAIT_STEPS * held.step
            self._wait = max(start, held.moment - wait), min(stop, held.moment + wait)

    def release(self) -> list[Event]:
        """Tell all that is waiting."""
        waiting, self.waiting = self.waiting, []
        self._waiting_ids, self._wait = set(), (-math.inf, math.inf)
        openings = [held for held in waiting if held.event.event == "opened"]
        endings = [held.event for held in waiting if held.event.event != "opened"]
        if openings:
            self._forget_lone_pages(openings[0].moment)
        worsened = {
            (event.key, event.kind): self._of_member[event.id]
            for event in endings
            if event.event == "superseded" and event.id in self._of_member
        }
        joining = self._assign(openings, worsened)
        paging = {held.event.key for held in openings}
        self.sightings = [one for one in self.sightings if one.key not in paging]
        told = [event for group, new in joining.items() for event in self._join(group, new)]
        self.sightings = [] if waiting else self.sightings
        told += [event for ending in endings for event in self._tell(ending)]
        return sorted(told, key=lambda event: event.row)

    def _assign(
        self, openings: list[Held], worsened: dict[tuple[Hashable, Any], IncidentGroup]
    ) -> dict[IncidentGroup, list[Held]]:
        """The group of each opening. Those that are far worse than theirs look for another."""
        joining: dict[IncidentGroup, list[Held]] = {}
        unfit: set[IncidentGroup] = set()
        while openings:
            for held in openings:
                own = worsened.get((held.event.key, held.event.kind))
                joining.setdefault(self._group_for(held, own, unfit, joining), []).append(held)
            openings = []
            for group in [group for group in joining if group not in unfit]:
                joining[group], worse = _split_off_far_worse(group, joining[group])
                unfit.add(group)
                openings += worse
        return {group: new for group, new in joining.items() if new}

    def _group_for(
        self,
        held: Held,
        own: IncidentGroup | None,
        unfit: set[IncidentGroup],
        joining: dict[IncidentGroup, list[Held]],
    ) -> IncidentGroup:
        """`own` is the group of the incident that this one has taken over from."""
        event = held.event
        if own and len(own.keys) > 1 and own.is_like(event) and held.size <= WORSE * own.size:
            return own
        fitting = [
            group
            for group in self.open
            if group.began_with(held)
            and group is not own
            and group not in unfit
            and (len(group.keys) > 1 or group.lead.event.key != event.key)
            and group.is_like(event)
        ]
        if not fitting:
            self.open.append(IncidentGroup(held, held.moment, held.moment))
            return self.open[-1]
        return max(fitting, key=lambda group: len(group.keys) + len(joining.get(group, ())))

    def _join(self, group: IncidentGroup, new: list[Held]) -> list[Event]:
        """They page if the page that is out would hide them, or understate them."""
        before, first = group.opened, new[0].event
        group.lead = min([group.lead, *new] if before else new, key=lambda held: held.began)
        for held in new:
            if held.event.key not in group.keys:
                group.keys[held.event.key], group.latest = held.began, held.moment
                group.size = max(group.size, held.size)
            group.members[held.event.id] = True
            self._of_member[held.event.id] = group
        group.n_open += len(new)
        # Named now, these need no further page when their own incidents open.
        for one in self.sightings:
            if abs(one.moment - new[0].moment) < WAIT_STEPS * new[0].step and group.would_take(one):
                group.keys.setdefault(one.key, one.moment)
        if len(group.keys) == 1:
            group.opened = first
            return [first]

        told = [*(held.event for held in new), *([before] if before else [])]
        is_critical = any(event.severity == "critical" for event in told)
        page = group.widened(
            group.lead.event,
            id=id_of(f"group {first.id}"),
            row=first.row,
            time=first.time,
            severity="critical" if is_critical else "warning",
        )
        if before is None:
            group.opened = page
            return [page]
        if before.keys and (before.shared, before.severity) == (page.shared, page.severity):
            return []
        ended = replace(before, event="superseded", row=page.row, time=page.time)
        if before.keys:
            ended = group.widened(ended)
            ended = replace(ended, shared=before.shared)
            self._keep(replace(group, members=dict(group.members), ended=ended))
        group.opened = page
        return [page, ended]

    def _tell(self, event: Event) -> list[Event]:
        """A member's ending is told as the group's, once it is the last."""
        group = None if event.event == "opened" else self._of_member.pop(event.id, None)
        if group is None:
            return [event]
        group.members[event.id], group.n_open = False, group.n_open - 1
        if event.event == "accepted":
            group.accepted = event
        if group.n_open:
            return []
        self.open.remove(group)
        if len(group.keys) == 1:
            return [event]
        assert group.opened is not None
        if group.accepted and event.event != "accepted":
            event = replace(event, event="accepted", by=group.accepted.by)
        earlier = (event.since or 0.0) - (group.lead.event.since or 0.0)
        group.ended = group.widened(
            event,
            id=group.id,
            severity=group.opened.severity,
            wrong_seconds=event.wrong_seconds and event.wrong_seconds + earlier,
        )
        self._keep(group)
        return [group.ended]

    def _keep(self, group: IncidentGroup) -> None:
        self.closed = [*self.closed, group][-RECENT:]

    def _forget_lone_pages(self, moment: float) -> None:
        """Once nothing can join one, its ending passes straight through."""
        kept = []
        for group in self.open:
            is_old = abs(moment - group.first) > JOINING_STEPS * group.lead.step
            if is_old and len(group.keys) == 1:
                del self._of_member[group.id]
            else:
                kept.append(group)
        self.open = kept

    # What a person sees, and answers.

    def by_id(self) -> dict[str, IncidentGroup]:
        """The open and recent groups, without the pages of one key."""
        return {group.id: group for group in self.closed + self.open if len(group.keys) > 1}

    def find(self, id: str | None) -> IncidentGroup | None:
        return self.by_id().get(id or "")

    def ended_unseen(self, ending_of: Callable[[str], Event | None]) -> list[Event]:
        """The ending of each group's first open member, if it has one."""
        groups = [group for group in self.open if len(group.keys) > 1]
        firsts = (next(id for id, is_open in group.members.items() if is_open) for group in groups)
        return [event for id in firsts if (event := ending_of(id))]

    def shown(self, incidents: list[Incident]) -> list[Incident]:
        """The keys' own incidents as they have been told, with groups in place of members."""
        groups, ending = list(self.by_id().values()), {held.event.id for held in self.waiting}
        hidden = self._waiting_ids.union(*(group.members for group in groups))
        own = [
            replace(one, ended=None) if one.id in ending else one
            for one in incidents
            if one.id not in hidden
        ]
        everything = own + [group.as_incident() for group in groups]
        return sorted(everything, key=lambda one: (one.opened.row, one.id))


declare(
    Groups,
    waiting=list[Held],
    sightings=list[Sighting],
    open=list[IncidentGroup],
    closed=list[IncidentGroup],
)


def _split_off_far_worse(group: IncidentGroup, new: list[Held]) -> tuple[list[Held], list[Held]]:
    """The rest are at least two keys, and most of them."""
    new_keys = [held for held in new if held.event.key not in group.keys]
    sizes = sorted([group.size] * len(group.keys) + [held.size for held in new_keys])
    for place in range(max(2, len(sizes) // 2 + 1), len(sizes)):
        if sizes[place] > FAR_WORSE * sizes[place - 1] and sizes[place] > group.size:
            worse = {
                held.event.id
                for held in new_keys
                if held.size >= sizes[place] and held.event.severity == "critical"
            }
            rest = [held for held in new if held.event.id not in worse]
            return rest, [held for held in new if held.event.id in worse]
    return new, []


def _shared(keys: tuple[Any, ...]) -> tuple[Hashable, ...] | None:
    if not all(isinstance(key, tuple) and len(key) == len(keys[0]) for key in keys):
        return None
    return tuple(parts[0] if len(set(parts)) == 1 else None for parts in zip(*keys, strict=True))
