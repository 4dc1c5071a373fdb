cdef double* K
