"""A model for each key, in one process."""

from __future__ import annotations

import copy
import pickle
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from . import parameters
from .compat import AnomalyDetector, AnomalyFilter, last_step
from .detectors.base import Detector, Explanation
from .filters import batches
from .filters.false_alarm import FalseAlarmFilter
from .filters.result import MonitorResult, gather
from .inputs import Matrix, Row, as_matrix, is_row_list

__all__ = ["Fleet"]

DEFAULT_MAX_KEYS = 100_000


class _Stay(NamedTuple):
    """A key's rows in a batch, up to where it is dropped. `model` is None if the key is new."""

    key: Hashable
    model: Any
    positions: list[int]


class Fleet(base.Base):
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

    def __init__(
        self, model: Any, *, max_keys: int = DEFAULT_MAX_KEYS, drop_idle: bool = False
    ) -> None:
        if not isinstance(last_step(model), AnomalyDetector | AnomalyFilter):
            raise TypeError(f"model must be a River anomaly detector or filter, not {model!r}")
        parameters.require_integer("max_keys", max_keys, lambda n: n > 0, "a positive integer")
        parameters.require_choice("drop_idle", drop_idle, (True, False))
        self.model = model
        self.max_keys = max_keys
        self.drop_idle = drop_idle
        self.dropped: dict[int, Hashable] = {}
        self._blank = model.clone()
        self._models: OrderedDict[Hashable, Any] = OrderedDict()  # with drop_idle, idlest first
        self._mould: bytes | None = None

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name != "_mould"}
        return kept | {"_models": dict(self._models)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._models = OrderedDict(self._models)
        self._mould = None

    def __len__(self) -> int:
        return len(self._models)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._models

    def __iter__(self) -> Iterator[Hashable]:
        return iter(list(self._models))

    def __getitem__(self, key: Hashable) -> Any:
        return self._models[key]

    def learn_one(self, key: Hashable, x: Row) -> None:
        """Have the key's model learn the row."""
        model = self._models.get(key)
        if model is not None:
            model.learn_one(x)
            self.dropped = {}
            if self.drop_idle:
                self._models.move_to_end(key)
            return
        self._check_new(key, len(self))
        model = self._new_model()
        model.learn_one(x)
        is_full = len(self) >= self.max_keys
        self.dropped = {0: self._models.popitem(last=False)[0]} if is_full else {}
        self._models[key] = model

    def score_one(self, key: Hashable, x: Row) -> float:
        """The key's score for the row. An unknown key scores as a new model, and is not added."""
        return self._known_or_new(key).score_one(x)

    def classify(self, key: Hashable, score: float) -> bool:
        """Whether a score is an alarm for this key."""
        self._require("classify")
        return self._models.get(key, self._blank).classify(score)

    def explain_one(self, key: Hashable, x: Row) -> Explanation:
        """Each observed feature's share of the key's score, largest first."""
        self._require("explain_one")
        return self._known_or_new(key).explain_one(x)

    def accept(self, key: Hashable) -> None:
        """Take the key's held run of alarms as its new normal. An unknown key is a `KeyError`."""
        self._require("accept")
        self._models[key].accept()

    def monitor_many(
        self, keys: Iterable[Hashable], X: Any, *, learn: bool = True
    ) -> MonitorResult:
        """Score, classify, explain and learn each row in turn, with its own key's monitor.

        Parameters
        ----------
        keys
            Each row's key.
        X
            A data frame, a 2-D array or a list of dicts.
        learn
            As for `FalseAlarmFilter.monitor_many`. `False` adds no key and drops none.
        """
        self._require("monitor_many")
        key_list = _as_list(keys)
        rows = self._checked(X)
        n_rows = len(rows.values if isinstance(rows, Matrix) else rows)
        if len(key_list) != n_rows:
            raise ValueError(f"there are {len(key_list):,} keys for {n_rows:,} rows")
        stays, last_stays, dropped = self._plan(key_list, learn)
        parts = [self._part(rows, stay) for stay in stays]

        # Nothing has changed so far, so a refusal has left the fleet as it was.
        answers = []
        joined = {}
        for stay, part in zip(stays, parts, strict=True):
            model = self._new_model() if stay.model is None else stay.model
            answers.append((stay.positions, model.monitor_many(part, learn=learn)))
            if learn and last_stays.get(stay.key) is stay:
                joined[stay.key] = model
        for key in dropped.values():
            self._models.pop(key, None)
        self._models.update(joined)
        if learn and self.drop_idle:
            for key in last_stays:
                self._models.move_to_end(key)
        self.dropped = dropped
        return gather(answers)

    def _plan(
        self, keys: list[Hashable], learn: bool
    ) -> tuple[list[_Stay], dict[Hashable, _Stay], dict[int, Hashable]]:
        """Every stay; those that last to the batch's end, idlest first; and the keys dropped."""
        stays = []
        current: OrderedDict[Hashable, _Stay] = OrderedDict()
        dropped: dict[int, Hashable] = {}
        gone: set[Hashable] = set()
        idle = (key for key in self._models if key not in current and key not in gone)
        n_keys = len(self)
        for position, key in enumerate(keys):
            stay = current.get(key)
            if stay is None:
                model = None if key in gone else self._models.get(key)
                if model is None and learn:
                    self._check_new(key, n_keys)
                    if n_keys < self.max_keys:
                        n_keys += 1
                    else:
                        idlest = dropped[position] = next(idle, next(iter(current), None))
                        current.pop(idlest, None)
                        gone.add(idlest)
                stay = current[key] = _Stay(key, model, [])
                stays.append(stay)
            elif self.drop_idle:
                current.move_to_end(key)
            stay.positions.append(position)
        return stays, current, dropped

    def _checked(self, X: Any) -> Matrix | list[Row]:
        if not self._takes_tables():
            return list(batches._rows(self._blank, X)[1])
        # Dicts stay apart, since each key may have feature names of its own.
        return list(X) if is_row_list(X) else as_matrix(X)

    def _part(self, rows: Matrix | list[Row], stay: _Stay) -> Matrix | list[Row]:
        if isinstance(rows, Matrix):
            table = Matrix(rows.names, rows.values.take(stay.positions, axis=0))
        else:
            own = [rows[position] for position in stay.positions]
            if not self._takes_tables():
                return own
            table = as_matrix(own)
        if stay.model is not None and stay.model.anomaly_detector is stay.model._detector:
            stay.model._detector._columns.check(table)
        return table

    def _takes_tables(self) -> bool:
        """Whether rows hold only numbers. A context or a foreign model may take times or text."""
        blank = self._blank
        is_plain = isinstance(blank, FalseAlarmFilter) and blank.context is None
        return is_plain and isinstance(blank._detector, Detector)

    def _check_new(self, key: Hashable, n_keys: int) -> None:
        if _has_nan(key):
            raise ValueError(f"the key {key!r} is not equal to itself. Use None for a missing key")
        if n_keys >= self.max_keys and not self.drop_idle:
            raise ValueError(
                f"the key {key!r} would be one more than max_keys={self.max_keys:,}. Is a time or "
                "a row number being used as the key? If not, raise max_keys or set drop_idle=True"
            )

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
