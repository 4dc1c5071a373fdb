"""A fleet's rows on their way: admission, then each key's model, its peers, and the groups."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Hashable, Mapping
from typing import Any, Protocol

import numpy as np

from ..engine.readings import Row
from ..filters.false_alarm import filter_result
from ..filters.result import MonitorResult
from ..incidents import Event, FleetTracker
from ..inputs import is_row_list
from ..monitor.monitor import batch_result
from ..monitor.step import CHECK_ROWS, MonitorBatch, warn_of
from ..schema import COUNT, Merged, declare
from .admission import TooManyKeys, has_nan
from .dispatch import GUEST, Dispatch, Member
from .groups import Sighting
from .peers import label_of
from .roster import Roster


class FleetOptions(Protocol):
    max_keys: int
    drop_idle: bool
    group: bool
    peers: Hashable


class Feed:
    """Everything is checked first, so that a refusal leaves the fleet as it was."""

    def __init__(self, options: FleetOptions, roster: Roster) -> None:
        self.options, self.roster, self.groups = options, roster, roster.groups
        self.dropped: dict[int, Hashable] = {}
        self.skipped: list[int] = []
        self.n_skipped = 0
        self.unchecked_since: int | None = 0  # the count of rows when options were last set

    @property
    def room(self) -> int:
        return self.options.max_keys - len(self.roster.members)

    def check_new(self, first_rows: Mapping[Hashable, int], may_exceed: bool) -> None:
        """Refuse keys, given in order with their first positions, before any of them is added."""
        for count, (key, position) in enumerate(first_rows.items()):
            if has_nan(key):
                raise ValueError(
                    f"the key {key!r} is not equal to itself. Use None for a missing key"
                )
            if count >= self.room and not may_exceed:
                raise TooManyKeys(key, position, self.options.max_keys)

    @property
    def has_peers(self) -> bool:
        return self.options.peers is not False and self.options.peers is not None

    @property
    def peer_field(self) -> Hashable:
        """The one that names each row's peers, or None."""
        return None if isinstance(self.options.peers, bool) else self.options.peers

    def readings(self, x: Row) -> Row:
        """A row as a key's model takes it."""
        field = self.peer_field
        if field is None or field in self.roster.blank.categories or not isinstance(x, Mapping):
            return x
        return {name: value for name, value in x.items() if name != field}

    def take_one(self, key: Hashable, x: Row) -> list[Event]:
        roster, options, label = self.roster, self.options, None
        tracker, member, new_model = roster.tracker, roster.members.get(key), None
        if options.peers is not False and self.peer_field is not None and isinstance(x, Mapping):
            label, x = label_of(x.get(self.peer_field)), self.readings(x)
        if member is None:
            self.check_new({key: 0}, options.drop_idle)
            new_model = roster.new_model()
            (new_model.learn_one if tracker is None else new_model.score_one)(x)
        elif tracker is None:
            member.model.learn_one(x)
        if tracker is not None:
            tracker.check_clock(has_times=roster.blank.time is not None)

        self.dropped, roster.removed, events = {}, [], []
        if member is None:
            events = self.make_room(0)
            events += roster.join(key, new_model, label, x if self.has_peers else None)
            member = roster.members[key]
        if tracker is not None:
            events += member.watch_one(x, tracker)
        if options.drop_idle:
            member.order = next(roster.uses)
            roster.members.move_to_end(key)
        if tracker is None:
            return events

        if options.peers is not False or roster.peers.option is not False:
            events += self._follow_peers_option()
            events += self._compare(key, member, label) if self.has_peers else []
        if self.unchecked_since is not None:
            self._check_fields(tracker)
        far = member.step.far_readings
        if not (events or far or self.groups.waiting):
            return events
        moment = tracker.roll.last_time if tracker.roll.is_timed else tracker.roll.last_row
        told = self.groups.pass_time(moment)
        return told + self._grouped(events, moment, self._spacing(key), key, far)

    def _compare(self, key: Hashable, member: Member, label: Hashable) -> list[Event]:
        is_placed = member.peer is not None and label in (None, member.peer.label)
        events = [] if is_placed else self.roster.place(key, label)
        news = member.compare_one()
        return events + self.roster.peers.settle(news) if news else events

    def take_many(
        self,
        keys: list[Hashable],
        X: Any,
        learn: Any,
        times: Any,
        skip_excess: bool,
        rates: Collection[Hashable],
        more: dict[str, Any],
    ) -> MonitorResult:
        roster, tracker, field = self.roster, self.roster.tracker, self.peer_field
        if field is not None:
            more = more | {"texts": [field]}
        batch = roster.blank.open_batch(X, learn, times, **more)
        if field is not None and field not in batch.labels and keys and not is_row_list(X):
            raise ValueError(f"peers names the field {field!r}, which the batch does not have")
        passage = _Passage(self, keys, batch, rates)
        passage.check(skip_excess)
        if tracker is not None and keys:
            tracker.check_clock(batch.has_times)

        self.dropped, self.skipped, roster.removed = {}, [], []
        earlier = self.make_room(None) if passage.learn.any() else []
        if tracker is None:
            passage.run()
            return filter_result(batch, X, keys)
        earlier = self.groups.take(earlier + self._follow_peers_option(), math.nan, 0.0)
        passage.run()
        result = batch_result(batch, X, keys)
        result.events[:] = earlier + self._grouped_batch(keys, batch, passage.dispatch.spacings)
        if len(tracker) > len(roster.members) + self.options.max_keys:
            for guest in [key for key in tracker if key not in roster.members]:
                result.events.extend(self._grouped(roster.remove(guest, "accepted"), math.nan, 0))
        if self.unchecked_since is not None:
            self._check_fields(tracker)
        return result

    def tick(self, now: float) -> list[Event]:
        tracker, self.roster.removed = self.roster.tracker, []
        assert tracker is not None
        told = self.groups.pass_time(now) if tracker.roll.is_timed else []
        for event in tracker.tick(now):
            told += self._grouped([event], now, self._spacing(event.key))
        return told

    def make_room(self, position: int | None) -> list[Event]:
        """Drop the idlest keys: down to a lowered `max_keys`, and one more for this row's key."""
        events = []
        while self.options.drop_idle and self.room < (position is not None):
            key = next(iter(self.roster.members))
            events += self.roster.remove(key, "accepted")
            if position is not None:
                self.dropped[position] = key
        return events

    def _follow_peers_option(self) -> list[Event]:
        peers = self.roster.peers
        if peers.option == self.options.peers:
            return []
        peers.option = self.options.peers
        return self.roster.dissolve_peers()

    def _check_fields(self, tracker: FleetTracker) -> None:
        members = self.roster.members
        if tracker.n_rows - (self.unchecked_since or 0) > CHECK_ROWS * len(members) > 0:
            self.unchecked_since, steps = None, [one.model._step for one in members.values()]
            absent = set.intersection(*(step.absent_fields() for step in steps))
            if self.peer_field is not None and list(self.roster.peers.sets) == [None]:
                absent.add(self.peer_field)
            warn_of(absent, set.intersection(*(step.untimed_options() for step in steps)))

    # Groups.

    def _spacing(self, key: Hashable) -> float:
        assert self.roster.tracker is not None
        member = self.roster.tracker.roll.members.get(key)
        return math.nan if member is None else member.health.cadence.spacing()

    def _grouped(
        self,
        events: list[Event],
        moment: float,
        spacing: float,
        key: Hashable = None,
        far: dict[Hashable, float] | None = None,
    ) -> list[Event]:
        """One row's events, and its key's readings that are far out but have not paged."""
        assert self.roster.tracker is not None
        # Without times a spacing counts the other keys' rows, and a step is one row more.
        step = (0.0 if math.isnan(spacing) else spacing) + (not self.roster.tracker.roll.is_timed)
        moment = float(moment) if self.options.group else math.nan
        if far and not math.isnan(moment):
            self.groups.sight(Sighting(key, moment, far), step)
        return self.groups.take(events, moment, step)

    def _grouped_batch(
        self, keys: list[Hashable], batch: MonitorBatch, spacings: Any
    ) -> list[Event]:
        """The same events as if the rows had come one at a time."""
        assert self.roster.tracker is not None
        is_timed = self.roster.tracker.roll.is_timed
        moments = np.asarray(batch.times) if is_timed else np.maximum.accumulate(batch.rows)
        by_row: dict[int, list[Event]] = {position: [] for position in batch.far_readings}
        for position, event in batch.events:
            by_row.setdefault(position, []).append(event)
        told, start = [], 0
        for at in sorted(by_row):
            told += self.groups.pass_time(moments[start : at + 1])
            far, start = batch.far_readings.get(at), at + 1
            told += self._grouped(by_row[at], moments[at], float(spacings[at]), keys[at], far)
        return told + self.groups.pass_time(moments[start:])


declare(Feed, n_skipped=COUNT, dropped=dict[int, Hashable], roster=Merged())


class _Passage:
    """One batch. The compiled loop calls `admit` and `settle` at the few rows that need them."""

    def __init__(self, feed: Feed, keys: list[Hashable], batch: Any, rates: Collection[Hashable]):
        self.feed, self.roster, self.keys, self.batch = feed, feed.roster, keys, batch
        self.learn = np.asarray(batch.learn)
        self.dispatch = Dispatch(self.roster.members, keys, batch)
        self.rates = rates
        cells = None if feed.peer_field is None else batch.labels.get(feed.peer_field)
        self.labels = None if cells is None else list(map(label_of, cells))

    @functools.cached_property
    def stand_in(self) -> Any:
        """Judges the rows of keys that have no model."""
        return self.roster.new_model()

    def check(self, skip_excess: bool) -> None:
        rows: dict[Hashable, list[int]] = {}
        first_learned: dict[Hashable, int] = {}
        for position in self.dispatch.check():
            rows.setdefault(self.keys[position], []).append(position)
            if self.learn[position]:
                first_learned.setdefault(self.keys[position], position)
        self.feed.check_new(first_learned, self.feed.options.drop_idle or skip_excess)
        for positions in rows.values() if self.roster.tracker is None else ():
            self.roster.blank.check_rows(self.batch, positions)

    def run(self) -> None:
        feed, roster = self.feed, self.roster
        uses = roster.uses if feed.options.drop_idle else None
        between_batches, roster.catch_up = roster.catch_up, self.dispatch.catch_up
        try:
            self.dispatch.run(self, roster.tracker, uses, feed.has_peers, self.labels)
        finally:
            roster.catch_up = between_batches
            feed.n_skipped += len(feed.skipped)

    def admit(self, key: Hashable, position: int) -> Member:
        """The member for a row whose key has none."""
        feed, roster, batch = self.feed, self.roster, self.batch
        if not self.learn[position]:
            return roster.guest(key, self.stand_in)
        if feed.room <= 0 and not feed.options.drop_idle:
            feed.skipped.append(position)
            self.learn[position] = False
            if roster.tracker is None:
                return Member(self.stand_in, None, None, GUEST)
            roster.turnover.turn_away(key, roster.tracker.roll)
            if events := roster.tracker.overhear(batch.times[position]):
                batch.events.extend((position, event) for event in events)
            return Member(self.stand_in, self.stand_in._step, None, GUEST)
        events, x = feed.make_room(position), None
        if self.rates and roster.tracker is not None and key not in roster.tracker:
            batch.readings[position, [name in self.rates for name in batch.names]] = math.nan
        if feed.has_peers:
            x = dict(zip(batch.names, batch.readings[position].tolist(), strict=True))
        label = self.labels[position] if self.labels else None
        events += roster.join(key, roster.new_model(), label, x)
        if events:
            batch.events.extend((position, event) for event in events)
        return roster.members[key]

    def settle(self, key: Hashable) -> list[Event]:
        """After a row that may have opened or ended a sensor's incident."""
        tracker = self.roster.tracker
        assert tracker is not None
        own = tracker.tracker_of(key)
        if own.health.limits is not None:  # earlier rows' anomalies must not see a later breach
            self.dispatch.catch_up()
        return tracker.with_silences(own.settle_health())
