"""The engine's storage: runs and rows of doubles."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_RawFree, PyMem_RawRealloc
from libc.math cimport NAN
from libc.string cimport memcpy, memmove

import numpy as np

# Long runs start where a vector instruction takes them whole, which is a third faster.
cdef size_t VECTOR = 32
cdef Py_ssize_t LONG = 32
cdef long long MOST = 2**40
cdef Py_ssize_t GROWTH = 16  # rows of room added at a time, since fleets have many young keys


cdef int no_room(Py_ssize_t size) except -1 with gil:
    raise MemoryError(f"no room for {size:,} numbers")


@cython.final
cdef class Floats:
    """A run of doubles that frees itself, at a few bytes' overhead."""

    def __cinit__(self, Py_ssize_t size=0, double fill=0.0):
        self.resize(size, fill)

    def __dealloc__(self):
        PyMem_RawFree(self.block)

    cdef int resize(self, Py_ssize_t size, double fill=0.0) except -1 nogil:
        """Keeps what fits, and fills the rest. Pointers into it are then stale."""
        cdef Py_ssize_t i
        if size == self.size and self.block != NULL:
            return 0
        if not 0 <= size < MOST:
            return no_room(size)
        cdef size_t slack = VECTOR - sizeof(double) if size >= LONG or self.size >= LONG else 0
        cdef size_t offset = <char*>self.at - self.block
        cdef char* block = <char*>PyMem_RawRealloc(self.block, size * sizeof(double) + slack)
        if block == NULL:
            return no_room(size)
        cdef double* moved = <double*>(block + (-<size_t>block % VECTOR if size >= LONG else 0))
        if <char*>moved != block + offset:
            memmove(moved, block + offset, min(size, self.size) * sizeof(double))
        for i in range(self.size, size):
            moved[i] = fill
        self.block, self.at, self.size = block, moved, size
        return 0

    cdef void fill(self, double value) noexcept nogil:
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
        PyObject_GetBuffer(array, &cells, PyBUF_WRITABLE)
        memcpy(cells.buf, self.at, self.size * sizeof(double))
        PyBuffer_Release(&cells)
        return array

    cpdef int assign(self, object values) except -1:
        """Become a copy of an array, flattened."""
        cdef Py_buffer cells
        values = np.asarray(values, np.float64, "C")
        self.resize(values.size)
        PyObject_GetBuffer(values, &cells, PyBUF_SIMPLE)
        memcpy(self.at, cells.buf, cells.len)
        PyBuffer_Release(&cells)
        return 0


@cython.final
cdef class Rows:
    """The newest rows, up to a fixed number. NaN is a reading that was not observed."""

    def __cinit__(self, Py_ssize_t capacity, Py_ssize_t width=0):
        self.cells = Floats()
        self.capacity = capacity
        self.width = self.stride = width

    cdef double* row(self, Py_ssize_t i) noexcept nogil:
        """Counted from the oldest."""
        i += self.first
        return self.cells.at + self.stride * (i if i < self.capacity else i - self.capacity)

    cdef int append(self, const double* row) except -1 nogil:
        if not self.width:
            return 0
        if self.count == self.capacity:
            self.first = self.first + 1 if self.first + 1 < self.capacity else 0
        else:
            if self.count * self.stride == self.cells.size:
                self.cells.resize(min(self.count + GROWTH, self.capacity) * self.stride, NAN)
            self.count += 1
        memcpy(self.row(self.count - 1), row, self.width * sizeof(double))
        return 0

    cdef int clear(self) except -1:
        self.cells = Floats()
        self.count = self.first = 0
        return 0

    cdef int widen(self, Py_ssize_t width) except -1:
        cdef Py_ssize_t i, stride
        cdef Floats cells
        if width > self.stride:
            # With room to spare, so that a new column in every row is not copied every time.
            stride = max(width, self.stride + self.stride // 4)
            cells = Floats(self.count * stride, NAN)
            for i in range(self.count):
                memcpy(cells.at + i * stride, self.row(i), self.width * sizeof(double))
            self.cells, self.stride, self.first = cells, stride, 0
        self.width = width
        return 0

    cdef Rows last(self, Py_ssize_t count):
        """A copy of the newest `count` rows, or of all if there are fewer."""
        cdef Py_ssize_t i
        cdef Rows copy = Rows(self.capacity, self.width)
        for i in range(max(0, self.count - count), self.count):
            copy.append(self.row(i))
        return copy

    cdef list observed(self, Py_ssize_t column):
        """A column's readings, in rising order."""
        cdef Py_ssize_t i
        values = [self.row(i)[column] for i in range(self.count)]
        return sorted([value for value in values if value == value])

    def to_array(self):
        table = np.empty((self.count, self.width))
        cdef Py_buffer cells
        cdef Py_ssize_t i
        PyObject_GetBuffer(table, &cells, PyBUF_WRITABLE)
        for i in range(self.count):
            memcpy(<double*>cells.buf + i * self.width, self.row(i), self.width * sizeof(double))
        PyBuffer_Release(&cells)
        return table

    def assign(self, table):
        if table.shape[1] != self.width or len(table) > self.capacity:
            raise ValueError(f"rows of shape {table.shape} do not fit")
        self.cells.assign(table)
        self.count, self.first, self.stride = len(table) if self.width else 0, 0, self.width
