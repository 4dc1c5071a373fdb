"""Planned work, during which a stream neither pages nor learns."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

from .events import id_of, jsonable, listed, placed

Span = tuple[float, float]

SPANS_KEPT = 64  # that have ended, as a stream's next row may still ask what its gap was


@dataclass(frozen=True)
class PlannedWork:
    """A stretch of time that is kept quiet. It is listed among the mutes, and `undo` takes its id.

    Attributes
    ----------
    start, end
        In epoch seconds. The end is `None` for work that lasts while the field `planned` is not 0.
    key, name
        The stream's key and the monitor's name, if they have them.
    keys
        If it was given to a fleet for some of its keys, those keys.
    """

    start: float | None
    end: float | None
    key: Hashable = None
    name: str | None = None
    keys: tuple[Hashable, ...] = ()

    kind = None  # it covers every kind
    reason = "planned"

    @property
    def id(self) -> str:
        return id_of((self.start, self.end, self.key, self.name, self.keys))

    @property
    def expires(self) -> float | None:
        return self.end

    @property
    def summary(self) -> str:
        """One line for a person."""
        keys = listed([placed(None, key, "").removesuffix(": ") for key in self.keys])
        when = "" if self.start is None else f" from {_utc(self.start)}"
        when += ", for as long as its rows say so" if self.end is None else f" to {_utc(self.end)}"
        return placed(self.name, keys or self.key, f"planned work{when}")

    def to_dict(self) -> dict[str, Any]:
        """The fields of any mute, with `start`, `end` and `keys`."""
        names = "id", "kind", "reason", "key", "keys", "start", "end", "summary", "expires"
        return {name: jsonable(getattr(self, name)) for name in names} | {"features": []}

    def is_over(self, now: float) -> bool:
        return self.end is not None and self.end <= now


def with_work(plans: list[PlannedWork], work: PlannedWork, now: float) -> list[PlannedWork]:
    """`now` is the time of the latest row."""
    if work.start is None or work.end is None or not work.start < work.end:
        raise ValueError(f"Planned work must end after it starts, not be {work.summary}.")
    others = [one for one in plans if one.id != work.id]
    past = [one for one in others if one.is_over(now)][-SPANS_KEPT:]
    return [*past, *(one for one in others if not one.is_over(now)), work]


def spans_of(plans: Iterable[PlannedWork], key: Hashable) -> list[Span]:
    own = (one for one in plans if not one.keys or key in one.keys)
    return joined((one.start or 0.0, one.end or 0.0) for one in own)


def joined(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    whole: list[Span] = []
    for start, end in sorted(spans):
        if whole and start <= whole[-1][1]:
            whole[-1] = whole[-1][0], max(end, whole[-1][1])
        elif start < end:
            whole.append((start, end))
    return whole


def require_times(n_rows: int, last_time: float, is_timed: bool) -> None:
    if n_rows and math.isnan(last_time) and not is_timed:
        raise ValueError(
            "Planned work goes by the rows' times, and these rows have none. Give them times, or "
            "mark the rows with a field and name it in planned=."
        )


def _utc(seconds: float) -> str:
    try:
        return f"{dt.datetime.fromtimestamp(seconds, dt.UTC):%Y-%m-%d %H:%M} UTC"
    except (ValueError, OverflowError, OSError):
        return f"{seconds:g}"
