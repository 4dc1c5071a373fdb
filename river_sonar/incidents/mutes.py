"""What is being kept quiet, and for how long."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..engine.faults import Fault, Mark, Size
from ..lengths import duration
from .events import PAUSES, Kind, jsonable, listed, placed

Reason = Literal["dismissed", "accepted", "routine"]

FURTHER = 1.3  # a mute covers a fault that goes this many times as far,
LONGER = 2.5  # and lasts this many times as long,
LONGER_BY_THE_CLOCK = 1.25  # or this many, if it comes at fixed times
SPARE_ROWS = 10  # an anomaly's first and last rows are never sure
EXPIRY_SECONDS = 30 * 86_400
EXPIRY_ROWS = 50_000
_DAY, _WEEK = 86_400, 604_800
_MOST_DAYS_OFF = 60


@dataclass(frozen=True)
class Schedule:
    """When a pause or a job begins: every `period` seconds or rows, give or take a twentieth."""

    period: float
    last: float
    is_timed: bool

    def moment_of(self, fault: Fault) -> float:
        return fault.first.time if self.is_timed else fault.start

    def fits(self, moment: float) -> bool:
        # A twentieth of a day allows for the hour by which clocks change.
        leeway = min(self.period, _DAY if self.is_timed else math.inf) / 20
        return abs((moment - self.last + leeway) % self.period - leeway) <= leeway


@dataclass
class Mute:
    """Faults that do not page, because a person answered one like them or they come routinely.

    Attributes
    ----------
    id
        That of the incident that it came from. `undo` takes it.
    kind
        `"anomaly"`, `"stuck"`, `"missing"`, `"silent"`, `"peer"` or `"forecast"`.
    reason
        `"dismissed"`, `"accepted"`, or `"routine"` for a pause or a job that it has learned.
    key, name
        The stream's key and the monitor's name, if they have them.
    """

    id: str
    kind: Kind
    reason: Reason
    key: Hashable
    name: str | None
    sizes: dict[Hashable, Size]  # by field
    length: float  # in rows, or for a silence on the clock that measures it
    matched: Mark  # when it was made, or last kept something quiet
    schedule: Schedule | None = None
    changes: dict[Hashable, list[Any]] = field(default_factory=dict)  # for `undo`, by field

    @property
    def longest(self) -> float:
        times = LONGER if self.schedule is None else LONGER_BY_THE_CLOCK
        return times * self.length + SPARE_ROWS * (self.kind not in PAUSES)

    def covers(self, faults: Mapping[Hashable, Fault]) -> bool:
        return all(self._covers(name, fault) for name, fault in faults.items())

    def _covers(self, name: Hashable, fault: Fault) -> bool:
        """The other side's size is that of the range at the time, so it is given more room."""
        own, size = self.sizes.get(name), fault.size
        return (
            own is not None
            and size is not None
            and size.way == own.way
            and size.below <= FURTHER * max(own.below, own.above * (own.way == "up") / 2)
            and size.above <= FURTHER * max(own.above, own.below * (own.way == "down") / 2)
            and fault.length <= self.longest
            and (self.schedule is None or self.schedule.fits(self.schedule.moment_of(fault)))
        )

    def is_like(self, other: Mute) -> bool:
        """Whether both are for the same fields going the same way, at the same times."""
        ways = [{name: size.way for name, size in one.sizes.items()} for one in (self, other)]
        if not (self.schedule and other.schedule and self.kind == other.kind):
            return False
        return ways[0] == ways[1] and self.schedule.fits(other.schedule.last)

    def with_holidays(self, start: float, unit: float, is_holiday: Callable[[float], bool]) -> Mute:
        """For a pause that begins at this time: if this is a weekend's, a copy that holidays move.

        `unit` is the seconds in one of its `length`.
        """
        weekly = self.schedule
        if not (weekly and weekly.is_timed and weekly.period == _WEEK and unit > 0):
            return self
        weekend = int(self.length * unit / _DAY + 0.25)  # in whole days, without the last night
        if not (weekend and replace(weekly, period=_DAY).fits(start)):
            return self
        first, n_off, has_holiday = round((start - weekly.last) / _DAY), 0, False
        while n_off < _MOST_DAYS_OFF:
            if (first + n_off) % 7 >= weekend:
                if not is_holiday(start + (n_off + 0.5) * _DAY):
                    break
                has_holiday = True
            n_off += 1
        length = self.length + (n_off - weekend) * _DAY / unit
        moved = replace(self, length=length, schedule=replace(weekly, last=start))
        return moved if has_holiday else self

    def widen(self, sizes: Mapping[Hashable, Size], length: float) -> None:
        self.length = max(self.length, length)
        for name, size in sizes.items():
            own = self.sizes.get(name, size)
            below, above = max(own.below, size.below), max(own.above, size.above)
            self.sizes[name] = own._replace(below=below, above=above)

    def has_expired(self, now: Mark) -> bool:
        if math.isnan(now.time - self.matched.time):
            return now.row - self.matched.row > EXPIRY_ROWS
        return now.time - self.matched.time > EXPIRY_SECONDS

    @property
    def expires(self) -> float | None:
        """When it ends unless it is matched again, in epoch seconds, if rows have times."""
        return None if math.isnan(self.matched.time) else self.matched.time + EXPIRY_SECONDS

    @property
    def summary(self) -> str:
        """One line for a person: what is kept quiet, and why."""
        return placed(self.name, self.key, self.story)

    @property
    def story(self) -> str:
        """The summary without the name and the key."""
        if self.kind == "forecast":
            what = f"{listed([*self.sizes])} nearing its limit"
        elif self.kind not in PAUSES:
            what = listed([f"{name} {size.way}" for name, size in self.sizes.items()])
            what += " from its peers" * (self.kind == "peer")
        else:
            what = "no rows" if self.kind == "silent" else f"{listed([*self.sizes])} {self.kind}"
        if self.kind == "silent" and self.expires is not None:
            what += f" for up to {duration(self.longest)}" * (self.length > 0)
        elif self.length:
            what += f" for up to {self.longest:,.0f} rows"
        if schedule := self.schedule:
            period = schedule.period
            what += f", every {duration(period) if schedule.is_timed else f'{period:,.0f} rows'}"
        return f"{what} ({self.reason})"

    def to_dict(self) -> dict[str, Any]:
        """What a person needs of it, as values that make valid JSON."""
        return {
            "id": self.id,
            "kind": self.kind,
            "reason": self.reason,
            "key": jsonable(self.key),
            "features": [jsonable(name) for name in self.sizes if name is not None],
            "summary": self.summary,
            "expires": self.expires,
        }
