cimport cython
from cpython.object cimport PyObject

from .floats cimport Floats


@cython.final
cdef class InputRows:
    cdef readonly list names
    cdef readonly Py_ssize_t size
    cdef bint is_positional
    cdef list dicts  # None if the rows are an array's
    cdef readonly object values  # None if the rows are dicts
    cdef const double[:, :] block  # the array's rows from `block_start` on, as float64
    cdef Py_ssize_t block_start, position

    cdef object row(self, Py_ssize_t position)
    cpdef object mapping(self, Py_ssize_t position)


@cython.final
cdef class Columns:
    cdef readonly list names
    cdef dict position
    cdef Py_ssize_t width
    # The row that was read last.
    cdef Floats cells
    cdef dict new  # its observed features that have no column
    cdef Py_ssize_t n_observed
    # The names and columns of the last rows' fields, in their order, which saves looking them up.
    cdef list usual_names
    cdef Floats usual_columns
    cdef tuple apart  # fields of a dict that are no readings

    cpdef int read(self, x) except -1
    cdef int _check_room(self) except -1 with gil
    cdef inline int _clear(self) except -1 nogil
    cdef int _drop_new(self) except -1 with gil
    cdef int read_cells(self, InputRows source, Py_ssize_t position) except -1 nogil
    cdef int _read_dict(self, x) except -1
    cdef inline int _put(self, Py_ssize_t place, PyObject* name, double number) except -1 nogil
    cdef int _look_up(self, Py_ssize_t place, PyObject* borrowed, double number) except -1 with gil
    cdef int set_apart(self, tuple names) except -1
    cpdef list add_new(self)
    cpdef dict observed(self)
    cpdef int check(self, InputRows source, positions=*) except -1
