"""Records of parts that have learned nothing, taken from the running engine.

The converter overwrites by name what format 2 knew, so it need not know the rest of a record.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from ...monitor import Monitor
from ...records import Record


def record_of(monitor: Monitor) -> Record:
    record: Record = monitor.__getstate__()["_record"]
    return record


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
        return np.zeros_like(value) if type(value) is np.ndarray else type(value)()

    return {name: zero(value) for name, value in record.items()}
