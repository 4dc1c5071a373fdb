cimport cython

from .calibration cimport Calibration

cdef enum Fate:
    LEARN
    HOLD
    ACCEPT


@cython.final
cdef class Policy:
    cdef readonly object tuning
    cdef readonly Calibration calibration
    cdef object patience
    cdef double patience_rows, patience_seconds
    cdef Py_ssize_t run_alarms, run_gaps, quiet_rows
    cdef long long row
    cdef double last_alarm
    cdef list recent_alarms
    cdef readonly long long n_held  # rows held out in the run under way
    cdef double held_since  # the time of the first of them that had one

    cpdef double threshold(self) noexcept
    cdef int judge(self, double score, double time, bint may_hold=*) except -1
    cdef int start_over(self, list scores) except -1
    cdef bint _is_in_run(self, bint alarm) except -1
    cdef int _fit_runs_to(self, double alpha) except -1
