cimport cython


@cython.final
cdef class Window:
    cdef Py_ssize_t size
    cdef double[::1] ordered
    cdef int[::1] arrivals  # each score's place in order of arrival

    cdef int slide(self, Py_ssize_t n_dropped, object scores) except -1
    cdef Py_ssize_t count_below(self, double level) noexcept
    cdef double crossings(self, double level) except -1
