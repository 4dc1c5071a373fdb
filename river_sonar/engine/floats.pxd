cimport cython


@cython.final
cdef class Floats:
    cdef double* at
    cdef readonly Py_ssize_t size
    cdef char* block  # as allocated

    cdef int resize(self, Py_ssize_t size, double fill=*) except -1 nogil
    cdef void fill(self, double value) noexcept nogil
    cdef Floats copy(self)
    cpdef object to_array(self)
    cpdef int assign(self, object values) except -1


@cython.final
cdef class Rows:
    cdef Floats cells
    cdef readonly Py_ssize_t width, capacity
    cdef Py_ssize_t count, first, stride

    cdef double* row(self, Py_ssize_t i) noexcept nogil
    cdef int append(self, const double* row) except -1 nogil
    cdef int clear(self) except -1
    cdef int widen(self, Py_ssize_t width) except -1
    cdef Rows last(self, Py_ssize_t count)
    cdef void copy_to(self, double* table) noexcept
    cdef list observed(self, Py_ssize_t column)
