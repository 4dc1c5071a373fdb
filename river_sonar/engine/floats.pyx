"""The engine's storage: a run of doubles that frees itself, at a few bytes' overhead."""

cimport cython
from cpython.buffer cimport PyBUF_CONTIG, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.string cimport memcpy, memmove

import numpy as np

# Long runs start where a vector instruction takes them whole, which is a third faster.
cdef size_t VECTOR = 32
cdef Py_ssize_t LONG = 32


@cython.final
cdef class Floats:
    def __cinit__(self, Py_ssize_t size=0, double fill=0.0):
        self.resize(size, fill)

    def __dealloc__(self):
        PyMem_Free(self.block)

    cdef int resize(self, Py_ssize_t size, double fill=0.0) except -1:
        """Keeps what fits, and fills the rest. Pointers into it are then stale."""
        cdef Py_ssize_t i
        if not 0 <= size < 2**40:
            raise MemoryError(f"no room for {size:,} numbers")
        cdef size_t slack = VECTOR - sizeof(double) if size >= LONG or self.size >= LONG else 0
        cdef size_t offset = <char*>self.at - self.block
        cdef char* block = <char*>PyMem_Realloc(self.block, size * sizeof(double) + slack)
        if block == NULL:
            raise MemoryError(f"no room for {size:,} numbers")
        cdef double* moved = <double*>(block + (-<size_t>block % VECTOR if size >= LONG else 0))
        if <char*>moved != block + offset:
            memmove(moved, block + offset, min(size, self.size) * sizeof(double))
        for i in range(self.size, size):
            moved[i] = fill
        self.block, self.at, self.size = block, moved, size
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
        cdef Py_buffer cells  # several times quicker to get than a memoryview
        PyObject_GetBuffer(array, &cells, PyBUF_CONTIG)
        memcpy(cells.buf, self.at, self.size * sizeof(double))
        PyBuffer_Release(&cells)
        return array

    cpdef int assign(self, object values) except -1:
        """Become a copy of an array, flattened."""
        cdef const double[::1] cells = np.ascontiguousarray(values, np.float64).ravel()
        self.resize(cells.shape[0])
        if self.size:
            memcpy(self.at, &cells[0], self.size * sizeof(double))
        return 0
