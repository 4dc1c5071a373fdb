"""Incidents of the source itself: one for each time that it gave no rows, whatever the keys."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from ..engine.faults import Mark
from ..incidents import Event
from ..incidents.incident import RECENT, Incident
from ..records import Fields, Record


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


class Outages:
    """Their times are those of `now`, and an end is never before its opening."""

    def __init__(self, now: Callable[[], float] = time.time) -> None:
        self._now = now
        self.incidents: list[Incident] = []  # only the last can be open
        self._silenced: str | None = None  # the id of the outage under way, if a person ended it
        self._is_undone = False

    @property
    def open(self) -> list[Event]:
        return [incident.opened for incident in self.incidents[-1:] if not incident.ended]

    def begin(self, cause: str, since: float, row: int, name: str | None) -> list[Event]:
        """An outage pages once, even if a person ends its incident before it is over."""
        n_paged = sum(one.opened.since == since for one in self.incidents)
        if self.open or (n_paged and not self._is_undone):
            return []
        now, self._is_undone = self._now(), False
        id = hashlib.blake2b(repr((name, since, n_paged and now)).encode(), digest_size=8)
        opened = OutageEvent("opened", id.hexdigest(), "silent", row, now, None, (), "critical")
        opened = replace(opened, name=name, since=since, wrong_seconds=now - since, cause=cause)
        self.incidents = [*self.incidents[-RECENT:], _incident(opened)]
        return [opened]

    def end(self, row: int, **how: Any) -> list[Event]:
        """End the open one, if there is one. `how` has fields of its event."""
        self._silenced = None if how["event"] == "recovered" else self._silenced
        for opened in self.open:
            self._silenced = opened.id if how["event"] == "accepted" else None
            now = max(self._now(), opened.time or 0)
            lasted = now - (opened.since or now)
            ended = replace(opened, row=row, time=now, wrong_seconds=lasted, **how)
            self.incidents[-1] = _incident(opened, ended)
            return [ended]
        return []

    def can_undo(self, id: str) -> bool:
        return id == self._silenced

    def undo(self) -> None:
        """The outage under way pages again."""
        self._silenced, self._is_undone = None, True

    def record(self) -> list[Record]:
        return [
            {"opened": vars(one.opened), "ended": one.ended and vars(one.ended)}
            for one in self.incidents
        ]

    @classmethod
    def restored(cls, parts: list[Fields]) -> Self:
        outages = cls()
        for part in parts:
            events = filter(None, [part.value("opened", dict), part.value("ended")])
            outages.incidents.append(_incident(*(OutageEvent(**fields) for fields in events)))
        return outages


def _incident(opened: Event, ended: Event | None = None) -> Incident:
    began, is_dismissed = Mark(opened.row, opened.time or 0), bool(ended and ended.dismissed)
    return Incident(opened, None, began, [], ended=ended, dismissed=is_dismissed)
