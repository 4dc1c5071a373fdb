"""A model for each key, in one process."""

from __future__ import annotations

import copy
import itertools
import pickle
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from . import parameters
from .admission import Admission, admit, has_nan
from .compat import AnomalyDetector, AnomalyFilter, last_step
from .detectors.sonar import SONAR
from .engine.guard import by_row
from .engine.lock import Lock
from .engine.readings import Explanation, Row
from .estimator import Estimator
from .filters.false_alarm import FalseAlarmFilter
from .filters.result import MonitorResult
from .incidents import Event, FleetTracker, Mute
from .records import Fields, Record

__all__ = ["Fleet"]

DEFAULT_MAX_KEYS = 100_000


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
        self.tracker = FleetTracker(name=model.name) if hasattr(model, "watch_one") else None

    def _begin(self, model: Any, max_keys: int, drop_idle: bool) -> None:
        if not isinstance(last_step(model), AnomalyDetector | AnomalyFilter):
            raise TypeError(f"model must be a River anomaly detector or filter, not {model!r}")
        parameters.require_integer("max_keys", max_keys, lambda n: n > 0, "a positive integer")
        parameters.require_choice("drop_idle", drop_idle, (True, False))
        self.model = model
        self.max_keys = max_keys
        self.drop_idle = drop_idle
        self.dropped: dict[int, Hashable] = {}
        self._models: OrderedDict[Hashable, Any] = OrderedDict()  # with drop_idle, idlest first
        self._mould: bytes | None = None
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
                self._mould = None
                for model in (self.model, self._blank, *self._models.values()):
                    model.mutate(new_attrs["model"])
                if self.tracker is not None:
                    self.tracker.name = self._blank.name

    def __len__(self) -> int:
        return len(self._models)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._models

    def __iter__(self) -> Iterator[Hashable]:
        with self._lock:
            return iter(list(self._models))

    def __getitem__(self, key: Hashable) -> Any:
        return self._models[key]

    @property
    def open_incidents(self) -> list[Event]:
        """The `opened` event of each `Monitor`'s incidents that have not ended, oldest first."""
        with self._lock:
            return [] if self.tracker is None else self.tracker.open_incidents

    def learn_one(self, key: Hashable, x: Row) -> None:
        """Have the key's model learn the row."""
        self._take(key, x)

    def watch_one(self, key: Hashable, x: Row) -> list[Event]:
        """As on the key's `Monitor`, with the events of keys that fell silent or were dropped."""
        self._require("watch_one")
        return self._take(key, x)

    def _take(self, key: Hashable, x: Row) -> list[Event]:
        with self._lock:
            events: list[Event] = []
            tracker, model = self.tracker, self._models.get(key)
            admission = None if model is not None else self._admit([key], [True])
            if model is None:
                model = self._new_model()
            # A bad row is refused here, before a key is added or dropped for it.
            if tracker is None:
                model.learn_one(x)
            elif admission is None:
                events = tracker.watch_one(key, model, x)
            else:
                model.score_one(x)
                for dropped in admission.dropped.values():
                    events += tracker.forget(dropped)
                model.tracker = tracker.tracker_of(key)
                events += tracker.watch_one(key, model, x)
            if admission is not None:
                self._settle(admission, {key: model})
            elif self.drop_idle:
                self._models.move_to_end(key)
                self.dropped = {}
            return events

    def score_one(self, key: Hashable, x: Row) -> float:
        """The key's score for the row. An unknown key scores as a new model, and is not added."""
        with self._lock:
            score: float = self._known_or_new(key).score_one(x)
        return score

    def classify(self, key: Hashable, score: float) -> bool:
        """Whether a score is an alarm for this key."""
        self._require("classify")
        return bool(self._models.get(key, self._blank).classify(score))

    def explain_one(self, key: Hashable, x: Row) -> Explanation:
        """Each observed feature's share of the key's score, largest first."""
        self._require("explain_one")
        with self._lock:
            explanation: Explanation = self._known_or_new(key).explain_one(x)
        return explanation

    def accept(self, key: Hashable, id: str | None = None) -> list[Event]:
        """Take what the key now does as its new normal. An unknown key is a `KeyError`.

        A `Monitor` accepts the incident with this id, or all that are open, and returns the events.
        """
        self._require("accept" if id is None else "dismiss")
        with self._lock:
            if self.tracker is None:
                self._models[key].accept()
                return []
            return list(self._models[key].accept(id, at=self.tracker.now))

    def dismiss(self, key: Hashable, id: str) -> list[Event]:
        """Tell the key's `Monitor` that a page was false."""
        self._require("dismiss")
        with self._lock:
            assert self.tracker is not None
            return list(self._models[key].dismiss(id, at=self.tracker.now))

    @property
    def mutes(self) -> list[Mute]:
        """What each key's `Monitor` is keeping quiet."""
        with self._lock:
            return [] if self.tracker is None else self.tracker.mutes

    def undo(self, key: Hashable, id: str) -> None:
        """Have the key's `Monitor` take back a mute, or an `accept`."""
        self._require("undo")
        with self._lock:
            self._models[key].undo(id)

    def monitor_many(
        self, keys: Iterable[Hashable], X: Any, *, learn: Any = True, times: Any = None, **more: Any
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
        """
        self._require("monitor_many")
        key_list = _as_list(keys)
        batch = self._blank.open_batch(X, learn, times, **more)
        if len(key_list) != batch.size:
            raise ValueError(f"there are {len(key_list):,} keys for {batch.size:,} rows")
        with self._lock:
            learns = by_row("learn", learn, bool, batch.size).tolist()
            admission = self._admit(key_list, learns)
            stays = admission.models, admission.positions
            for model, positions in zip(*stays, strict=True):
                (self._blank if model is None else model).check_rows(batch, positions)

            # Nothing has changed so far, so a refusal has left the fleet as it was.
            joined, models = {}, []
            for stay, (model, positions) in enumerate(zip(*stays, strict=True)):
                if model is None:
                    model, key = self._new_model(), key_list[positions[0]]
                    if admission.lasting.get(key) == stay:
                        joined[key] = model
                models.append(model)
            if self.tracker is None:
                for model, positions in zip(models, admission.positions, strict=True):
                    model.judge_rows(batch, positions)
                result: MonitorResult = batch.result()
            else:
                result = _watch(self.tracker, key_list, batch, models, admission, learns)
            self._settle(admission, joined)
            if self.tracker is not None and len(self.tracker) > len(self) + self.max_keys:
                # Keys that came only in rows that were not learned have incidents, and no model.
                for key in [key for key in self.tracker if key not in self]:
                    result.events.extend(self.tracker.forget(key))
        return result

    def drop_excess(self) -> dict[Hashable, list[Event]]:
        """With `drop_idle`, drop the keys beyond a lowered `max_keys`, and end their incidents."""
        with self._lock:
            n_excess = len(self) - self.max_keys if self.drop_idle else 0
            keys = [self._models.popitem(last=False)[0] for _ in range(n_excess)]
            return {key: [] if self.tracker is None else self.tracker.forget(key) for key in keys}

    def admission(self, keys: Sequence[Hashable], learn: Sequence[bool]) -> Admission:
        """Which keys these rows would drop, and how many rows fit. Changes nothing."""
        return admit(self._models, self.max_keys, self.drop_idle, keys, learn)

    def _admit(self, keys: Sequence[Hashable], learn: Sequence[bool]) -> Admission:
        admission = self.admission(keys, learn)
        if admission.n_rows == len(keys):
            return admission
        key = keys[admission.n_rows]
        if has_nan(key):
            raise ValueError(f"the key {key!r} is not equal to itself. Use None for a missing key")
        raise ValueError(
            f"the key {key!r} would be one more than max_keys={self.max_keys:,}. Is a time or "
            "a row number being used as the key? If not, raise max_keys or set drop_idle=True"
        )

    def _settle(self, admission: Admission, joined: dict[Hashable, Any]) -> None:
        for key in admission.dropped.values():
            self._models.pop(key, None)
        self._models.update(joined)
        for key in admission.lasting if self.drop_idle else ():
            self._models.move_to_end(key)
        self.dropped = admission.dropped

    def _known_or_new(self, key: Hashable) -> Any:
        model = self._models.get(key)
        return self._new_model() if model is None else model

    def _new_model(self) -> Any:
        # Several times quicker than `clone` or `deepcopy`. These bytes never leave the process.
        if self._mould is None:
            try:
                self._mould = pickle.dumps(self._blank)
            except (pickle.PicklingError, AttributeError, TypeError):  # a lambda in a pipeline
                self._mould = b""
        return pickle.loads(self._mould) if self._mould else copy.deepcopy(self._blank)

    def _require(self, method: str) -> None:
        if not hasattr(self._blank, method):
            or_filter = " or Fleet(FalseAlarmFilter(detector))" * hasattr(FalseAlarmFilter, method)
            name = type(self._blank).__name__
            raise TypeError(f"{name} has no {method}. Use Fleet(Monitor()){or_filter}")

    def locked(self) -> AbstractContextManager[Any]:
        return self._lock

    def _record(self) -> Record:
        return {
            "model": self.model,
            "new_model": self._blank,
            "max_keys": self.max_keys,
            "drop_idle": self.drop_idle,
            "models": dict(self._models),
            "dropped": dict(self.dropped),
            "tracker": self.tracker,
        }

    def _restore(self, fields: Fields) -> None:
        self._begin(*map(fields.value, ("model", "max_keys", "drop_idle")))
        self._blank = fields.value("new_model", type(self.model))
        self._models.update(fields.value("models", dict))
        if not all(isinstance(model, type(self.model)) for model in self._models.values()):
            fields.refuse("models", f"a {type(self.model).__name__} for each key")
        self.dropped = fields.value("dropped", dict)
        has_incidents = hasattr(self.model, "watch_one")
        self.tracker = fields.value("tracker", FleetTracker if has_incidents else type(None))


def _watch(
    tracker: FleetTracker,
    keys: list[Hashable],
    batch: Any,
    models: list[Any],
    admission: Admission,
    learns: list[bool],
) -> MonitorResult:
    """Check the health of all rows in order, and have each `Monitor` judge its own rows in one go.

    A dropped key's incidents end just before the row that took its place.
    """
    checked, health = batch.numbered(None, tracker.n_rows), []

    def judge(stay: int) -> None:
        model, positions = models[stay], admission.positions[stay]
        if admission.models[stay] is None and learns[positions[0]]:
            model.tracker = tracker.tracker_of(keys[positions[0]])
        model.judge_rows(batch, positions)

    waiting = dict.fromkeys(range(len(models)))
    stays: dict[Hashable, list[int]] = {}
    for stay in waiting if admission.dropped else ():
        stays.setdefault(keys[admission.positions[stay][0]], []).append(stay)
    for start, stop in itertools.pairwise(sorted({0, *admission.dropped, batch.size})):
        if start in admission.dropped:
            key = admission.dropped[start]
            for stay in stays.get(key, ()):
                if stay in waiting and admission.positions[stay][0] < start:
                    judge(stay)
                    del waiting[stay]
            health += [(start, event) for event in tracker.forget(key)]
        health += tracker.scan(keys, checked, start, stop)
    for stay in waiting:
        judge(stay)
    result: MonitorResult = batch.result(health)
    return result


def _as_list(keys: Any) -> list[Hashable]:
    if isinstance(keys, str | bytes):
        raise TypeError(f"keys must hold each row's key, not be the one text {keys!r}")
    if isinstance(keys, np.ndarray) and keys.dtype.kind in "mM":
        return list(keys)  # `tolist` would turn nanoseconds into integers
    return keys.tolist() if hasattr(keys, "tolist") else list(keys)
