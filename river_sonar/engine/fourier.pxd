cimport cython


@cython.final
cdef class FourierMap:
    cdef object kernel, seed
    cdef Py_ssize_t pairs
    cdef tuple digests
    cdef object frequencies  # a row for each feature
    cdef const double[:, ::1] cells

    cdef int transform(self, const double* point, Py_ssize_t n, double gamma, double* z) except -1
    cdef int _share(self, object frequencies) except -1
