cimport cython

from ..floats cimport Rows
from ..sonar.model cimport Model
from .policy cimport Policy

cdef enum:
    LATELY = 16  # rows, whose mean gives the line
    RECENT = 64
    PAST = 128  # rows, of which half must be there


cdef struct Track:  # where the new row and the kept ones lie, along one line
    double now
    double recent[RECENT]
    double past[PAST]
    Py_ssize_t n  # of the past
    long long stride


@cython.final
cdef class Wander:
    cdef Policy policy
    cdef Model model  # None for another library's detector
    cdef readonly Rows recent, past  # of trusted rows: the last few, and one in every `stride`
    cdef public long long stride, n_rows
    cdef public bint is_smooth
    cdef public long long n_odd, last_odd  # high rows that chance does not explain, close together
    cdef public double credit  # alarms that may still be spent
    cdef public double last_level, level_step  # of the atanh of the score
    # Of the row that `look` has seen.
    cdef bint is_high, is_wandering

    cdef int look(self, double score) except -1 nogil
    cdef int follow(self, double score, bint alarm) except -1 nogil
    cdef int _check_smoothness(self) except -1 nogil
    cdef int _keep_row(self) except -1 nogil
    cdef int _thin_past(self) except -1 with gil
    cdef int _forget(self) except -1 with gil
    cdef bint _is_chance(self, double score) except -1 nogil
    cdef void _trace(self, Py_ssize_t j, Track* track) noexcept nogil
    cdef int _project(self, Track* track) except -1 nogil
    cdef void _standardize(self, const double* row, double* z, Py_ssize_t stride) noexcept nogil
