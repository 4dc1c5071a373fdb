"""Rows, given as dicts or as an array's, become a vector with a cell for each known feature."""

cimport cython
from cpython.dict cimport PyDict_Next
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from libc.math cimport NAN, copysign, fabs, isfinite, isnan

from .borrowed cimport item_of, size_of

import numpy as np

from ..schema import Stored
from .readings import LARGEST_READING, MAX_FEATURES, require_room, require_row, spelling, to_number


cdef extern from "Python.h":
    # On borrowed references, which saves counting them.
    bint is_float "PyFloat_CheckExact" (PyObject* value)
    double float_of "PyFloat_AS_DOUBLE" (PyObject* value)

cdef object NO_NAME = object()
cdef double LARGEST = LARGEST_READING
cdef Py_ssize_t MOST_FEATURES = MAX_FEATURES
cdef Py_ssize_t BLOCK_CELLS = 2**16  # bounds the memory for converting an array to float64


cdef inline double bounded(double number) noexcept nogil:
    if fabs(number) <= LARGEST:
        return number
    return copysign(LARGEST, number) if isfinite(number) else NAN


cdef inline double number_of(name, value) except? -1:
    if PyFloat_Check(value):
        return bounded(PyFloat_AS_DOUBLE(value))
    if value is None:
        return NAN
    if type(value) is int or type(value) is bool:
        try:
            return bounded(value)
        except OverflowError:
            pass
    return to_number(name, value)


def checked_names(list rows):
    """The features of some dicts, once each is known to hold only readings."""
    names = {}
    for x in rows:
        for name, value in (x if type(x) is dict else dict(x)).items():
            number_of(name, value)
            names[name] = None
    return list(names)


@cython.final
cdef class InputRows:
    """A batch: a 2-D array of numbers with a name for each column, or a list of dicts."""

    def __init__(self, names, rows):
        self.names, self.size = list(names), len(rows)
        self.is_positional = len(self.names) > 0 and self.names == list(range(len(self.names)))
        if isinstance(rows, list):
            self.dicts = rows
            return
        if rows.ndim != 2 or rows.shape[1] != len(self.names):
            raise ValueError(f"{len(self.names)} names do not fit rows of shape {rows.shape}")
        self.values = rows
        self.block = rows if rows.dtype == np.float64 and rows.flags.aligned else np.empty((0, 0))

    cdef object row(self, Py_ssize_t position):
        """What `Columns.read` takes. It is good until the next call."""
        if not 0 <= position < self.size:
            raise IndexError(f"no row {position} among {self.size}")
        if self.dicts is not None:
            return self.dicts[position]
        if not 0 <= position - self.block_start < self.block.shape[0]:
            length = 1 + BLOCK_CELLS // (1 + len(self.names))
            self.block = np.array(self.values[position : position + length], np.float64)
            self.block_start = position
        self.position = position - self.block_start
        return self

    cpdef object mapping(self, Py_ssize_t position):
        """The row as a dict. An array's row keeps only what was observed."""
        cdef Py_ssize_t j
        cdef double number
        x = self.row(position)
        if x is self:
            x = {}
            for j in range(self.block.shape[1]):
                number = bounded(self.block[self.position, j])
                if not isnan(number):
                    x[self.names[j]] = number
        return x

    def mappings(self):
        return map(self.mapping, range(self.size))


@cython.final
cdef class Columns:
    """Features stand in the order first learned, then by name, so key order never matters."""

    def __init__(self, names=()):
        self.names, self.position, self.apart = [], {}, ()
        self.cells, self.usual_names, self.usual_columns = Floats(), [], Floats()
        self.new = dict.fromkeys(names, NAN)
        self._add(list(self.new))

    cpdef int read(self, x) except -1:
        if type(x) is InputRows:
            return self.read_cells(<InputRows>x, (<InputRows>x).position)
        self._clear()
        if type(x) is dict:
            self._read_dict(x)
        else:
            require_row(x)
            self._read_dict(dict(x))
        return self._check_room() if size_of(self.new) else 0

    cdef int _check_room(self) except -1 with gil:
        require_room(self.width + len(self.new))
        return 0

    cdef inline int _clear(self) except -1 nogil:
        self.cells.fill(NAN)
        self.n_observed = 0
        return self._drop_new() if size_of(self.new) else 0

    cdef int _drop_new(self) except -1 with gil:
        self.new = {}
        return 0

    cdef int read_cells(self, InputRows source, Py_ssize_t position) except -1 nogil:
        """A row of the source's block."""
        cdef Py_ssize_t place, width = source.block.shape[1], stride = source.block.strides[1]
        cdef const char* cell = <char*>&source.block[position, 0] if width else NULL
        cdef Py_ssize_t n_usual = min(width, self.width), n_observed = 0
        cdef PyObject* name
        cdef const double* columns = self.usual_columns.at
        cdef double* cells = self.cells.at
        cdef double number
        cdef bint is_usual
        self._clear()
        for place in range(width):
            name, number = item_of(source.names, place), (<double*>(cell + place * stride))[0]
            is_usual = place < n_usual and name == item_of(self.usual_names, place)
            if is_usual and fabs(number) <= LARGEST:
                cells[<Py_ssize_t>columns[place]] = number
                n_observed += 1
            else:
                self._put(place, name, bounded(number))
        self.n_observed += n_observed
        return self._check_room() if size_of(self.new) else 0

    cdef int _read_dict(self, x) except -1:
        cdef Py_ssize_t place = 0, at = 0
        cdef PyObject* name
        cdef PyObject* value
        while PyDict_Next(x, &at, &name, &value):
            if not (place < self.width and item_of(self.usual_names, place) == name):
                if <object>name in self.apart:
                    continue
            if is_float(value):
                self._put(place, name, bounded(float_of(value)))
            else:
                held_name, held_value = <object>name, <object>value
                self._put(place, name, number_of(held_name, held_value))
            place += 1
        return 0

    cdef inline int _put(self, Py_ssize_t place, PyObject* name, double number) except -1 nogil:
        if isnan(number):
            return 0
        self.n_observed += 1
        if place < self.width and item_of(self.usual_names, place) == name:
            self.cells.at[<Py_ssize_t>self.usual_columns.at[place]] = number
            return 0
        return self._look_up(place, name, number)

    cdef int _look_up(self, Py_ssize_t place, PyObject* borrowed, double number) except -1 with gil:
        name = <object>borrowed
        cdef Py_ssize_t column = self.position.get(name, -1)
        if column < 0:
            self.new[name] = number
            return 0
        if place < self.width:
            self.usual_names[place], self.usual_columns.at[place] = name, column
        self.cells.at[column] = number
        return 0

    cdef int set_apart(self, tuple names) except -1:
        self.apart = names
        self.usual_names = [NO_NAME if name in names else name for name in self.usual_names]
        return 0

    cpdef list add_new(self):
        """Give columns to the last row's new features, and return their names."""
        names = sorted(self.new, key=spelling)
        self._add(names)
        return names

    def _add(self, list names):
        self.cells.resize(self.width + len(names))
        self.usual_columns.resize(self.cells.size)
        for name in names:
            self.position[name] = self.usual_columns.at[self.width] = self.width
            self.cells.at[self.width] = self.new[name]
            self.names.append(name.item() if isinstance(name, np.generic) else name)
            self.usual_names.append(name)
            self.width += 1
        self.new = {}

    def vector(self):
        return self.cells.to_array()

    cpdef dict observed(self):
        """The last row's readings."""
        cdef Py_ssize_t j
        cdef double* cells = self.cells.at
        known = {self.names[j]: cells[j] for j in range(self.width) if not isnan(cells[j])}
        return known | self.new

    cpdef int check(self, InputRows source, positions=None) except -1:
        """Refuse a batch, or these rows of it, before any is learned."""
        names = source.names
        if self.width + len(names) > MOST_FEATURES:
            if source.dicts is not None and positions is not None:
                names = checked_names([source.dicts[position] for position in positions])
            require_room(len(self.position.keys() | names))
        if source.is_positional and self.width and self.position.keys().isdisjoint(names):
            raise ValueError(
                f"the batch has no column names, but the model's features are named "
                f"({self.names[0]!r}, ...). Pass a data frame or a list of dicts"
            )
        return 0


def _columns_named(fields, field, owner):
    names = fields.value(field, list)
    try:
        columns = Columns(names)
    except TypeError:
        columns = None
    if columns is None or not len(columns.names) == len(names) <= MAX_FEATURES:
        fields.refuse(field, f"at most {MAX_FEATURES:,} distinct names")
    return columns


COLUMNS = Stored(lambda columns: list(columns.names), _columns_named)
