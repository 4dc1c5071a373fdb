cimport cython

from .baseline.rhythm cimport Moment
from .columns cimport Columns
from .departure cimport Departure
from .floats cimport Floats
from .model cimport Model
from .rows cimport Rows
from .score.features cimport Features, Inputs, Summary
from .score.network cimport Network
from .score.reading cimport Reading

cdef enum:
    TIMES_KEPT = 64


@cython.final
cdef class Judge:
    cdef Columns columns
    cdef Model sonarc
    cdef Network network
    cdef Features features
    cdef frozenset logs
    cdef dict least_change, direction
    cdef list readings, categories
    cdef tuple names
    cdef dict departures  # by name, of the readings that incidents hold
    cdef Rows held_rows
    cdef double lasting, longer  # SONARC's strangeness of late, with the held readings
    cdef Floats times
    cdef double bar
    cdef bint holds_out
    cdef bint has_restarted
    # Of the row looked at last.
    cdef Moment now
    cdef Floats values, whole, free
    cdef bint has_readings, has_labels, is_plain, is_outside, has_news
    cdef double strangeness, evidence, score, share
    cdef Inputs* page_features
    cdef Summary* row_features
    cdef Floats blame

    cdef int admit(self) except -1
    cdef int add_readings(self) except -1
    cdef int look(self, const Moment* now) except -1
    cdef int assign_blame(self) except -1
    cdef dict explanation(self)
    cdef list most_blamed(self, bint with_held)
    cdef list take(self, bint learn)
    cdef list _suspects(self)
    cdef bint _goes_back(self, Reading reading) except -1
    cdef int _hold(self, Reading reading, bint is_joint) except -1
    cdef double _time_of(self, long long row) noexcept
    cdef object cause_of(self, Reading reading)
    cdef Departure _let_go(self, name)
    cdef int set_limits(self, dict least_change, dict direction) except -1
    cdef int set_categories(self, names) except -1
    cdef dict record(self)
    cdef int restore(self, fields) except -1
