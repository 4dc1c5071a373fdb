cimport cython

from .baseline.rhythm cimport Moment
from .columns cimport Columns
from .departure cimport Departure
from .floats cimport Floats
from .model cimport Model
from .rows cimport Rows
from .score.category cimport Category
from .score.pairs cimport Pairs
from .score.reading cimport Reading


@cython.final
cdef class Holds:
    cdef Columns columns
    cdef Model sonarc
    cdef Pairs pairs
    cdef list readings, categories  # the judge's own lists
    cdef dict departures  # by name, of the readings that are held
    cdef Rows rows  # SONARC's view of the rows since the first of those
    cdef Floats times  # of the latest rows

    cdef void note(self, const Moment* now) noexcept
    cdef int hold(self, Reading reading, const Moment* now, bint is_joint) except -1
    cdef bint is_any(self) noexcept
    cdef long long values_since_page(self) noexcept
    cdef double _time_of(self, long long row, const Moment* now) noexcept
    cdef Category category(self, name)
    cdef Category _held_category(self, name)
    cdef Reading _reading(self, name)
    cdef Departure _let_go(self, name)
    cdef dict record(self)
    cdef int restore(self, fields) except -1
