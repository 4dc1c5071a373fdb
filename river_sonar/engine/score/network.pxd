cimport cython

from .features cimport Inputs, Summary

cdef enum:
    N_INPUTS = 110
    N_SUMMED = 39
    UNITS = 64


cdef struct Weights:
    float first[N_INPUTS][UNITS]
    float biases[UNITS]
    float second[UNITS]
    float offset
    float ranking[N_SUMMED]
    float ranking_offset


@cython.final
cdef class Network:
    cdef Weights layers
    cdef readonly object weights
    cdef object __weakref__

    cdef float evidence(self, const Inputs* inputs) noexcept nogil
    cdef float rank(self, const Summary* summary) noexcept nogil
