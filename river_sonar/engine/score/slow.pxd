from ..baseline.baseline cimport Baseline
from .reading cimport Reading


cdef bint has_moved_on(Reading reading, Baseline baseline) noexcept nogil
cdef bint is_drifting(Reading reading, Baseline baseline, double times) noexcept nogil
cdef bint may_have_walked(Reading reading, Baseline baseline) noexcept nogil
cdef bint is_swelling(Reading reading, Baseline baseline, double times) noexcept nogil
cdef bint is_fading(Reading reading, Baseline baseline, double times) noexcept nogil
cdef bint is_waking(Reading reading) noexcept nogil
cdef bint may_swell(Reading reading, Baseline baseline) noexcept nogil
