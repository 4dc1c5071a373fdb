cimport cython

from .month cimport Month
from .period cimport History, Repeat
from .profile cimport Lesson, Profile

cdef enum:
    FIRST_GAPS = 7


cdef struct Moment:
    long long row
    double time  # epoch seconds, or NaN
    double wall  # the same on the rows' own clock


cdef struct Pace:
    long long n_values, first_row, last_row, search_at, n_gaps
    long long found_at  # the count of values when the period was found
    long long n_failed  # found periods that did not last
    double gap, last_time, last_value
    double gaps[FIRST_GAPS]


@cython.final
cdef class Rhythm:
    cdef Pace pace
    cdef History history  # of the values, less the rhythms of the clock
    cdef Profile cycle, day, week  # each may be None
    cdef Month month
    cdef double swing  # the mean size of the offset
    cdef double shed  # what the profiles have just handed to the level
    cdef double new_level, new_period  # of a rhythm that has just taken hold; the period in values
    # Of the moment looked at last.
    cdef double offset, cycle_offset, month_offset, spread

    cdef void look(self, const Moment* now) noexcept
    cdef inline double _consult(self, Profile profile, double moment) noexcept
    cdef bint learn(self, const Moment* now, const Lesson* lesson, long long wrong_for) except -1
    cdef inline bint _teach(
        self, Profile profile, const Lesson* lesson, double gap, long long wrong_for
    ) noexcept
    cdef bint _review(self, Profile profile, const Lesson* lesson, double gap) noexcept
    cdef void move(self, double shift, double stretch) noexcept
    cdef void _set_swing(self) noexcept
    cdef int _start_clocks(self, const Moment* now, double level) except -1
    cdef bint _search(self, const Moment* now, const Lesson* lesson, long long wrong_for) except -1
    cdef double rows_apart(self) noexcept
    cdef dict record(self)
    cdef int restore(self, fields) except -1
