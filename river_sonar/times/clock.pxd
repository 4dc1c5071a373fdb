cimport cython


@cython.final
cdef class Clock:
    cdef readonly object zone
    cdef double time, wall  # of the value read last, in seconds, or NaN
    # Asking a zone is slow, so the last answers are kept: for an instant, and for a wall clock.
    cdef double quarter, offset
    cdef object wall_zone
    cdef double wall_quarter, wall_offset

    cdef int read(self, value) except -1
    cdef int read_seconds(self, double time) except -1
    cdef int _read_text(self, str text) except -1
    cdef int _read_datetime(self, value) except -1


cdef inline long long days_since_1970(long long year, int month, int day) noexcept nogil:
    # In years that begin in March, a leap day comes last.
    month = (month + 9) % 12
    year -= month // 10
    year = 365 * year + year // 4 - year // 100 + year // 400
    return year + (153 * month + 2) // 5 + day - 719_469
