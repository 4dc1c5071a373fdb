cimport cython

from .floats cimport Floats


@cython.final
cdef class Window:
    cdef Py_ssize_t size
    cdef Floats ordered
    cdef bytearray arrivals  # as ints: each score's place in order of arrival

    cdef int drop_oldest(self, Py_ssize_t count) except -1
    cdef int add(self, object scores) except -1
    cdef Py_ssize_t count_below(self, double level) noexcept
    cdef double crossings(self, double level) except -1
    cdef int* _arrivals(self) noexcept
