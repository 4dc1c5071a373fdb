cimport cython

from ..floats cimport Floats
from .calibration cimport Calibration

cdef enum:
    MAIN_FEATURES = 5  # how many features of an alarm get their usual range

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
    cdef public double excused  # scores up to this raise no alarm, while a smooth reading wanders
    cdef public double expected  # nor do those up to this, during a routine or an incident
    cdef public long long row
    cdef public double last_alarm
    cdef Floats alarm_rows  # of the last few
    cdef public long long n_held  # rows held out in the run under way
    cdef public double held_since  # the time of the first of them that had one

    cpdef double threshold(self) noexcept nogil
    cdef double ranked_threshold(self) noexcept nogil
    cdef int judge(self, double score, double time, bint may_hold=*) except -1 nogil
    cdef void lower_to_rank(self) noexcept nogil
    cdef void hold(self) noexcept
    cdef int start_over(self, list scores) except -1
    cdef bint _is_in_run(self, bint alarm) except -1 nogil
    cdef int _fit_runs_to(self, double alpha) except -1


@cython.final
cdef class Verdicts:
    cdef readonly object numbers  # rows of scores, p-values and thresholds
    cdef readonly object flags  # rows of alarms, restarts and extremes
    cdef readonly dict explanations, usual_ranges
    cdef double[:, ::1] number_cells
    cdef unsigned char[:, ::1] flag_cells

    cdef bint note(self, Py_ssize_t position, double score, Policy policy) except -1 nogil
    cdef int note_reasons(self, Py_ssize_t position, dict explanation, dict ranges) except -1
    cdef bint is_alarm(self, Py_ssize_t position) noexcept
    cdef void note_restart(self, Py_ssize_t position) noexcept nogil
