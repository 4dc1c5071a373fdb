"""What a tracker reports."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..engine.faults import Cause
from ..lengths import duration, rough_duration
from .reasons import past_limit, reason, usual

Transition = Literal["opened", "recovered", "accepted", "superseded", "retired"]
Kind = Literal["anomaly", "stuck", "missing", "silent", "peer", "limit", "forecast"]
Severity = Literal["warning", "critical"]

# Also the order of one row's events: a silence ends before the row that ends it is judged.
PAUSES: tuple[Kind, ...] = ("silent", "missing", "stuck")
LIMITS: tuple[Kind, ...] = ("limit", "forecast")
KINDS: tuple[Kind, ...] = (*PAUSES, *LIMITS, "anomaly", "peer")
_MOST_NAMED = 3


@dataclass(frozen=True)
class Feature:
    """A feature that has a part in an incident.

    Attributes
    ----------
    name
        The feature's name.
    value
        Its reading at the event's row, or `None` if there was none. Text for a category.
    low, high
        Its usual range, or `None` if that is not known. A `Monitor` gives the range that it
        expected at the event's row, or for a `limit` or a `forecast` the limits.
    note
        What was wrong, if not the value itself, such as `"rougher than usual"`.

    Examples
    --------
    >>> Feature("flow", 0.0, low=31.0, high=33.0).to_dict()
    {'name': 'flow', 'value': 0.0, 'low': 31.0, 'high': 33.0}
    """

    name: Hashable
    value: float | str | None
    low: float | None
    high: float | None
    note: str = ""

    def to_dict(self) -> dict[str, Any]:
        """The fields, as values that make valid JSON. An empty note is left out."""
        names = ["name", "value", "low", "high"] + ["note"] * bool(self.note)
        return {name: jsonable(getattr(self, name)) for name in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Feature.__init__(self, **state)

    @classmethod
    def of(cls, cause: Cause) -> Feature:
        value = cause.value if isinstance(cause.value, str) else finite_or_none(cause.value)
        low, high = finite_or_none(cause.low), finite_or_none(cause.high)
        return cls(cause.name, value, low, high, cause.note)

    @property
    def outside(self) -> float:
        """How far the reading is above its range, in widths of it, or below it if negative."""
        value, low, high = self.value, self.low, self.high
        if not isinstance(value, float) or low is None or high is None or not low < high:
            return 0.0
        return (value - min(max(value, low), high)) / (high - low)

    def as_cause(self) -> Cause:
        value = math.nan if self.value is None else self.value
        return Cause(self.name, value, nan_if_none(self.low), nan_if_none(self.high), self.note)


@dataclass(frozen=True)
class Event:
    """The opening or the end of an incident.

    Attributes
    ----------
    event
        `"opened"`, and later one of `"recovered"` (things went back to normal), `"accepted"` (they
        did not, and this is the new normal), `"superseded"` (a worse or wider incident took over)
        or `"retired"` (the key has left its fleet).
    id
        The same for both events of an incident, and for any replay of the same rows.
    kind
        `"anomaly"`, `"stuck"`, `"missing"`, `"silent"`, `"peer"`, `"limit"` or `"forecast"`.
    row
        The row at which the event was raised. It is never backdated.
    time
        That row's time in seconds since the epoch, if it has one.
    key
        The stream's key, if it has one.
    features
        The features involved, most responsible first. Empty for a silence, and for an anomaly from
        a detector that gives no explanations.
    severity
        `"warning"` or `"critical"`. An incident keeps the one that it opened with.
    name
        The monitor's name, if it has one.
    dismissed
        Whether an `accepted` event ends a page that someone called false.
    wrong_rows, wrong_seconds
        From the first wrong row to the last so far, of the stream's own. This leaves out the wait
        for a recovery. `None` where it is not known, and for the rows of a silence.
    since
        When it began, in seconds since the epoch, if the rows have times.
    by
        What ended an `accepted` incident: `"person"` or `"time"`.
    keys
        For a group of incidents, whose `key` is `None`: their keys, the first to go wrong first.
    shared
        For a group whose keys are tuples: each part that all of them share, and `None` for others.
    seconds_left
        For a `forecast`: how long it was, when it opened, until the limit would be reached.

    Examples
    --------
    >>> hot = Feature("temp", 96.4, low=60.1, high=63.0)
    >>> Event("opened", "9f2c", "anomaly", row=70, time=None, key="pump 3", features=(hot,)).summary
    'pump 3: temp 96.4 (usual 60.1 to 63)'
    """

    event: Transition
    id: str
    kind: Kind
    row: int
    time: float | None
    key: Hashable
    features: tuple[Feature, ...]
    severity: Severity = "warning"
    name: str | None = None
    dismissed: bool = False
    wrong_rows: int | None = None
    wrong_seconds: float | None = None
    since: float | None = None
    by: Literal["person", "time"] | None = None
    keys: tuple[Hashable, ...] = ()
    shared: tuple[Hashable, ...] | None = None
    seconds_left: float | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        Event.__init__(self, **state)  # one that was stored with fewer fields gets the defaults

    @property
    def summary(self) -> str:
        """One line for a person: where, and what happened."""
        return placed(self.name, self.shared if self.keys else self.key, self.story)

    @property
    def story(self) -> str:
        """The summary without the name and the key."""
        story = self._opening() if self.event == "opened" else self._ending()
        if not self.keys:
            return story
        # The parts that all keys share are in the summary already.
        first = self.keys[0]
        if isinstance(first, tuple) and self.shared:
            first = tuple(own for own, all in zip(first, self.shared, strict=True) if all is None)
        if self.event != "opened":
            return f"{len(self.keys):,} keys: {story}"
        return f"{len(self.keys):,} keys, first {placed(None, first, story)}"

    def _ending(self) -> str:
        subject, lasted = self._subject(), self.lasted
        if self.event == "retired":
            return "replaced, and no longer watched"
        if self.event == "superseded":
            about = "the silence" if self.kind == "silent" else subject
            return f"a worse or wider incident has taken over from the one about {about}"
        if self.event == "accepted":
            fault = {"anomaly": f"the change in {subject}", "silent": "the silence"}
            fault["peer"] = f"{subject} being unlike its peers'"
            fault["limit"] = f"{subject} being past its limit"
            fault["forecast"] = f"{subject} nearing its limit"
            what = fault.get(self.kind, f"{subject} being {self.kind}")
            if self.dismissed:
                return f"{what} was dismissed as false"
            if self.kind in LIMITS:
                return f"the incident about {what} was closed"
            if self.by == "time":
                return f"{what} has lasted{lasted and f' {lasted}'}, and is now taken as normal"
            return f"{what} was accepted as normal"
        if self.kind == "silent":
            return "rows are coming again" + (lasted and f" after {lasted}")
        if self.kind == "forecast":
            return f"{subject} is no longer nearing its limit"
        if self.kind == "limit":
            return f"{subject} back within its limit" + (lasted and f" after {lasted}")
        was = self.kind if self.kind in PAUSES else "wrong"
        return f"{subject} back to normal" + (lasted and f" after being {was} for {lasted}")

    @property
    def outcome(self) -> str:
        """`event`, which for an `accepted` one also says how that came about."""
        return f"{self.event} by time" if self.by == "time" else self.event

    @property
    def lasted(self) -> str:
        """How long things were wrong, in words. Empty if that is not known."""
        if self.wrong_seconds:
            return duration(self.wrong_seconds)
        return f"{self.wrong_rows:,} row{'s' * (self.wrong_rows > 1)}" if self.wrong_rows else ""

    def _subject(self) -> str:
        return listed([feature.name for feature in self.features]) or "the readings"

    def _opening(self) -> str:
        causes = [feature.as_cause() for feature in self.features]
        lasted = self.lasted and f" for {self.lasted}"
        if self.kind == "silent":
            return f"no rows{lasted or ' for far longer than usual'}"
        if not causes:
            return "the readings are unusual"
        if self.kind == "anomaly":
            return reason(causes) + (lasted and f",{lasted}") * (self.wrong_rows != 1)
        if self.kind == "limit":
            return past_limit(causes[0]) + (lasted and f",{lasted}") * (self.wrong_rows != 1)
        if self.kind == "forecast":
            name, value, low, high, _ = causes[0]
            limit, left = low if math.isnan(high) else high, rough_duration(self.seconds_left or 0)
            return f"{name} will reach {limit:.15g} in about {left} (now {value:.6g})"
        if self.kind == "peer":
            apart = reason(causes).replace("(usual ", "(by its peers ")
            return f"has left its peers: {apart}{lasted and f',{lasted}'}"
        if len(causes) > 1:
            return f"{self._subject()} {'have been' if lasted else 'are'} {self.kind}{lasted}"
        name, value, low, high, _ = causes[0]
        state = "missing" if self.kind == "missing" else f"stuck at {value:.10}".removesuffix(".0")
        return f"{name} {'has been' if lasted else 'is'} {state}{lasted}{usual(low, high)}"

    def to_dict(self) -> dict[str, Any]:
        """The fields and the summary, as values that make valid JSON."""
        more = {"keys": jsonable(self.keys), "shared": jsonable(self.shared)} if self.keys else {}
        more |= {"seconds_left": self.seconds_left} if self.kind == "forecast" else {}
        return {
            "event": self.event,
            "id": self.id,
            "kind": self.kind,
            "row": self.row,
            "time": self.time,
            "key": jsonable(self.key),
            "features": [feature.to_dict() for feature in self.features],
            "summary": self.summary,
            "severity": self.severity,
            "name": jsonable(self.name),
            "dismissed": self.dismissed,
            "wrong_rows": self.wrong_rows,
            "wrong_seconds": self.wrong_seconds,
            "since": self.since,
            "by": self.by,
        } | more


def placed(name: str | None, key: Hashable, story: str) -> str:
    """One printable line, which begins with the monitor's name and the stream's key."""
    parts = key if isinstance(key, tuple) else (key,)
    place = " / ".join(str(part) for part in (name, *parts) if part is not None)
    line = f"{place}: {story}" if place else story
    return "".join(letter if letter.isprintable() else " " for letter in line)


def listed(names: Iterable[Hashable], most: int = _MOST_NAMED) -> str:
    names = list(names)
    shown, n_more = ", ".join(map(str, names[:most])), len(names) - most
    return f"{shown} and {n_more:,} more" if n_more > 0 else shown


def id_of(identity: str | tuple[Any, ...]) -> str:
    """An id for an incident or a mute, which is the same in any replay."""
    text = identity if isinstance(identity, str) else json.dumps(jsonable(identity))
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def nan_if_none(value: float | None) -> float:
    return math.nan if value is None else value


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
