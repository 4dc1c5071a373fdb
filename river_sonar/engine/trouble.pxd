cimport cython


@cython.final
cdef class Trouble:
    cdef long long serial  # of its page, or -1 while it is pardoned
    cdef bint is_dismissed
    cdef list members  # the witnesses that are blamed, the main one first
    cdef list extents  # theirs, once it has ended
    cdef long long opened_at, rows_held
    cdef long long wrong_at, outside_at  # the last rows with evidence, and with a value outside
    cdef double held_since, wrong_time, peak

    cdef bint is_silent(self) noexcept
    cdef void observe(self, long long row, double time) noexcept
    cdef long long rows_since_wrong(self, long long row) noexcept
    cdef bint is_pardoned(self, double margin, double bar) except -1
    cdef int pardon(self) except -1
    cdef int end(self) except -1
    cdef dict record(self, list witnesses)


cdef Trouble restore_trouble(fields, list witnesses)
