"""The engine's storage: runs and rows of doubles, and their form in a record."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_RawFree, PyMem_RawRealloc
from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memcpy, memmove

from ..fields cimport FieldKind, Fields

import sys
from operator import attrgetter

import numpy as np

# Long runs start where a vector instruction takes them whole, which is a third faster.
cdef size_t VECTOR = 32
cdef Py_ssize_t LONG = 32
cdef long long MOST = 2**40
cdef Py_ssize_t GROWTH = 16  # rows of room added at a time, since fleets have many young keys


cdef int no_room(Py_ssize_t size) except -1 with gil:
    raise MemoryError(f"no room for {size:,} numbers")


@cython.final
cdef class Floats:
    """A run of doubles that frees itself, at a few bytes' overhead."""

    def __cinit__(self, Py_ssize_t size=0, double fill=0.0):
        self.resize(size, fill)

    def __dealloc__(self):
        PyMem_RawFree(self.block)

    cdef int resize(self, Py_ssize_t size, double fill=0.0) except -1 nogil:
        """Keeps what fits, and fills the rest. Pointers into it are then stale."""
        cdef Py_ssize_t i
        if size == self.size and self.block != NULL:
            return 0
        if not 0 <= size < MOST:
            return no_room(size)
        cdef size_t slack = VECTOR - sizeof(double) if size >= LONG or self.size >= LONG else 0
        cdef size_t offset = <char*>self.at - self.block
        cdef char* block = <char*>PyMem_RawRealloc(self.block, size * sizeof(double) + slack)
        if block == NULL:
            return no_room(size)
        cdef double* moved = <double*>(block + (-<size_t>block % VECTOR if size >= LONG else 0))
        if <char*>moved != block + offset:
            memmove(moved, block + offset, min(size, self.size) * sizeof(double))
        for i in range(self.size, size):
            moved[i] = fill
        self.block, self.at, self.size = block, moved, size
        return 0

    cdef void fill(self, double value) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.size):
            self.at[i] = value

    cdef Floats copy(self):
        cdef Floats twin = Floats(self.size)
        memcpy(twin.at, self.at, self.size * sizeof(double))
        return twin

    cpdef object to_array(self):
        """A copy."""
        array = np.empty(self.size)
        cdef Py_buffer cells  # several times quicker to get than a memoryview
        PyObject_GetBuffer(array, &cells, PyBUF_WRITABLE)
        memcpy(cells.buf, self.at, self.size * sizeof(double))
        PyBuffer_Release(&cells)
        return array

    cpdef int assign(self, object values) except -1:
        """Become a copy of an array, flattened."""
        cdef Py_buffer cells
        values = np.asarray(values, np.float64, "C")
        self.resize(values.size)
        PyObject_GetBuffer(values, &cells, PyBUF_SIMPLE)
        memcpy(self.at, cells.buf, cells.len)
        PyBuffer_Release(&cells)
        return 0


@cython.final
cdef class Rows:
    """The newest rows, up to a fixed number. NaN is a reading that was not observed."""

    def __cinit__(self, Py_ssize_t capacity, Py_ssize_t width=0):
        self.cells = Floats()
        self.capacity = capacity
        self.width = self.stride = width

    cdef double* row(self, Py_ssize_t i) noexcept nogil:
        """Counted from the oldest."""
        i += self.first
        return self.cells.at + self.stride * (i if i < self.capacity else i - self.capacity)

    cdef int append(self, const double* row) except -1 nogil:
        if not self.width:
            return 0
        if self.count == self.capacity:
            self.first = self.first + 1 if self.first + 1 < self.capacity else 0
        else:
            if self.count * self.stride == self.cells.size:
                self.cells.resize(min(self.count + GROWTH, self.capacity) * self.stride, NAN)
            self.count += 1
        memcpy(self.row(self.count - 1), row, self.width * sizeof(double))
        return 0

    cdef int clear(self) except -1:
        self.cells = Floats()
        self.count = self.first = 0
        return 0

    cdef int widen(self, Py_ssize_t width) except -1:
        cdef Py_ssize_t i, stride
        cdef Floats cells
        if width > self.stride:
            # With room to spare, so that a new column in every row is not copied every time.
            stride = max(width, self.stride + self.stride // 4)
            cells = Floats(self.count * stride, NAN)
            for i in range(self.count):
                memcpy(cells.at + i * stride, self.row(i), self.width * sizeof(double))
            self.cells, self.stride, self.first = cells, stride, 0
        self.width = width
        return 0

    cdef Rows last(self, Py_ssize_t count):
        """A copy of the newest `count` rows, or of all if there are fewer."""
        cdef Py_ssize_t i
        cdef Rows copy = Rows(self.capacity, self.width)
        for i in range(max(0, self.count - count), self.count):
            copy.append(self.row(i))
        return copy

    cdef list observed(self, Py_ssize_t column):
        """A column's readings, in rising order."""
        cdef Py_ssize_t i
        values = [self.row(i)[column] for i in range(self.count)]
        return sorted([value for value in values if value == value])

    cdef void copy_to(self, double* table) noexcept:
        cdef Py_ssize_t i
        for i in range(self.count):
            memcpy(table + i * self.width, self.row(i), self.width * sizeof(double))

    def to_array(self):
        table = np.empty((self.count, self.width))
        cdef Py_buffer cells
        PyObject_GetBuffer(table, &cells, PyBUF_WRITABLE)
        self.copy_to(<double*>cells.buf)
        PyBuffer_Release(&cells)
        return table


class Length(str):
    """The length of a flat array that is not known beforehand. It is given to this attribute."""


cdef class Array(FieldKind):
    """`Floats` as a field of bytes. Its lengths, if it has any, name the owner's attributes."""

    fills_in = True

    cdef object unknown  # a `Length`, or None
    cdef list lengths
    cdef double low
    cdef bint finite

    def __init__(self, *shape, double low=-INFINITY, bint finite=True):
        self.lengths, self.low, self.finite = [attrgetter(str(one)) for one in shape], low, finite
        self.unknown = sys.intern(str(shape[0])) if Length in map(type, shape) else None

    cpdef dump(self, value, owner):
        cdef Floats cells = value
        return None if cells is None else (<char*>cells.at)[: cells.size * sizeof(double)]

    cpdef load(self, Fields fields, name, owner, present):
        cdef Floats cells = present
        cdef object size = 1
        if cells is None:
            return
        for length in () if self.unknown else self.lengths:  # first, as one may be the array's own
            size *= length(owner)
        fill(cells, fields, name)
        if self.unknown:
            setattr(owner, self.unknown, cells.size)
        elif self.lengths and cells.size != size:
            fields.refuse(name, f"{size} numbers")
        if self.finite and not are_within(cells, self.low, False):
            fields.refuse(name, f"finite, and {self.low} or more")


cdef class RowTable(FieldKind):
    """`Rows` as a field, which holds their bytes, the oldest first."""

    fills_in = True

    cpdef dump(self, value, owner):
        cdef Rows rows = <Rows?>value
        data = PyBytes_FromStringAndSize(NULL, rows.count * rows.width * sizeof(double))
        rows.copy_to(<double*><char*>data)
        return data

    cpdef load(self, Fields fields, name, owner, present):
        cdef Rows rows = <Rows?>present
        fill(rows.cells, fields, name)
        cdef Py_ssize_t count = min(rows.cells.size // max(1, rows.width), rows.capacity)
        if count * rows.width != rows.cells.size or not are_within(rows.cells, -INFINITY, True):
            fields.refuse(name, f"at most {rows.capacity} rows of {rows.width} readings or NaN")
        rows.count, rows.first, rows.stride = count, 0, rows.width


cdef class Scores(FieldKind):
    """Any number of `Floats` as a field: their type and bytes, in singles if that loses nothing."""

    cdef bint finite

    def __init__(self, bint finite):
        self.finite = finite

    cpdef dump(self, value, owner):
        cdef Floats cells = <Floats?>value
        cdef Py_ssize_t i, n_changed = 0
        data = PyBytes_FromStringAndSize(NULL, cells.size * sizeof(float))
        cdef float* singles = <float*><char*>data
        for i in range(cells.size):
            singles[i] = <float>cells.at[i]
            n_changed += singles[i] != cells.at[i]
        return ["d", (<char*>cells.at)[: cells.size * sizeof(double)]] if n_changed else ["f", data]

    cpdef load(self, Fields fields, name, owner, present):
        cdef Floats cells = Floats()
        cdef const float* singles
        cdef Py_ssize_t i
        cdef Fields stored = fields.items(name)
        if stored.choice(0, ("f", "d")) == "f":
            data = stored.get(1, bytes)
            cells.resize(len(data) // sizeof(float))
            singles = <float*><char*>data
            for i in range(cells.size):
                cells.at[i] = singles[i]
        else:
            fill(cells, stored, 1)
        if self.finite and not are_within(cells, -INFINITY, False):
            fields.refuse(name, "finite")
        return cells


cdef int fill(Floats cells, Fields fields, name) except -1:
    cdef bytes data = fields.get(name, bytes)
    if len(data) % sizeof(double):
        fields.refuse(name, "doubles of 8 bytes each")
    cells.resize(len(data) // sizeof(double))
    memcpy(cells.at, <const char*>data, cells.size * sizeof(double))
    return 0


cdef bint are_within(Floats cells, double low, bint may_be_nan) noexcept:
    cdef Py_ssize_t i, n_wrong = 0  # counted, not searched for, so that the loop has no branch
    cdef double value
    for i in range(cells.size):
        value = cells.at[i]
        n_wrong += (fabs(value) == INFINITY) | (value < low) | ((value != value) > may_be_nan)
    return not n_wrong
