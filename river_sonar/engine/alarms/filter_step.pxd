cimport cython

from .policy cimport Policy, Verdicts
from ..scorer cimport Scorer


@cython.final
cdef class FilterStep:
    cdef readonly Scorer scorer
    cdef readonly Policy policy
    cdef public object held  # the last rows of the run that is being held out, or None
    cdef public object quiet  # for a foreign detector, the last rows that did not alarm
    cdef public bint drift_detected

    cdef int step(
        self, bint learn, double time, Verdicts verdicts, Py_ssize_t position, object reword
    ) except -1
    cdef bint _detector_has_moved(self, double score) except -1
    cpdef bint accept(self) except -1
