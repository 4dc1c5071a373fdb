"""Incidents of the source itself: one for each time that it gave no rows, whatever the keys."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..engine.faults import Mark
from ..incidents import Event
from ..incidents.events import id_of
from ..incidents.incident import RECENT, Incident
from ..schema import Attribute, declare


@dataclass(frozen=True)
class OutageEvent(Event):
    """A `silent` event with no key, which says what is wrong with the server."""

    cause: str = ""

    @property
    def story(self) -> str:
        if self.event == "opened":
            return f"nothing is being watched, as {self.cause}"
        if self.event == "recovered":
            return f"the source answers again after {self.lasted}"
        return f"the source's outage was {'dismissed' if self.dismissed else 'accepted'}"


class _Outage(NamedTuple):
    opened: OutageEvent
    ended: OutageEvent | None = None

    @property
    def incident(self) -> Incident:
        opened, ended = self
        began, is_dismissed = Mark(opened.row, opened.time or 0), bool(ended and ended.dismissed)
        return Incident(opened, None, began, [], ended=ended, dismissed=is_dismissed)


class Outages:
    """Their times are those of `now`, and an end is never before its opening."""

    def __init__(self, now: Callable[[], float] = time.time) -> None:
        self._now = now
        self._outages: list[_Outage] = []  # only the last can be open
        self._silenced: str | None = None  # the id of the outage under way, if a person ended it
        self._is_undone = False

    @property
    def incidents(self) -> list[Incident]:
        return [outage.incident for outage in self._outages]

    @property
    def open(self) -> list[OutageEvent]:
        return [outage.opened for outage in self._outages[-1:] if not outage.ended]

    def begin(self, cause: str, since: float, row: int, name: str | None) -> list[Event]:
        """An outage pages once, even if a person ends its incident before it is over."""
        n_paged = sum(one.opened.since == since for one in self._outages)
        if self.open or (n_paged and not self._is_undone):
            return []
        now, self._is_undone = self._now(), False
        id = id_of(repr((name, since, n_paged and now)))
        opened = OutageEvent("opened", id, "silent", row, now, None, (), "critical")
        opened = replace(opened, name=name, since=since, wrong_seconds=now - since, cause=cause)
        self._outages = [*self._outages[-RECENT:], _Outage(opened)]
        return [opened]

    def end(self, row: int, **how: Any) -> list[Event]:
        """End the open one, if there is one. `how` has fields of its event."""
        self._silenced = None if how["event"] == "recovered" else self._silenced
        for opened in self.open:
            self._silenced = opened.id if how["event"] == "accepted" else None
            now = max(self._now(), opened.time or 0)
            lasted = now - (opened.since or now)
            ended = replace(opened, row=row, time=now, wrong_seconds=lasted, **how)
            self._outages[-1] = _Outage(opened, ended)
            return [ended]
        return []

    def can_undo(self, id: str) -> bool:
        return id == self._silenced

    def undo(self) -> None:
        """The outage under way pages again."""
        self._silenced, self._is_undone = None, True


declare(
    Outages,
    incidents=Attribute("_outages", list[_Outage]),
    silenced=Attribute("_silenced", str | None),
    is_undone=Attribute("_is_undone", bool),
)
