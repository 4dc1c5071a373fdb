"""The one reading of times. Every layer holds a time as seconds since 1970, or NaN for none.

A time may be a datetime, a date, a NumPy or pandas time, text, or a count of seconds,
milliseconds, microseconds or nanoseconds since 1970, whose size tells its unit.

>>> seconds_of("2025-03-14T09:00:00"), seconds_of(1741942800000), seconds_of("14 Mar 2025 09:00")
(1741942800.0, 1741942800.0, 1741942800.0)
>>> seconds_of("2025-03-14 10:00", zone_of("Europe/Berlin"))
1741942800.0
"""

from datetime import tzinfo
from zoneinfo import ZoneInfo

from .clock import Clock

__all__ = ["Clock", "seconds_of", "zone_of"]


def seconds_of(time: object, zone: tzinfo | None = None) -> float:
    """A time that has no zone of its own is in `zone`, or else in UTC."""
    return Clock(zone).read_one(time)[0]


def zone_of(timezone: str | None) -> ZoneInfo | None:
    if timezone is None:
        return None
    try:
        return ZoneInfo(timezone)
    except (KeyError, ValueError, TypeError, OSError):
        raise ValueError(
            f"timezone must be a name such as 'Europe/Berlin', not {timezone!r}"
        ) from None
