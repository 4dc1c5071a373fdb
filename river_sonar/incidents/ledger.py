"""One stream's open and recent incidents, and the events that open and end them."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..engine.health import Finding, Health
from ..filters.result import Cause, Page
from ..records import MOST, Fields, Record
from .events import KINDS, Event, Feature, Kind, Severity, Transition, finite_or_none, jsonable
from .stored import event_record, restore_event

RECENT = 20  # ended incidents kept for each stream
TOGETHER = 3  # this many sensors that fail at one row are one outage


class Moment(NamedTuple):
    row: int
    time: float  # NaN if the row has none


@dataclass
class Incident:
    """An incident's events, and what is needed to end it."""

    opened: Event
    first_wrong: Moment | None  # the row is a count of the stream's own
    serial: int | None = None  # of an anomaly's page
    ended: Event | None = None
    dismissed: bool = False
    sensors: list[Hashable] = field(default_factory=list)  # those still stuck or missing

    @staticmethod
    def find(incidents: Iterable[Incident], id: str) -> Incident:
        for incident in incidents:
            if incident.opened.id == id:
                return incident
        raise ValueError(
            f"No incident has the id {id!r}. Open ones are kept, and each stream's last {RECENT} "
            "that ended."
        )

    def record(self) -> Record:
        return {
            "opened": event_record(self.opened),
            "first_wrong": self.first_wrong and self.first_wrong._asdict(),
            "serial": self.serial,
            "ended": self.ended and event_record(self.ended),
            "dismissed": self.dismissed,
            "sensors": list(self.sensors),
        }

    @classmethod
    def restore(cls, fields: Fields) -> Incident:
        first_wrong = None
        if not fields.is_none("first_wrong"):
            first = fields.part("first_wrong")
            first_wrong = Moment(first.integer("row", -MOST), first.number("time", nan=True))
        return cls(
            restore_event(fields.part("opened")),
            first_wrong,
            fields.value("serial", int, type(None)),
            None if fields.is_none("ended") else restore_event(fields.part("ended")),
            fields.flag("dismissed"),
            list(fields.value("sensors", list)),
        )


class Ledger:
    """Events are made from `health` as it stands, just after their row."""

    def __init__(self, health: Health, key: Hashable, name: str | None) -> None:
        self.health = health
        self.key = key
        self.name = name
        self.generation = 0
        self.open: list[Incident] = []
        self.closed: list[Incident] = []

    def now(self) -> Moment:
        return Moment(self.health.n_rows - 1 + self.health.row_offset, self.health.cadence.last)

    def enter_findings(self) -> list[Event]:
        """Take what `health` found in its latest row."""
        findings = sorted(self.health.findings, key=lambda f: (*_group(f), repr(f.sensor)))
        self.health.findings.clear()
        events: list[Event] = []
        for _, group in itertools.groupby(findings, _group):
            alike = list(group)
            if alike[0].event == "recovered":
                events += filter(None, map(self._recover, alike))
            elif len(alike) >= TOGETHER:
                events.append(self._fail(alike))
            else:
                events += (self._fail([finding]) for finding in alike)
        return events

    def _fail(self, findings: list[Finding]) -> Event:
        earliest = min(findings, key=lambda finding: finding.first_row)
        kind, first = earliest.kind, Moment(earliest.first_row, earliest.first_time)
        if kind == "silent":  # with the id that it would have had, if reported before this row
            id = self._id(kind, self.health.digest_before, first.row)
            return self._open(id, kind, (), "warning", first, self.now())
        features = tuple(
            Feature(
                f.sensor, self.health.value(f.sensor), finite_or_none(f.low), finite_or_none(f.high)
            )
            for f in findings
        )
        id = self._id(kind, self.health.digest, self.health.n_rows, findings[0].sensor)
        severity: Severity = "critical" if len(findings) > 1 else "warning"
        return self._open(id, kind, features, severity, first, self.now())

    def _recover(self, finding: Finding) -> Event | None:
        for incident in self.open:
            if incident.opened.kind == finding.kind:
                if finding.sensor in incident.sensors:
                    incident.sensors.remove(finding.sensor)
                if not incident.sensors:
                    return self._end(incident, "recovered", self.now(), rows_since_wrong=1)
        for incident in self.closed if finding.kind == "silent" else ():
            first = incident.first_wrong
            is_this = incident.opened.kind == "silent" and first and first.row == finding.first_row
            if first and is_this and incident.dismissed:  # before its length was known
                self.health.tolerate("silent", None, self.now().time - first.time)
        return None

    def tolerate(self, ended: Event) -> None:
        """Take a sensor's or a stream's pause as normal."""
        if ended.kind == "silent" and ended.wrong_seconds:
            self.health.tolerate(ended.kind, None, ended.wrong_seconds)
        elif ended.kind in ("stuck", "missing") and ended.wrong_rows:
            for feature in ended.features:
                self.health.tolerate(ended.kind, feature.name, ended.wrong_rows)

    def enter_page(self, page: Page) -> Event | None:
        """A page that ends what is not open, as after `accept`, makes no event."""
        incident = next((one for one in self.open if one.serial == page.serial), None)
        if page.event != "opened":
            since = page.rows_since_wrong
            return self._end(incident, page.event, self.now(), since) if incident else None
        row = self.health.n_rows - 1 - page.rows_since_wrong
        # Categories are not among the readings that the digest covers.
        texts = sorted(cause.value for cause in page.causes if isinstance(cause.value, str))
        id = self._id("anomaly", self.health.digest, self.health.n_rows, page.serial, *texts)
        features = tuple(map(_feature, page.causes))
        first = Moment(row, self.health.time_of(row))
        return self._open(id, "anomaly", features, page.severity, first, self.now(), page.serial)

    def open_silence(self, at: Moment) -> Event:
        """For a stream whose next row has yet to come."""
        id = self._id("silent", self.health.digest, self.health.n_rows)
        first = Moment(self.health.n_rows, self.health.cadence.last)
        return self._open(id, "silent", (), "critical", first, at)

    def accept(self, incident: Incident, at: Moment, rows_since_wrong: int) -> Event:
        """End an incident by hand, between rows."""
        for sensor in incident.sensors:
            self.health.accept(incident.opened.kind, sensor)
        ended = self._end(incident, "accepted", at, rows_since_wrong)
        features = tuple(replace(feature, value=None) for feature in ended.features)
        incident.ended = replace(ended, features=features, dismissed=incident.dismissed)
        return incident.ended

    def _id(self, kind: Kind, *parts: Hashable) -> str:
        """From the stream's rows so far, so that only a replay gives the same one."""
        identity = json.dumps(jsonable((self.name, self.key, self.generation, kind, *parts)))
        return hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()

    def _open(
        self,
        id: str,
        kind: Kind,
        features: tuple[Feature, ...],
        severity: Severity,
        first: Moment,
        at: Moment,
        serial: int | None = None,
    ) -> Event:
        time = finite_or_none(at.time)
        lasted = self._lasted(kind, first, at, rows_since_wrong=0)
        opened = Event(
            "opened", id, kind, at.row, time, self.key, features, severity, self.name, **lasted
        )
        sensors = [] if kind == "anomaly" else [feature.name for feature in features]
        self.open.append(Incident(opened, first, serial, sensors=sensors))
        return opened

    def _end(
        self, incident: Incident, event: Transition, at: Moment, rows_since_wrong: int
    ) -> Event:
        opened = incident.opened
        incident.ended = replace(
            opened,
            event=event,
            row=at.row,
            time=finite_or_none(at.time),
            features=tuple(replace(f, value=self.health.value(f.name)) for f in opened.features),
            **self._lasted(opened.kind, incident.first_wrong, at, rows_since_wrong),
        )
        self.open.remove(incident)
        self.closed = [*self.closed, incident][-RECENT:]
        return incident.ended

    def _lasted(
        self, kind: Kind, first: Moment | None, at: Moment, rows_since_wrong: int
    ) -> dict[str, Any]:
        """Up to the first row that was right again, or to the latest."""
        if first is None:
            return {}
        if kind == "silent":
            rows, end = None, at.time
        else:
            after = max(self.health.n_rows - rows_since_wrong, first.row + 1)
            rows, end = after - first.row, self.health.time_of(min(after, self.health.n_rows - 1))
        seconds = round(end - first.time, 6)
        return {"wrong_rows": rows, "wrong_seconds": seconds if 0 <= seconds < math.inf else None}

    def record(self) -> Record:
        return {
            "key": self.key,
            "name": self.name,
            "generation": self.generation,
            "incidents": [incident.record() for incident in self.closed + self.open],
        }

    @classmethod
    def restore(cls, fields: Fields, health: Health) -> Ledger:
        ledger = cls(health, fields.value("key"), fields.value("name"))
        ledger.generation = fields.integer("generation")
        for incident in map(Incident.restore, fields.parts("incidents")):
            (ledger.closed if incident.ended else ledger.open).append(incident)
            if not all(map(health.watches, incident.sensors)):
                fields.refuse("incidents", "about sensors that are known")
        return ledger


def _group(finding: Finding) -> tuple[int, str]:
    return KINDS.index(finding.kind), finding.event


def _feature(cause: Cause) -> Feature:
    value = cause.value if isinstance(cause.value, str) else finite_or_none(cause.value)
    return Feature(
        cause.name, value, finite_or_none(cause.low), finite_or_none(cause.high), cause.note
    )
