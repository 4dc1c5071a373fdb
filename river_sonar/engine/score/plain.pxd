from .pairs cimport Pairs
from .reading cimport Reading


cdef void mark_plain(Reading reading, Pairs pairs, Py_ssize_t column, const double* row) noexcept
cdef bint has_collapsed(Reading reading) noexcept
cdef bint is_drifting(Reading reading, double times) noexcept
