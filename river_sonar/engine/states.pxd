cimport cython


@cython.final
cdef class States:
    cdef Py_ssize_t size, n_filled
    cdef long long n_rows
    cdef double radius
    cdef float[::1] state  # the caller writes the row's here
    cdef float[::1] weights
    cdef float[:, ::1] slots  # a row for each feature
    cdef float[:, ::1] waiting
    cdef double[:, ::1] moments  # rows of counts, means and variances
    cdef long long[::1] used_at

    cdef int widen(self, Py_ssize_t size) except -1
    cdef double look(self) noexcept
    cdef void learn(self) noexcept
    cdef void _learn_scale(self) noexcept
    cdef void _remember(self, const float* state) noexcept
    cdef dict record(self)
    cdef int restore(self, fields) except -1
