cimport cython
from libc.stdint cimport uint64_t

from .cadence cimport Cadence
from .floats cimport Floats
from .sensor cimport Sensor


@cython.final
cdef class Health:
    cdef readonly Cadence cadence
    cdef readonly long long n_rows
    cdef public long long row_offset  # from the count of rows to the number that is reported
    cdef public double wake_at  # `step` is true from this count of rows, whatever it finds
    cdef readonly uint64_t digest, digest_before  # of all rows, and of all but the latest
    cdef readonly list findings  # a kind, a sensor, and whether its fault is new
    cdef public bint is_changed  # the stream's record, since a store last took it
    cdef bint is_overdue  # a silence has been reported, and no row has come since
    cdef bint is_excused  # the gap before the next row is no silence
    cdef bint was_overdue, was_silent  # before the latest row
    cdef double ticked, heard
    # The latest silence: where it began, and its start and length on the clock that measures it.
    cdef long long silent_row
    cdef double silent_since, absent_since, absence
    cdef dict slots  # each sensor's place, by name
    cdef tuple names
    cdef Floats sensors, salts, times
    cdef Floats columns  # each sensor's place in `names`, or -1
    cdef Floats unseen  # places in `names` that have had no reading yet

    cdef bint step(self, tuple names, const double* values, double time) except -1
    cdef int note_silence(self, double time) except -1
    cdef int note(self, str kind, Py_ssize_t slot, bint is_new) except -1
    cdef bint note_absence(self, double since, double length) noexcept
    cdef int align(self, tuple names) except -1
    cdef int add_sensor(self, object name) except -1
    cdef int admit(self, const double* values) except -1
    cdef Sensor* sensor(self, object name) except NULL


@cython.final
cdef class Scan:
    cdef tuple names
    cdef const double[:, ::1] readings
    cdef const double[:] times
    cdef const long long[:] rows
    cdef const unsigned char[:] stops
    cdef Py_ssize_t position, size

    cdef bint feed(self, Health health) except -1
