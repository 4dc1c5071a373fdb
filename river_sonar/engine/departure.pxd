cimport cython

from .baseline.peaks cimport VIEWS
from .baseline.rhythm cimport Moment
from .score.reading cimport Reading


cdef struct Extent:
    long long n_values, n_quiet, n_outside
    long long lead, was_outside
    double side
    float most[VIEWS]
    long long is_joint  # it was blamed for being out of step with the others
    long long first_row, last_wrong_row  # the stream's own counts
    double first_time, last_wrong_time, right_time  # the last of the row after it
    double below, above  # the furthest deviations
    double beyond
    double span_low, span_high
    double low, high  # the deviations of late
    double distance, paged_distance
    long long is_critical, is_worse, is_settled, is_over
    double n_span, span_end, span_total, earlier_mean, span_steps
    double n_offsets, offsets, errors, squares, products


@cython.final
cdef class Departure:
    cdef Reading reading
    cdef Extent extent
    cdef str way

    cdef bint follow(self, const Moment* now, bint is_out_of_step) noexcept
    cdef bint _is_wrong(self, bint is_out_of_step) noexcept
    cdef bint _is_plain(self, double deviation) noexcept
    cdef bint _is_critical(self, double deviation) noexcept
    cdef void _check_settling(self) noexcept
    cdef bint is_in_character(self) noexcept
    cdef double stretch(self) noexcept
    cdef dict record(self)


cdef Departure begin_departure(Reading reading, const Moment* now, long long lead, bint is_joint, long long first_row, double first_time)
cdef Departure restore_departure(Reading reading, fields)
