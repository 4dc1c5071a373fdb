"""The fitted score: two small networks, one for paging and one for ranking rows."""

cimport cython
from libc.string cimport memcpy

import numpy as np

N_WEIGHTS = sizeof(Layers) // sizeof(float)
SHAPE = N_FEATURES, UNITS


@cython.final
cdef class Network:
    def __init__(self, weights):
        cdef const float[:, ::1] cells = np.ascontiguousarray(weights, np.float32).reshape(2, N_WEIGHTS)
        self.weights = weights
        memcpy(&self.page, &cells[0, 0], sizeof(Layers))
        memcpy(&self.row, &cells[1, 0], sizeof(Layers))


cdef float weigh(const Layers* layers, const float* features) noexcept:
    cdef float units[UNITS]
    cdef float total = layers.offset
    cdef Py_ssize_t i, k
    memcpy(units, layers.biases, sizeof(units))
    for i in range(N_FEATURES):
        for k in range(UNITS):
            units[k] += features[i] * layers.first[i][k]
    for k in range(UNITS):
        total += max(units[k], <float>0) * layers.second[k]
    return total
