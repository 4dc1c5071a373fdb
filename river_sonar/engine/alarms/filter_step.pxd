cimport cython

from ..columns cimport InputRows
from .policy cimport Policy, Verdicts
from .runs cimport Runs
from ..scorer cimport Scorer, Stretch
from .wander cimport Wander


@cython.final
cdef class FilterBatch:
    cdef readonly InputRows source
    cdef readonly Py_ssize_t size
    cdef readonly Verdicts verdicts  # None if nobody will read them
    cdef readonly const unsigned char[:] learn
    cdef readonly const double[:] times


@cython.final
cdef class FilterStep:
    cdef readonly Scorer scorer
    cdef readonly Policy policy
    cdef readonly Runs runs
    cdef readonly Wander wander
    cdef public object held  # the last rows of the run that is being held out, or None
    cdef public object quiet  # for a foreign detector, the last rows that did not alarm
    cdef public list modes  # that were accepted, the one used last at the end
    cdef public list routines
    cdef bint has_routines  # that are established
    cdef public bint drift_detected
    # Of the row judged last.
    cdef long long held_before  # rows of its run
    cdef bint is_high  # over the threshold that ranks give

    cdef int step(
        self, bint learn, double time, Verdicts verdicts, Py_ssize_t position, object reword
    ) except -1
    cdef int _judge(self, double score, double time, bint may_hold) except -1 nogil
    cdef int _explain(self, Verdicts verdicts, Py_ssize_t position, object reword) except -1
    cdef int _follow(
        self, int fate, bint has_restarted, Verdicts verdicts, Py_ssize_t position
    ) except -1
    cdef bint _expect_routine(self) except -1
    cdef int _end_run(self) except -1
    cdef Py_ssize_t _take_stretch(
        self, Stretch stretch, FilterBatch batch, Py_ssize_t start
    ) except -1
    cdef bint _detector_has_moved(self, double score) except -1
    cpdef bint accept(self) except -1
    cdef int _recall_mode(self) except -1
    cdef list _modes_of(self, list rows)
    cdef int _start_from(self, list rows) except -1
    cdef list _scores_of(self, rows)
    cdef object _read(self, x, context)
