from .rule cimport Rule


cdef class Algorithm1(Rule):
    cdef double violations
