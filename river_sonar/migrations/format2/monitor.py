"""Format 2's `Monitor`.

Its options, rhythms, SONARC, categories and incidents carry over. The new judge also needs past
peaks of its own views, and a threshold for its own scores. It learns those from a stand-in for the
stream's last rows.
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from ... import schema
from ...arrays import FloatArray
from ...engine.faults import Size
from ...incidents import IncidentTracker
from ...inputs import Matrix
from ...monitor import Monitor
from ...records import FORMAT, Record
from .anomalies import Anomalies
from .arrays import convert_threshold
from .blanks import blank, fresh_record, record_of, stored
from .rhythms import trusted_rhythm, whole_rhythm
from .stand_in import FIRST_VALUES, KEPT, LONGEST, Past, Timeline

_OLD_PATIENCE = 600
_KNOWN_COUNT = 6.0  # of a category's value that no longer pages
_FIRST_SPAN = 300.0  # values, after which the judge first asks whether a change has settled
_FORMER_VALUES = 24_000  # for which a return to the level before an accepted change is no news


def convert_patience(patience: Any) -> Any:
    return "auto" if patience == _OLD_PATIENCE else patience


def convert_monitor(old: Record) -> Record:
    arguments = old["arguments"] | {"patience": convert_patience(old["arguments"]["patience"])}
    fresh = fresh_record(old["detector"]["_record"]["features"], **arguments)
    kept = {name: old[name] for name in ("detector", "tracker", "rows", "drift_detected")}
    anomalies, timeline = Anomalies(old, old["tracker"].machine), _timeline(old)
    pasts = {
        name: Past(reading, timeline, name in arguments["log"])
        for name, reading in anomalies.readings.items()
    }
    rng = np.random.default_rng(0)

    # The normal past, of which all is learned.
    n_latest = min(anomalies.n_latest, KEPT)
    rows = np.arange(max(0, old["rows"] - n_latest - LONGEST), old["rows"] - n_latest, dtype=float)
    record = fresh | {
        "detector": old["detector"],
        "readings": [_first_reading(past) for past in pasts.values()],
        "categories": [_category(*item) for item in anomalies.categories.items()],
    }
    columns = {
        name: past.normal(rows, anomalies.faults_of(name), rng) for name, past in pasts.items()
    }
    record = _learn(record, 0, timeline, rows, pasts, columns, _labels(anomalies, len(rows), rng))
    record["departures"] = []
    learned = dict(zip(pasts, record["readings"], strict=True))
    anomalies.name_fields({name: _range(reading) for name, reading in learned.items()})

    # The faults that are under way, which the judge follows as it would have.
    held = anomalies.held()
    record["detector"] = old["detector"]
    record["departures"] = [
        _departure(anomalies, name, learned[name]) | {"column": column}
        for column, name in enumerate(pasts)
        if name in held
    ]
    rows = np.arange(old["rows"] - n_latest, old["rows"], dtype=float)
    if n_latest:
        columns = {name: past.latest(rows) for name, past in pasts.items()}
        record = _learn(record, None, timeline, rows, pasts, columns, {})
    departures = _claimed(record["departures"], anomalies)

    budget = {name: old["pager"]["budget"][name] for name in ("last_time", "gap", "gaps")}
    record |= {
        **kept,
        "arguments": fresh["arguments"],
        "readings": list(map(_last_reading, pasts.values(), record["readings"])),
        "categories": [_last_category(anomalies, name) for name in anomalies.categories],
        "departures": departures,
        "held_rows": record["held_rows"] if departures else record["held_rows"][:0],
        "alarms": record["alarms"] | {"threshold": _threshold(old, record)},
        "budget": fresh["budget"] | budget,
    }
    return stored(record)


def _timeline(old: Record) -> Timeline:
    budget, health = old["pager"]["budget"], schema.record(old["tracker"].health)
    gaps = np.diff(np.roll(np.frombuffer(health["times"]), -health["n_rows"]))
    usual = float(np.median(gaps[np.isfinite(gaps)])) if np.isfinite(gaps).any() else 0.0
    return Timeline(old["rows"], budget["last_time"], usual if usual > 0 else budget["gap"])


def _learn(
    record: Record,
    patience: int | None,
    timeline: Timeline,
    rows: FloatArray,
    pasts: dict[Hashable, Past],
    columns: dict[Hashable, FloatArray],
    labels: dict[Hashable, list[Any]],
) -> Record:
    """The record after these rows, whose incidents go to a tracker that is thrown away."""
    if not len(rows):
        return record
    values = np.full((len(rows), len(columns)), math.nan)
    for j, column in enumerate(columns.values()):
        values[len(rows) - len(column) :, j] = column
    arguments = record["arguments"] | {"patience": patience, "time": None, "timezone": None}
    changes = {"arguments": arguments, "tracker": IncidentTracker(), "rows": int(rows[0])}
    monitor = object.__new__(Monitor)
    monitor.__setstate__({"_format": FORMAT, "_record": stored(record | changes)})
    times = None if math.isnan(timeline.last_time) else timeline.times(rows)
    ahead = np.full(len(rows), next((past.ahead for past in pasts.values()), 0.0))
    monitor.monitor_many(
        Matrix(list(columns), values), times=times, offsets=ahead, categories=labels
    )
    return record_of(monitor)


def _first_reading(past: Past) -> Record:
    """One that has seen a single value, and knows its level and its rhythm."""
    old, fresh = past.old, blank("reading")
    if past.count < FIRST_VALUES or not old["unit"]:
        return fresh
    baseline = {
        "n_values": 1,
        "is_timed": int(not math.isnan(past.timeline.last_time)),
        "unit": old["unit"],
        "level": old["level"],
        "last_value": old["last_value"],
        "moved": old["hidden"],
        "rhythm": trusted_rhythm(old["rhythm"]),
    }
    return fresh | {"baseline": fresh["baseline"] | baseline}


def _last_reading(past: Past, learned: Record) -> Record:
    old, baseline = past.old, learned["baseline"]
    if past.count <= FIRST_VALUES:
        return learned | {"baseline": baseline | {"rhythm": blank("reading")["baseline"]["rhythm"]}}
    scale = past.unit / (baseline["unit"] or past.unit)
    changes = {
        "rhythm": whole_rhythm(old["rhythm"], baseline["rhythm"], past.count - FIRST_VALUES, scale),
        "lowest": min(baseline["lowest"], scale * old["lowest"]),
    }
    if old["has_former"]:
        former = scale * old["former"] - baseline["level"]
        until = baseline["n_values"] + min(past.count, _FORMER_VALUES)
        learned = learned | {"former": former, "former_until": until}
    return learned | {"baseline": baseline | changes}


def _range(reading: Record) -> Size:
    baseline = reading["baseline"]
    unit = baseline["unit"] or 1.0
    return Size("", unit * baseline["below"], unit * baseline["above"])


def _departure(anomalies: Anomalies, name: Hashable, reading: Record) -> Record:
    """As when the fault began, with how far it has gone since."""
    old, incident, baseline = anomalies.readings[name], anomalies.held()[name], reading["baseline"]
    first, way = incident.first or incident.began, anomalies.way_of(name)
    scale = (old["unit"] or 1.0) / (baseline["unit"] or 1.0)
    fresh = blank("departure")
    fall = max(baseline["below"], scale * old["fall"])
    rise = max(baseline["above"], scale * old["rise"])
    return fresh | {
        "way": way,
        "side": 1.0 if way == "up" else -1.0,
        "first_row": max(0, first.row),
        "first_time": first.time,
        "last_wrong_row": max(0, first.row),
        "fall": fall,
        "rise": rise,
        "reach": np.array([[fall, rise, 0.0]] * 3),
        "span_end": _FIRST_SPAN,
        "earlier_mean": math.nan,
        "paged_distance": scale * max(old["fall"], old["rise"]),
    }


def _claimed(departures: list[Record], anomalies: Anomalies) -> list[Record]:
    """A reading that only the new judge blames joins the latest incident, and so does not page."""
    held, claimed = anomalies.held(), []
    hosts = [one for one in anomalies.machine.open if one.kind == "anomaly"]
    for departure in departures:
        name = anomalies.names[departure["column"]]
        if name not in held and hosts:
            hosts[-1].fields.append(name)
        if name in held or hosts:
            claimed.append(departure | {"is_over": 0, "is_worse": 0})
    return claimed


def _category(name: Hashable, old: Record) -> Record:
    return blank("category") | {
        "name": name,
        "counts": dict(old["counts"]),
        "rows": old["rows"],
        "arrivals": np.array(list(old["arrivals"].values())),
    }


def _last_category(anomalies: Anomalies, name: Hashable) -> Record:
    """With the values that were accepted, and the one that an incident holds."""
    category, incident = _category(name, anomalies.categories[name]), anomalies.held().get(name)
    for value in anomalies.accepted_values(name):
        category["counts"][value] = max(category["counts"].get(value, 0.0), _KNOWN_COUNT)
    if incident is None:
        return category
    first, old = incident.first or incident.began, anomalies.old
    return category | {
        "held": [anomalies.way_of(name)],
        "first_row": max(0, first.row),
        "first_time": first.time,
        "end_row": old["rows"],
        "end_time": old["pager"]["budget"]["last_time"],
    }


def _labels(anomalies: Anomalies, size: int, rng: np.random.Generator) -> dict[Hashable, list[Any]]:
    """Each category's values, drawn as often as it has had them."""
    labels = {}
    for name, old in anomalies.categories.items():
        if old["counts"]:
            values, counts = list(old["counts"]), np.array(list(old["counts"].values()))
            labels[name] = [
                values[i] for i in rng.choice(len(values), size, p=counts / counts.sum())
            ]
    return labels


def _threshold(old: Record, learned: Record) -> Record:
    """The new scores, with the old progress through the warm-up."""
    new: Record = learned["alarms"]["threshold"]
    before = old["alarms"]["threshold"]
    scores = np.concatenate([np.frombuffer(*new[part][::-1]) for part in ("window", "waiting")])
    if (before["is_ready"] and new["is_ready"]) or not len(scores):
        return new | {"alarms_owed": 0.0}
    window = np.resize(scores, len(before["window"]) + len(before["waiting"]))
    progress = {"scores_seen": len(window), "is_ready": before["is_ready"]}
    return convert_threshold(new | progress | {"window": window, "waiting": scores[:0]})
