cimport cython

from .peaks cimport VIEWS, Peaks
from .reading cimport Reading

cdef enum Joint:
    STRANGE  # SONARC's score of the row
    LASTING  # and of the last dozen
    JOINTS

cdef enum:
    OWN = 14  # SCORED, which an array's length cannot name


# One view against its own past. Sizes and counts are in octaves.
cdef struct Standing:
    float over_usual, over_record, over_ever
    float as_high  # past blocks that reached this size
    float ago  # blocks since the last of them


# What the network weighs for a page.
cdef struct Inputs:
    Standing own[OWN]  # each view of the worst reading
    Standing joint[2]
    float second, n_readings, order, strangeness, lasting
    # What kind of reading the worst one is.
    float smoothness, moving, rhythm, spikiness, tail, n_values, age, widening, change
    # How far it is outside its range, and outside all its values whatever their hour.
    float beyond, beyond_height, beyond_earlier, beyond_height_earlier, beyond_ever
    float drift, changed, changed_tail, changed_for  # its `Change`
    float beyond_envelope, reached  # the same of its plain values, and how often they went so far
    float is_tied, ties  # that hold, as a machine's do in any mode: its own, and all readings'
    float has_turns, has_modes, old_drift  # what it has always done, and so is no news


# What the row's score is made from.
cdef struct Summary:
    float most[VIEWS]  # over its record, of any reading
    float pooled[VIEWS]  # over its usual peak, of all readings
    float strangeness, lately, quick  # SONARC's, of this row, of a dozen and of four
    float is_held, held_octaves, held_share  # whether a reading is held, and since how long
    float n_values  # of the worst reading. While they are few, its records are easily broken.


cdef struct Together:
    double lasting, quick  # SONARC's strangeness over a dozen rows and three, of the free readings
    double lately, just  # and over a dozen and four, of all
    double order, n_ordered  # how much nearer readings are to their last values than to older ones
    double order_squares


@cython.final
cdef class Features:
    cdef Together state
    cdef readonly Peaks peaks
    # Of the row looked at last.
    cdef Together next
    cdef Py_ssize_t worst  # its column, or -1
    cdef float worst_rank, second, n_readings
    cdef double beyond  # the furthest that any reading is outside its range
    cdef Summary summary
    cdef float joint[VIEWS]
    cdef Inputs inputs

    cdef void begin_row(self) noexcept nogil
    cdef void sum_up(self, list readings, bint with_held, Py_ssize_t only=*) noexcept nogil
    cdef void complete_summary(
        self, Reading worst, double strangeness, long long held_for
    ) noexcept nogil
    cdef double ordered(self, Reading worst) noexcept nogil
    cdef bint follow(self, double strangeness) noexcept nogil
    cdef void describe(self, Reading worst, double strangeness, double lasting) noexcept nogil
    cdef void describe_alone(
        self, list readings, Py_ssize_t column, double strangeness
    ) noexcept nogil
    cdef void _set_joint(self, double strangeness, double lasting) noexcept nogil
    cdef float over_record(self, Joint joint, double strangeness) noexcept nogil
    cdef void take(self, bint learn, double strangeness, list readings) noexcept nogil
    cdef void calm_down(self) noexcept nogil
