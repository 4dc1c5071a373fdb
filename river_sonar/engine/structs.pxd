cimport cython


@cython.final
cdef class Schema:
    cdef object dtype

    cdef dict record(self, const void* struct)
    cdef int restore(self, void* struct, fields) except -1
