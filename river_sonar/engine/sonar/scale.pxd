cimport cython

from ..floats cimport Floats, Rows

cdef enum:
    MIN_READINGS = 8  # a feature takes no part until it has been seen this often


@cython.final
cdef class Scale:
    cdef object tuning
    cdef public Py_ssize_t width
    cdef Py_ssize_t n_active
    # What was learned, for each feature.
    cdef readonly Floats count, mean, deviation, lowest, highest
    cdef readonly Floats step  # the usual change from one row to the next
    cdef readonly Floats largest  # the largest distance from the mean, while there is no scale yet
    cdef readonly Floats reach  # the largest distance, allowed to double at each block
    # What follows from that.
    cdef Floats effective_count  # independent readings behind the scale; a slow feature has few
    cdef Floats slope, gain
    cdef Floats active_gain  # 0 for a feature that takes no part
    cdef double maybe_far  # no row is far unless its z-scores' squares sum to more

    cdef bint is_active(self, Py_ssize_t j) noexcept nogil
    cdef void transform(self, const double* row, double* z) noexcept
    cdef void transform_active(self, const double* row, double* z) noexcept nogil
    cdef bint is_far(self, const double* row) noexcept nogil
    cdef tuple usual_range(self, Py_ssize_t j)
    cdef int learn(self, Rows rows, double stride) except -1
    cdef int restart(self, Rows rows) except -1
    cdef int forget(self, Py_ssize_t j) except -1
    cdef int _learn_feature(self, Rows rows, Py_ssize_t j, double stride) except -1
    cdef double _limit(self, Rows rows, Py_ssize_t j, double stride) except -1
    cdef int _centre(self, Py_ssize_t j, list ordered) except -1
    cdef int _set_curve(self) except -1
    cdef tuple _statistics(self)
