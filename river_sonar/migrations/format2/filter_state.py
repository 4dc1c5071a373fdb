"""A `--state` file from release 0.1, whose `FalseAlarmFilter` becomes a `Monitor`.

The filter kept its last 128 rows, a few dozen typical ones and, with `--calendar`, the mean of each
half hour. The monitor learns from a stand-in for the stream that is made of those.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from ... import schema
from ...arrays import FloatArray
from ...engine.faults import Mark
from ...fleet import Fleet
from ...incidents import Event, IncidentTracker, Mute
from ...inputs import Matrix
from ...monitor import Monitor
from ...records import Record
from ..format1.command import edit, record_of
from .monitor import convert_patience

_TAUGHT_ROWS = 3000
_WANDER_ROWS = 100  # from one typical row to the next
_LEARNED_OF_A_FAULT = 8  # its first rows, before the filter held any out
_STRAY = 10  # quartile ranges from the median: a fault, which must not come again and again
_REPEATS = 8
_LINGERING_GAP = 2.0
_HALF_HOUR, _WEEK_SLOTS, _DAY_SLOTS = 1800, 336, 48


def convert_filter_state(saved: Record) -> None:
    old, settings, tracker = saved["model"], saved["settings"], saved["watcher"]["tracker"]
    is_fleet = isinstance(old, Fleet)
    time_columns = saved["bookmark"]["plan"]["time"] if saved.get("bookmark") else [""]
    blank = Monitor(
        alpha=settings["alpha"],
        time=(" ".join(time_columns) or " ") if time_columns else None,
        timezone=settings.get("timezone"),
        patience=convert_patience((old.model if is_fleet else old).patience),
        log=settings["log"],
        name=settings.get("name"),
        seed=settings["seed"],
    )
    if is_fleet:
        monitors = {key: _monitor(blank, old[key], tracker.tracker_of(key)) for key in old}
        limits = {name: settings[name] for name in ("max_keys", "drop_idle")}
        saved["model"] = Fleet(blank, **limits)
        edit(saved["model"], tracker=tracker, models=monitors, together=None)
    else:
        saved["model"] = _monitor(blank, old, tracker)


def _monitor(blank: Monitor, old: Any, tracker: IncidentTracker) -> Monitor:
    past = _FilterPast(old, tracker, blank.log)
    incident = next((one for one in tracker.machine.open if one.kind == "anomaly"), None)
    fault = past.fault(incident.opened) if incident else np.empty((0, len(past.names)))
    n_normal = min(past.n_learned, tracker.n_rows - len(fault))
    n_normal = min(n_normal, max(_TAUGHT_ROWS, round(2 / blank.alpha)))
    times = past.times(n_normal + len(fault))

    monitor: Monitor = blank.clone()
    edit(monitor, rows=tracker.n_rows - len(times))

    def teach(values: FloatArray, times: FloatArray, patience: int | None) -> None:
        edit(monitor, departures=[], tracker=IncidentTracker())
        monitor.patience = patience
        is_log = [name in blank.log for name in past.names]
        own = np.where(is_log, np.sign(values) * np.expm1(np.minimum(abs(values), 700)), values)
        monitor.monitor_many(Matrix(past.names, own), times=None if blank.time is None else times)

    teach(past.normal(times[:n_normal]), times[:n_normal], patience=0)
    teach(fault, times[n_normal:], patience=None)
    if incident:
        found = [one for one in monitor.tracker.machine.open if one.kind == "anomaly"]
        incident.fields = [name for one in found for name in one.fields]
        if not incident.fields:  # the monitor sees nothing wrong, so it recovers after a few rows
            now = Mark(tracker.n_rows - 1, math.nan)
            incident.episodes = Mute(incident.id, "anomaly", "routine", None, None, {}, 0.0, now)
            incident.gap = _LINGERING_GAP
    monitor.tracker, monitor.patience = tracker, blank.patience
    return monitor


class _FilterPast:
    """What a filter knew of the readings. Those of `--log` are logarithms here."""

    def __init__(self, old: Any, tracker: IncidentTracker, log: Collection[Hashable]) -> None:
        self.log = log
        detector = record_of(old.anomaly_detector)
        sensors = tracker.health.sensor_names  # unlike the features, none is derived
        self._features = detector["features"]
        self.names = [name for name in sensors if name in self._features]
        columns = [self._features.index(name) for name in self.names]
        self.n_learned = detector["rows"] if self.names else 0
        recent = np.frombuffer(detector["recent_rows"])
        self._recent = recent.reshape(-1, len(self._features) or 1)[:, columns]
        if old.is_holding:
            self._recent = self._recent[:-_LEARNED_OF_A_FAULT]
        self._typical = (detector["map"] or {}).get("landmarks")
        self._held = record_of(old)["held_rows"]
        self._cadence = schema.record(tracker.health.cadence)
        readings = record_of(old.context)["readings"] if old.context else []
        self._profiles = {reading["name"]: reading["profile"] for reading in readings}

    def times(self, size: int) -> FloatArray:
        """Of the stream's last rows, taken as evenly spaced. NaN if it has no times."""
        spacing = self._cadence["total"] / max(1, self._cadence["n_gaps"])
        return np.asarray(self._cadence["last"] - spacing * np.arange(size)[::-1])

    def normal(self, times: FloatArray) -> FloatArray:
        rng = np.random.default_rng(0)
        columns = [self._column(j, times, rng) for j in range(len(self.names)) if len(times)]
        return np.array(columns).T.reshape(len(times), len(self.names))

    def fault(self, opened: Event) -> FloatArray:
        """The rows that were being held out. A frozen filter held none, so the page stands in."""
        paged = {one.name: one.value for one in opened.features if isinstance(one.value, float)}
        as_learned = {n: np.sign(x) * np.log1p(abs(x)) for n, x in paged.items() if n in self.log}
        rows = self._held or [paged | as_learned] * _REPEATS
        return np.array([[x.get(name, math.nan) for name in self.names] for x in rows], float)

    def _column(self, j: int, times: FloatArray, rng: np.random.Generator) -> FloatArray:
        """A slow course, with the recent rows' noise on it, and then the recent rows themselves."""
        recent = self._recent[-len(times) :, j]
        known, size = _without_strays(recent[np.isfinite(recent)]), len(times) - len(recent)
        if not size or self._typical is None:
            return np.concatenate([np.full(size, math.nan), recent])
        counts = np.frombuffer(self._typical["counts"])
        rows = np.frombuffer(self._typical["rows"]).reshape(len(counts), -1)
        typical = rows[:, self._features.index(self.names[j])]
        drawn = np.resize(_without_strays(rng.choice(typical, size, p=counts / counts.sum())), size)
        if len(known) < 3:
            return np.concatenate([drawn, recent])
        if np.diff(known).std() > drawn.std():  # each row is as good as a fresh draw
            return np.concatenate([rng.choice(known, size), recent])
        knots = np.arange(size, -_WANDER_ROWS, -_WANDER_ROWS)[::-1]
        course = np.interp(np.arange(size), knots, [*np.resize(drawn, len(knots) - 1), known[0]])
        if (rhythm := self._by_the_clock(self.names[j], times[:size])) is not None:
            unexplained = math.sqrt(max(0, 1 - rhythm.var() / (drawn.var() or 1)))
            course = rhythm + unexplained * (course - drawn.mean())
        values = course + rng.choice(np.diff(known) - np.diff(known).mean(), size) / math.sqrt(2)
        if (known == known.round()).all():  # so that a count stays a count
            values = values.round()
        return np.concatenate([values, recent])

    def _by_the_clock(self, name: Any, times: FloatArray) -> FloatArray | None:
        """The week's means where they are known and else the day's, if the whole day is."""
        profile = self._profiles.get(name)
        if profile is None or not profile[1, _WEEK_SLOTS:].all():
            return None
        means, visits = profile[:, :_WEEK_SLOTS]
        week = np.where(visits > 1, means, np.resize(profile[0, _WEEK_SLOTS:], _WEEK_SLOTS))
        middles = np.arange(_WEEK_SLOTS) + 0.5
        return np.asarray(np.interp(times / _HALF_HOUR, middles, week, period=_WEEK_SLOTS))


def _without_strays(values: FloatArray) -> FloatArray:
    low, median, high = np.percentile(values, [25, 50, 75]) if len(values) else (0, 0, 0)
    return values[abs(values - median) <= _STRAY * (high - low)] if high > low else values
