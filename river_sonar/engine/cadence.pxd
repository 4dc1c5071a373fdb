cimport cython

from .habit cimport Habit

cdef enum:
    # A silence is at least this many times the mean gap. Random arrivals reach it once in 10^8.
    SILENT_SPACINGS = 20
    MIN_GAPS = 20  # that a stream needs before it is judged


@cython.final
cdef class Cadence:
    cdef readonly double last, total
    cdef readonly long long n_backwards
    cdef double before_last, widest, widest_from
    cdef double gap, excused  # before the latest row: the time outside outages, and inside
    cdef long long n_gaps
    cdef Habit habit
    cdef public list outages  # of the rows' source, in order, each with its start and end

    cpdef double spacing(self) noexcept
    cdef double limit(self) noexcept
    cdef double outage_time(self, double start, double end) noexcept
    cdef bint step(self, double time, bint is_excused) noexcept
    cdef bint add_gap(self, double gap) noexcept
    cdef void take_back_widest(self, double time) noexcept
