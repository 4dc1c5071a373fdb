"""Recent scores in order of size, which also remember their order of arrival."""

cimport cython
from libc.math cimport INFINITY

import numpy as np


@cython.final
cdef class Window:
    def __init__(self):
        self.ordered, self.arrivals = np.zeros(0), np.zeros(0, np.intc)

    cdef int slide(self, Py_ssize_t n_dropped, object scores) except -1:
        """Drop the oldest, and add an array of finite scores."""
        cdef const double[::1] new = scores
        cdef const Py_ssize_t[::1] order = scores.argsort()
        cdef Py_ssize_t n_old = self.size, n_new = new.shape[0], n_kept = n_old - n_dropped
        # One cell to spare, so that a dropped score can be written over without a branch.
        cdef double[::1] ordered = np.empty(n_kept + n_new + 1)
        cdef int[::1] arrivals = np.empty(n_kept + n_new + 1, np.intc)
        cdef const double[::1] old = self.ordered
        cdef const int[::1] old_arrivals = self.arrivals
        cdef Py_ssize_t k, i = 0, size = 0
        cdef double next_new
        for k in range(n_new + 1):
            next_new = new[order[k]] if k < n_new else INFINITY
            while i < n_old and old[i] <= next_new:
                ordered[size], arrivals[size] = old[i], old_arrivals[i] - n_dropped
                size += old_arrivals[i] >= n_dropped
                i += 1
            if k < n_new:
                ordered[size], arrivals[size] = next_new, n_kept + order[k]
                size += 1
        self.ordered, self.arrivals, self.size = ordered, arrivals, size
        return 0

    cdef Py_ssize_t count_below(self, double level) noexcept:
        cdef Py_ssize_t half, start = 0, length = self.size
        while length > 1:
            half = length // 2
            start += half * (self.ordered[start + half - 1] < level)
            length -= half
        return start + (length and self.ordered[start] < level)

    cdef double crossings(self, double level) except -1:
        """The share of scores that are on the other side of a level from the one before."""
        cdef bytearray flags = bytearray(self.size)
        cdef char* is_high = flags
        cdef const int* arrivals = &self.arrivals[0]
        cdef const double* ordered = &self.ordered[0]
        cdef Py_ssize_t i = self.size - 1
        cdef int count = 0
        while i >= 0 and ordered[i] > level:
            is_high[arrivals[i]] = 1
            i -= 1
        for i in range(1, self.size):
            count += is_high[i] ^ is_high[i - 1]
        return <double>count / self.size

    def by_arrival(self):
        scores = np.empty(self.size)
        scores[np.asarray(self.arrivals)[: self.size]] = np.asarray(self.ordered)[: self.size]
        return scores
