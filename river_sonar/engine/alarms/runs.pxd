cimport cython

from ..floats cimport Floats
from .policy cimport Policy


@cython.final
cdef class Debts:
    cdef readonly Py_ssize_t most
    cdef public Py_ssize_t n_runs
    cdef readonly Floats peaks, alarms  # of each run, highest first

    cdef void add(self, double peak, double alarms) noexcept nogil
    cdef void pay(self, double alarms) noexcept nogil
    cdef double floor(self) noexcept nogil


@cython.final
cdef class Runs:
    cdef Policy policy
    cdef readonly Debts gradual, sudden
    cdef public double last_score
    # The run under way.
    cdef public long long n_alarms, last_alarm
    cdef public double peak
    cdef public bint is_sudden

    cdef int note(self, double score, bint alarm, bint is_accepted) except -1 nogil
    cdef bint _was_calm(self) noexcept nogil
    cdef void _end_run(self) noexcept nogil
    cdef int _set_floor(self) except -1 nogil
