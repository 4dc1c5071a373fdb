cimport cython

from ..floats cimport Floats

cdef enum:
    SEARCHES = 16


cdef struct Constants:  # those of `Tuning` that are about the threshold
    double window_alarms, max_debt, max_credit, repayment, tied, wobble
    double release, lasting_caution, young_caution, extreme
    long long young_alarms


@cython.final
cdef class Window:
    cdef Py_ssize_t size
    cdef Floats ordered
    cdef Floats arrivals  # as ints: each score's place in order of arrival

    cdef int drop_oldest(self, Py_ssize_t count) except -1 nogil
    cdef int add(self, const double* scores, Py_ssize_t n) except -1 nogil
    cdef void count_below(self, double* levels, Py_ssize_t n) noexcept nogil
    cdef double crossings(self, double level) except -1 nogil
    cdef int* _arrivals(self) noexcept nogil


@cython.final
cdef class Calibration:
    cdef Constants tuning
    cdef readonly double alpha
    cdef double certain
    cdef bint is_calibrated
    cdef readonly long long needed  # scores before the first alarm
    cdef public long long n_seen
    cdef public bint is_ready
    cdef Window window
    cdef Floats waiting
    cdef Py_ssize_t n_waiting, step
    cdef public double balance  # alarms owed
    cdef double floor  # under the threshold, whatever the ranks say
    cdef readonly double threshold
    cdef double release  # the threshold during a run of alarms
    cdef double convincing  # what an alarm must clear to count towards a run
    cdef double extreme
    cdef double unit  # the distance from the median score to the threshold
    # Cells that hold scores, which are to become their p-values before the window changes.
    cdef double* asked[SEARCHES]
    cdef Py_ssize_t n_asked

    cpdef double p_value(self, double score) noexcept
    cdef void ask(self, double* cell) noexcept nogil
    cdef void answer(self) noexcept nogil
    cdef int add(self, double score) except -1 nogil
    cdef int update(self) except -1 nogil
    cdef int start_over(self, list scores) except -1
    cdef int lift(self, double amount) except -1 nogil
    cdef int set_alpha(self, double alpha) except -1
    cdef int set_floor(self, double floor) except -1 nogil
    cdef int _set_threshold(self) except -1 nogil
    cdef double _caution(self, double median) except -1 nogil
