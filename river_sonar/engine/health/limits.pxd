cimport cython

from ..floats cimport Floats


@cython.final
cdef class Limits:
    cdef public list names
    cdef readonly Floats cells  # a `Watch` for each name
    cdef public double horizon  # in seconds, or 0
    cdef tuple row_names
    cdef Floats columns  # each name's place in `row_names`, or -1

    cdef int step(
        self, tuple names, const double* values, double row, double time, list findings
    ) except -1 nogil
    cdef int align(self, tuple names) except -1 with gil
    cdef int note(self, list findings, Py_ssize_t slot, bint is_forecast) except -1 with gil
