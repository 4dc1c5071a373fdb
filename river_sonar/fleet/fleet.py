"""A model for each key, in one process."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import suppress
from typing import Any, Self

from .. import parameters
from ..compat import AnomalyDetector, AnomalyFilter, last_step, require_unsupervised
from ..detectors.sonar import SONAR
from ..engine.lock import Lock
from ..engine.readings import Explanation, Row
from ..estimator import Estimator
from ..filters.false_alarm import FalseAlarmFilter
from ..filters.result import MonitorResult
from ..incidents import Event, FleetTracker, Mute, PlannedWork
from ..incidents.batch import key_list
from ..incidents.incident import Incident
from ..incidents.tracker import clock_reading
from ..monitor import Monitor
from ..monitor.options import field_names
from ..records import Fields, Record
from ..schema import Attribute, Merged, arguments_of, declare, record
from ..times import seconds_of, zone_of
from .admission import TooManyKeys
from .feed import Feed
from .groups import IncidentGroup
from .roster import Roster

DEFAULT_MAX_KEYS = 100_000
_OPTIONS = ("max_keys", "drop_idle", "group", "peers")
_ANY_KEY: Any = object()  # None is a key like any other


class Fleet(Estimator):
    """One clone of a model for each key, such as a device.

    A key gets its model when its first row is learned. `fleet[key]` is that model, and `len`, `in`
    and iteration work on the keys. Without `group` and `peers`, each key has the scores and
    anomalies that its rows would have alone, however the keys interleave.

    Parameters
    ----------
    model
        A River anomaly detector or filter. Its settings are cloned, not what it has learned. With
        `seed=None`, one seed is drawn for the whole fleet.
    max_keys
        The most keys to hold, 100,000 by default. A row that would add one more is a `ValueError`.
    drop_idle
        Whether to make room instead, by dropping the key that has gone longest without a row to
        learn. If that key comes back, it starts from nothing.
    group
        Whether incidents of several keys that begin together become one. An opening then waits
        for the rest of its step, so call `flush` after the last row.
    peers
        `True` if the keys are alike, or the field that names each row's set of alike keys. A key
        that leaves the others opens a `peer` incident, and a new key starts from one of them.

    Attributes
    ----------
    dropped
        The keys that the last `learn_one` or `monitor_many` dropped, by the position of the row
        that took each one's place. `learn_one`'s row is at 0.
    removed
        Every key that left the fleet in the last call that took rows, or in a `tick`.
    skipped, n_skipped
        The positions of the rows that the last `monitor_many` passed over for `skip_excess`, and
        how many there have been in all.
    tracker
        For a fleet of `Monitor`s, the `FleetTracker` that holds every key's incidents and watches
        for keys that fall silent. Otherwise `None`.

    Examples
    --------
    >>> import random
    >>> from river_sonar import SONARC, FalseAlarmFilter, Fleet
    >>> rng = random.Random(0)
    >>> fleet = Fleet(FalseAlarmFilter(SONARC(seed=1)))
    >>> for _ in range(1000):
    ...     fleet.learn_one("small pump", {"flow": rng.gauss(20, 1)})
    ...     fleet.learn_one("large pump", {"flow": rng.gauss(120, 4)})
    >>> {key: fleet.classify(key, fleet.score_one(key, {"flow": 120})) for key in fleet}
    {'small pump': True, 'large pump': False}

    """

    _kind = "fleet"
    _fixed = ("model",)

    def __init__(
        self,
        model: Any,
        *,
        max_keys: int = DEFAULT_MAX_KEYS,
        drop_idle: bool = False,
        group: bool = False,
        peers: Hashable = False,
    ) -> None:
        require_unsupervised(model)
        if not isinstance(last_step(model), AnomalyDetector | AnomalyFilter):
            raise TypeError(f"model must be a River anomaly detector or filter, not {model!r}")
        self.model = model
        self.max_keys = max_keys
        self.drop_idle = drop_idle
        self.group = group
        self.peers = peers
        tracker = FleetTracker(name=model.name) if isinstance(model, Monitor) else None
        self._begin(model.clone(), tracker)

    def _begin(self, blank: Any, tracker: FleetTracker | None) -> None:
        self._blank, self.tracker, self._lock = blank, tracker, Lock()
        roster = self._roster = Roster(blank, tracker)
        self._members, self._groups, self._feed = roster.members, roster.groups, Feed(self, roster)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "max_keys":
            parameters.require_integer(name, value, lambda n: n > 0, "a positive integer")
        elif name in ("drop_idle", "group"):
            parameters.require_choice(name, value, (True, False))
        elif name == "peers":
            allowed = "True, False or the name of a field"
            parameters.require(name, value, isinstance(value, Hashable), allowed)
        is_on = name in ("group", "peers") and value is not False and value is not None
        if is_on and not isinstance(self.model, Monitor):
            raise TypeError(f"{name} needs incidents. Use Fleet(Monitor(), {name}={value!r})")
        super().__setattr__(name, value)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": SONAR()}

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(_OPTIONS)

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """As in River. `{"model": {"alpha": 0.001}}` changes every key's model, and later ones."""
        with self._lock:
            super().mutate({name: value for name, value in new_attrs.items() if name != "model"})
            if "model" in new_attrs:
                self.model.mutate(new_attrs["model"])
                self._roster.mutate(new_attrs["model"])
            self._feed.unchecked_since = self.tracker.n_rows if self.tracker is not None else 0

    @property
    def dropped(self) -> dict[int, Hashable]:
        return self._feed.dropped

    @property
    def removed(self) -> list[Hashable]:
        return self._roster.removed

    @property
    def skipped(self) -> list[int]:
        return self._feed.skipped

    @property
    def n_skipped(self) -> int:
        return self._feed.n_skipped

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._members

    def __iter__(self) -> Iterator[Hashable]:
        with self._lock:
            return iter(list(self._members))

    def __getitem__(self, key: Hashable) -> Any:
        return self._members[key].model

    # Rows.

    def learn_one(self, key: Hashable, x: Row) -> None:
        """Have the key's model learn the row."""
        with self._lock:
            self._feed.take_one(key, x)

    def watch_one(self, key: Hashable, x: Row) -> list[Event]:
        """Score and learn a key's row. Its events come with those of keys that stopped or left."""
        if self.tracker is None:
            self._require("watch_one")
        with self._lock:
            return self._feed.take_one(key, x)

    def monitor_many(
        self,
        keys: Iterable[Hashable],
        X: Any,
        *,
        learn: Any = True,
        times: Any = None,
        skip_excess: bool = False,
        rehearse: bool = True,
        rates: Collection[Hashable] = (),
        **more: Any,
    ) -> MonitorResult:
        """Score, classify, explain and learn each row in turn, with its own key's monitor.

        Parameters
        ----------
        keys
            Each row's key.
        X
            A data frame, a 2-D array or a list of dicts.
        learn
            As for the model's `monitor_many`. A row that is not learned adds no key and drops none.
        times
            Each row's time.
        skip_excess
            Whether to pass over the rows of keys beyond `max_keys`, and not refuse the batch.
        rehearse
            If a batch has too many keys unless some retire on the way, whether to try it on a copy
            of the fleet. Otherwise it is refused, and can be offered again in two parts.
        rates
            Readings that were worked out from the same key's row before. A key that joins has no
            such row, even if it was dropped earlier in the batch, so there they are made NaN.
        **more
            Further options of the model's `monitor_many`.
        """
        self._require("monitor_many")
        keys = key_list(keys)
        with self._lock:
            try:
                return self._feed.take_many(keys, X, learn, times, skip_excess, rates, more)
            except TooManyKeys as refusal:
                may_retire = self.tracker is not None and len(keys) > 2 * len(set(keys))
                if not (rehearse and may_retire and refusal.position):
                    raise
            twin = copy.deepcopy(self)
            twin._feed.take_many(keys, X, learn, times, True, (), more)
            if twin.skipped:
                raise TooManyKeys(keys[twin.skipped[0]], twin.skipped[0], self.max_keys)
            return self._feed.take_many(keys, X, learn, times, True, rates, more)

    def score_one(self, key: Hashable, x: Row) -> float:
        """The key's score for the row. An unknown key scores as a new model, and is not added."""
        with self._lock:
            score: float = self._known_or_new(key).score_one(self._feed.readings(x))
        return score

    def classify(self, key: Hashable, score: float) -> bool:
        """Whether a score is an alarm for this key."""
        self._require("classify")
        member = self._members.get(key)
        return bool((self._blank if member is None else member.model).classify(score))

    def explain_one(self, key: Hashable, x: Row) -> Explanation:
        """Each observed feature's share of the key's score, largest first."""
        self._require("explain_one")
        with self._lock:
            explanation: Explanation = self._known_or_new(key).explain_one(self._feed.readings(x))
        return explanation

    def _known_or_new(self, key: Hashable) -> Any:
        member = self._members.get(key)
        return self._roster.new_model() if member is None else member.model

    # Keys.

    def adopt(self, key: Hashable, model: Any) -> None:
        """Add a new key with a model that is already trained. A `Monitor` brings its incidents."""
        with self._lock:
            if key in self or not isinstance(model, type(self.model)):
                raise ValueError(f"adopt takes a new key and a {type(self.model).__name__}")
            self._feed.check_new({key: 0}, may_exceed=False)
            if self.tracker is not None:
                model.tracker.peer = None
            self._roster.add(key, model)

    def retire(self, keys: Iterable[Hashable]) -> list[Event]:
        """Forget keys that have left for good. Their incidents end as `retired`."""
        with self._lock:
            known = self if self.tracker is None else self.tracker
            self._roster.removed = []
            return self._told(self._roster.retire(key for key in keys if key in known))

    # Incidents.

    @property
    def open_incidents(self) -> list[Event]:
        """The `opened` event of each incident that has not ended, oldest first."""
        with self._lock:
            return [one.opened for one in self._incidents(only_open=True) if not one.ended]

    @property
    def incidents(self) -> list[Incident]:
        """The open incidents and each key's 20 that ended last, in the order they opened."""
        with self._lock:
            return self._incidents(only_open=False)

    def _incidents(self, only_open: bool) -> list[Incident]:
        if (tracker := self.tracker) is None:
            return []
        if only_open and not self._groups.waiting:  # which is quicker
            machines = (tracker.tracker_of(key).machine for key in tracker)
            return self._groups.shown([one for machine in machines for one in machine.open])
        return self._groups.shown(tracker.incidents)

    def members(self, id: str) -> dict[str, bool]:
        """The ids of the keys' own incidents in this group, and whether each is still open."""
        with self._lock:
            return dict(group.members) if (group := self._groups.find(id)) else {}

    @property
    def mutes(self) -> list[Mute | PlannedWork]:
        """What each key's `Monitor` is keeping quiet."""
        with self._lock:
            return [] if self.tracker is None else self.tracker.mutes

    def tick(self, now: Any) -> list[Event]:
        """Say what the clock reads while no row comes. Opens `silent` for each overdue key."""
        with self._lock:
            self._require("tick")
            return self._feed.tick(clock_reading(now))

    def flush(self) -> list[Event]:
        """With `group`, say that the step is over, and get the events that were waiting."""
        with self._lock:
            events = self._groups.release()
            # A member may have been answered through its own monitor, unseen.
            while ended := self._groups.ended_unseen(self._ending_of):
                events += self._told(ended)
            return events

    def _ending_of(self, id: str) -> Event | None:
        with suppress(ValueError):
            return self._tracker_for("tick").find(id).ended
        return None

    def excuse(self, start: Any, end: Any) -> None:
        """Say that the rows' source was down. That time counts towards no silence or routine."""
        with self._lock:
            self._tracker_for("excuse").excuse(start, end)

    def mute(self, start: Any, end: Any, keys: Iterable[Hashable] | None = None) -> str:
        """Plan work as `Monitor.mute` does: for these keys, or for all, even those yet to join."""
        with self._lock:
            tracker, zone = self._tracker_for("mute"), zone_of(self._blank.timezone)
            chosen = () if keys is None else tuple(dict.fromkeys(key_list(keys)))
            parameters.require("keys", keys, keys is None or bool(chosen), "some keys, or None")
            return tracker.plan(seconds_of(start, zone), seconds_of(end, zone), chosen)

    def forget(self, names: Iterable[Hashable]) -> list[Event]:
        """Have every key forget these readings, as `Monitor.forget` does."""
        with self._lock:
            now, gone = self._tracker_for("forget").now, field_names("names", names)
            return self._told([event for key in self for event in self[key].forget(gone, at=now)])

    def accept(self, key: Hashable = _ANY_KEY, id: str | None = None) -> list[Event]:
        """Take what a key now does as its new normal. An unknown key is a `KeyError`.

        A `Monitor` accepts the incident with this id, or all that are open, and returns the events.
        Without a key, the id alone is enough, and with neither all keys accept.
        """
        self._require("accept" if id is None else "dismiss")
        with self._lock:
            if self.tracker is None:
                for own in self if key is _ANY_KEY else [key]:
                    self[own].accept()
                return []
            if key is _ANY_KEY and id is None:
                events = self.flush()
                return events + self._accept([one.id for one in self.tracker.open_incidents])
            if (group := self._groups.find(id)) is None:
                return self._told(self._owner(key, id).accept(id, at=self.tracker.now))
            return self._accept(self._open_members(group))

    def _accept(self, ids: list[str]) -> list[Event]:
        now = self._tracker_for("dismiss").now
        return self._told([e for id in ids for e in self._owner(_ANY_KEY, id).accept(id, at=now)])

    def dismiss(self, key: Hashable = _ANY_KEY, id: str | None = None) -> list[Event]:
        """Say that the page with this id was false. The key may be left out."""
        with self._lock:
            now, events = self._tracker_for("dismiss").now, []
            if (group := self._groups.find(id)) is None:
                return self._told(self._owner(key, id).dismiss(id, at=now))
            group.is_dismissed = True
            for member in group.members:
                with suppress(ValueError):  # its key has left, or has had 20 incidents since
                    events += self._owner(_ANY_KEY, member).dismiss(member, at=now)
            return self._told(events)

    def undo(self, key: Hashable = _ANY_KEY, id: str | None = None) -> None:
        """Take back the mute, or the `accept`, with this id. The key may be left out."""
        tracker: Any = self._tracker_for("undo")
        with self._lock:
            if (group := self._groups.find(id)) is None:
                is_shared = key is _ANY_KEY or any(one.id == id for one in tracker.plans)
                (tracker if is_shared else self._owner(key, id)).undo(id)
                return
            if not (mutes := [mute for mute in self.mutes if mute.id in group.members]):
                raise ValueError(f"No mute has the id {id!r}.")
            group.is_dismissed = False
            for mute in mutes:
                self._owner(mute.key, mute.id).undo(mute.id)

    def abandon(self, ids: Iterable[str]) -> list[Event]:
        """End open incidents that nobody will wait for, as `accepted` by time, with no mute."""
        with self._lock:
            now, events = self._tracker_for("abandon").now, []
            groups = self._groups.by_id()
            for id in ids:
                for member in self._open_members(groups[id]) if id in groups else [id]:
                    events += self._owner(_ANY_KEY, member).abandon([member], at=now)
            return self._told(events)

    def _open_members(self, group: IncidentGroup) -> list[str]:
        if group.ended:
            raise ValueError(f"No open incident has the id {group.id!r}.")
        return [id for id, is_open in group.members.items() if is_open and not self._ending_of(id)]

    def _told(self, endings: list[Event]) -> list[Event]:
        return self._groups.take(endings, math.nan, 0.0)

    def _owner(self, key: Hashable, id: Any) -> Any:
        """What takes an answer: the key's `Monitor`, or the tracker of a key that has none."""
        assert self.tracker is not None
        key = self.tracker.key_of(id) if key is _ANY_KEY else key
        return (
            self.tracker.tracker_of(key) if key not in self and key in self.tracker else self[key]
        )

    def _tracker_for(self, method: str) -> FleetTracker:
        self._require(method)
        assert self.tracker is not None
        return self.tracker

    def _require(self, method: str) -> None:
        if not hasattr(self._blank, method):
            or_filter = " or Fleet(FalseAlarmFilter(detector))" * hasattr(FalseAlarmFilter, method)
            name = type(self._blank).__name__
            raise TypeError(f"{name} has no {method}. Use Fleet(Monitor()){or_filter}")

    # A store keeps a fleet as one small shared record, and a record for each key.

    def shared_record(self) -> Record:
        with self._lock:
            tracker = None if self.tracker is None else record(self.tracker)
            return self._state(record(self) | {"tracker": tracker, "models": {}})

    def stored_keys(self) -> list[Hashable]:
        """The keys that have a record. Some may have had only rows that were not learned."""
        return list(self if self.tracker is None else self.tracker)

    def key_record(self, key: Hashable) -> Record:
        """It holds the key's live model, so encode it before the next row."""
        with self._lock:
            member = self._members.get(key)
            own = {"model": member and member.model, "order": member.order if member else -1}
            return (
                own | {"key": key} | ({} if self.tracker is None else self.tracker.key_record(key))
            )

    def take_changed(self) -> set[Hashable]:
        """The keys whose records may have changed since the last call, or since the load."""
        with self._lock:
            return set(self) if self.tracker is None else self.tracker.take_changed()

    @classmethod
    def from_records(cls, shared: Record, keys: Iterable[Record]) -> Self:
        """From `shared_record`, and each `key_record` in any order."""
        records = sorted(keys, key=lambda record: Fields(record, "a key").integer("order", -1))
        members = [own for own in records if own["model"] is not None]
        whole = shared["_record"] | {"models": {own["key"]: own["model"] for own in members}}
        if whole["tracker"] is not None:
            whole["tracker"] = FleetTracker.from_records(whole["tracker"], records)
        fleet = object.__new__(cls)
        fleet.__setstate__(shared | {"_record": whole})
        for own in members:
            fleet._members[own["key"]].order = own["order"]
        fleet._roster.uses = itertools.count(members[-1]["order"] + 1 if members else 0)
        return fleet

    @property
    def _models(self) -> dict[Hashable, Any]:
        return {key: member.model for key, member in self._members.items()}

    def _begin_as_stored(self, blank: Any, tracker: Any, models: dict[Hashable, Any]) -> None:
        if not all(isinstance(one, type(self.model)) for one in (blank, *models.values())):
            raise TypeError(f"new_model and models must each be a {type(self.model).__name__}")
        if not isinstance(tracker, type(self.tracker)):
            raise TypeError(f"tracker must be {type(self.tracker).__name__}")
        self._begin(blank, tracker)
        for key, model in models.items():
            self._roster.add(key, model)

    def __copy__(self) -> Self:
        return copy.deepcopy(self)  # a tracker cannot serve two owners


declare(
    Fleet,
    arguments=arguments_of(Fleet.__init__, "model", *_OPTIONS),
    begin=arguments_of(
        Fleet._begin_as_stored,
        "tracker",
        new_model=Attribute("_blank", Any),
        models=Attribute("_models", dict[Hashable, Any]),
    ),
    feed=Attribute("_feed", Merged()),
)
