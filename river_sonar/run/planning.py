"""A person's `mute`, put on the clock and the keys of a run's rows."""

import datetime as dt
import math
import time
from collections.abc import Collection, Hashable
from typing import NamedTuple

from ..destinations.labels import key_text
from ..times import seconds_of, written_zone, zone_of
from .messages import CommandError, listed, nearest

# Rows that are further than this from the present are history, or a device's unset clock.
_OWN_CLOCK_SECONDS = 30 * 86_400


class Plan(NamedTuple):
    """Planned work, as a person words it."""

    seconds: float
    start: str | None = None  # a time as written, or None for now
    keys: list[str] | None = None  # as `status` names them, or None for all

    def span(self, latest: float, last_time: str | None, zone: str | None) -> tuple[float, float]:
        """`latest` is the rows' latest time or NaN, and `last_time` how the last was written."""
        if not 0 < self.seconds < math.inf:
            raise CommandError("Planned work must have a length, such as 2h.")
        own_zone = zone_of(zone) or written_zone(last_time)
        if self.start is not None:
            start = _seconds(self.start, own_zone)
        elif math.isnan(latest):
            start = time.time()
        elif own_zone and time.time() - latest < _OWN_CLOCK_SECONDS:
            start = max(time.time(), latest)
        else:
            start = latest
        if start + self.seconds <= latest:
            raise CommandError(f"That time is over: the latest row is at {last_time}.")
        return start, start + self.seconds

    def among(self, keys: Collection[Hashable]) -> list[Hashable]:
        by_name = {key_text(key): key for key in keys}
        for name in self.keys or ():
            if name not in by_name:
                known = f"The keys are {listed(by_name) or 'none'}"
                raise CommandError(f"There is no key {name!r}{nearest(name, by_name)}. {known}.")
        return [by_name[name] for name in self.keys or ()]


def _seconds(text: str, zone: dt.tzinfo | None) -> float:
    try:
        if not math.isnan(seconds := seconds_of(text, zone)):
            return seconds
    except ValueError:
        pass
    raise CommandError(f"{text!r:.60} is not a time, such as 2025-03-14T09:00.")
