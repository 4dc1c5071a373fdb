cimport cython

from .floats cimport Floats


@cython.final
cdef class Rows:
    cdef Floats cells
    cdef Py_ssize_t width, stride
    cdef Py_ssize_t count, first, capacity

    cdef double* row(self, Py_ssize_t i) noexcept
    cdef int append(self, const double* row) except -1
    cdef int clear(self) except -1
    cdef int widen(self, Py_ssize_t width) except -1
    cdef Rows last(self, Py_ssize_t count)
    cdef list observed(self, Py_ssize_t column)
