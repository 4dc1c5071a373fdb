cimport cython
from cpython.exc cimport PyErr_CheckSignals

from .columns cimport Columns, InputRows
from .floats cimport Floats
from .lock cimport Lock
from .sonar.model cimport Model

# Taking the GIL back from a busy thread takes 5 ms, so it is not given up for fewer rows.
cdef enum:
    SHORTEST_STRETCH = 256


cdef class Scorer:
    cdef public Lock lock
    cdef public double certain  # scores above this are of rows far outside all that was seen
    cdef public bint is_calibrated  # whether scores are ours, on their known scale
    cdef public bint is_foreign  # whether learning one row may move all scores, unannounced

    cdef int read_at(self, InputRows source, Py_ssize_t position) except -1
    cpdef int read(self, x) except -1
    cpdef bint has_readings(self) except -1
    cpdef double score(self) except? -1
    cpdef bint learn(self) except -1
    cpdef double lift(self) except? -1
    cpdef dict kept(self)
    cpdef dict explanation(self)
    cpdef dict usual_ranges(self, list names)
    cpdef int take_as_normal(self, Py_ssize_t n_recent) except -1


@cython.final
cdef class Learner(Scorer):
    cdef readonly Columns columns
    cdef readonly Model model

    cdef int _learn_all(self, InputRows source, double[::1] scores) except -1
    cdef int _score_all(self, InputRows source, double[::1] scores) except -1


@cython.final
cdef class Stretch:
    cdef Learner learner
    cdef InputRows source
    cdef const unsigned char[:] learn  # or None for all
    cdef Floats cells
    cdef Py_ssize_t width
    cdef Py_ssize_t cut_at  # the position at which one last ended early

    cdef Py_ssize_t read(self, Py_ssize_t position) except -1
    cdef double* row(self, Py_ssize_t i) noexcept nogil


cpdef dict shares(dict blame)


cdef inline int heed_signals(Py_ssize_t position) except -1:
    """Between two rows of a long batch, let other threads have a turn, and Ctrl-C end it."""
    if position % 2048:
        return 0
    with nogil:
        pass
    return PyErr_CheckSignals()
