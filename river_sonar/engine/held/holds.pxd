cimport cython

from ..baseline.rhythm cimport Moment
from ..columns cimport Columns
from ..floats cimport Floats, Rows
from ..score.category cimport Category
from ..score.pairs cimport Pairs
from ..score.reading cimport Reading
from ..sonar.model cimport Model
from .departure cimport Departure


@cython.final
cdef class Holds:
    cdef Columns columns
    cdef Model sonarc
    cdef Pairs pairs
    cdef readonly list readings  # the judge's own list
    cdef public list categories
    cdef dict departures  # by name, of the readings that are held
    cdef readonly Rows rows  # SONARC's view of the rows since the first of those
    cdef readonly Floats times  # of the latest rows
    cdef public long long spared_until  # the row up to which the network pages for nothing in range

    cdef void note(self, const Moment* now) noexcept nogil
    cdef int hold(self, Reading reading, const Moment* now, bint is_joint) except -1
    cdef int hold_remainder(self, Departure old, const Moment* now) except -1
    cdef bint is_any(self) noexcept nogil
    cdef bint _has_category(self) noexcept with gil
    cdef bint only_wander(self) noexcept with gil
    cdef long long values_held(self, Reading reading) except -1 with gil
    cdef long long values_since_page(self) noexcept with gil
    cdef double _time_of(self, long long row, const Moment* now) noexcept
    cdef Category category(self, name)
    cdef Category _held_category(self, name)
    cdef Reading _reading(self, name)
    cdef Departure _let_go(self, name)
