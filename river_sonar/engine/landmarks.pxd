cimport cython

from .floats cimport Floats
from .rows cimport Rows
from .scale cimport Scale

cdef enum:
    GROUP = 64  # correlations are learned within groups of features, so that cost grows linearly


@cython.final
cdef class Landmarks:
    cdef object tuning
    cdef Py_ssize_t slots, used, width
    cdef unsigned long long seed, n_draws
    cdef Floats rows  # in the readings' own units, so that a new scale leaves them true
    cdef Floats counts
    cdef Floats scatter  # for each feature, its residuals' summed products with its group's
    cdef Floats scatter_counts

    cdef int widen(self, Scale scale, list unplaced) except -1
    cdef int learn(self, Rows rows, list nearest, Scale scale, double stride) except -1
    cdef list adopt(self, Rows rows)
    cdef int restart(self, Rows rows) except -1
    cdef int _learn_scatter(self, Rows rows, list nearest, Scale scale, double stride) except -1
    cdef int _attract(self, Rows rows, list nearest, double stride) except -1
    cdef void _place(self, Py_ssize_t slot, const double* row) noexcept
    cdef unsigned long long _draw(self) noexcept
