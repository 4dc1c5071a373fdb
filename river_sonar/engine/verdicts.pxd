cimport cython

from .policy cimport Policy

cdef enum:
    MAIN_FEATURES = 5  # how many features of an alarm get their usual range


@cython.final
cdef class Verdicts:
    cdef readonly object numbers  # rows of scores, p-values and thresholds
    cdef readonly object flags  # rows of alarms, restarts and extremes
    cdef readonly dict explanations, usual_ranges
    cdef double[:, ::1] number_cells
    cdef unsigned char[:, ::1] flag_cells

    cdef bint note(
        self, Py_ssize_t position, double score, Policy policy, bint may_wait=*
    ) except -1
    cdef int note_reasons(self, Py_ssize_t position, dict explanation, dict ranges) except -1
    cdef void note_restart(self, Py_ssize_t position) noexcept
