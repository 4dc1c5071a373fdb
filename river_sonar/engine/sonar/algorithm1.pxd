from ..floats cimport Floats


cdef class Rule:
    cdef readonly double nu
    cdef readonly double norm  # of `vector`
    cdef readonly Floats vector  # w, in a unit of the rule's choosing
    cdef public long long count

    cdef double product(self, const double* z) noexcept nogil
    cdef void step(self, const double* z, double product) noexcept
    cpdef double unit(self) noexcept
    cpdef double rho(self) noexcept
    cdef int start(self) except -1
    cdef int reset_step(self, Floats iterate) except -1
    cdef int widen(self, Py_ssize_t size) except -1
    cdef void forget(self, Py_ssize_t component) noexcept
    cdef void measure(self) noexcept
    cdef int write_iterate(self, Floats iterate) except -1


cdef class Algorithm1(Rule):
    cdef public double violations
