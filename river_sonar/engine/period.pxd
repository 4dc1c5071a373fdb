cimport cython

cdef enum:
    SCALES = 3
    KEPT = 448  # samples at each scale
    COARSER = 6  # each scale's samples are means of this many of the one before


cdef struct Repeat:
    double period  # in rows, or 0 for none
    double height
    Py_ssize_t scale


@cython.final
cdef class History:
    cdef long long n_rows
    cdef double origin
    cdef double sums[SCALES]
    cdef float samples[SCALES][KEPT]

    cdef void add(self, double value) noexcept
    cdef Py_ssize_t unroll(self, Py_ssize_t scale, double* values) noexcept
    cdef Repeat search(self, double least) noexcept
    cdef dict record(self)
    cdef int restore(self, fields) except -1


cdef inline long long stride_of(Py_ssize_t scale) noexcept:
    return 1 if scale == 0 else COARSER if scale == 1 else COARSER * COARSER
