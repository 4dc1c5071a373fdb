"""The one reading of times. Every layer holds a time as seconds since 1970, or NaN for none.

A time may be a datetime, a date, a NumPy or pandas time, text, or a count of seconds,
milliseconds, microseconds or nanoseconds since 1970, whose size tells its unit.

>>> seconds_of("2025-03-14T09:00:00"), seconds_of(1741942800000), seconds_of("14 Mar 2025 09:00")
(1741942800.0, 1741942800.0, 1741942800.0)
>>> seconds_of("2025-03-14 10:00", zone_of("Europe/Berlin"))
1741942800.0
"""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from .clock import Clock, is_count, read_written

__all__ = ["Clock", "seconds_of", "time_text", "written_zone", "zone_of"]


def seconds_of(time: object, zone: tzinfo | None = None) -> float:
    """A time that has no zone of its own is in `zone`, or else in UTC."""
    return Clock(zone).read_one(time)[0]


def time_text(seconds: float) -> str:
    """As servers and events write it."""
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds" if seconds % 1 else "seconds")


def written_zone(text: str | None) -> tzinfo | None:
    """The zone that a time gives itself, if it does. A count since 1970 is in UTC.

    >>> [str(written_zone(t)) for t in ("14/03/2025 09:00 +0100", "1741942800", "2025-03-14 09:00")]
    ['UTC+01:00', 'UTC', 'None']
    """
    text = (text or "").strip()
    if is_count(text):
        return UTC
    offset = read_written([text], "dmy").item(1)
    return timezone(timedelta(seconds=offset)) if abs(offset) < 86_400 else None


def zone_of(name: str | None) -> ZoneInfo | None:
    if name is None:
        return None
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, TypeError, OSError):
        raise ValueError(f"timezone must be a name such as 'Europe/Berlin', not {name!r}") from None
