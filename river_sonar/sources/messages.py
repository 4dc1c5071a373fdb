"""MQTT messages as rows: a JSON object is a row, and numbers are gathered into rows."""

import datetime as dt
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from ..readers import Batch
from ..servers.problems import Problems
from ..times import Clock
from .source import Key, batch_of

MOST_MESSAGE_BYTES = 64 * 2**10
MOST_READINGS = 1_000
MOST_NAME_LENGTH = 256
# Numbers of one key that come within this time share a row.
GATHER_SECONDS = 1.0
TIME_FIELDS = ("time", "timestamp", "ts", "Time", "Timestamp")

_LEVEL = re.compile(r"topic:([1-9]\d*)")
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)
_FIRST_EPOCH, _LAST_EPOCH = 1e9, 1e10  # 2001 to 2286
_decode = msgspec.json.Decoder().decode


class BadMessage(Exception):
    """Why a message is skipped."""


@dataclass(slots=True)
class _Row:
    key: Key
    time: float
    offset: float  # of its wall clock from UTC
    readings: dict[str, float]
    codes: Sequence[str] = ()  # one for each category, or none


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
        missing: Iterable[float] = (),
        names: Iterable[str] = (),
    ) -> None:
        self.columns = {name: column for column, name in enumerate(names)}
        self.uses_arrival_times = False
        self._keys = keys
        self._levels = {key: int(at[1]) - 1 for key in keys if (at := _LEVEL.fullmatch(key))}
        self._problems = problems
        self._time = time
        self._zone = zone
        self._categories = categories
        self._ignored = {*ignore, *keys, *categories, *([time] if time else TIME_FIELDS)}
        self._missing = list(missing)
        self._first_topic: str | None = None
        self._gathering: dict[Key, _Row] = {}  # oldest first
        self._ready: list[_Row] = []

    def add(self, topic: str, payload: bytes, arrived: float) -> None:
        """Raises `BadMessage`, and then keeps nothing of it."""
        if len(payload) > MOST_MESSAGE_BYTES:
            raise BadMessage(f"it is larger than {MOST_MESSAGE_BYTES // 2**10} KiB")
        try:
            content = _decode(payload)
            if type(content) is dict:
                self._add_object(topic, content, arrived)
                return
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            content = payload.decode(errors="replace")  # JSON has no +1, .5 or 007
        if (number := _number(content)) is None:
            raise BadMessage("it is neither a JSON object nor a number")
        self._add_number(topic, number, arrived)

    def take(self, now: float) -> Batch | None:
        """The rows that are complete at this time."""
        for row in list(self._gathering.values()):
            if row.time + GATHER_SECONDS > now:
                break
            self._ready.append(self._gathering.pop(row.key))
        rows, self._ready = self._ready, []
        if not rows:
            return None
        columns, width = self.columns, len(self.columns)
        cells = [i * width + columns[name] for i, row in enumerate(rows) for name in row.readings]
        values = np.full((len(rows), width), np.nan)
        values.flat[cells] = [value for row in rows for value in row.readings.values()]
        if self._missing:
            values[np.isin(values, self._missing)] = np.nan
        keys = [row.key for row in rows] if self._keys else None
        batch = batch_of(tuple(columns), values, np.array([row.time for row in rows]), keys)
        categories = {
            name: [row.codes[place] if row.codes else "" for row in rows]
            for place, name in enumerate(self._categories)
        }
        offsets = None if self._zone else np.array([row.offset for row in rows])
        return replace(batch, categories=categories, offsets=offsets)

    def _add_object(self, topic: str, content: dict[str, Any], arrived: float) -> None:
        if dict in map(type, content.values()):
            content = dict(_flattened(content))
        readings = {
            name: number
            for name, value in content.items()
            if name not in self._ignored
            and (number := value if type(value) is float else _number(value)) is not None
        }
        codes = [_code(content.get(name)) for name in self._categories]
        if not readings and not any(codes):
            raise BadMessage("it holds no number")
        row = _Row(self._key(topic, content), *self._time_of(content, arrived), readings, codes)
        if not self._keys and topic != self._first_topic:
            self._note_topic(topic, readings)
        self._admit(readings)
        self._ready.append(row)

    def _add_number(self, topic: str, number: float, arrived: float) -> None:
        key, name = self._key(topic, {}), topic
        if self._levels:
            levels = enumerate(topic.split("/"))
            name = "/".join(level for at, level in levels if at not in self._levels.values())
        if "topic" in self._keys or not name:
            name = "value"
        if name in self._ignored:
            return
        self._admit({name: number})
        self.uses_arrival_times = True
        row = self._gathering.get(key)
        if row is not None and (name in row.readings or arrived > row.time + GATHER_SECONDS):
            self._ready.append(self._gathering.pop(key))
            row = None
        if row is None:
            row = self._gathering[key] = _Row(key, arrived, 0.0, {})
        row.readings[name] = number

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

    def _time_of(self, content: dict[str, Any], arrived: float) -> tuple[float, float]:
        field = self._time or next(filter(content.__contains__, TIME_FIELDS), None)
        if field is not None:
            if time := _time(content.get(field), self._zone):
                return time
            if self._time:
                raise BadMessage(f"its {field!r} is no ISO 8601 or epoch time")
            self._problems.warn_once(f"{field!r} is no ISO 8601 or epoch time, so arrivals count.")
        self.uses_arrival_times = True
        return arrived, 0.0

    def _admit(self, readings: dict[str, float]) -> None:
        if readings.keys() <= self.columns.keys():
            return
        new = [name for name in readings if name not in self.columns]
        if len(self.columns) + len(new) > MOST_READINGS:
            raise BadMessage(f"it would make more than {MOST_READINGS:,} readings")
        if max(map(len, new)) > MOST_NAME_LENGTH:
            raise BadMessage(f"a reading's name is longer than {MOST_NAME_LENGTH} characters")
        for name in new:
            self.columns[name] = len(self.columns)

    def _note_topic(self, topic: str, readings: dict[str, float]) -> None:
        if self._first_topic is None:
            self._first_topic = topic
        elif readings.keys() & self.columns.keys():
            self._problems.warn_once(
                "Objects from several topics go to one model. If they are from different "
                "devices, pass --key topic."
            )


def _flattened(content: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in content.items():
        if type(value) is dict:
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _code(value: object) -> str:
    return "" if value is None else str(value)[:MOST_NAME_LENGTH]


def _number(value: object) -> float | None:
    if isinstance(value, str):
        return float(value) if len(value) < 100 and _NUMBER.fullmatch(value) else None
    if isinstance(value, int):
        return float(value) if value.bit_length() < 1000 else None
    return value if isinstance(value, float) else None


def _time(value: object, zone: dt.tzinfo | None) -> tuple[float, float] | None:
    """Seconds since 1970, and the wall clock's offset. A device's uptime is no time."""
    try:
        time, wall = Clock(zone).read_one(value)
    except (ValueError, TypeError, OverflowError):
        return None
    return (time, round(wall - time)) if _FIRST_EPOCH <= time < _LAST_EPOCH else None
