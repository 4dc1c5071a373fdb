cimport cython

from ..baseline.peaks cimport VIEWS, Peaks
from .reading cimport Reading
from .views cimport SCORED

cdef enum Joint:
    STRANGE  # SONARC's score of the row
    LASTING  # and of the last dozen
    QUICK  # all readings' quick views, pooled
    STEADY  # and their slow ones
    JOINTS

cdef enum:
    OWN = 14  # SCORED, which an array's length cannot name
    TRACES = 4


# What the fitted score is given. Sizes and counts are in octaves.
cdef struct Standing:
    float over_usual, over_record, over_ever
    float as_high  # past blocks that reached this size
    float ago  # blocks since the last of them


cdef struct Inputs:
    Standing own[OWN]  # each view of the worst reading
    Standing joint[4]
    float most[OWN]  # over its record, of any reading
    float pooled[OWN]  # over its usual peak, of all readings
    float traces[TRACES]  # the worst reading's standing before this row, over several lengths
    float second, n_readings, order, strangeness, lasting
    # What kind of reading the worst one is.
    float side, smoothness, moving, rhythm, spikiness, tail, n_values, age, widening, change


# The readings of a row, summed up.
cdef struct Summary:
    float most[VIEWS]
    float pooled[VIEWS]
    float strangeness, lasting, longer, size


cdef struct Together:
    double lasting, quick  # SONARC's strangeness over a dozen rows, and over three
    double order, n_ordered  # how much nearer readings are to their last values than to older ones
    float traces[TRACES]


@cython.final
cdef class Features:
    cdef Together state
    cdef Peaks peaks
    # Of the row looked at last.
    cdef Together next
    cdef Reading worst
    cdef float second, n_readings, order
    cdef Summary summary
    cdef float joint[VIEWS]
    cdef Inputs inputs

    cdef void sum_up(self, list readings, bint with_held) noexcept
    cdef bint follow(self, double strangeness) noexcept
    cdef void describe(self, double strangeness) noexcept
    cdef float over_record(self, Joint joint, double strangeness) noexcept
    cdef void take(self, bint learn) noexcept
    cdef void calm_down(self) noexcept
    cdef dict record(self)
    cdef int restore(self, fields) except -1
