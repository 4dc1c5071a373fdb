cimport cython


@cython.final
cdef class Floats:
    cdef double* at
    cdef Py_ssize_t size
    cdef char* block  # as allocated

    cdef int resize(self, Py_ssize_t size, double fill=*) except -1
    cdef void fill(self, double value) noexcept
    cdef Floats copy(self)
    cpdef object to_array(self)
    cpdef int assign(self, object values) except -1
