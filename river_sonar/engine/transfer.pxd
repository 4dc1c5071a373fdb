cimport cython

from .baseline.rhythm cimport Moment
from .floats cimport Floats
from .judge cimport Judge


@cython.final
cdef class Transfer:
    cdef readonly Floats cells  # a `Fit` for each of the readings that were inherited

    cdef int prepare(self, Judge judge, const Moment* now) except -1
    cdef bint adjust(self, Judge judge) except -1
