"""Declared schemas: which attributes of a class are stored, and what each may hold.

    declare(Rule, steps=Attribute("count", COUNT), vector=Array("vector.size"))

Each name is a field of the class's record, and an attribute unless `Attribute` names another. Its
kind is a `FieldKind`, or a type hint: `bool`, `int`, `float`, `str`, `Any`, `Hashable`, a model's
class, a `Literal`, a list, tuple, `Sequence`, dict or union of those, or a dataclass or named tuple
of them.

A subclass adds to the fields of its bases, or replaces them. `restore` fills in an object that has
been made, and then calls its `restored(fields)`, if it has one, to work out the rest.
"""

from __future__ import annotations

import types
from collections.abc import Callable, Hashable, Sequence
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

import numpy as np

from .fields import DECLARED, Annotations, Arguments, FieldKind, Fields, Plain, Schema
from .fields import Entries as Entries
from .fields import Integer as Integer
from .fields import Items as Items
from .fields import Merged as Merged
from .fields import New as New
from .fields import Number as Number
from .fields import Optional as Optional
from .fields import Part as Part
from .fields import record as record
from .fields import restore as restore
from .records import Recorded

COUNT, SIZE, NUMBER = Integer(0), Number(0), Number()


class Attribute(NamedTuple):
    """A field whose attribute has another name. With None, the kind is given the owner itself."""

    name: str | None
    kind: Any


class Stored(FieldKind):
    """Any other field: what `dump(value)` gives, and `load(fields, name, owner)` takes back."""

    def __init__(self, dump: Callable[[Any], Any], load: Callable[[Fields, Any, Any], Any]):
        self._dump, self._load = dump, load

    def dump(self, value: Any, owner: Any) -> Any:
        return self._dump(value)

    def load(self, fields: Fields, name: Any, owner: Any, present: Any) -> Any:
        return self._load(fields, name, owner)


# Each is made Python's own on the way out, as it may be NumPy's.
_SIMPLE: dict[Any, FieldKind] = {
    Any: FieldKind(),
    Hashable: Plain(Fields.key),
    bool: Plain(Fields.flag, convert=bool),
    int: Integer(),
    float: Number(nan=True),
    str: Plain(Fields.value, str, convert=str),
    bytes: Plain(Fields.value, bytes, convert=bytes),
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
        return Optional(kind_of(others[0])) if len(others) == 1 else Plain(Fields.value, *parts)
    if origin is Literal:
        return Plain(Fields.choice, parts, convert=str)
    if origin is dict:
        return Entries(*map(kind_of, parts))
    if origin is Sequence:
        return Items(kind_of(parts[0]))
    if origin in (list, tuple):
        return Items(*(kind_of(part) for part in parts if part is not ...), container=origin)
    if hint in _SIMPLE:
        return _SIMPLE[hint]
    if issubclass(hint, Recorded):
        return Plain(Fields.value, hint)
    return Annotations(hint, _members(get_type_hints(hint, include_extras=True)))


def declare(cls: type, /, **kinds: Any) -> None:
    """Fields are restored in this order, so one may depend on those before it."""
    DECLARED[cls] = _members(kinds)


def group(**kinds: Any) -> Attribute:
    """More fields of the same owner, in a record of their own."""
    return Attribute(None, Schema(_members(kinds)))


def arguments_of(begin: Callable[..., object], /, *names: str, **kinds: Any) -> Attribute:
    """More fields of the owner, which loading passes to `begin`, such as its `__init__`.

    Each goes by its attribute's name. Those in `names` may hold anything, for `begin` to check.
    """
    return Attribute(None, Arguments(begin, _members(dict.fromkeys(names, Any) | kinds)))


def numbers(*shape: int | range | None, finite: bool, convert: Any = np.asarray) -> Stored:
    """A NumPy array, or what `convert` makes of one. The shape is as for `Fields.array`."""

    def dump(values: Any) -> Any:
        array = np.array(values, float)
        return array if array.ndim == len(shape) else array.reshape(0, *cast(Any, shape[1:]))

    return Stored(dump, lambda fields, name, _: convert(fields.array(name, *shape, finite=finite)))


def _members(kinds: dict[str, Any]) -> list[tuple[str, str | None, FieldKind]]:
    pairs = {name: one if type(one) is Attribute else (name, one) for name, one in kinds.items()}
    return [(name, attribute, kind_of(hint)) for name, (attribute, hint) in pairs.items()]
