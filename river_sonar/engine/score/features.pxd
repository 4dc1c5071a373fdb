cimport cython

from ..baseline.peaks cimport VIEWS, Peaks
from .reading cimport Reading

cdef enum:
    JOINTS = 4
    TRACES = 4
    CONTEXT = 18
    N_FEATURES = 6 * VIEWS + 4 * JOINTS + CONTEXT + TRACES


cdef struct Together:
    double n_rows
    double lasting, quick  # SONARC's strangeness over a dozen rows, and over three
    double order, n_ordered  # how much nearer readings are to their last values than to older ones
    float traces[TRACES]
    float free_traces[TRACES]


@cython.final
cdef class Features:
    cdef Together state
    cdef Peaks peaks
    # Of the row looked at last.
    cdef Together next
    cdef Reading worst
    cdef float size
    cdef float joint[VIEWS]
    cdef float vector[N_FEATURES]

    cdef void describe_readings(self, list readings, bint with_held) noexcept
    cdef void describe_together(self, double strangeness) noexcept
    cdef void add_traces(self, bint of_free, double strangeness) noexcept
    cdef float joint_excess(self, Py_ssize_t joint, float value) noexcept
    cdef void take(self, bint learn, bint is_open) noexcept
    cdef void calm_down(self) noexcept
    cdef dict record(self)
    cdef int restore(self, fields) except -1
