cimport cython

from ..floats cimport Floats
from .algorithm1 cimport Rule


@cython.final
cdef class Base:
    cdef readonly long long period
    cdef readonly Rule rule
    cdef readonly Floats final  # (ρ, w) as its last period ended, or None before that

    cdef double distance(self, Floats iterate) noexcept nogil
    cdef void learn(self, const double* z) noexcept nogil


cdef class Algorithm2:
    cdef object settings
    cdef readonly list bases  # by rising period
    cdef readonly long long count  # rows since the last restart
    cdef long long shortest, longest
    cdef double threshold
    cdef bint keeps_iterates  # whether a base resets only its step, or starts from nothing
    cdef Floats iterate

    cdef int start(self, Py_ssize_t size) except -1
    cdef int learn(self, const double* z) except -1 nogil
    cdef long long test(self, Rule main) except -1 nogil
    cdef long long compare(self, Floats iterate) except -1 nogil
    cdef int _end_period(self, Base base) except -1 nogil
    cdef int _end_first_period(self, Base base) except -1 with gil
    cdef Base _add_base(self, long long period, Py_ssize_t size)
    cdef int widen(self, Py_ssize_t size) except -1
    cdef int forget(self, Py_ssize_t component) except -1
