"""The one check of a record's fields, and the loop over those that a class has declared.

They are compiled because a `Monitor` has some 500 fields, and a fleet has thousands of monitors.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, fabs, isnan

import sys
from operator import attrgetter

import numpy as np

MOST = 2**62  # a count that compiled code can still add to
cdef object ndarray = np.ndarray, asarray = np.asarray, float64 = np.float64, float32 = np.float32


class StateError(ValueError):
    """A model that cannot be saved, or a file that cannot be loaded."""


@cython.final
cdef class Fields:
    """Reads a record. Each method refuses a field that is missing or misshapen."""

    cdef dict record
    cdef object place  # its name, or the record that holds it, a template and what fills that in

    def __init__(self, record, place):
        self.place = place
        if type(record) is not dict:
            raise StateError(f"{self.where()} must be a record, not {record!r:.60}")
        self.record = record

    cdef where(self):
        if type(self.place) is not tuple:
            return self.place
        return self.place[1].format((<Fields>self.place[0]).where(), *self.place[2:])

    def __iter__(self):
        return iter(self.record)

    def __len__(self):
        return len(self.record)

    def __reduce__(self):
        return Fields, (self.record, self.where())

    def refuse(self, name, allowed):
        found = self.record.get(name)
        shown = f"an array of {found.dtype} {found.shape}" if type(found) is ndarray else found
        raise StateError(f"{self.where()}.{name} must be {allowed}, not {shown!s:.60}")

    cdef get(self, name, tuple kinds):
        value = self.record.get(name, self)
        if value is self:
            raise StateError(f"{self.where()} has no field {name!r}")
        if kinds and not isinstance(value, kinds):
            self.refuse(name, " or ".join([kind.__name__ for kind in kinds]))
        return value

    def value(self, name, *kinds):
        """A field of one of these types, or of any type if none is named."""
        return self.get(name, kinds)

    def is_none(self, name):
        return self.get(name, ()) is None

    def flag(self, name):
        return self.get(name, (bool,))

    def key(self, name):
        """The name of a reading or a stream, which may be anything that a dict takes as a key."""
        value = self.get(name, ())
        try:
            hash(value)
        except TypeError:
            self.refuse(name, "a name")
        return value

    def choice(self, name, choices):
        value = self.get(name, (str,))
        if value not in choices:
            self.refuse(name, "one of " + ", ".join(choices))
        return sys.intern(str(value))  # a fleet has the same one many times

    def integer(self, name, low=0, high=MOST):
        value = self.get(name, (int,))
        if not low <= value <= high:
            self.refuse(name, f"from {low} to {high}")
        return int(value)

    def number(self, name, low=-INFINITY, high=INFINITY, bint nan=False):
        value = self.get(name, (float, int))
        if isinstance(value, int):
            self.integer(name, -MOST)
        if not (low <= value <= high or (nan and isnan(value))):
            self.refuse(name, f"from {low} to {high}")
        return float(value)

    def array(self, name, *shape, dtype=float64, finite=True):
        """A copy in C order. Each length is a number, a range of them, or None for any."""
        return self.uncopied(name, shape, dtype, finite, -INFINITY).copy()

    cdef uncopied(self, name, shape, dtype, bint finite, double low):
        """For a caller that copies it anyway. Only floats can be held to `finite` and `low`."""
        value = self.get(name, (ndarray,))
        if value.dtype.type is not dtype or not fits(value.shape, tuple(shape)):
            self.refuse(name, f"an array of {np.dtype(dtype)} {tuple(shape)}")
        value = asarray(value, dtype, "C")
        if finite and (dtype is float64 or dtype is float32) and not is_within(value, low):
            self.refuse(name, "finite" if low == -INFINITY else f"finite, and {low} or more")
        return value

    cpdef Fields part(self, name):
        return Fields(self.get(name, ()), (self, "{}.{}", name))

    def parts(self, name):
        records = self.get(name, (list,))
        return [Fields(one, (self, "{}.{}[{}]", name, at)) for at, one in enumerate(records)]

    def items(self, name):
        """A list or a tuple, as a record whose fields are named 0, 1 and so on."""
        return Fields(dict(enumerate(self.get(name, (list, tuple)))), (self, "{}.{}", name))

    def keys(self, name):
        """A dict's keys, as a record in which each is its own name."""
        return Fields({key: key for key in self.part(name)}, (self, "a key of {}.{}", name))


cdef bint fits(tuple found, tuple shape) except -1:
    if len(found) != len(shape):
        return False
    for at in range(len(found)):
        length, wanted = found[at], shape[at]
        if not (wanted is None or length == wanted or (type(wanted) is range and length in wanted)):
            return False
    return True


cdef bint is_within(values, double low) except -1:
    """Whether all of a contiguous array of floats is finite, and none is below `low`."""
    cdef Py_buffer view
    cdef Py_ssize_t i
    cdef double value
    cdef bint is_sound = True
    PyObject_GetBuffer(values, &view, PyBUF_SIMPLE)
    for i in range(view.len // view.itemsize):
        value = (<double*>view.buf)[i] if view.itemsize == 8 else (<float*>view.buf)[i]
        is_sound &= (fabs(value) < INFINITY) & (value >= low)
    PyBuffer_Release(&view)
    return is_sound


cdef class FieldKind:
    """What a field may hold. `owner` is the object that has the attribute.

    `load` returns the attribute's value. Or, if the kind `fills_in`, it changes the value that is
    `present`, or the owner.
    """

    fills_in = False

    def dump(self, value, owner):
        return value

    def load(self, fields, name, owner, present=None):
        raise NotImplementedError


cdef class Plain(FieldKind):
    """What a method of `Fields` takes, with these arguments. `convert` is for the way out."""

    cdef object method, convert
    cdef tuple arguments

    def __init__(self, method, *arguments, convert=None):
        self.method, self.arguments, self.convert = method, arguments, convert

    def dump(self, value, owner):
        return value if self.convert is None else self.convert(value)

    def load(self, fields, name, owner, present=None):
        return self.method(fields, name, *self.arguments)


cdef class Part(FieldKind):
    """An object of a declared class, which its owner has already made."""

    fills_in = True

    def dump(self, value, owner):
        return None if value is None else record(value)

    def load(self, Fields fields not None, name, owner, present=None):
        if present is not None:
            restore(present, fields.part(name))


class Length(str):
    """A length of an array that is not known beforehand. It is given to this attribute."""


@cython.final
cdef class Array(FieldKind):
    """The engine's `Floats`. Each length is a number, a `Length`, or the owner's attribute."""

    fills_in = True

    cdef tuple shape
    cdef list getters
    cdef double low
    cdef bint finite

    def __init__(self, *shape, double low=-INFINITY, bint finite=True):
        self.shape, self.low, self.finite = shape, low, finite
        self.getters = [attrgetter(str(one)) if isinstance(one, str) else None for one in shape]

    cdef length(self, Py_ssize_t at, owner):
        return self.shape[at] if self.getters[at] is None else self.getters[at](owner)

    def dump(self, value, owner):
        if value is None or len(self.shape) == 1:
            return None if value is None else value.to_array()
        return value.to_array().reshape([self.length(at, owner) for at in range(len(self.shape))])

    def load(self, Fields fields not None, name, owner, present=None):
        if present is None:
            return
        shape = [
            None if type(one) is Length else self.length(at, owner)
            for at, one in enumerate(self.shape)
        ]
        values = fields.uncopied(name, shape, float64, self.finite, self.low)
        for at, one in enumerate(self.shape):
            if type(one) is Length:
                setattr(owner, str(one), values.shape[at])
        present.assign(values)


@cython.final
cdef class Schema:
    """Some fields, each as its name, its attribute or None, and its kind."""

    cdef list members

    def __init__(self, members):
        self.members = [
            (name, attribute, kind.dump, kind.load, kind.fills_in)
            for name, attribute, kind in members
        ]

    cpdef dict dump(self, owner):
        return {
            name: dump(owner if attribute is None else getattr(owner, attribute), owner)
            for name, attribute, dump, _, _ in self.members
        }

    cpdef load(self, owner, fields):
        for name, attribute, _, load, fills_in in self.members:
            if attribute is None:
                load(fields, name, owner, owner)
            elif fills_in:
                load(fields, name, owner, getattr(owner, attribute))
            else:
                setattr(owner, attribute, load(fields, name, owner))


DECLARED = {}  # each class's own members, to which those of its bases are added
cdef dict schemas = {}


cdef Schema schema_of(cls):
    if cls not in schemas:
        own = [DECLARED[base] for base in reversed(cls.__mro__) if base in DECLARED]
        if not own:
            raise TypeError(f"{cls.__name__} has no declared schema")
        schemas[cls] = Schema(sum(own, []))
    return schemas[cls]


cpdef dict record(owner):
    """Plain data that shares no changing array with its owner."""
    return schema_of(type(owner)).dump(owner)


cpdef restore(owner, fields):
    """Returns the owner. A field that is missing or misshapen is refused by name."""
    schema_of(type(owner)).load(owner, fields)
    finish = getattr(owner, "restored", None)
    if finish is not None:
        finish(fields)
    return owner
