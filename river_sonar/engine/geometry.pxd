cimport cython

from .floats cimport Floats
from .landmarks cimport Landmarks
from .scale cimport Scale


@cython.final
cdef class Geometry:
    cdef Scale scale
    cdef Py_ssize_t width, span, size, used
    cdef Floats covariance, precision  # C and P = C⁻¹: for each feature, its row within its group
    # These have a column for each slot.
    cdef Floats points  # for each feature, the landmarks' z-scores
    cdef Floats squares  # for each group, points·P·points
    cdef Floats floor  # 1, or a vast distance for a slot that holds no landmark

    cdef void remoteness(self, const double* row, const double* z, double* out) noexcept
    cdef Py_ssize_t nearest(self, const double* remoteness) noexcept
    cdef double size_of(self, Floats scatter) noexcept
    cdef int add_blame(self, const double* row, const double* z, double* blame) except -1
    cdef int _set_covariance(self, Landmarks landmarks, object settings) except -1
    cdef int _set_tables(self, Landmarks landmarks) except -1
    cdef void _add_group(
        self, Py_ssize_t start, const double* row, const double* z, double* out
    ) noexcept
    cdef Py_ssize_t _choose(
        self, Py_ssize_t start, const double* row, bint observed, Py_ssize_t* chosen
    ) noexcept
