"""What a tracker reports."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

Transition = Literal["opened", "recovered", "accepted"]
Kind = Literal["anomaly", "stuck", "missing", "silent"]

# Also the order of one row's events: a silence ends before the row that ends it is judged.
KINDS: tuple[Kind, ...] = ("silent", "missing", "stuck", "anomaly")


@dataclass(frozen=True)
class Feature:
    """A feature that has a part in an incident.

    Attributes
    ----------
    name
        The feature's name.
    value
        Its reading at the event's row, or `None` if there was none.
    low, high
        Its usual range when the incident opened, or `None` if that is not known.

    Examples
    --------
    >>> Feature("flow", 0.0, low=31.0, high=33.0).to_dict()
    {'name': 'flow', 'value': 0.0, 'low': 31.0, 'high': 33.0}
    """

    name: Hashable
    value: float | None
    low: float | None
    high: float | None

    def to_dict(self) -> dict[str, Any]:
        """The fields, as values that make valid JSON."""
        return {name: jsonable(value) for name, value in vars(self).items()}


@dataclass(frozen=True)
class Event:
    """The opening or the end of an incident.

    Attributes
    ----------
    event
        `"opened"`, `"recovered"` (things went back to normal) or `"accepted"` (they did not, and
        this is the new normal).
    id
        The same for both events of an incident, and for any replay of the same rows.
    kind
        `"anomaly"`, `"stuck"`, `"missing"` or `"silent"`.
    row
        The row at which the event was raised. It is never backdated.
    time
        That row's time in seconds since the epoch, if it has one.
    key
        The stream's key, if it has one.
    features
        The features involved, most responsible first. Empty for a silence, and for an anomaly from
        a detector that gives no explanations.

    Examples
    --------
    >>> Event("opened", "9f2c", "silent", row=70, time=None, key=("pump", 3), features=()).to_dict()
    {'event': 'opened', 'id': '9f2c', 'kind': 'silent', 'row': 70, 'time': None,
     'key': ['pump', 3], 'features': []}
    """

    event: Transition
    id: str
    kind: Kind
    row: int
    time: float | None
    key: Hashable
    features: tuple[Feature, ...]

    def to_dict(self) -> dict[str, Any]:
        """The fields, as values that make valid JSON."""
        return {
            "event": self.event,
            "id": self.id,
            "kind": self.kind,
            "row": self.row,
            "time": self.time,
            "key": jsonable(self.key),
            "features": [feature.to_dict() for feature in self.features],
        }


class Change(NamedTuple):
    """What a watch found at a position in a batch, before it gets an id and a row number."""

    position: int
    event: Transition
    kind: Kind
    sensor: Hashable = None
    usual: tuple[float, float] | None = None


def incident_id(key: Hashable, kind: Kind, sensor: Hashable, rows_before: int) -> str:
    identity = json.dumps([jsonable(key), kind, jsonable(sensor), rows_before])
    return hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()


def finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def jsonable(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, tuple):
        return [jsonable(part) for part in value]
    if isinstance(value, float):
        return finite_or_none(value)
    return value if value is None or isinstance(value, int | str) else str(value)
