from .pairs cimport Pairs
from .reading cimport Reading

cdef double SLOW_GAP  # seconds between values, at which nobody would wait for three


cdef void mark_plain(
    Reading reading, Pairs pairs, Py_ssize_t column, const double* row
) noexcept nogil
cdef bint has_collapsed(Reading reading) noexcept nogil
cdef bint has_escaped(Reading reading) noexcept nogil
cdef bint has_dried_up(Reading reading) noexcept nogil
cdef bint is_restless(Reading reading) noexcept nogil
