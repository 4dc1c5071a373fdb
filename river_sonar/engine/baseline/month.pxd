cimport cython

from .profile cimport Lesson


cdef struct Hour:
    double number  # since 1970, on the wall clock
    double error, n_values, is_wrong  # sums over it


@cython.final
cdef class Month:
    cdef Hour hour
    cdef dict surprises  # by hour of the month: the error when it last came, and the offset

    cdef double look(self, double wall) noexcept
    cdef int learn(self, double wall, double offset, const Lesson* lesson) except -1
    cdef dict record(self)
    cdef int restore(self, fields) except -1
