cimport cython

from .floats cimport Floats

cdef enum:
    SEARCHES = 16


@cython.final
cdef class Window:
    cdef Py_ssize_t size
    cdef Floats ordered
    cdef bytearray arrivals  # as ints: each score's place in order of arrival

    cdef int drop_oldest(self, Py_ssize_t count) except -1
    cdef int add(self, object scores) except -1
    cdef void count_below(self, double* levels, Py_ssize_t n) noexcept
    cdef double crossings(self, double level) except -1
    cdef int* _arrivals(self) noexcept
