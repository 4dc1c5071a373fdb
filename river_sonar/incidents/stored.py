"""The incident state machine's record. The annotations of its parts are their schema."""

from __future__ import annotations

import functools
import types
from collections.abc import Hashable
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ..records import MOST, Fields, Record
from .events import Kind
from .machine import Incident, IncidentMachine
from .mutes import Mute
from .repeats import Series

_MACHINE: dict[str, Any] = {
    "key": Hashable,
    "name": Any,
    "generation": int,
    "open": list[Incident],
    "muted": list[Incident],
    "closed": list[Incident],
    "mutes": list[Mute],
    "series": dict[tuple[Kind, Hashable, str], Series],
}
_members = functools.cache(get_type_hints)


def machine_record(machine: IncidentMachine) -> Record:
    return {name: _plain(getattr(machine, name), hint) for name, hint in _MACHINE.items()}


def restore_machine(machine: IncidentMachine, fields: Fields) -> None:
    for name, hint in _MACHINE.items():
        setattr(machine, name, _read(fields, name, hint))
    if not all(one.ended for one in machine.closed):
        fields.refuse("closed", "incidents that have ended")
    if not all(one.fields or one.episodes for one in machine.open):
        fields.refuse("open", "incidents that have a fault, or wait for one to come back")
    if not all(one.fields for one in machine.muted):
        fields.refuse("muted", "incidents that have a fault")
    if not all(mute.schedule is None or mute.schedule.period > 0 for mute in machine.mutes):
        fields.refuse("mutes", "on schedules whose periods are above 0")


def _plain(value: Any, hint: Any) -> Any:
    origin, parts = _shape(hint)
    if value is None or hint in (Any, Hashable) or origin is Literal:
        return value
    if origin is Union:
        return _plain(value, parts[0]) if len(parts) == 1 else value
    if origin is dict:
        return {key: _plain(item, parts[1]) for key, item in value.items()}
    if origin in (list, tuple):
        return [_plain(item, parts[0]) for item in value]
    if hint in (bool, int, float, str):
        return hint(value)  # it may be NumPy's
    return {name: _plain(getattr(value, name), own) for name, own in _members(hint).items()}


def _read(fields: Fields, name: Any, hint: Any) -> Any:
    origin, parts = _shape(hint)
    if origin is Union:
        if fields.is_none(name):
            return None
        return _read(fields, name, parts[0]) if len(parts) == 1 else fields.value(name, *parts)
    if origin is Literal:
        return fields.choice(name, parts)
    if origin is dict:
        items, keys = fields.part(name), fields.keys(name)
        return {_read(keys, key, parts[0]): _read(items, key, parts[1]) for key in keys}
    if origin in (list, tuple):
        items = fields.items(name)
        hints = [parts[0]] * len(items) if origin is list or ... in parts else parts
        if len(items) != len(hints):
            fields.refuse(name, f"{len(hints)} values")
        return origin(_read(items, place, own) for place, own in enumerate(hints))
    if hint is Any:
        return fields.value(name)
    if hint is Hashable:
        return fields.key(name)
    if hint is int:
        return fields.integer(name, -MOST)
    if hint is float:
        return fields.number(name, nan=True)
    if hint in (bool, str):
        return fields.value(name, hint)
    part = fields.part(name)
    return hint(**{member: _read(part, member, own) for member, own in _members(hint).items()})


@functools.cache
def _shape(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    """The kind of container or choice, and what it holds. Every union here allows None."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        return Union, tuple(part for part in parts if part is not types.NoneType)
    return origin, parts
