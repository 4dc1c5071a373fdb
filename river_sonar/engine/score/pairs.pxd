cimport cython

from ..floats cimport Floats
from .curve cimport Curve
from .modes cimport Modes


cdef struct Pair:
    double skipped, n_sweeps  # the partners that it has passed over; how often it has tried all
    double n, x, y  # the count of rows, and the two readings' means
    double xx, xy, yy  # their variances and covariance
    double furthest  # its largest miss of late
    double bias, wander  # its latest misses' mean, in usual ones; and the mean square of that
    double n_tied, n_paused  # rows behind that; those not learned, which may be of a slow fault
    double per_x, per_y  # places for each unit of the two readings
    double x_places, y_places  # the bits of those where they have been
    double slope, per_miss  # of y on x; and 1 over its usual miss, or 0 if they are not tied
    double has_tie  # by its modes
    double is_curved  # a curve ties them, and far better than the line
    double n_failed, curve_wait  # curves that did not fit; rows to learn before it tries another


@cython.final
cdef class Pairs:
    cdef readonly Floats cells, modes, curves  # apart, since few rows need the last two
    cdef Py_ssize_t width
    cdef Py_ssize_t first, second  # the columns of the most broken tie that was last found
    cdef bint is_clean  # and whether it has lately missed by no more than noise does
    cdef bint has_modes  # that tie any pair
    cdef bint has_overstay  # a machine has been in one mode for too long

    cdef int widen(self, Py_ssize_t width) except -1
    cdef inline Pair* _pair(self, Py_ssize_t j, Py_ssize_t k) noexcept nogil
    cdef inline Modes* _modes(self, const Pair* pair) noexcept nogil
    cdef inline Curve* _curve(self, const Pair* pair) noexcept nogil
    cdef inline Pair* _pair_with(self, Py_ssize_t column, Py_ssize_t j, Py_ssize_t k) noexcept nogil
    cdef double strangeness(self, const double* row, const double* shown) noexcept nogil
    cdef double _weigh(
        self, const Pair* pair, Py_ssize_t i, Py_ssize_t j, const double* row, double most
    ) noexcept nogil
    cdef (bint, float) holding(self, Py_ssize_t column, const double* row) noexcept nogil
    cdef bint is_in_mode(self, Py_ssize_t column, const double* row, bint is_held) noexcept nogil
    cdef double rows_parting(self, Py_ssize_t column) noexcept nogil
    cdef bint mark_overstay(self, list readings) noexcept nogil
    cdef void learn(self, const double* row, const double* shown, long long count) noexcept nogil
    cdef void _learn(self, Pair* pair, double x, double y, bint is_held) noexcept nogil
    cdef void _learn_curve(self, Pair* pair, double x, double y) noexcept nogil
    cdef void _start_again(self, Pair* pair) noexcept nogil
    cdef void accept_stay(self, Py_ssize_t column) noexcept nogil
    cdef void forget(self, Py_ssize_t column) noexcept nogil
