cimport cython

from ..baseline.rhythm cimport Moment
from ..floats cimport Floats

cdef enum:
    RARITIES = 24


@cython.final
cdef class Category:
    cdef public object name
    cdef public dict counts  # for each value that is remembered, the rows that had it
    cdef public double n_rows
    cdef readonly Floats arrivals  # rows by their value's count then: 0, 1, 2 to 3, 4 to 7...
    # The run of new values that an incident holds.
    cdef public list held  # None if there is none
    cdef public long long first_row, end_row
    cdef public double first_time, end_time
    cdef bint is_worse, is_over
    # Of the row looked at last.
    cdef str value
    cdef double count, surprise
    cdef bint is_new

    cdef int look(self, value, double budget) except -1
    cdef bint follow(self, const Moment* now) except -1
    cdef int learn(self, bint is_first_sight) except -1
    cdef int _make_room(self) except -1
    cdef object cause(self)
    cdef object fault(self)
    cdef list accept(self)
    cdef int undo(self, list values) except -1
