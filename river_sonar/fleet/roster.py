"""Who is in a fleet: each key's model, and all that happens when a key joins or leaves."""

from __future__ import annotations

import itertools
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal, NamedTuple

from ..engine.readings import Row
from ..incidents import Event, FleetTracker
from ..incidents.rollcall import Attendance
from ..records import Fields
from ..schema import Attribute, Optional, Part, declare
from .admission import Copier
from .dispatch import GUEST, Member
from .groups import Groups
from .peers import PeerSets
from .turnover import Turnover


class _AllKeys(NamedTuple):
    """What a fleet of `Monitor`s knows of its keys as a whole."""

    groups: Groups
    peers: PeerSets
    turnover: Turnover


class Roster:
    """`tracker` is None unless the models are `Monitor`s. Only they have incidents or peers."""

    def __init__(self, blank: Any, tracker: FleetTracker | None) -> None:
        self.blank, self.tracker = blank, tracker
        self.members: OrderedDict[Hashable, Member] = OrderedDict()  # the first to drop is first
        self.uses = itertools.count()
        self.removed: list[Hashable] = []
        self.turnover, self.groups = Turnover(), Groups()
        # During a batch, this has the models judge the rows that are waiting for them.
        self.catch_up: Callable[[], None] = _nothing
        self._copier: Copier | None = None
        self._together: _AllKeys | None = None
        if tracker is not None:
            tracker.on_overdue = self._retire_replaced
            self.peers = PeerSets(tracker, blank)
            self._together = _AllKeys(self.groups, self.peers, self.turnover)

    def restored(self, fields: Fields) -> None:
        for member in () if self.tracker is None else self.tracker.roll.members.values():
            self.turnover.note(member, member.serial)

    def model_of(self, key: Hashable) -> Any:
        return self.members[key].model

    def new_model(self) -> Any:
        self._copier = self._copier or Copier(self.blank)
        return self._copier.copy()

    def mutate(self, options: dict[str, Any]) -> None:
        self._copier = None
        for model in (self.blank, *map(self.model_of, self.members)):
            model.mutate(options)
        if self.tracker is not None:
            self.tracker.name = self.blank.name
            self.peers.follow_options()

    # Joining.

    def join(self, key: Hashable, model: Any, label: Hashable, x: Row | None) -> list[Event]:
        """Add a key at its first row, with this new model. Returns the events of keys that left.

        Given the row `x`, it starts from a peer instead, if it has one.
        """
        if self.tracker is None:
            self.add(key, model)
            return []
        events = self.retire(self.turnover.sweep(self.tracker.roll))
        tracker = self.tracker.tracker_of(key)
        self.turnover.arrive(self.tracker.roll.members[key], self.tracker.roll)
        if x is not None and not tracker.n_rows:
            self.catch_up()
            if example := self.peers.nearest(label, x, self.model_of):
                model = Copier(example).copy()
                model.start_as_peer(tracker)
        self.add(key, model)
        return events

    def add(self, key: Hashable, model: Any) -> None:
        """A `Monitor` brings its own tracker, unless the fleet has one for the key."""
        if self.tracker is not None:
            if key not in self.tracker:
                self.tracker.enrol(key, model.tracker)
                model.tracker.health.is_changed = True
            elif model.tracker is not self.tracker.tracker_of(key):
                model.tracker = self.tracker.tracker_of(key)
        self.members[key] = self._member(key, model, next(self.uses))

    def guest(self, key: Hashable, stand_in: Any) -> Member:
        """For a row that is not learned, of a key with no model. Its health is still watched."""
        if self.tracker is not None:
            stand_in.configure_health(self.tracker.tracker_of(key))
        return self._member(key, stand_in, GUEST)

    def _member(self, key: Hashable, model: Any, order: int) -> Member:
        if self.tracker is None:
            return Member(model, None, None, order)
        self.tracker.tracker_of(key)
        model._step.check_row = -1  # a field that one key lacks may be another's
        return Member(model, model._step, self.tracker.roll.members[key], order)

    def place(self, key: Hashable, label: Hashable) -> list[Event]:
        """Put a member among its peers."""
        events, member = self.peers.place(key, label), self.members[key]
        member.peer = member.model.tracker.peer
        return events

    def dissolve_peers(self) -> list[Event]:
        for member in self.members.values():
            member.peer = None
        return [event for key in self.members for event in self.peers.leave(key)]

    # Leaving.

    def remove(self, key: Hashable, ending: Literal["accepted", "retired"]) -> list[Event]:
        self.catch_up()
        self.members.pop(key, None)
        self.removed.append(key)
        if self.tracker is None:
            return []
        self.turnover.leave(self.tracker.roll.members[key])
        peer, events = self.tracker.tracker_of(key).peer, self.tracker.forget(key, ending)
        if peer is not None:
            self.peers.forget(peer)
        return events

    def retire(self, keys: Iterable[Hashable]) -> list[Event]:
        return [event for key in keys for event in self.remove(key, "retired")]

    def _retire_replaced(self, silent: list[Attendance]) -> list[Event]:
        assert self.tracker is not None
        return self.retire(self.turnover.replaced(silent, self.tracker.roll))


declare(_AllKeys, groups=Part(), peers=Part(), turnover=Part())
declare(Roster, together=Attribute("_together", Optional(Part())))


def _nothing() -> None:
    pass
