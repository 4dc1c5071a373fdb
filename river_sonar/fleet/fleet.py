"""A model for each key, in one process."""

from __future__ import annotations

import functools
import itertools
import math
from collections import OrderedDict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, Self

from .. import parameters
from ..compat import AnomalyDetector, AnomalyFilter, last_step, require_unsupervised
from ..detectors.sonar import SONAR
from ..engine.lock import Lock
from ..engine.readings import Explanation, Row
from ..estimator import Estimator
from ..filters.false_alarm import FalseAlarmFilter, filter_result
from ..filters.result import MonitorResult
from ..incidents import Event, FleetTracker, Mute
from ..incidents.machine import Incident
from ..inputs import Flags
from ..monitor.monitor import Monitor, batch_result
from ..monitor.step import CHECK_ROWS, warn_of
from ..records import Fields, Record
from .admission import Copier, check_new_keys, key_list
from .dispatch import Dispatch, Member

DEFAULT_MAX_KEYS = 100_000
_ANY_KEY: Any = object()  # None is a key like any other


class Fleet(Estimator):
    """One clone of a model for each key, such as a device.

    Each key has the result that its rows would have alone, however the keys interleave. A key gets
    its model when its first row is learned. `fleet[key]` is that model, and `len`, `in` and
    iteration work on the keys.

    Parameters
    ----------
    model
        A River anomaly detector or filter. Its settings are cloned, not what it has learned. With
        `seed=None`, one seed is drawn for the whole fleet.
    max_keys
        The most keys to hold. A row that would add one more is refused with a `ValueError`.
    drop_idle
        Whether to make room instead, by dropping the key that has gone longest without a row to
        learn. If that key comes back, it starts from nothing.

    Attributes
    ----------
    dropped
        The keys that the last `learn_one` or `monitor_many` dropped, by the position of the row
        that took each one's place. `learn_one`'s row is at 0.
    removed
        Every key that left the fleet in the last call that took rows.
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
        self, model: Any, *, max_keys: int = DEFAULT_MAX_KEYS, drop_idle: bool = False
    ) -> None:
        self._begin(model, max_keys, drop_idle)
        self._blank = model.clone()
        self.tracker = FleetTracker(name=model.name) if isinstance(model, Monitor) else None

    def _begin(self, model: Any, max_keys: int, drop_idle: bool) -> None:
        require_unsupervised(model)
        if not isinstance(last_step(model), AnomalyDetector | AnomalyFilter):
            raise TypeError(f"model must be a River anomaly detector or filter, not {model!r}")
        parameters.require_integer("max_keys", max_keys, lambda n: n > 0, "a positive integer")
        parameters.require_choice("drop_idle", drop_idle, (True, False))
        self.model = model
        self.max_keys = max_keys
        self.drop_idle = drop_idle
        self.dropped: dict[int, Hashable] = {}
        self.removed: list[Hashable] = []
        self.skipped: list[int] = []
        self.n_skipped = 0
        self._members: OrderedDict[Hashable, Member] = OrderedDict()  # the first to drop is first
        self._uses = itertools.count()
        self._copier: Copier | None = None
        self._has_checked_fields = False
        self._lock = Lock()

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": SONAR()}

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"max_keys", "drop_idle"}

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """As in River. `{"model": {"alpha": 0.001}}` changes every key's model, and later ones."""
        with self._lock:
            super().mutate({name: value for name, value in new_attrs.items() if name != "model"})
            if "model" in new_attrs:
                self._copier = None
                for model in (self.model, self._blank, *map(self.__getitem__, self)):
                    model.mutate(new_attrs["model"])
                if self.tracker is not None:
                    self.tracker.name = self._blank.name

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
        self._take(key, x)

    def watch_one(self, key: Hashable, x: Row) -> list[Event]:
        """As on the key's `Monitor`, with the events of keys that fell silent or were dropped."""
        if self.tracker is None:
            self._require("watch_one")
        return self._take(key, x)

    def _take(self, key: Hashable, x: Row) -> list[Event]:
        with self._lock:
            tracker, member, new_model = self.tracker, self._members.get(key), None
            if member is None:
                check_new_keys({key: 0}, math.inf if self.drop_idle else self._room, self.max_keys)
                # A bad row is refused here, before a key is added or dropped for it.
                new_model = self._new_model()
                (new_model.learn_one if tracker is None else new_model.score_one)(x)
            if tracker is not None:
                tracker.check_clock(has_times=self._blank.time is not None)
            self.dropped, self.removed, events = {}, [], []
            if member is None:
                events = self._make_room(0)
                member = self._join(key, new_model)
            elif tracker is None:
                member.model.learn_one(x)
            if tracker is not None:
                events += member.watch_one(x, tracker)
                self._check_fields(tracker)
            if self.drop_idle:
                member.order = next(self._uses)
                self._members.move_to_end(key)
            return events

    def monitor_many(
        self,
        keys: Iterable[Hashable],
        X: Any,
        *,
        learn: Any = True,
        times: Any = None,
        skip_excess: bool = False,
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
        learn, times, more
            As for the model's `monitor_many`. A row that is not learned adds no key and drops none.
        skip_excess
            Whether to pass over the rows of keys beyond `max_keys`, and not refuse the batch.
        rates
            Readings that were worked out from the same key's row before. A key that joins has no
            such row, even if it was dropped earlier in the batch, so there they are made NaN.
        """
        self._require("monitor_many")
        keys, tracker = key_list(keys), self.tracker
        batch = self._blank.open_batch(X, learn, times, **more)
        learn = batch.learn_flags()
        with self._lock:
            dispatch = Dispatch(self._members, keys, learn, batch)
            self._check_unknown(keys, dispatch.check(), learn, batch, skip_excess)
            if tracker is not None and keys:
                tracker.check_clock(batch.has_times)

            # Nothing has changed so far, so a refusal has left the fleet as it was.
            self.dropped, self.removed, self.skipped = {}, [], []
            ended = self._make_room(None) if learn.any() else []
            stand_in = functools.cache(self._new_model)  # judges the rows of keys with no model

            def admit(key: Hashable, position: int) -> Member:
                if not learn[position]:
                    return self._member(key, stand_in())
                if self._room <= 0:
                    if not self.drop_idle:
                        self.skipped.append(position)
                        learn[position] = False
                        return Member(stand_in(), getattr(stand_in(), "_step", None), None, 0)
                    dispatch.catch_up()
                    if events := self._make_room(position):
                        batch.events.extend((position, event) for event in events)
                if rates and tracker is not None and key not in tracker:
                    batch.readings[position, [name in rates for name in batch.names]] = math.nan
                return self._join(key, self._new_model())

            def settle(key: Hashable, position: int) -> list[Event]:
                assert tracker is not None
                return tracker.with_silences(tracker.tracker_of(key).settle_health())

            dispatch.run(tracker, admit, settle, self._uses if self.drop_idle else None)
            self.n_skipped += len(self.skipped)
            if tracker is None:
                return filter_result(batch, X, keys)
            result = batch_result(batch, X, keys)
            result.events[:0] = ended
            if len(tracker) > len(self) + self.max_keys:
                # Keys that came only in rows that were not learned have incidents, and no model.
                for key in [key for key in tracker if key not in self]:
                    result.events.extend(self._remove(key))
            self._check_fields(tracker)
            return result

    def score_one(self, key: Hashable, x: Row) -> float:
        """The key's score for the row. An unknown key scores as a new model, and is not added."""
        with self._lock:
            score: float = self._known_or_new(key).score_one(x)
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
            explanation: Explanation = self._known_or_new(key).explain_one(x)
        return explanation

    def _known_or_new(self, key: Hashable) -> Any:
        member = self._members.get(key)
        return self._new_model() if member is None else member.model

    # Keys.

    @property
    def _room(self) -> int:
        return self.max_keys - len(self._members)

    def _check_unknown(
        self,
        keys: list[Hashable],
        positions: list[int],
        learn: Flags,
        batch: Any,
        skip_excess: bool,
    ) -> None:
        """Refuse the rows at these positions, whose keys have no model, before anything changes."""
        rows: dict[Hashable, list[int]] = {}
        first_learned: dict[Hashable, int] = {}
        for position in positions:
            rows.setdefault(keys[position], []).append(position)
            if learn[position]:
                first_learned.setdefault(keys[position], position)
        room = math.inf if self.drop_idle or skip_excess else self._room
        check_new_keys(first_learned, room, self.max_keys)
        for own in rows.values() if self.tracker is None else ():
            self._blank.check_rows(batch, own)

    def _make_room(self, position: int | None) -> list[Event]:
        """Drop the idlest keys: down to a lowered `max_keys`, and one more for this row's key."""
        events = []
        while self.drop_idle and self._room < (position is not None):
            key = next(iter(self._members))
            events += self._remove(key)
            if position is not None:
                self.dropped[position] = key
        return events

    def _remove(self, key: Hashable) -> list[Event]:
        self._members.pop(key, None)
        self.removed.append(key)
        return [] if self.tracker is None else self.tracker.forget(key)

    def _new_model(self) -> Any:
        self._copier = self._copier or Copier(self._blank)
        return self._copier.copy()

    def _join(self, key: Hashable, model: Any) -> Member:
        if self.tracker is not None and model.tracker is not self.tracker.tracker_of(key):
            model.tracker = self.tracker.tracker_of(key)
        member = self._members[key] = self._member(key, model)
        return member

    def _member(self, key: Hashable, model: Any) -> Member:
        if self.tracker is None:
            return Member(model, None, None, next(self._uses))
        self.tracker.tracker_of(key)
        model._step.check_row = -1  # a field that one key lacks may be another's
        return Member(model, model._step, self.tracker.roll.members[key], next(self._uses))

    def adopt(self, key: Hashable, model: Any) -> None:
        """Add a new key with a model that is already trained. A `Monitor` brings its incidents."""
        with self._lock:
            if key in self or not isinstance(model, type(self.model)):
                raise ValueError(f"adopt takes a new key and a {type(self.model).__name__}")
            check_new_keys({key: 0}, self._room, self.max_keys)
            if self.tracker is not None and key not in self.tracker:
                self.tracker.enrol(key, model.tracker)
                model.tracker.health.is_changed = True
            self._join(key, model)

    def _check_fields(self, tracker: FleetTracker) -> None:
        if not self._has_checked_fields and tracker.n_rows > CHECK_ROWS * len(self) > 0:
            self._has_checked_fields = True
            warn_of(set.intersection(*(self[key]._step.absent_fields() for key in self)))

    # Incidents.

    @property
    def open_incidents(self) -> list[Event]:
        """The `opened` event of each `Monitor`'s incidents that have not ended, oldest first."""
        with self._lock:
            return [] if self.tracker is None else self.tracker.open_incidents

    @property
    def incidents(self) -> list[Incident]:
        """The open incidents and each key's 20 that ended last, in the order they opened."""
        with self._lock:
            return [] if self.tracker is None else self.tracker.incidents

    @property
    def mutes(self) -> list[Mute]:
        """What each key's `Monitor` is keeping quiet."""
        with self._lock:
            return [] if self.tracker is None else self.tracker.mutes

    def tick(self, now: Any) -> list[Event]:
        """Say what the clock reads while no row comes. Opens `silent` for each overdue key."""
        with self._lock:
            return self._tracker_for("tick").tick(now)

    def excuse(self, start: Any, end: Any) -> None:
        """Say that the rows' source was down. That time counts towards no silence or routine."""
        with self._lock:
            self._tracker_for("excuse").excuse(start, end)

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
                return [e for opened in self.open_incidents for e in self.accept(id=opened.id)]
            return list(self._owner(key, id).accept(id, at=self.tracker.now))

    def dismiss(self, key: Hashable = _ANY_KEY, id: str | None = None) -> list[Event]:
        """Say that the page with this id was false. The key may be left out."""
        with self._lock:
            now = self._tracker_for("dismiss").now
            return list(self._owner(key, id).dismiss(id, at=now))

    def undo(self, key: Hashable = _ANY_KEY, id: str | None = None) -> None:
        """Take back the mute, or the `accept`, with this id. The key may be left out."""
        self._require("undo")
        with self._lock:
            self._owner(key, id).undo(id)

    def abandon(self, ids: Iterable[str]) -> list[Event]:
        """End open incidents that nobody will wait for, as `accepted` by time, with no mute."""
        with self._lock:
            now = self._tracker_for("abandon").now
            return [e for id in ids for e in self._owner(_ANY_KEY, id).abandon([id], at=now)]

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

    def locked(self) -> AbstractContextManager[Any]:
        return self._lock

    # A store keeps a fleet as one small shared record, and a record for each key.

    def shared_record(self) -> Record:
        with self._lock:
            tracker = None if self.tracker is None else self.tracker.shared_record()
            return self._state(self._settings() | {"tracker": tracker})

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
        fleet._uses = itertools.count(members[-1]["order"] + 1 if members else 0)
        return fleet

    @classmethod
    def from_models(
        cls, model: Any, models: Mapping[Hashable, Any], tracker: FleetTracker, **options: Any
    ) -> Self:
        """A fleet of trained `Monitor`s, the idlest first, whose incidents are in this tracker."""
        fleet = cls(model, **options)
        fleet.tracker = tracker
        for key, own in models.items():
            fleet._join(key, own)
        return fleet

    def _settings(self) -> Record:
        return {
            "model": self.model,
            "new_model": self._blank,
            "max_keys": self.max_keys,
            "drop_idle": self.drop_idle,
            "dropped": dict(self.dropped),
            "n_skipped": self.n_skipped,
        }

    def _record(self) -> Record:
        return self._settings() | {"models": {k: self[k] for k in self}, "tracker": self.tracker}

    def _restore(self, fields: Fields) -> None:
        self._begin(*map(fields.value, ("model", "max_keys", "drop_idle")))
        self._blank = fields.value("new_model", type(self.model))
        self.dropped, self.n_skipped = fields.value("dropped", dict), fields.integer("n_skipped")
        has_incidents = isinstance(self.model, Monitor)
        self.tracker = fields.value("tracker", FleetTracker if has_incidents else type(None))
        for key, model in fields.value("models", dict).items():
            if not isinstance(model, type(self.model)):
                fields.refuse("models", f"a {type(self.model).__name__} for each key")
            if self.tracker is not None and key not in self.tracker:
                self.tracker.enrol(key, model.tracker)
            self._join(key, model)
