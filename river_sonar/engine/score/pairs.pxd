cimport cython

from ..floats cimport Floats


cdef struct Pair:
    double skipped, n_sweeps  # the partners that it has passed over; how often it has tried all
    double n, x, y  # the count of rows, and the two readings' means
    double xx, xy, yy  # their variances and covariance
    double furthest  # its largest miss of late
    double per_x, per_y  # places for each unit of the two readings
    double x_places, y_places  # the bits of those where they have been
    double slope, per_miss  # of y on x; and 1 over its usual miss, or 0 if they are not tied


@cython.final
cdef class Pairs:
    cdef readonly Floats cells
    cdef Py_ssize_t width
    cdef Py_ssize_t first, second  # the columns of the most broken tie that was last found
    cdef bint is_clean  # and whether it has lately missed by no more than noise does

    cdef int widen(self, Py_ssize_t width) except -1
    cdef double strangeness(self, const double* row, const double* shown) noexcept nogil
    cdef (bint, float) holding(self, Py_ssize_t column, const double* row) noexcept nogil
    cdef void learn(self, const double* row, const double* shown, long long count) noexcept nogil
    cdef void forget(self, Py_ssize_t column) noexcept nogil
