"""Records of parts that have learned nothing, taken from the running engine.

The converter overwrites by name what format 2 knew, so it need not know the rest of a record.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ...engine.structs import STRUCTS
from ...monitor import Monitor
from ...records import Record
from .arrays import as_bytes

_OF_ORIGIN = ("way_back", "origin_calm", "origin_eras")
# These share a part with others, and some of their members' names.
_APART = (
    "eras",
    "climb",
    "history",
    "envelope",
    "teeth",
    "stays",
    "swell",
    "when_calm",
    *_OF_ORIGIN,
)
_HOLDS = ("categories", "departures", "times", "spared_until")
_WHOLE = (*_APART, "counts")


def record_of(monitor: Monitor) -> Record:
    """With the judge's parts at the top, and the members of each struct by name."""
    record: Record = monitor.__getstate__()["_record"]
    judge: Record = _unpacked(record.pop("judge"))
    holds: Record = judge.pop("holds")
    return record | judge | {"held_rows": holds.pop("rows")} | holds


def stored(record: Record) -> Record:
    """The reverse of `record_of`."""
    record = dict(record)
    holds = {name: record.pop(name) for name in _HOLDS}
    judge = {name: record.pop(name) for name in ("readings", "pairs", "n_untied", "features")}
    judge["holds"] = holds | {"rows": record["held_rows"]}
    return record | {"judge": as_bytes(_packed(judge))}


def _unpacked(part: Any) -> Any:
    if type(part) is list:
        return [*map(_unpacked, part)]
    if type(part) is not dict:
        return part
    fields = {}
    for name, value in part.items():
        if type(value) is not bytes or name not in STRUCTS:
            fields[name] = _unpacked(value)
            continue
        struct = STRUCTS[name].members(value)
        members = dict(zip(struct.dtype.names or (), struct.item(), strict=True))
        fields |= {name: members} if name in _APART else members
    return fields


def _packed(part: Any) -> Any:
    if type(part) is list:
        return [*map(_packed, part)]
    if type(part) is not dict:
        return part
    fields = {name: value if name in _WHOLE else _packed(value) for name, value in part.items()}
    for name, struct in STRUCTS.items():
        members = fields.get(name, {}) if name in _APART else fields
        if members.keys() >= {*struct.dtype.names}:
            values = tuple(members[member] for member in struct.dtype.names)
            fields[name] = struct.stored(values)
    return fields


def fresh_record(names: list[Any], **arguments: Any) -> Record:
    """Of a monitor that has a place for each of these readings."""
    monitor = Monitor(**arguments)
    if names:
        monitor.anomaly_detector.learn_one(dict.fromkeys(names, 0.0))
    return record_of(monitor)


def blank(part: str) -> Record:
    """Of a `"reading"`, a `"profile"`, a `"departure"` or a `"category"`. Do not change it."""
    return _blanks()[part]


@functools.cache
def _blanks() -> dict[str, Record]:
    values = np.random.default_rng(0).normal(size=(310, 1))
    values[300:] += 1000
    faulty = Monitor(seed=0)
    faulty.monitor_many(values, times=60.0 * np.arange(len(values)))
    new, used = fresh_record([0], categories=["code"], seed=0), record_of(faulty)
    return {
        "reading": new["readings"][0],
        "category": new["categories"][0],
        "profile": _zeroed(used["readings"][0]["baseline"]["rhythm"]["day"]),
        "departure": _zeroed(used["departures"][0]),
    }


def _zeroed(record: Record) -> Record:
    def zero(value: Any) -> Any:
        if type(value) is dict:
            return _zeroed(value)
        return np.zeros_like(value) if type(value) is np.ndarray else type(value)()

    return {name: zero(value) for name, value in record.items()}
