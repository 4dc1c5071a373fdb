"""The fitted score: a small network that weighs a row for a page, and a line that ranks it."""

cimport cython
from libc.string cimport memcpy

import numpy as np

assert sizeof(Inputs) == N_INPUTS * sizeof(float) and sizeof(Summary) == N_SUMMED * sizeof(float)

N_WEIGHTS = sizeof(Weights) // sizeof(float)
SHAPE = N_INPUTS, UNITS, N_SUMMED


def input_places():
    """The struct `Inputs` as dicts and lists, with each input's place for its value."""
    cdef Inputs inputs
    for place in range(N_INPUTS):
        (<float*>&inputs)[place] = place
    return inputs


def summary_places():
    """The same of the struct `Summary`."""
    cdef Summary summary
    for place in range(N_SUMMED):
        (<float*>&summary)[place] = place
    return summary


@cython.final
cdef class Network:
    def __init__(self, weights):
        """From one vector, in the order of the struct `Weights`. Half precision is enough."""
        self.weights = np.asarray(weights, np.float16).reshape(N_WEIGHTS)
        cdef const float[::1] cells = self.weights.astype(np.float32)
        memcpy(&self.layers, &cells[0], sizeof(Weights))

    cdef float evidence(self, const Inputs* inputs) noexcept nogil:
        """The logarithm of the odds for a page, at the default budget."""
        cdef const float* features = <const float*>inputs
        cdef float units[UNITS]
        cdef float total = self.layers.offset
        cdef Py_ssize_t i, k
        memcpy(units, self.layers.biases, sizeof(units))
        for i in range(N_INPUTS):
            for k in range(UNITS):
                units[k] += features[i] * self.layers.first[i][k]
        for k in range(UNITS):
            total += max(units[k], <float>0) * self.layers.second[k]
        return total

    cdef float rank(self, const Summary* summary) noexcept nogil:
        cdef const float* features = <const float*>summary
        cdef float total = self.layers.ranking_offset
        cdef Py_ssize_t i
        for i in range(N_SUMMED):
            total += features[i] * self.layers.ranking[i]
        return total
