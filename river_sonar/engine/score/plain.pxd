from .reading cimport Reading


cdef void mark_plain(Reading reading) noexcept
cdef bint has_collapsed(Reading reading) noexcept
cdef bint is_drifting(Reading reading, double times) noexcept
