"""Format 1's incident trackers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...records import Record
from ..format2.trackers import take_cadence

_TIMES_KEPT = 64
_RANGE_BLOCK = 100
_RULE_SERIAL = -1


def _tracker(old: Record) -> Record:
    n_rows, sensors, cadence = old.pop("n_rows"), old.pop("_sensors"), old.pop("_cadence")
    rule, opened = old.pop("_rule"), old.pop("_open")
    times = np.full(_TIMES_KEPT, math.nan)
    last_row, _ = old.pop("_last_row"), old.pop("_last_time")
    times[(n_rows - 1) % _TIMES_KEPT] = cadence.last
    health = {
        "n_rows": n_rows,
        "row_offset": last_row + 1 - n_rows if n_rows else 0,
        "digest": 0,
        "is_overdue": False,
        "is_excused": False,
        "ticked": -math.inf,
        "heard": cadence.last if math.isfinite(cadence.last) else math.inf,
        "times": times,
        "cadence": _cadence(cadence),
        "sensors": list(sensors),
        "ranges": _table([_range(sensor) for sensor in sensors.values()], 6),
        "stuck": _table([_spell(sensor.stuck, n_rows) for sensor in sensors.values()], 12),
        "missing": _table([_spell(sensor.missing, n_rows) for sensor in sensors.values()], 12),
    }
    return {
        "health": health,
        "rule": _rule(rule, old.pop("alpha")),
        "key": old.pop("key"),
        "name": None,
        "generation": 0,
        "incidents": [_incident(event) for event in opened.values()],
    }


def _fleet_tracker(old: Record) -> Record:
    roll, last_time = old.pop("_roll"), old.pop("_last_time")
    is_timed = old.pop("_is_timed")
    # Two wrong dates could leave the clock ahead of every key for good.
    latest = [member.cadence.last for member in roll.members.values()]
    clock = min(roll.clock, max(filter(math.isfinite, latest), default=math.inf))
    trackers, members = [], []
    for key, tracker in old.pop("_trackers").items():
        member = roll.members[key]
        # The roll call held each key's cadence. Its tracker, already converted, now does.
        take_cadence(tracker, _cadence(member.cadence), member.is_overdue)
        trackers.append(tracker)
        members.append(
            {
                "serial": member.serial,
                "seen": min(member.seen, clock),
                "due": clock if member.is_queued else math.inf,
                "turn_start": math.nan,
                "longest_turn": 0.0,
                "is_present": not member.is_overdue,
            }
        )
    return {
        "alpha": old.pop("alpha"),
        "name": None,
        "trackers": trackers,
        "n_forgotten": roll.n_joined - len(roll.members),
        "n_backwards_forgotten": old.pop("_n_backwards_forgotten"),
        "roll_call": {
            "is_timed": is_timed,
            "n_rows": roll.n_rows,
            "last_row": old.pop("_last_row"),
            "last_time": math.nan if last_time is None else last_time,
            "n_joined": roll.n_joined,
            "clock": clock,
            "ticked": -math.inf,
            "returns": np.empty((0, 2)),
            "n_ahead": 0,
            "n_behind": 0,
            "last_serial": 0,
            "earliest_ahead": math.inf,
            "members": members,
        },
    }


def _rule(rule: Any, alpha: float) -> Record:
    return {
        "alpha": alpha,
        "alarms": np.array(rule.recent, np.int64),
        "last_wrong": max(rule.recent, default=0),
        "is_open": rule.is_open,
    }


def _incident(event: Any) -> Record:
    names = "event", "id", "kind", "row", "time", "key"
    features = [
        {name: getattr(feature, name) for name in ("name", "value", "low", "high")} | {"note": ""}
        for feature in event.features
    ]
    opened = {name: getattr(event, name) for name in names} | {
        "features": features,
        "severity": "warning",
        "name": None,
        "dismissed": False,
        "wrong_rows": None,
        "wrong_seconds": None,
    }
    serial = _RULE_SERIAL if event.kind == "anomaly" else None
    return {
        "opened": opened,
        "first_wrong": None,
        "serial": serial,
        "sensors": [] if event.kind == "anomaly" else [feature.name for feature in event.features],
        "ended": None,
        "dismissed": False,
    }


def _cadence(cadence: Any) -> Record:
    names = "last", "before_last", "total", "n_gaps", "n_backwards"
    new = {"widest": 0.0, "widest_from": math.nan, "habit": np.array(_habit(cadence.habit), float)}
    return {name: getattr(cadence, name) for name in names} | new


def _range(sensor: Any) -> list[float]:
    n_in_block = (sensor.n_changes - 1) % _RANGE_BLOCK + 1
    ends = sensor.low, sensor.high, sensor.earlier_low, sensor.earlier_high
    return [sensor.last, n_in_block, *ends]


def _spell(spell: Any, n_rows: int) -> list[float]:
    status = 1 if spell.is_open else 2 if spell.is_accepted else 0
    first_row = n_rows - spell.length
    return [spell.length, spell.activity, status, first_row, math.nan, *_habit(spell.habit)]


def _habit(habit: Any) -> list[float]:
    if habit is None:
        return [0.0] * 7
    faults = habit.last_fault, habit.last_fault_since, 0, 0, habit.last_fault > 0
    return [habit.longest, habit.since, *faults]


def _table(rows: list[list[float]], width: int) -> Any:
    return np.array(rows, float).reshape(len(rows), width)


CONVERTERS: dict[str, Callable[[Record], Record]] = {
    "fleet_tracker": _fleet_tracker,
    "incident_tracker": _tracker,
}
