"""Format 2's trackers. Their habits hid pauses that had once paged, which mutes now do."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from ...engine.faults import Mark, Size
from ...incidents import Event, Feature, IncidentTracker, Mute
from ...incidents.events import Kind, id_of
from ...incidents.incident import Incident
from ...incidents.machine import IncidentMachine
from ...incidents.repeats import Episode, Series
from ...records import Record
from ...schema import record
from .arrays import as_bytes

_PAUSE = Size("")
_NEW: Record = {"outages": [], "peer": None, "n_inherited": 0, "plans": []}
_RULE_SERIAL = -1
_BEYOND_HABIT, _HALF_LIFE = 4, 500
_SPELL_KINDS: tuple[Kind, ...] = ("stuck", "missing")
# A spell's columns. Its habit's follow, and are counted from there.
_STATUS, _FIRST_ROW, _HABIT = 2, 3, 5
_FAULT, _EARLIER_FAULT = 2, 4


def convert_tracker(old: Record) -> Record:
    """A `Monitor`'s anomaly has its page's serial number for a field, until the monitor is read."""
    health = dict(old["health"])
    machine = IncidentMachine({}, old["key"], old["name"])
    machine.generation = old["generation"]
    for stored in old["incidents"]:
        incident = _incident(stored, health)
        (machine.closed if incident.ended else machine.open).append(incident)

    now = Mark(health["n_rows"] - 1, health["cadence"]["last"])
    for kind in _SPELL_KINDS:
        health[kind] = _spells(machine, kind, health["sensors"], health[kind], now)
    health["cells"] = np.hstack([health.pop(name) for name in ("ranges", *_SPELL_KINDS)]).ravel()
    health |= _silence(machine, health, health["cadence"], health["is_overdue"])
    for incident in machine.closed:
        count_episode(machine, incident)

    anomaly = next((one for one in machine.open if one.kind == "anomaly"), None)
    first = (anomaly and anomaly.first) or now
    rule = old["rule"] | {
        "alarms": old["rule"]["alarms"].tolist(),
        "first": {"row": max(0, first.row), "time": first.time},
        "is_extreme": anomaly is not None and anomaly.opened.severity == "critical",
    }
    return {"health": as_bytes(health), "rule": rule, "machine": record(machine)} | _NEW


def convert_fleet_tracker(old: Record) -> Record:
    """Its keys count as having been there from the start."""
    tenure = {"joined": -math.inf, "is_successor": False, "is_recurring": False}
    members = [member | tenure for member in old["roll_call"]["members"]]
    return old | {"outages": [], "plans": [], "roll_call": old["roll_call"] | {"members": members}}


def convert_fleet(old: Record) -> Record:
    return old | {"n_skipped": 0, "group": False, "peers": False, "together": None}


def take_cadence(tracker: IncidentTracker, cadence: Record, is_overdue: bool) -> None:
    """Give an opened tracker a cadence of format 2."""
    state = tracker.__getstate__()
    health = state["_record"]["health"]
    health |= _silence(tracker.machine, health, cadence, is_overdue)
    tracker.__setstate__(
        state | {"_record": state["_record"] | {"machine": record(tracker.machine)}}
    )


def mute_id(machine: IncidentMachine, *parts: Hashable) -> str:
    """For a mute whose incident is no longer known."""
    return id_of((machine.name, machine.key, *parts))


def go_on_muted(incident: Incident, fields: list[Hashable]) -> Incident:
    """A dismissed incident whose fault is still under way."""
    return replace(
        incident, fields=fields, sizes={}, ended=None, mute=incident.id, is_answered=True
    )


def count_episode(machine: IncidentMachine, incident: Incident) -> None:
    """Faults that paged and passed count towards a routine."""
    first, ended = incident.first, incident.ended
    if first and ended and ended.event == "recovered" and incident.length:
        start = first.time if incident.kind == "silent" else first.row
        for name, size in incident.sizes.items():
            way = size.way if size.way in ("up", "down") else ""
            series = machine.series.setdefault((incident.kind, name, way), Series())
            series.add(Episode(*first, start, incident.length))


def _incident(old: Record, health: Record) -> Incident:
    opened, first = _event(old["opened"]), old["first_wrong"] and Mark(**old["first_wrong"])
    n_rows = health["n_rows"]
    count = min(opened.row - health["row_offset"], n_rows - 1)
    if first:  # a fleet reports rows by numbers that are not the key's own
        count = first.row + (opened.wrong_rows or 1) - 1
    began = Mark(count, math.nan if opened.time is None else opened.time)
    incident = Incident(opened, first, began, [], dismissed=old["dismissed"])
    incident.ended = ended = old["ended"] and _event(old["ended"])
    names = [None] if opened.kind == "silent" else [feature.name for feature in opened.features]
    if opened.kind == "anomaly":
        serial = None if old["serial"] == _RULE_SERIAL else old["serial"]
        incident.fields = [] if ended and serial is None else [serial]
    elif ended:
        incident.sizes = dict.fromkeys(names, _PAUSE)
    else:
        incident.fields = list(old["sensors"] or names)
        incident.sizes = {name: _PAUSE for name in names if name not in incident.fields}
    if ended:
        incident.length = ended.wrong_rows or ended.wrong_seconds or 0.0
    return incident


def _event(old: Record) -> Event:
    return replace(Event(**old), features=tuple(Feature(**one) for one in old["features"]))


def _spells(machine: IncidentMachine, kind: Kind, names: list[Any], old: Any, now: Mark) -> Any:
    habits = old[:, _HABIT:].copy()
    for name, spell, habit in zip(names, old, habits, strict=True):
        elapsed = spell[1] - habit[1]
        under_way = spell[_FIRST_ROW] if spell[_STATUS] else None
        _mute_habit(machine, kind, name, habit, elapsed, under_way, now)
    n_faulty = habits[:, _FAULT] + habits[:, _EARLIER_FAULT]
    spells = np.column_stack([old[:, :_HABIT], n_faulty, habits[:, :2]])
    spells[:, _STATUS] = old[:, _STATUS] != 0
    # A pause under way that a mute now excuses counts afresh, or it would become a habit again.
    spells[(old[:, _HABIT] > 0) & (habits[:, 0] == 0) & (old[:, _STATUS] == 0), 0] = 0
    return spells


def _silence(machine: IncidentMachine, health: Record, cadence: Record, is_overdue: bool) -> Record:
    habit, n_gaps, n_rows = cadence["habit"].copy(), cadence["n_gaps"], health["n_rows"]
    elapsed = (n_gaps - habit[1]) * cadence["total"] / max(1, n_gaps)
    now = Mark(n_rows - 1, cadence["last"])
    _mute_habit(machine, "silent", None, habit, elapsed, n_rows if is_overdue else None, now)
    return {
        "cadence": cadence
        | {"habit": {"longest": habit[0], "since": habit[1]}, "is_flagged": False}
        | {"presumed": now.time},
        "was_flagged": False,
        "flagged_since": 0.0,
        "limits": None,
        "is_overdue": is_overdue,
        "silent_row": n_rows,
        "silent_since": now.time,
        "absent_since": now.time,
        "absence": 0.0,
    }


def _mute_habit(
    machine: IncidentMachine,
    kind: Kind,
    name: Hashable,
    habit: Any,
    elapsed: float,
    under_way: float | None,
    now: Mark,
) -> None:
    """If a habit excuses a pause that paged, move it to a mute, where it can be seen and undone.

    `under_way` is the first row of a pause that has been reported and has not ended.
    """
    longest = float(habit[0] and habit[0] * 2 ** -(max(0, elapsed) / (_HALF_LIFE * habit[0])))
    dismissed = None
    for incident in machine.closed:
        if incident.dismissed and incident.kind == kind and name in incident.sizes:
            if incident.first and incident.first.row == under_way:
                _join_muted(machine, incident, name)
                dismissed = incident
            elif _BEYOND_HABIT * longest > incident.length:
                dismissed = incident
    if not (dismissed or _BEYOND_HABIT * longest > habit[_FAULT] > 0):
        return
    habit[:2] = 0
    # Sensors that pause together are one fault, which one mute must cover.
    id = dismissed.id if dismissed else mute_id(machine, kind, round(math.log2(longest)))
    mute = Mute(id, kind, "dismissed" if dismissed else "routine", None, None, {}, 0.0, now)
    mute = next((other for other in machine.mutes if other.id == id), mute)
    if not mute.sizes:
        machine.mutes.append(mute)
    mute.widen({name: _PAUSE}, longest)


def _join_muted(machine: IncidentMachine, incident: Incident, name: Hashable) -> None:
    if not any(one.id == incident.id for one in machine.muted):
        machine.muted.append(go_on_muted(incident, []))
    Incident.find(machine.muted, incident.id).fields.append(name)
