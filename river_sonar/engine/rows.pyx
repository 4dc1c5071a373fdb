"""The newest rows, up to a fixed number. NaN is a reading that was not observed."""

cimport cython
from libc.math cimport NAN
from libc.string cimport memcpy

import numpy as np

cdef Py_ssize_t GROWTH = 16  # rows of room added at a time, since fleets have many young keys


@cython.final
cdef class Rows:
    def __cinit__(self, Py_ssize_t capacity, Py_ssize_t width=0):
        self.cells = Floats()
        self.capacity = capacity
        self.width = self.stride = width

    cdef double* row(self, Py_ssize_t i) noexcept:
        """Counted from the oldest."""
        i += self.first
        return self.cells.at + self.stride * (i if i < self.capacity else i - self.capacity)

    cdef int append(self, const double* row) except -1:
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

    def record(self):
        table = np.empty((self.count, self.width))
        cdef double[:, ::1] cells = table
        cdef Py_ssize_t i
        for i in range(self.count):
            memcpy(&cells[i, 0], self.row(i), self.width * sizeof(double))
        return table

    def restore(self, fields, name):
        table = fields.array(name, range(self.capacity + 1), self.width, finite=False)
        if np.isinf(table).any():
            fields.refuse(name, "readings or NaN")
        self.cells.assign(table)
        self.count, self.first, self.stride = len(table) if self.width else 0, 0, self.width
