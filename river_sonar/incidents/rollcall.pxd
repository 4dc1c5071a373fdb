cimport cython

from ..engine.health.health cimport Health


@cython.final
cdef class Attendance:
    cdef readonly object key
    cdef readonly Health health
    cdef public long long serial  # in order of arrival, and -1 before that and once forgotten
    cdef public double seen
    cdef public double due  # its place in the queue, or infinity
    cdef public double turn_start  # when it first came, or last came back from a pause
    cdef public double longest_turn  # or pause between turns
    cdef public bint is_present  # counted among the keys that report
    cdef public double joined  # minus infinity if it has been there from the start
    cdef public bint is_successor  # it has replaced another key
    cdef public bint is_recurring  # it has left the fleet before, and come back


@cython.final
cdef class RollCall:
    cdef readonly dict members
    cdef public bint is_timed
    cdef public long long n_rows, last_row, n_joined
    cdef public double last_time, clock, ticked
    cdef long long n_present
    cdef readonly double next_due
    cdef public double led_until  # see `lead`
    cdef list queue
    cdef public object returns  # when keys that came back from a pause had left, and when they came
    cdef public long long n_ahead, n_behind, last_serial  # rows that dispute the clock
    cdef public double earliest_ahead

    cpdef bint lead(self, double time) except -1
    cpdef void expect(self, Attendance member) noexcept
    cpdef double absence(self, Attendance member) noexcept
    cpdef bint arrive(self, Attendance member) except -1
    cdef int arrive_at(self, Attendance member, double time) except -1
    cdef int set_clock(self, Attendance member, double time, double near) except -1
    cdef int leap(self, double time, double latest) except -1
    cdef int go_back(self, double time) except -1
    cdef double deadline(self, Attendance member) except? -1
    cdef bint is_relieved(self, Attendance member) except -1
    cdef int enqueue(self, Attendance member, double due) except -1
    cdef int requeue(self) except -1
