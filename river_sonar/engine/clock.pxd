cimport cython


@cython.final
cdef class Clock:
    cdef readonly object zone
    cdef double quarter, offset  # the zone's offset in the quarter of an hour asked about last
    cdef double time, wall  # of the value read last, in seconds, or NaN

    cdef int read(self, value) except -1
    cdef int read_seconds(self, double time) except -1
    cdef int _read_datetime(self, value) except -1
