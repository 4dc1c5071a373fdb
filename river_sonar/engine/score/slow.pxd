from ..baseline.baseline cimport Baseline
from .reading cimport Reading

cdef double SOME_DRIFT  # times its older wander, at which a drift is part of a gradual fault
cdef double SOME_SWELL  # and times its older size, at which a swell is


cdef bint has_moved_on(Reading reading, Baseline baseline) noexcept nogil
cdef bint is_drifting(Reading reading, Baseline baseline, double times) noexcept nogil
cdef bint may_have_walked(Reading reading, Baseline baseline) noexcept nogil
cdef bint is_swelling(Reading reading, Baseline baseline, double times) noexcept nogil
cdef bint is_fading(Reading reading, Baseline baseline, double times) noexcept nogil
cdef bint has_hushed(Reading reading) noexcept nogil
cdef bint is_waking(Reading reading) noexcept nogil
cdef bint may_swell(Reading reading, Baseline baseline) noexcept nogil
