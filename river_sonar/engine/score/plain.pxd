from ..baseline.baseline cimport Baseline
from .pairs cimport Pairs
from .reading cimport Reading

cdef double SLOW_GAP  # seconds between values, at which nobody would wait for three


cdef void mark_plain(
    Reading reading, Pairs pairs, Py_ssize_t column, const double* row
) noexcept nogil
cdef bint has_collapsed(Reading reading) noexcept nogil
cdef bint is_drifting(Reading reading, Baseline baseline, double times) noexcept nogil
cdef bint is_restless(Reading reading) noexcept nogil
cdef bint is_swelling(Reading reading, Baseline baseline, double times) noexcept nogil
cdef bint is_fading(Reading reading, Baseline baseline, double times) noexcept nogil
cdef bint may_swell(Reading reading, Baseline baseline) noexcept nogil
