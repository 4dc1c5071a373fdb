cimport cython

from ..baseline.baseline cimport Baseline
from ..baseline.peaks cimport VIEWS, Peaks
from ..baseline.rhythm cimport Moment
from .views cimport Course


@cython.final
cdef class Reading:
    cdef readonly object name
    cdef Baseline baseline
    cdef Peaks peaks
    cdef Course course
    cdef double least_change
    cdef int direction  # 1 for up, -1 for down, 0 for both
    cdef long long n_ignored
    cdef double former  # from the level to where it was before a change was accepted
    cdef long long former_until  # the count of values up to which going back there is no news
    # Of the row looked at last.
    cdef double value  # in its own units, or NaN
    cdef bint is_judged  # it has a value that counts, and a past to be judged by
    cdef bint is_ignored, is_held
    cdef Course next
    cdef float views[VIEWS]
    cdef float over_usual[VIEWS]
    cdef float over_record[VIEWS]
    cdef float rank
    cdef bint is_plain
    cdef double tail
    cdef double beyond  # how far outside its range it is, in widths of that range

    cdef void look(self, double value, const Moment* now) noexcept
    cdef void _weigh_plainness(self) noexcept
    cdef void _heed_options(self) noexcept
    cdef bint take(self, const Moment* now, bint learn, long long wrong_for) except -1
    cdef void end_block(self, bint at_once) noexcept
    cdef void set_range(self) noexcept
    cdef bint _began_badly(self) noexcept
    cdef int take_as_normal(self, Py_ssize_t n_values, double stretch) except -1
    cdef void take_back_drift(self) noexcept
    cdef void settle(self) noexcept
    cdef float usual_width(self) noexcept
    cdef double order(self) noexcept
    cdef dict record(self)
    cdef int restore(self, fields) except -1
