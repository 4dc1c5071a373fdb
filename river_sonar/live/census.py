"""All keys, incidents and mutes at one moment, in the order in which a person wants them."""

import functools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ..destinations.labels import key_parts
from ..incidents import Feature, Mute, PlannedWork
from ..incidents.incident import Incident
from ..monitor import Monitor
from ..report import text
from ..report.excerpt import beginning, keys_of
from ..run.outages import OutageEvent
from ..run.service import Service

# The worst first.
STATES = (
    *("critical", "silent", "warning", "not watched"),
    *("muted", "planned work", "warming up", "ready"),
)
OVERDUE_SPACINGS = 10  # without a row, after which a key is silent even if that has not paged
_UNKNOWN_SPACING = 60.0
_FURTHER = 1.5  # times as far, at which an incident moves up the list, so that noise moves none


class KeyState(NamedTuple):
    key: Hashable
    state: str
    is_ready: bool
    n_rows: int
    n_open: int
    last_time: float
    score: float | None

    @property
    def name(self) -> str:
        return key_name(self.key)


def key_name(key: Hashable) -> str:
    return "all rows" if key is None else text.name(key)


def key_state(service: Service, key: Hashable, monitor: Monitor) -> KeyState:
    tracker, is_ready, clock = monitor.tracker, monitor.is_ready, service.clock
    machine, cadence = tracker.machine, tracker.health.cadence
    spacing = cadence.spacing()
    spacing = max(spacing if spacing > 0 else _UNKNOWN_SPACING, service.source.step)
    is_silent = clock is not None and clock - cadence.last > OVERDUE_SPACINGS * spacing
    state = "ready" if is_ready else "warming up"
    if machine.open or machine.muted:
        is_silent |= any(
            one.kind == "silent" and one.fields for one in machine.open + machine.muted
        )
        state = "muted" if any(one.mute for one in machine.muted) else state
        state = min((one.opened.severity for one in machine.open), default=state, key=STATES.index)
    is_planned = cadence.is_flagged or any(a <= service.now < b for a, b in cadence.works or ())
    if is_planned and not machine.open:
        state = "planned work"
    elif is_silent:
        state = "silent"
    elif service.source.problems.outage and not machine.open:
        state = "not watched"
    score = service.scores.get(key) if is_ready else None
    return KeyState(key, state, is_ready, tracker.n_rows, len(machine.open), cadence.last, score)


class Census:
    """Make it while the service is paused. That only lists things: sorting and searching wait."""

    def __init__(self, service: Service, earlier: "Census | None") -> None:
        run, monitors = service.run, service.run.monitors
        incidents, self.mutes, self.n_rows = run.incidents, run.mutes, run.n_rows
        self._open = [one for one in incidents if not one.ended]
        self._ended = [one for one in incidents if one.ended]
        self._keys = [key_state(service, *item) for item in monitors.items()]
        # How far each key's own incidents have gone, by id, and then each group's worst.
        self.furthest: dict[str, float] = {}
        self._of_key: dict[Hashable, float] = {}
        for key in (one.key for one in self._keys if one.n_open):
            machine = monitors[key].tracker.machine
            for one in machine.open:
                far = _distance(one.opened.features)
                far = earlier.furthest.get(one.id, far) if earlier else far
                if key in service.scores and one.kind == "anomaly":
                    causes = (machine.sources["anomaly"].cause("anomaly", n) for n in one.fields)
                    now = _distance(map(Feature.of, causes))
                    far = now if now > _FURTHER * far else far
                self.furthest[one.id] = far
                self._of_key[key] = max(far, self._of_key.get(key, 0.0))
        for one in (one for one in self._open if one.opened.keys):
            members = run.model.members(one.id)
            self.furthest[one.id] = max((self.furthest.get(id, 0.0) for id in members), default=0.0)

    @functools.cached_property
    def open(self) -> list[Incident]:
        return sorted(self._open, key=lambda one: _badness(one, self.furthest.get(one.id, 0)))[::-1]

    @functools.cached_property
    def ended(self) -> list[Incident]:
        """The latest to end comes first."""
        return sorted(self._ended, key=_ending, reverse=True)

    @functools.cached_property
    def keys(self) -> list[KeyState]:
        def place(one: KeyState) -> tuple[int, float, int, str]:
            return STATES.index(one.state), -self._of_key.get(one.key, 0), -one.n_open, one.name

        return sorted(self._keys, key=place)

    @functools.cached_property
    def mute_ids(self) -> set[str]:
        return {mute.id for mute in self.mutes}

    def incident(self, id: str) -> Incident | None:
        return next((one for one in self._open + self._ended if one.id == id), None)

    def keys_in(self, incident: Incident) -> list[KeyState]:
        members = set(keys_of(incident.ended or incident.opened))
        return [one for one in self.keys if one.key in members]

    def key(self, parts: list[str]) -> KeyState | None:
        return next((one for one in self._keys if key_parts(one.key) == parts), None)


class Search:
    """Finds what has all of its words, in any case and any order."""

    def __init__(self, query: str) -> None:
        self.query = query.strip()
        self._words = query.casefold().split()

    def keys(self, keys: list[KeyState]) -> list[KeyState]:
        """A key that is named in full comes first."""
        if not self._words:
            return keys
        found = [one for one in keys if self._finds([one.name, one.state])]
        return sorted(found, key=lambda one: one.name.casefold().split() != self._words)

    def incidents(self, incidents: list[Incident]) -> list[Incident]:
        return [
            one
            for one in incidents
            if not self._words or one.id == self.query or self._finds(_words_of(one))
        ]

    def mutes(self, mutes: Sequence[Mute | PlannedWork]) -> list[Mute | PlannedWork]:
        return [
            one
            for one in mutes
            if not self._words
            or one.id == self.query
            or self._finds([one.summary, *getattr(one, "keys", ())])
        ]

    def _finds(self, parts: Iterable[object]) -> bool:
        whole = " ".join(map(str, parts)).casefold()
        return all(word in whole for word in self._words)


def _words_of(incident: Incident) -> list[object]:
    event = incident.ended or incident.opened
    outcome = "dismissed" if incident.dismissed else event.outcome * bool(incident.ended)
    readings = (feature.name for feature in event.features)
    keys = (text.name(key) for key in keys_of(event) if key is not None)
    return [event.kind, event.severity, outcome, event.by or "", *readings, *keys]


def _distance(features: Iterable[Feature]) -> float:
    return max((abs(feature.outside) for feature in features), default=0.0)


def _badness(incident: Incident, distance: float) -> tuple[float, ...]:
    opened = incident.opened
    return (
        isinstance(opened, OutageEvent),
        opened.severity == "critical",
        len(opened.keys),
        opened.kind == "limit",
        distance,
        -(opened.seconds_left or math.inf),
        -beginning(opened)[0],
    )


def _ending(incident: Incident) -> tuple[int, float]:
    event = incident.ended or incident.opened
    return event.row, event.time or 0.0
