"""Devices' clocks, which need not agree with ours."""

import itertools
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Annotated

from ..schema import NUMBER, Attribute, declare
from ..servers.problems import Say
from .inbox import Message
from .source import Gap

# The time for a broker to send what it kept, and the shortest lull that the clock calls a silence.
GRACE_SECONDS = 3.0
LULL_SECONDS = 0.25  # with no message, which ends a queue
MOST_DEVICES = 100_000

_QUARTER_HOUR = 900.0  # every zone is a whole number of these from UTC
_FARTHEST_ZONE = 14 * 3600.0
_DRIFT_SECONDS = 120.0
_BACKLOG_SECONDS = 5.0
_N_WITNESSES = 16
_N_PACED = 1_000  # the pace is that of about this many messages
_FULL_QUEUE = 1_000  # Mosquitto keeps this many, and drops the later ones


class DeviceZones:
    """The zones of devices that write local time with none, found from when their messages come.

    A device whose first message fits no zone, as in a replay, is taken at its word for good, since
    a later correction would make its time jump.
    """

    def __init__(self) -> None:
        self.offsets: dict[str, float | None] = {}

    def offset(self, device: str, leads: Sequence[float], is_live: bool) -> float:
        """`leads` are the seconds by which its latest messages' times are ahead of their arrival.

        Only a live message can show that a known device has changed to or from summer time.
        """
        zone = round(leads[-1] / _QUARTER_HOUR) * _QUARTER_HOUR
        fits = abs(leads[-1] - zone) < _DRIFT_SECONDS and abs(zone) <= _FARTHEST_ZONE
        fits &= max(leads) - min(leads) < _BACKLOG_SECONDS
        if device not in self.offsets:
            if len(self.offsets) >= MOST_DEVICES:
                del self.offsets[next(iter(self.offsets))]
            self.offsets[device] = zone if fits else None
        elif fits and is_live and self.offsets[device] is not None:
            self.offsets[device] = zone
        return self.offsets[device] or 0.0


class MessageRate:
    """How fast messages usually come, which shows when those of a broker's queue were sent."""

    def __init__(self, say: Say) -> None:
        self._say = say
        self.last = self.spacing = self.n = 0.0

    def waits(self, messages: Sequence[Message]) -> Iterator[float | None]:
        """About how long each was queued, or None if it was not."""
        for is_queued, group in itertools.groupby(messages, lambda message: message.is_queued):
            if is_queued:
                yield from self._spread(list(group))
                continue
            for message in group:
                if message.id and message.topic:  # only these can be queued
                    self.n = min(self.n + 1, _N_PACED)
                    self.spacing += (max(0.0, message.arrived - self.last) - self.spacing) / self.n
                    self.last = message.arrived
                yield None

    def _spread(self, queue: list[Message]) -> list[float]:
        n, end = len(queue), queue[-1].arrived
        start, span = self.last, n * self.spacing
        if span > 0.8 * (end - start):
            span = end - start
        elif n < _FULL_QUEUE or not span:  # the broker or the devices were away too
            start = end - span
        if n > 1 and 0 < span < end - self.last - 60:
            side = "start" if start == self.last else "end"
            self._say(
                f"Warning: {n:,} messages were queued, too few for the time away. Any that has no "
                f"time of its own is taken to be from the {side} of that time."
            )
        self.last = start + span
        return [max(0.0, one.arrived - start - span * i / n) for i, one in enumerate(queue, 1)]


class RowClock:
    """Goes on from the latest rows' own time, and knows when the broker could not be heard."""

    def __init__(self) -> None:
        self.last_time = self.heard_at = time.time()
        self._leads: deque[float] = deque([0.0], maxlen=_N_WITNESSES)
        self._back_at = float("inf")
        self._gap: Gap | None = None
        self.restored()

    def restored(self, fields: object = None) -> None:
        # Monotonic times, and what must be added to one to get the rows' time.
        self._alive_at = time.monotonic() - max(0.0, time.time() - self.heard_at)
        self._offset = self._offset_when_alive = self.last_time - self._alive_at

    @property
    def is_hearing(self) -> bool:
        """Whether the broker is there, and has had time to send what it kept."""
        return self._back_at < time.monotonic() - GRACE_SECONDS < self._alive_at

    @property
    def gap(self) -> Gap | None:
        now = time.monotonic()
        return self._gap_until(now) if now > self._alive_at + GRACE_SECONDS else self._gap

    def now(self) -> float | None:
        now = time.monotonic()
        return now + self._offset - GRACE_SECONDS if self.is_hearing else None

    def note_alive(self, is_new_connection: bool) -> None:
        now = time.monotonic()
        if is_new_connection or now > self._alive_at + GRACE_SECONDS:
            self._gap, self._back_at = self._gap_until(now), now
        self._alive_at, self._offset_when_alive = now, self._offset

    def note_rows(self, times: Sequence[float]) -> None:
        """It runs ahead of our clock if all the latest rows do, and not for a stray one."""
        now = self.heard_at = time.time()
        self._leads.extend(row_time - now for row_time in times[-_N_WITNESSES:])
        is_ahead = len(self._leads) > 1 and min(self._leads) > 0
        self.last_time = min(max(times), now + (sorted(self._leads)[-2] if is_ahead else 0))
        self._offset = self.last_time - time.monotonic()

    def _gap_until(self, now: float) -> Gap:
        return Gap(self._alive_at + self._offset_when_alive, now + self._offset_when_alive)


declare(DeviceZones, zones=Attribute("offsets", dict[str, Annotated[float, NUMBER] | None]))
declare(MessageRate, last=NUMBER, spacing=NUMBER, n=NUMBER)
declare(RowClock, last_time=NUMBER, heard_at=NUMBER)
