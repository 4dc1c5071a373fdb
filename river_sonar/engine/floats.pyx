"""The engine's storage: a run of doubles that frees itself, at a few bytes' overhead."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.string cimport memcpy

import numpy as np


@cython.final
cdef class Floats:
    def __cinit__(self, Py_ssize_t size=0, double fill=0.0):
        self.resize(size, fill)

    def __dealloc__(self):
        PyMem_Free(self.at)

    cdef int resize(self, Py_ssize_t size, double fill=0.0) except -1:
        """Keeps what fits, and fills the rest. Pointers into it are then stale."""
        cdef Py_ssize_t i
        if not 0 <= size < 2**40:
            raise MemoryError(f"no room for {size:,} numbers")
        cdef double* moved = <double*>PyMem_Realloc(self.at, size * sizeof(double))
        if moved == NULL:
            raise MemoryError(f"no room for {size:,} numbers")
        for i in range(self.size, size):
            moved[i] = fill
        self.at, self.size = moved, size
        return 0

    cdef void fill(self, double value) noexcept:
        cdef Py_ssize_t i
        for i in range(self.size):
            self.at[i] = value

    cdef Floats copy(self):
        cdef Floats twin = Floats(self.size)
        memcpy(twin.at, self.at, self.size * sizeof(double))
        return twin

    cpdef object to_array(self):
        """A copy."""
        array = np.empty(self.size)
        cdef double[::1] cells = array
        if self.size:
            memcpy(&cells[0], self.at, self.size * sizeof(double))
        return array

    cpdef int assign(self, object values) except -1:
        """Become a copy of an array, flattened."""
        cdef const double[::1] cells = np.ascontiguousarray(values, np.float64).ravel()
        self.resize(cells.shape[0])
        if self.size:
            memcpy(self.at, &cells[0], self.size * sizeof(double))
        return 0
