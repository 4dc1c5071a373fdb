from ..floats cimport Floats


cdef class Rule:
    cdef readonly double nu
    cdef double norm  # of `vector`
    cdef readonly Floats vector  # w, in a unit of the rule's choosing
    cdef public long long count

    cdef double product(self, const double* z) noexcept nogil
    cdef void step(self, const double* z, double product) noexcept nogil
    cdef double unit(self) noexcept nogil
    cdef double rho(self) noexcept nogil
    cdef int start(self) except -1 nogil
    cdef int reset_step(self, Floats iterate) except -1 nogil
    cdef int widen(self, Py_ssize_t size) except -1
    cdef void forget(self, Py_ssize_t component) noexcept
    cdef void measure(self) noexcept nogil
    cdef int write_iterate(self, Floats iterate) except -1 nogil


cdef class Algorithm1(Rule):
    cdef public double violations
