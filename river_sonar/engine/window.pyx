"""Recent scores in order of size, which also remember their order of arrival."""

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING
from libc.string cimport memcpy

import numpy as np


@cython.final
cdef class Window:
    def __init__(self):
        self.ordered, self.arrivals = Floats(), bytearray()

    cdef int drop_oldest(self, Py_ssize_t count) except -1:
        cdef double* ordered = self.ordered.at
        cdef int* arrivals = self._arrivals()
        cdef Py_ssize_t i, kept = 0
        cdef int arrival
        if count > 0:
            for i in range(self.size):
                arrival = arrivals[i] - count
                ordered[kept], arrivals[kept] = ordered[i], arrival
                kept += arrival >= 0
            self.size = kept
        return 0

    cdef int add(self, object scores) except -1:
        """Merge in an array of finite scores, from the top down."""
        cdef const Py_ssize_t[::1] order = scores.argsort()
        cdef const double[::1] new = scores
        cdef Py_ssize_t k, place, n_old = self.size, size = n_old + new.shape[0]
        cdef bytearray longer
        if size > self.ordered.size:
            self.ordered.resize(size)
            longer = bytearray(size * sizeof(int))
            memcpy(PyByteArray_AS_STRING(longer), self._arrivals(), n_old * sizeof(int))
            self.arrivals = longer
        cdef double* ordered = self.ordered.at
        cdef int* arrivals = self._arrivals()
        cdef double score
        place = n_old
        for k in reversed(range(new.shape[0])):
            score = new[order[k]]
            while place and ordered[place - 1] > score:
                ordered[place + k], arrivals[place + k] = ordered[place - 1], arrivals[place - 1]
                place -= 1
            ordered[place + k], arrivals[place + k] = score, n_old + order[k]
        self.size = size
        return 0

    cdef void count_below(self, double* levels, Py_ssize_t n) noexcept:
        """Replace up to SEARCHES levels by how many scores are below each.

        The searches go in step, so that the processor overlaps their waits.
        """
        cdef const double* ordered = self.ordered.at
        cdef Py_ssize_t starts[SEARCHES]
        cdef Py_ssize_t i, half, eighth, below, length = self.size
        for i in range(n):
            starts[i] = 0
        # A lone search, as for one of a fleet's keys, overlaps its own: it looks at seven places.
        while n == 1 and length >= 16:
            eighth, below = length >> 3, 0
            for i in range(1, 8):
                below += ordered[starts[0] + i * eighth] < levels[0]
            starts[0] += below * eighth
            length -= 7 * eighth
        while length > 1:
            half = length >> 1
            for i in range(n):
                starts[i] += half & -<Py_ssize_t>(ordered[starts[i] + half] < levels[i])
            length -= half
        for i in range(n):
            levels[i] = starts[i] + (length > 0 and ordered[starts[i]] < levels[i])

    cdef double crossings(self, double level) except -1:
        """The share of scores that are on the other side of a level from the one before."""
        cdef bytearray flags = bytearray(self.size)
        cdef unsigned char* is_high = flags
        cdef const int* arrivals = self._arrivals()
        cdef const double* ordered = self.ordered.at
        cdef Py_ssize_t i = self.size - 1
        cdef unsigned int count = 0
        while i >= 0 and ordered[i] > level:
            is_high[arrivals[i]] = 1
            i -= 1
        for i in range(1, self.size):
            count += is_high[i] ^ is_high[i - 1]
        return <double>count / self.size

    cdef int* _arrivals(self) noexcept:
        return <int*>PyByteArray_AS_STRING(self.arrivals)

    def by_arrival(self):
        scores = np.empty(self.size)
        arrivals = np.frombuffer(self.arrivals, np.intc, self.size)
        scores[arrivals] = self.ordered.to_array()[: self.size]
        return scores
