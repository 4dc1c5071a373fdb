cimport cython

from .floats cimport Floats
from .window cimport SEARCHES, Window


@cython.final
cdef class Calibration:
    cdef object tuning
    cdef readonly double alpha
    cdef double certain
    cdef bint is_calibrated
    cdef readonly long long needed  # scores before the first alarm
    cdef readonly long long n_seen
    cdef readonly bint is_ready
    cdef Window window
    cdef Floats waiting
    cdef Py_ssize_t n_waiting, step
    cdef double balance  # alarms owed
    cdef readonly double threshold
    cdef double release  # the threshold during a run of alarms
    cdef double convincing  # what an alarm must clear to count towards a run
    cdef double extreme
    # Cells that hold scores, which are to become their p-values before the window changes.
    cdef double* asked[SEARCHES]
    cdef Py_ssize_t n_asked

    cpdef double p_value(self, double score) noexcept
    cdef void ask(self, double* cell) noexcept
    cdef void answer(self) noexcept
    cdef int add(self, double score) except -1
    cdef int update(self) except -1
    cdef int start_over(self, list scores) except -1
    cdef int lift(self, double amount) except -1
    cdef int set_alpha(self, double alpha) except -1
    cdef int _set_threshold(self) except -1
    cdef double _caution(self, double median) except -1
