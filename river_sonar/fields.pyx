"""The one check of a record's fields, the kinds of field, and the loop over a class's own.

They are compiled because a `Monitor` has some 500 fields, and a fleet has thousands of monitors.
"""

cimport cython
from libc.math cimport INFINITY, isnan

import sys

import numpy as np

MOST = 2**62  # a count that compiled code can still add to


class StateError(ValueError):
    """A model that cannot be saved, or a file that cannot be loaded."""


@cython.final
cdef class Fields:
    """Reads a record. Each method refuses a field that is missing or misshapen."""

    def __init__(self, record, name):
        if type(record) is not dict:
            raise StateError(f"{name} must be a record, not {record!r:.60}")
        self.record, self.name = record, name

    cdef where(self, name):
        own = self.name if self.holder is None else self.holder.where(self.name)
        return own if name is self else f"{own}[{name}]" if type(name) is int else f"{own}.{name}"

    def __iter__(self):
        return iter(self.record)

    def __len__(self):
        return len(self.record)

    def __reduce__(self):
        return Fields, (self.record, self.where(self))

    def refuse(self, name, allowed):
        found = self.record.get(name)
        if type(found) is np.ndarray:
            found = f"an array of {found.dtype} {found.shape}"
        elif type(found) is bytes:
            found = f"these {len(found)} bytes"
        raise StateError(f"{self.where(name)} must be {allowed}, not {found!s:.60}")

    cdef get(self, name, kinds=None):
        """`kinds` is a type, or a tuple of them."""
        value = self.record.get(name, self)
        if value is self:
            raise StateError(f"{self.where(self)} has no field {name!r}")
        if kinds is not None and not isinstance(value, kinds):
            kinds = kinds if type(kinds) is tuple else [kinds]
            self.refuse(name, " or ".join([kind.__name__ for kind in kinds]))
        return value

    def value(self, name, *kinds):
        """A field of one of these types, or of any type if none is named."""
        return self.get(name, kinds or None)

    def is_none(self, name):
        return self.get(name) is None

    def flag(self, name):
        return self.get(name, bool)

    def key(self, name):
        """The name of a reading or a stream, which may be anything that a dict takes as a key."""
        value = self.get(name)
        try:
            hash(value)
        except TypeError:
            self.refuse(name, "a name")
        return value

    def choice(self, name, choices):
        value = self.get(name, str)
        if value not in choices:
            self.refuse(name, "one of " + ", ".join(choices))
        return sys.intern(str(value))  # a fleet has the same one many times

    def integer(self, name, low=0, high=MOST):
        return Integer(low, high).load(self, name, None, None)

    def number(self, name, low=-INFINITY, high=INFINITY, nan=False):
        return Number(low, high, nan).load(self, name, None, None)

    def array(self, name, *shape, dtype=np.float64, finite=True):
        """A copy in C order. Each length is a number, a range of them, or None for any."""
        value = self.get(name, np.ndarray)
        if value.dtype.type is not dtype or not fits(value.shape, shape):
            self.refuse(name, f"an array of {np.dtype(dtype)} {shape}")
        if finite and b"\0" in np.isfinite(value).tobytes():  # several times quicker than `all`
            self.refuse(name, "finite")
        return np.array(value, dtype, order="C")

    cpdef Fields part(self, name):
        record = self.get(name)
        if type(record) is not dict:
            self.refuse(name, "a record")
        return self.inner(name, record)

    def parts(self, name):
        cdef Fields items = self.items(name)
        return [items.part(at) for at in items.record]

    cdef Fields inner(self, name, record):
        cdef Fields part = Fields.__new__(Fields)
        part.record, part.holder, part.name = record, self, name
        return part

    cdef Fields items(self, name):
        """A list or a tuple, as a record whose fields are named 0, 1 and so on."""
        return self.inner(name, {at: one for at, one in enumerate(self.get(name, (list, tuple)))})


cdef bint fits(tuple found, tuple shape) except -1:
    if len(found) != len(shape):
        return False
    for at in range(len(found)):
        length, wanted = found[at], shape[at]
        if not (wanted is None or length == wanted or (type(wanted) is range and length in wanted)):
            return False
    return True


cdef class FieldKind:
    """What a field may hold. `owner` is the object that has the attribute.

    `load` returns the attribute's value. Or, if the kind `fills_in`, it changes the value that is
    `present`, or the owner. If it `is_merged`, its own fields lie among its owner's.
    """

    fills_in = is_merged = False

    cpdef dump(self, value, owner):
        return value

    cpdef load(self, Fields fields, name, owner, present):
        return fields.get(name)


cdef class Integer(FieldKind):
    cdef object low, high

    def __init__(self, low=-MOST, high=MOST):
        self.low, self.high = low, high

    cpdef dump(self, value, owner):
        return value if type(value) is int else int(value)  # it may be NumPy's

    cpdef load(self, Fields fields, name, owner, present):
        value = fields.get(name, int)
        if not self.low <= value <= self.high:
            fields.refuse(name, f"from {self.low} to {self.high}")
        return value if type(value) is int else int(value)


cdef class Number(FieldKind):
    cdef double low, high
    cdef bint nan

    def __init__(self, double low=-INFINITY, double high=INFINITY, bint nan=False):
        self.low, self.high, self.nan = low, high, nan

    cpdef dump(self, value, owner):
        return value if type(value) is float else float(value)

    cpdef load(self, Fields fields, name, owner, present):
        value = fields.get(name)
        if type(value) is not float:
            value = fields.get(name, (float, int))
            value = float(fields.integer(name, -MOST) if isinstance(value, int) else value)
        if not (self.low <= <double>value <= self.high or (self.nan and isnan(value))):
            fields.refuse(name, f"from {self.low:g} to {self.high:g}")
        return value


cdef class Plain(FieldKind):
    """What a method of `Fields` takes, with these arguments. `convert` is for the way out."""

    cdef object method, convert
    cdef tuple arguments

    def __init__(self, method, *arguments, convert=None):
        self.method, self.arguments, self.convert = method, arguments, convert

    cpdef dump(self, value, owner):
        return value if self.convert is None else self.convert(value)

    cpdef load(self, Fields fields, name, owner, present):
        return self.method(fields, name, *self.arguments)


cdef class Part(FieldKind):
    """An object of a declared class, which its owner has already made. Or a list of them."""

    fills_in = True

    cpdef dump(self, value, owner):
        if type(value) is list:
            return [record(part) for part in value]
        return None if value is None else record(value)

    cpdef load(self, Fields fields, name, owner, present):
        if type(present) is list:
            parts = fields.parts(name)
            if len(parts) != len(present):
                fields.refuse(name, f"{len(present)} records")
            for at, part in enumerate(present):
                restore(part, parts[at])
        elif present is not None:
            restore(present, fields.part(name))


cdef class Merged(Part):
    """The same, but its fields lie among its owner's."""

    is_merged = True

    cpdef load(self, Fields fields, name, owner, present):
        restore(present, fields)


cdef class New(FieldKind):
    """An object of a declared class, which `make(owner, fields)` makes blank."""

    cdef object make
    cdef readonly bint is_merged

    def __init__(self, make, bint is_merged=False):
        self.make, self.is_merged = make, is_merged

    cpdef dump(self, value, owner):
        return record(value)

    cpdef load(self, Fields fields, name, owner, present):
        own = fields if self.is_merged else fields.part(name)
        return restore(self.make(owner, own), own)


cdef class Optional(FieldKind):
    cdef FieldKind kind

    def __init__(self, FieldKind kind not None):
        self.kind = kind

    @property
    def fills_in(self):
        return self.kind.fills_in

    cpdef dump(self, value, owner):
        return None if value is None else self.kind.dump(value, owner)

    cpdef load(self, Fields fields, name, owner, present):
        return None if fields.get(name) is None else self.kind.load(fields, name, owner, present)


cdef class Items(FieldKind):
    """A list or a tuple: of any length for one kind, or else with an item of each kind."""

    cdef tuple kinds
    cdef object container

    def __init__(self, *kinds, container=list):
        self.kinds, self.container = kinds, container

    cdef FieldKind kind_at(self, Py_ssize_t at):
        return self.kinds[at % len(self.kinds)]

    cpdef dump(self, value, owner):
        return [self.kind_at(at).dump(item, owner) for at, item in enumerate(value)]

    cpdef load(self, Fields fields, name, owner, present):
        cdef Fields items = fields.items(name)
        if len(self.kinds) not in (1, len(items.record)):
            fields.refuse(name, f"{len(self.kinds)} values")
        values = [self.kind_at(at).load(items, at, owner, None) for at in items.record]
        return values if self.container is list else self.container(values)


cdef class Entries(FieldKind):
    """A dict."""

    cdef FieldKind key, item

    def __init__(self, FieldKind key not None, FieldKind item not None):
        self.key, self.item = key, item

    cpdef dump(self, value, owner):
        return {key: self.item.dump(item, owner) for key, item in value.items()}

    cpdef load(self, Fields fields, name, owner, present):
        cdef Fields items = fields.part(name)
        cdef Fields keys = fields.inner(f"{name}.keys", {key: key for key in items.record})
        return {
            self.key.load(keys, key, owner, None): self.item.load(items, key, owner, None)
            for key in items.record
        }


@cython.final
cdef class Field:
    cdef object name, attribute  # without an attribute, the kind is given the owner itself
    cdef FieldKind kind
    cdef bint fills_in, is_merged

    def __init__(self, name, attribute, FieldKind kind not None):
        self.name, self.attribute, self.kind = name, attribute, kind
        self.fills_in, self.is_merged = kind.fills_in, kind.is_merged


cdef class Schema(Part):
    """Some fields. As a kind, with `Attribute(None, …)`, it keeps them in a record of their own."""

    cdef list members
    cdef dict blank  # a record to copy, which then need not grow

    def __init__(self, members):
        self.members = [Field(*member) for member in members]
        self.blank = dict.fromkeys([name for name, _, kind in members if not kind.is_merged])

    cpdef dump(self, value, owner):
        cdef Field field
        cdef dict fields = self.blank.copy()
        for field in self.members:
            own = value if field.attribute is None else getattr(value, field.attribute)
            if field.is_merged:
                fields.update(field.kind.dump(own, value))
            else:
                fields[field.name] = field.kind.dump(own, value)
        return fields

    cpdef load(self, Fields fields, name, owner, present):
        self.fill(owner, fields.part(name))

    cdef int fill(self, owner, Fields fields) except -1:
        cdef Field field
        for field in self.members:
            if field.attribute is None:
                field.kind.load(fields, field.name, owner, owner)
            elif field.fills_in:
                field.kind.load(fields, field.name, owner, getattr(owner, field.attribute))
            else:
                setattr(owner, field.attribute, field.kind.load(fields, field.name, owner, None))
        return 0

    cdef dict arguments(self, owner, Fields fields):
        """Their values, each under its attribute's name with no underscore in front."""
        cdef Field field
        return {
            field.attribute.lstrip("_"): field.kind.load(fields, field.name, owner, None)
            for field in self.members
        }


cdef class Arguments(Schema):
    """Fields that are loaded by a call of `begin(owner, **arguments)`."""

    cdef object begin

    is_merged = True

    def __init__(self, begin, members):
        super().__init__(members)
        self.begin = begin

    cpdef load(self, Fields fields, name, owner, present):
        self.begin(owner, **self.arguments(owner, fields))


cdef class Annotations(Schema):
    """A dataclass or a named tuple, whose fields are its arguments."""

    cdef object cls

    fills_in = False

    def __init__(self, cls, members):
        super().__init__(members)
        self.cls = cls

    cpdef load(self, Fields fields, name, owner, present):
        return self.cls(**self.arguments(owner, fields.part(name)))


DECLARED = {}  # each class's own members, which add to its bases' or replace them
cdef dict schemas = {}


cdef Schema schema_of(cls):
    if (schema := schemas.get(cls)) is None:
        own = [DECLARED[base] for base in reversed(cls.__mro__) if base in DECLARED]
        if not own:
            raise TypeError(f"{cls.__name__} has no declared schema")
        schema = schemas[cls] = Schema({one[0]: one for one in sum(own, [])}.values())
    return schema


cpdef dict record(owner):
    """Plain data that shares no changing array with its owner."""
    return schema_of(type(owner)).dump(owner, None)


cpdef restore(owner, Fields fields):
    """Returns the owner. A field that is missing or misshapen is refused by name."""
    schema_of(type(owner)).fill(owner, fields)
    finish = getattr(owner, "restored", None)
    if finish is not None:
        finish(fields)
    return owner
