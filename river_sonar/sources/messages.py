"""MQTT messages as rows: a JSON object is a row, and numbers are gathered into rows."""

import datetime as dt
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from ..readers import Batch
from ..readers.names import field_of, on_topic
from ..records import Fields
from ..schema import Attribute, Merged, declare
from ..servers.problems import Problems
from ..times import Clock
from ..times.epochs import is_epoch
from .clocks import MOST_DEVICES, DeviceZones
from .codes import Codes
from .payloads import MOST_ARRAY_LENGTH, decoded, flattened, number_in
from .source import Key, batch_of

MOST_MESSAGE_BYTES = 64 * 2**10
MOST_READINGS = 1_000
MOST_NAME_LENGTH = 256
# Numbers of one key that come within this time share a row.
GATHER_SECONDS = 1.0
TIME_FIELDS = ("time", "timestamp", "ts", "Time", "Timestamp")

_LEVEL = re.compile(r"topic:([1-9]\d*)")
_ODD_ZONE = dt.timezone(dt.timedelta(minutes=1))


class BadMessage(Exception):
    """Why a message is skipped."""


class _TimedReadings(msgspec.Struct, gc=False):
    key: Key
    time: float
    offset: float  # of its wall clock from UTC
    readings: dict[str, float]
    codes: Sequence[str] = ()  # one for each category, or none
    lead: float | None = None  # of a time with no zone, over its arrival
    queued: float | None = None  # as in `Batch.waits`


class MessageParser:
    """Each key is `topic`, `topic:N` for the topic's Nth level, or the name of a JSON field."""

    def __init__(
        self,
        keys: Sequence[str],
        problems: Problems,
        *,
        time: str | None = None,
        zone: dt.tzinfo | None = None,
        ignore: Iterable[str] = (),
        categories: Sequence[str] = (),
        missing: Sequence[float | str] = (),
        planned: str = "",
    ) -> None:
        self.columns: dict[str, int] = {}
        self._keys = keys
        self._levels = {key: int(at[1]) - 1 for key in keys if (at := _LEVEL.fullmatch(key))}
        self._problems = problems
        self._time = time
        self._zone = zone
        self._clock, self._odd_clock = Clock(zone), Clock(_ODD_ZONE)
        self._device_zones = DeviceZones()
        self._categories = categories
        self._ignored = {*ignore, *keys, *categories, *([time] if time else TIME_FIELDS)}
        self._codes = Codes(missing, problems.say)
        self._planned = planned
        # The keys whose flag came in a message of its own, and so holds until the next one.
        self._in_work: set[Key] = set()
        # Each field's first topic, the fields that have others too, and each key's first for each.
        self._owners: dict[str, str] = {}
        self._shared: set[str] = set()
        self._topics: dict[tuple[Key, str], str] = {}
        self.times_heard: list[float] = []  # of the rows last taken, before any is dated back
        self._gathering: dict[Key, _TimedReadings] = {}  # oldest first
        self._ready: list[_TimedReadings] = []

    @property
    def _waiting(self) -> list[_TimedReadings]:
        """They are stored, since their messages count as taken."""
        return [*self._ready, *self._gathering.values()]

    @_waiting.setter
    def _waiting(self, rows: list[_TimedReadings]) -> None:
        self._ready = rows

    def restored(self, fields: Fields) -> None:
        self.columns = {name: column for column, name in enumerate(self.columns)}
        self._shared = {field_of(name) for name in self.columns if field_of(name) != name}
        self._in_work = set(self._in_work if self._planned in self.columns else ())

    def add(self, topic: str, payload: bytes, arrived: float, queued: float | None = None) -> bool:
        """False if it is ignored. Raises `BadMessage`, and then keeps nothing of it."""
        if len(payload) > MOST_MESSAGE_BYTES:
            raise BadMessage(f"it is larger than {MOST_MESSAGE_BYTES // 2**10} KiB")
        content, queued = decoded(payload), 0.0 if queued is None else max(queued, 1e-6)
        if type(content) is dict:
            self._add_object(topic, content, arrived, queued)
            return True
        if (number := number_in(content)) is None:
            raise BadMessage("it is neither a JSON object nor a number")
        return self._add_number(topic, number, arrived, queued)

    def take(self, now: float, *, is_live: bool = True) -> Batch | None:
        """The rows that are complete at this time. Rows that are not live may have been queued."""
        for row in list(self._gathering.values()):
            if row.time + GATHER_SECONDS > now:
                break
            self._ready.append(self._gathering.pop(row.key))
        rows, self._ready = self._ready, []
        if not rows:
            return None
        self._correct_local_times(rows, is_live)
        columns, width = self.columns, len(self.columns)
        cells = [i * width + columns[name] for i, row in enumerate(rows) for name in row.readings]
        values = np.full((len(rows), width), np.nan)
        values.flat[cells] = [value for row in rows for value in row.readings.values()]
        keys, self.times_heard = [row.key for row in rows], [row.time for row in rows]
        times = np.array([row.time - (row.queued or 0.0) for row in rows])
        self._codes.blank(columns, values, keys)
        batch = batch_of(tuple(columns), values, times, keys if self._keys else None)
        categories = {
            name: [row.codes[place] if row.codes else "" for row in rows]
            for place, name in enumerate(self._categories)
        }
        offsets = None if self._zone else np.array([row.offset for row in rows])
        waits = np.array([row.queued for row in rows], float)
        return replace(batch, categories=categories, offsets=offsets, waits=waits)

    def _add_object(
        self, topic: str, content: dict[str, Any], arrived: float, queued: float | None
    ) -> None:
        if not {dict, list}.isdisjoint(map(type, content.values())):
            content, long_arrays = flattened(content, self._ignored)
            for name in long_arrays:
                self._problems.warn_once(
                    f"{name!r:.100} is left out, as it is an array of more than "
                    f"{MOST_ARRAY_LENGTH} values."
                )
        readings = {
            name: number
            for name, value in content.items()
            if name not in self._ignored
            and (number := value if type(value) is float else number_in(value)) is not None
        }
        codes = [_code(content.get(name)) for name in self._categories]
        if not readings and not any(codes):
            raise BadMessage("it holds no number")
        key = self._key(topic, content)
        time, offset, is_local = self._time_of(content, arrived)
        if len(self._levels) == len(self._keys):  # or else the key tells devices apart
            readings = self._told_apart(topic, key, readings)
        self._admit(readings)
        lead, queued = time - arrived if is_local else None, queued if time == arrived else None
        row = _TimedReadings(key, time, offset, readings, codes, lead, queued)
        self._hold_planned(key, readings, is_alone=len(readings) == 1)
        self._ready.append(row)

    def _add_number(self, topic: str, number: float, arrived: float, queued: float | None) -> bool:
        key, name = self._key(topic, {}), self._without_key(topic)
        if "topic" in self._keys or not name:
            name = "value"
        if name in self._ignored:
            return False
        self._admit({name: number})
        row = self._gathering.get(key)
        if row is not None and (name in row.readings or arrived > row.time + GATHER_SECONDS):
            self._ready.append(self._gathering.pop(key))
            row = None
        if row is None:
            row = self._gathering[key] = _TimedReadings(key, arrived, 0.0, {}, queued=queued)
        row.readings[name] = number
        self._hold_planned(key, row.readings, is_alone=name == self._planned)
        return True

    def _hold_planned(self, key: Key, readings: dict[str, float], is_alone: bool) -> None:
        if (flag := readings.get(self._planned) if self._planned else None) is None:
            if key in self._in_work:
                readings[self._planned] = 1.0
        elif not abs(flag) > 0:
            self._in_work.discard(key)
        elif is_alone:
            self._in_work.add(key)

    def _key(self, topic: str, content: dict[str, Any]) -> Key:
        parts = []
        for key in self._keys:
            part: object
            if (level := self._levels.get(key)) is not None:
                levels = topic.split("/")
                part = levels[level] if level < len(levels) else None
            else:
                part = topic if key == "topic" else content.get(key)
            if not isinstance(part, str | int | float):
                raise BadMessage(f"it has nothing for --key {key}")
            parts.append(str(part))
            if len(parts[-1]) > MOST_NAME_LENGTH:
                raise BadMessage(f"its key is longer than {MOST_NAME_LENGTH} characters")
        return tuple(parts)

    def _time_of(self, content: dict[str, Any], arrived: float) -> tuple[float, float, bool]:
        """The time, the wall clock's offset from UTC, and whether it was written with no zone."""
        field = self._time or next(filter(content.__contains__, TIME_FIELDS), None)
        if field is not None:
            written = content.get(field)
            try:
                time, wall = self._clock.read_one(written)
            except (ValueError, TypeError, OverflowError):
                time = wall = math.nan
            if is_epoch(time):
                is_local = type(written) is str and self._odd_clock.read_one(written)[0] != time
                return time, wall - time, is_local
            if self._time:
                raise BadMessage(f"its {field!r} is no ISO 8601 or epoch time")
            self._problems.warn_once(f"{field!r} is no ISO 8601 or epoch time, so arrivals count.")
        return arrived, 0.0, False

    def _correct_local_times(self, rows: list[_TimedReadings], is_live: bool) -> None:
        by_key: dict[Key, list[_TimedReadings]] = {}
        for row in rows:
            if row.lead is not None:
                by_key.setdefault(row.key, []).append(row)
        for key, own in by_key.items():
            leads = [row.lead or 0.0 for row in own]
            offset = self._device_zones.offset("\n".join(key), leads, is_live)
            for row in own:
                row.time -= offset
                row.offset += offset

    def _admit(self, readings: dict[str, float]) -> None:
        if readings.keys() <= self.columns.keys():
            return
        new = [name for name in readings if name not in self.columns]
        if len(self.columns) + len(new) > MOST_READINGS:
            raise BadMessage(f"it would make more than {MOST_READINGS:,} readings: see --key")
        if max(map(len, new)) > MOST_NAME_LENGTH:
            raise BadMessage(f"a reading's name is longer than {MOST_NAME_LENGTH} characters")
        for name in new:
            self.columns[name] = len(self.columns)

    def _told_apart(self, topic: str, key: Key, readings: dict[str, float]) -> dict[str, float]:
        """A field that comes to one key on several topics is named `field@topic` on the later."""
        where, named = self._without_key(topic), {}
        if len(self._topics) > MOST_DEVICES:
            self._topics.clear()
        for name, value in readings.items():
            owner = self._owners.get(name, where)
            first = self._topics.setdefault((key, name), where) if key else owner
            if first != where and name not in self._shared and name != self._planned:
                self._shared.add(name)
                self._problems.say(
                    f"{name!r:.100} comes on several topics, so each has its own reading. That of "
                    f"{owner!r:.100} keeps the name, and the others are named {name:.100}@TOPIC. "
                    "For a model for each topic, pass --key topic."
                )
            own = on_topic(name, where) if where != owner and name in self._shared else name
            if own not in self._ignored:
                named[own] = value
        self._admit(named)
        for name in readings:
            self._owners.setdefault(name, where)
        return named

    def _without_key(self, topic: str) -> str:
        levels = enumerate(topic.split("/"))
        return "/".join(level for at, level in levels if at not in self._levels.values())


declare(
    MessageParser,
    codes=Attribute("_codes", Merged()),
    names=Attribute("columns", list[str]),
    owners=Attribute("_owners", dict[str, str]),
    in_work=Attribute("_in_work", list[Key]),
    zones=Attribute("_device_zones", Merged()),
    gathering=Attribute("_waiting", list[_TimedReadings]),
)


def _code(value: object) -> str:
    return "" if value is None else str(value)[:MOST_NAME_LENGTH]
