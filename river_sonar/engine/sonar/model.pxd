cimport cython

from ..floats cimport Floats, Rows
from .algorithm1 cimport Rule
from .algorithm2 cimport Algorithm2
from .space cimport Space

cdef enum:
    RECENT_ROWS = 128  # what a warm restart learns the new normal from

cdef double SCORE_SCALE


@cython.final
cdef class Model:
    cdef readonly object settings
    cdef readonly Space space
    cdef readonly Rule rule
    cdef readonly Algorithm2 test  # None for SONAR
    cdef list digests  # a number for each column, from its name
    cdef Py_ssize_t width
    cdef double height_weight
    cdef readonly Rows recent, sample
    cdef public long long n_learned, n_restarts, restarted_at
    cdef public long long n_untested  # recent rows that a stored change test has yet to see
    # The refresh schedule, in learned rows: the map's age, and the block so far and to come.
    cdef public long long age, block_rows, rows_left
    cdef public int draw_limit
    cdef long long alarmed_period  # of the base that found a change in the last row, or 0
    cdef double lift  # what learning the last row added to the atanh of every score
    # The row looked at last, so that learning it next costs little.
    cdef Floats looked
    cdef bint is_looking
    cdef double score, strangeness, product  # the score is the tanh of a third of the strangeness

    cdef double look(self, const double* row) except -1 nogil
    cdef bint learn(self, const double* row) except -1 nogil
    cdef bint take(self, const double* row) except -1 nogil
    cdef bint settle(self) except -1 with gil
    cdef Floats blame(self, const double* row)
    cpdef int widen(self, list digests) except -1
    cpdef int restart_warm(self, Py_ssize_t n_recent) except -1
    cdef int forget(self, Py_ssize_t column) except -1 with gil
    cpdef int reset_step(self) except -1
    cdef int _begin(self) except -1
    cdef int _advance(self, Rows rows) except -1
    cdef int _restart(self, long long period) except -1
    cdef int _refresh(self) except -1
    cdef int _schedule_from_now(self, long long age) except -1
    cdef int _start_block(self) except -1
    cdef long long _block_length(self) noexcept
