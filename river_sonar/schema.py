"""Declared schemas: which attributes of a class are stored, and what each may hold.

    declare(Rule, steps=Attribute("count", COUNT), vector=Array("vector.size"))

Each name is a field of the class's record, and an attribute unless `Attribute` names another. Its
kind is a `FieldKind`, or a type hint: `bool`, `int`, `float`, `str`, `Any`, `Hashable`, a
`Literal`, a list, tuple, dict or union of those, or a dataclass or named tuple of them.

A subclass adds to the fields of its bases. `restore` fills in an object that has been made, and
then calls its `restored(fields)`, if it has one, to work out the rest.
"""

from __future__ import annotations

import functools
import math
import types
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

from .records import MOST, Fields, Record


class FieldKind:
    """What a field may hold. `owner` is the object that has the attribute."""

    is_plain = True  # the value is its own record
    fills_in = False  # `load` changes the attribute's present value, or its owner

    def dump(self, value: Any, owner: Any) -> Any:
        return value

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        raise NotImplementedError


class Attribute(NamedTuple):
    """A field whose attribute has another name. With None, the kind is given the owner itself."""

    name: str | None
    kind: Any


class Value(FieldKind):
    """Stored as it is: anything of these types, or anything at all."""

    def __init__(self, *kinds: type) -> None:
        self.kinds = kinds

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        return fields.value(name, *self.kinds)


class Integer(FieldKind):
    def __init__(self, low: int = -MOST, high: int = MOST) -> None:
        self.low, self.high = low, high

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> int:
        return fields.integer(name, self.low, self.high)


class Number(FieldKind):
    def __init__(self, low: float = -math.inf, high: float = math.inf, nan: bool = False) -> None:
        self.low, self.high, self.nan = low, high, nan

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> float:
        return fields.number(name, self.low, self.high, nan=self.nan)


COUNT, SIZE, NUMBER = Integer(0), Number(0), Number()


class Length(NamedTuple):
    """A length of an array that is not known beforehand. It is given to the owner's attribute."""

    name: str


class Array(FieldKind):
    """The engine's `Floats`. Each length is a number, a `Length`, or the owner's attribute."""

    is_plain, fills_in = False, True

    def __init__(self, *shape: int | str | Length, low: float = -math.inf, finite: bool = True):
        self.low, self.finite = low, finite
        self.lengths = [_getter(one.name if type(one) is Length else one) for one in shape]
        self.unknown = {at: one.name for at, one in enumerate(shape) if type(one) is Length}

    def dump(self, value: Any, owner: Any) -> Any:
        if value is None or len(self.lengths) == 1:
            return None if value is None else value.to_array()
        return value.to_array().reshape([length(owner) for length in self.lengths])

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        if present is None:
            return
        shape = [None if at in self.unknown else one(owner) for at, one in enumerate(self.lengths)]
        values = fields.uncopied(name, tuple(shape), np.float64, self.finite)
        if self.low > -math.inf and b"\1" in (values < self.low).tobytes():
            fields.refuse(name, f"{self.low} or more")
        for at, attribute in self.unknown.items():
            setattr(owner, attribute, values.shape[at])
        present.assign(values)


def _getter(length: Any) -> Callable[[Any], int]:
    return attrgetter(length) if type(length) is str else lambda owner: length


class Part(FieldKind):
    """An object of a declared class, which its owner has already made."""

    is_plain, fills_in = False, True

    def __init__(self, may_be_blank: bool = False) -> None:
        self.may_be_blank = may_be_blank  # None leaves it as it was made

    def dump(self, value: Any, owner: Any) -> Any:
        return None if value is None else record(value)

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        if present is not None and not (self.may_be_blank and fields.is_none(name)):
            restore(present, fields.part(name))


class New(FieldKind):
    """An object of a declared class, which `make(owner, fields)` makes blank."""

    is_plain = False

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
        self.members = _members(kinds)

    def dump(self, value: Any, owner: Any) -> Any:
        return _dump(self.members, owner)

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        _load(self.members, owner, fields.part(name))


class Optional(FieldKind):
    def __init__(self, kind: Any) -> None:
        self.kind = kind_of(kind)
        self.is_plain, self.fills_in = self.kind.is_plain, self.kind.fills_in

    def dump(self, value: Any, owner: Any) -> Any:
        return None if value is None else self.kind.dump(value, owner)

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        return None if fields.is_none(name) else self.kind.load(fields, name, owner, present)


class Items(FieldKind):
    """A list or a tuple: of any length for one kind, or else with an item of each kind."""

    is_plain = False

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

    is_plain = False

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

    is_plain = False

    def __init__(self, dump: Callable[[Any], Any], load: Callable[[Fields, Any, Any], Any]):
        self._dump, self._load = dump, load

    def dump(self, value: Any, owner: Any) -> Any:
        return self._dump(value)

    def load(self, fields: Fields, name: Any, owner: Any, present: Any = None) -> Any:
        return self._load(fields, name, owner)


class _Annotated(FieldKind):
    """A dataclass or a named tuple, whose annotations are its schema."""

    is_plain = False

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
    Any: Value(),
    Hashable: Stored(lambda key: key, lambda fields, name, _: fields.key(name)),
    bool: Stored(bool, lambda fields, name, _: fields.flag(name)),
    int: Stored(int, lambda fields, name, _: fields.integer(name, -MOST)),
    float: Stored(float, lambda fields, name, _: fields.number(name, nan=True)),
    str: Stored(str, lambda fields, name, _: fields.value(name, str)),
}


def kind_of(hint: Any) -> FieldKind:
    """`Annotated[int, COUNT]` gives a hint a kind of its own."""
    origin, parts = get_origin(hint), get_args(hint)
    if isinstance(hint, FieldKind):
        return hint
    if origin is Annotated:
        return kind_of(parts[1])
    if origin in (Union, types.UnionType):
        others = [part for part in parts if part is not types.NoneType]
        return Optional(others[0]) if len(others) == 1 else Value(*parts)
    if origin is Literal:
        return Stored(str, lambda fields, name, _: fields.choice(name, parts))
    if origin is dict:
        return Entries(*parts)
    if origin in (list, tuple):
        return Items(*(part for part in parts if part is not ...), container=origin)
    return _SIMPLE.get(hint) or _Annotated(hint)


_Member = tuple[str, str | None, FieldKind]  # the field, the attribute and the kind
_declared: dict[type, list[_Member]] = {}


def declare(cls: type, /, **kinds: Any) -> None:
    """Fields are restored in this order, so one may depend on those before it."""
    _declared[cls] = _members(kinds)


def record(owner: Any) -> Record:
    """Plain data that shares no changing array with its owner."""
    return _dump(_schema(type(owner)), owner)  # type: ignore[arg-type]


def restore(owner: Any, fields: Fields) -> Any:
    """Returns the owner. A field that is missing or misshapen is refused by name."""
    _load(_schema(type(owner)), owner, fields)  # type: ignore[arg-type]
    if finish := getattr(owner, "restored", None):
        finish(fields)
    return owner


def _members(kinds: dict[str, Any]) -> list[_Member]:
    pairs = {name: one if type(one) is Attribute else (name, one) for name, one in kinds.items()}
    return [(name, attribute, kind_of(hint)) for name, (attribute, hint) in pairs.items()]


@functools.cache
def _schema(cls: type) -> list[_Member]:
    if not any(base in _declared for base in cls.__mro__):
        raise TypeError(f"{cls.__name__} has no declared schema")
    return [member for base in reversed(cls.__mro__) for member in _declared.get(base, ())]


def _dump(members: list[_Member], owner: Any) -> Record:
    data = {}
    for name, attribute, kind in members:
        value = getattr(owner, attribute) if attribute else owner
        data[name] = value if kind.is_plain else kind.dump(value, owner)
    return data


def _load(members: list[_Member], owner: Any, fields: Fields) -> None:
    for name, attribute, kind in members:
        if not attribute:
            kind.load(fields, name, owner, owner)
        elif kind.fills_in:
            kind.load(fields, name, owner, getattr(owner, attribute))
        else:
            setattr(owner, attribute, kind.load(fields, name, owner))
