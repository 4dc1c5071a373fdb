cimport cython

from .features cimport N_FEATURES

cdef enum:
    UNITS = 16


cdef struct Layers:
    float first[N_FEATURES][UNITS]
    float biases[UNITS]
    float second[UNITS]
    float offset


@cython.final
cdef class Network:
    cdef Layers page, row
    cdef readonly object weights
    cdef object __weakref__


cdef float weigh(const Layers* layers, const float* features) noexcept
