"""A fleet's sets of peers: who is in which, whom a new key starts from, and what pages."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import Any

from ..engine.peers import Peer, PeerSet
from ..engine.readings import Row
from ..incidents import Event, FleetTracker
from ..incidents.batch import readings_of
from ..monitor import Monitor, options
from ..schema import COUNT, Entries, New, declare, kind_of
from .admission import has_nan


class PeerSets:
    """Each key's `Peer` is kept and stored by its tracker, beside its incidents."""

    def __init__(self, tracker: FleetTracker, model: Monitor) -> None:
        self.option: Hashable = False  # the value of `peers` that the sets were made for
        self.sets: dict[Hashable, PeerSet] = {}
        self._tracker, self._model = tracker, model

    def restored(self, fields: Any) -> None:
        for key in self._tracker:
            if (peer := self._tracker.tracker_of(key).peer) is not None:
                self._add(key, peer)
        self.follow_options()

    def follow_options(self) -> None:
        for peers in self.sets.values():
            self._set_options(peers)

    def _set_options(self, peers: PeerSet) -> PeerSet:
        model = self._model
        least, ways = options.least_changes(model.least_change), options.directions(model.direction)
        peers.set_options(model.log, least, ways)
        return peers

    def _add(self, key: Hashable, peer: Peer) -> None:
        if peer.label not in self.sets:
            self.sets[peer.label] = self._set_options(PeerSet())
        self.sets[peer.label].add(key, peer, self._tracker.tracker_of(key).health)

    def place(self, key: Hashable, label: Hashable) -> list[Event]:
        """Put a key in the set that its row names. A row that names none moves no key."""
        tracker = self._tracker.tracker_of(key)
        if tracker.peer is not None and label in (None, tracker.peer.label):
            return []
        events = self.leave(key)
        tracker.peer = peer = Peer(label)
        self._add(key, peer)
        return events

    def leave(self, key: Hashable) -> list[Event]:
        """Its `peer` incidents could never recover, so they end."""
        tracker = self._tracker.tracker_of(key)
        if (peer := tracker.peer) is None:
            return []
        ids = [event.id for event in tracker.open_incidents if event.kind == "peer"]
        events = tracker.abandon(ids, at=self._tracker.now)
        self.forget(peer)
        tracker.peer = None
        return events

    def forget(self, peer: Peer) -> None:
        self.sets[peer.label].remove(peer.key)
        if not self.sets[peer.label].members:
            del self.sets[peer.label]

    def nearest(
        self, label: Hashable, x: Row, model_of: Callable[[Hashable], Monitor]
    ) -> Monitor | None:
        """The monitor of the sound and settled peer whose latest row is most like this one."""
        if (peers := self.sets.get(label)) is None:
            return None
        row = {name: value for name, value in zip(x, readings_of(x), strict=True) if value == value}
        members = self._tracker.roll.members
        ranked = [(p.distance(row), members[key].serial, key) for key, p in peers.members.items()]
        models = (model_of(key) for distance, _, key in sorted(ranked) if distance < math.inf)
        return next((model for model in models if model.is_example), None)

    def settle(self, news: list[Peer]) -> list[Event]:
        """After a round, in which these keys left their peers, stayed away or came back."""
        fleet = self._tracker
        keys = sorted((peer.key for peer in news), key=lambda key: fleet.roll.members[key].serial)
        return [event for key in keys for event in fleet.tracker_of(key).settle_peers(fleet.now)]


declare(PeerSet, n_before=COUNT, n_repeats=COUNT)
declare(
    PeerSets, option=Hashable, sets=Entries(kind_of(Hashable), New(lambda sets, fields: PeerSet()))
)


def label_of(cell: Any) -> Hashable:
    """The name of a set of peers as a row gives it, or None if the row gives none."""
    if type(cell) is str:
        return cell or None
    label: Hashable = cell.item() if hasattr(cell, "item") else cell
    return None if has_nan(label) else label
