"""Declared schemas: which attributes of a class are stored, and what each may hold.

    declare(Rule, steps=Attribute("count", COUNT), vector=Array("vector.size"))

Each name is a field of the class's record, and an attribute unless `Attribute` names another. Its
kind is a `FieldKind`, or a type hint: `bool`, `int`, `float`, `str`, `Any`, `Hashable`, a
`Literal`, a list, tuple, dict or union of those, or a dataclass or named tuple of them.

A subclass adds to the fields of its bases. `restore` fills in an object that has been made, and
then calls its `restored(fields)`, if it has one, to work out the rest.
"""

from __future__ import annotations

import math
import types
from collections.abc import Callable, Hashable
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from .fields import DECLARED, MOST, FieldKind, Fields, Plain, Schema
from .fields import Array as Array
from .fields import Length as Length
from .fields import Part as Part
from .fields import record as record
from .fields import restore as restore


class Attribute(NamedTuple):
    """A field whose attribute has another name. With None, the kind is given the owner itself."""

    name: str | None
    kind: Any


class Integer(Plain):
    def __init__(self, low: int = -MOST, high: int = MOST) -> None:
        super().__init__(Fields.integer, low, high)


class Number(Plain):
    def __init__(self, low: float = -math.inf, high: float = math.inf, nan: bool = False) -> None:
        super().__init__(Fields.number, low, high, nan)


COUNT, SIZE, NUMBER = Integer(0), Number(0), Number()


class New(FieldKind):
    """An object of a declared class, which `make(owner, fields)` makes blank."""

    def __init__(self, make: Callable[[Any, Fields], Any]) -> None:
        self.make = make

    def dump(self, value: Any, owner: Any) -> Any:
        return record(value)

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        own = fields.part(name)
        return restore(self.make(owner, own), own)


class Parts(Part):
    """A list of parts, as many as the owner has made."""

    def dump(self, value: Any, owner: Any) -> Any:
        return [*map(record, value)]

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        parts = fields.parts(name)
        if len(parts) != len(present):
            fields.refuse(name, f"{len(present)} records")
        for part, own in zip(present, parts, strict=True):
            restore(part, own)


class Group(Part):
    """More fields of the same owner, in a record of their own. Use it with `Attribute(None, …)`."""

    def __init__(self, **kinds: Any) -> None:
        self.schema = Schema(_members(kinds))

    def dump(self, value: Any, owner: Any) -> Any:
        return self.schema.dump(owner)

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        self.schema.load(owner, fields.part(name))


class Optional(FieldKind):
    def __init__(self, kind: Any) -> None:
        self.kind = kind_of(kind)
        self.fills_in = self.kind.fills_in

    def dump(self, value: Any, owner: Any) -> Any:
        return None if value is None else self.kind.dump(value, owner)

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        return None if fields.is_none(name) else self.kind.load(fields, name, owner, present)


class Items(FieldKind):
    """A list or a tuple: of any length for one kind, or else with an item of each kind."""

    def __init__(self, *kinds: Any, container: Callable[[Any], Any] = list) -> None:
        self.kinds, self.container = [*map(kind_of, kinds)], container

    def _each(self, length: int) -> list[FieldKind]:
        return self.kinds * length if len(self.kinds) == 1 else self.kinds

    def dump(self, value: Any, owner: Any) -> Any:
        if not len(value):
            return []
        pairs = zip(self._each(len(value)), value, strict=True)
        return [kind.dump(item, owner) for kind, item in pairs]

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        if len(self.kinds) == 1 and not fields.value(name, list, tuple):
            return self.container([])
        items = fields.items(name)
        kinds = self._each(len(items))
        if len(items) != len(kinds):
            fields.refuse(name, f"{len(kinds)} values")
        return self.container([kind.load(items, at, owner) for at, kind in enumerate(kinds)])


class Entries(FieldKind):
    """A dict."""

    def __init__(self, key: Any, item: Any) -> None:
        self.key, self.item = kind_of(key), kind_of(item)

    def dump(self, value: Any, owner: Any) -> Any:
        return {key: self.item.dump(item, owner) for key, item in value.items()}

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        if not fields.value(name, dict):
            return {}
        items, keys = fields.part(name), fields.keys(name)
        return {self.key.load(keys, key, owner): self.item.load(items, key, owner) for key in keys}


class Stored(FieldKind):
    """Any other field: what `dump(value)` gives, and `load(fields, name, owner)` takes back."""

    def __init__(self, dump: Callable[[Any], Any], load: Callable[[Fields, Any, Any], Any]):
        self._dump, self._load = dump, load

    def dump(self, value: Any, owner: Any) -> Any:
        return self._dump(value)

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        return self._load(fields, name, owner)


class _Annotated(FieldKind):
    """A dataclass or a named tuple, whose annotations are its schema."""

    def __init__(self, cls: type) -> None:
        hints = get_type_hints(cls, include_extras=True)
        self.cls, self.kinds = cls, {name: kind_of(hint) for name, hint in hints.items()}

    def dump(self, value: Any, owner: Any) -> Any:
        return {name: kind.dump(getattr(value, name), value) for name, kind in self.kinds.items()}

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        own = fields.part(name)
        return self.cls(**{name: kind.load(own, name, owner) for name, kind in self.kinds.items()})


# Each is made Python's own on the way out, as it may be NumPy's.
_SIMPLE: dict[Any, FieldKind] = {
    Any: Plain(Fields.value),
    Hashable: Plain(Fields.key),
    bool: Plain(Fields.flag, convert=bool),
    int: Plain(Fields.integer, -MOST, convert=int),
    float: Plain(Fields.number, -math.inf, math.inf, True, convert=float),
    str: Plain(Fields.value, str, convert=str),
}


def kind_of(hint: Any) -> FieldKind:
    """`Annotated[int, COUNT]` gives a hint a kind of its own."""
    origin, parts = get_origin(hint), get_args(hint)
    if hasattr(hint, "fills_in"):  # a `FieldKind`, or a compiled class that works as one
        return cast(FieldKind, hint)
    if origin is Annotated:
        return kind_of(parts[1])
    if origin in (Union, types.UnionType):
        others = [part for part in parts if part is not types.NoneType]
        return Optional(others[0]) if len(others) == 1 else Plain(Fields.value, *parts)
    if origin is Literal:
        return Plain(Fields.choice, parts, convert=str)
    if origin is dict:
        return Entries(*parts)
    if origin in (list, tuple):
        return Items(*(part for part in parts if part is not ...), container=origin)
    return _SIMPLE.get(hint) or _Annotated(hint)


def declare(cls: type, /, **kinds: Any) -> None:
    """Fields are restored in this order, so one may depend on those before it."""
    DECLARED[cls] = _members(kinds)


def _members(kinds: dict[str, Any]) -> list[tuple[str, str | None, FieldKind]]:
    pairs = {name: one if type(one) is Attribute else (name, one) for name, one in kinds.items()}
    return [(name, attribute, kind_of(hint)) for name, (attribute, hint) in pairs.items()]
