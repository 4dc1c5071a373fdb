"""A model for each key, in one process."""

from __future__ import annotations

import copy
import pickle
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from . import parameters
from .compat import AnomalyDetector, AnomalyFilter, last_step
from .engine.guard import by_row
from .engine.lock import Lock
from .engine.readings import Explanation, Row
from .estimator import Estimator
from .filters.result import MonitorResult
from .records import Fields, Record

__all__ = ["Fleet"]

DEFAULT_MAX_KEYS = 100_000


class Admission(NamedTuple):
    """What a batch would do to a fleet's keys."""

    n_rows: int  # how many rows come before one whose key is refused
    dropped: dict[int, Hashable]  # by the position of the row that takes each one's place
    # Each key's rows, up to where it is dropped, and its model, or None if it needs a new one.
    stays: list[tuple[Hashable, Any, list[int]]]
    lasting: dict[Hashable, list[int]]  # the stays that last to the end of the batch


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

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"max_keys", "drop_idle"}

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """As in River. `{"model": {"alpha": 0.001}}` changes every key's model, and later ones."""
        with self._lock:
            super().mutate(new_attrs)
            self._mould = None
            if "model" in new_attrs:
                for model in (self._blank, *self._models.values()):
                    model.mutate(new_attrs["model"])

    def __len__(self) -> int:
        return len(self._models)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._models

    def __iter__(self) -> Iterator[Hashable]:
        with self._lock:
            return iter(list(self._models))

    def __getitem__(self, key: Hashable) -> Any:
        return self._models[key]

    def learn_one(self, key: Hashable, x: Row) -> None:
        """Have the key's model learn the row."""
        with self._lock:
            model = self._models.get(key)
            if model is not None:
                model.learn_one(x)
                if self.drop_idle:
                    self._models.move_to_end(key)
                if self.dropped:
                    self.dropped = {}
                return
            admission = self._admit([key], [True])
            model = self._new_model()
            model.learn_one(x)
            self._settle(admission, {key: model})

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

    def accept(self, key: Hashable) -> None:
        """Take the key's held run of alarms as its new normal. An unknown key is a `KeyError`."""
        self._require("accept")
        with self._lock:
            self._models[key].accept()

    def monitor_many(
        self, keys: Iterable[Hashable], X: Any, *, learn: Any = True, times: Any = None
    ) -> MonitorResult:
        """Score, classify, explain and learn each row in turn, with its own key's monitor.

        Parameters
        ----------
        keys
            Each row's key.
        X
            A data frame, a 2-D array or a list of dicts.
        learn, times
            As for `FalseAlarmFilter.monitor_many`. A row that is not learned adds no key and
            drops none.
        """
        self._require("monitor_many")
        key_list = _as_list(keys)
        batch = self._blank.open_batch(X, learn, times)
        if len(key_list) != batch.size:
            raise ValueError(f"there are {len(key_list):,} keys for {batch.size:,} rows")
        with self._lock:
            admission = self._admit(key_list, by_row("learn", learn, bool, batch.size).tolist())
            for _, model, positions in admission.stays:
                (self._blank if model is None else model).check_rows(batch, positions)

            # Nothing has changed so far, so a refusal has left the fleet as it was.
            joined = {}
            for key, model, positions in admission.stays:
                if model is None:
                    model = self._new_model()
                    if admission.lasting.get(key) is positions:
                        joined[key] = model
                model.judge_rows(batch, positions)
            self._settle(admission, joined)
        result: MonitorResult = batch.result()
        return result

    def admission(self, keys: Sequence[Hashable], learn: Sequence[bool]) -> Admission:
        """Which keys these rows would drop, and how many rows fit. Changes nothing."""
        stays: list[tuple[Hashable, Any, list[int]]] = []
        lasting: OrderedDict[Hashable, list[int]] = OrderedDict()  # idlest first
        frozen: dict[Hashable, list[int]] = {}  # stays that have had no row to learn
        dropped: dict[int, Hashable] = {}
        gone: set[Hashable] = set()
        models = self._models
        idle = (key for key in models if key not in lasting and key not in gone)
        n_keys = len(models)
        for position, key in enumerate(keys):
            if key not in lasting:
                model = None if key in gone else models.get(key)
                if learn[position] and model is None:
                    if _has_nan(key) or (n_keys >= self.max_keys and not self.drop_idle):
                        return Admission(position, dropped, stays, lasting)
                    if n_keys < self.max_keys:
                        n_keys += 1
                    else:
                        idlest = dropped[position] = next(idle, next(iter(lasting), None))
                        lasting.pop(idlest, None)
                        frozen.pop(idlest, None)
                        gone.add(idlest)
                own = lasting if learn[position] else frozen
                if key not in own:
                    own[key] = []
                    stays.append((key, model, own[key]))
                own[key].append(position)
                continue
            lasting[key].append(position)
            if self.drop_idle and learn[position]:
                lasting.move_to_end(key)
        return Admission(len(keys), dropped, stays, lasting)

    def _admit(self, keys: Sequence[Hashable], learn: Sequence[bool]) -> Admission:
        admission = self.admission(keys, learn)
        if admission.n_rows == len(keys):
            return admission
        key = keys[admission.n_rows]
        if _has_nan(key):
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
            raise TypeError(
                f"{type(self._blank).__name__} has no {method}. "
                "Use Fleet(FalseAlarmFilter(detector))"
            )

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
        }

    def _restore(self, fields: Fields) -> None:
        self._begin(*map(fields.value, ("model", "max_keys", "drop_idle")))
        self._blank = fields.value("new_model", type(self.model))
        self._models.update(fields.value("models", dict))
        if not all(isinstance(model, type(self.model)) for model in self._models.values()):
            fields.refuse("models", f"a {type(self.model).__name__} for each key")
        self.dropped = fields.value("dropped", dict)


def _as_list(keys: Any) -> list[Hashable]:
    if isinstance(keys, str | bytes):
        raise TypeError(f"keys must hold each row's key, not be the one text {keys!r}")
    if isinstance(keys, np.ndarray) and keys.dtype.kind in "mM":
        return list(keys)  # `tolist` would turn nanoseconds into integers
    return keys.tolist() if hasattr(keys, "tolist") else list(keys)


def _has_nan(key: Hashable) -> bool:
    if isinstance(key, tuple):
        return any(map(_has_nan, key))
    return type(key).__name__ == "NAType" or bool(key != key)
