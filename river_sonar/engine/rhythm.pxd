cimport cython

from .knobs cimport Knobs
from .period cimport History, Repeat
from .profile cimport Profile

cdef enum:
    FIRST_GAPS = 15


cdef struct Moment:
    long long row
    double time  # epoch seconds, or NaN
    double wall  # the same on the rows' own clock


@cython.final
cdef class Rhythm:
    cdef const Knobs* knobs
    cdef History history
    cdef Profile cycle, day, week  # each may be None, and learns what those before it leave
    cdef list gaps  # the first, in seconds
    cdef double last_time, last_value, gap
    cdef long long first_row, last_row, search_at
    cdef bint is_followed
    # Of the moment looked at last.
    cdef double offsets[3]
    cdef double offset, widening, swing

    cdef void look(self, const Moment* now) noexcept
    cdef bint learn(self, const Moment* now, double value, double level, double miss) except -1
    cdef void shift(self, double by) noexcept
    cdef inline double _consult(self, Profile profile, double moment) noexcept
    cdef int _start_clocks(self, const Moment* now, double level) except -1
    cdef int _search(self, const Moment* now, double level) except -1
    cdef bint _is_the_clocks(self, double period, const Moment* now) noexcept
    cdef int _adopt(self, Repeat found, const Moment* now, double level) except -1
    cdef dict record(self)
    cdef int restore(self, fields) except -1


cdef Rhythm new_rhythm(const Knobs* knobs)
