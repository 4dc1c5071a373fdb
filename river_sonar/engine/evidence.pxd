cimport cython
from libc.math cimport log

from .knobs cimport Knobs
from .peaks cimport SAMPLE, Peaks

# The joint views. The first are the readings' own, pooled, in the order of `trend.View`.
cdef enum Joint:
    WORST = 6  # the reading with the most evidence
    STATE = 7  # the distance from remembered states
    SONAR = 8
    LASTING = 9  # SONARC's score, smoothed
    SPIKE = 10  # the reading that has leapt furthest out
    AVERAGE = 11  # of all those
    JOINTS = 12


cdef struct Course:
    double n_rows, block_rows, block_age
    double lasting, quick  # SONARC's strangeness over a dozen rows, and over three
    double wariness
    double faded  # recent evidence
    double order, n_ordered  # how much nearer readings are to the last than to older ones


@cython.final
cdef class Evidence:
    cdef const Knobs* knobs
    cdef double weights[<int>AVERAGE]
    cdef Course course
    cdef long long n_blocks
    cdef Peaks peaks[<int>JOINTS]
    cdef float means[<int>JOINTS][SAMPLE]
    cdef float sums[<int>JOINTS]
    cdef float held_peak
    cdef double levels[<int>JOINTS]
    cdef double scales[<int>JOINTS]
    # Of the row looked at last.
    cdef Course next
    cdef double views[<int>JOINTS]
    cdef double ratios[<int>JOINTS]  # in usual peaks
    cdef double strength, score, strangeness
    cdef double order  # from 0 for rows that might as well be shuffled, to 1
    cdef double share  # of the score that is not SONARC's alone
    cdef bint has_rhythm  # some reading follows the clock

    cdef void look(self, list readings, double state, double sonar) noexcept
    cdef void take(self, bint learn, double pace, bint is_held) noexcept
    cdef double lifted_by(self, double lift) noexcept
    cdef void note_end(self, bint is_accepted) noexcept
    cdef void calm_down(self) noexcept
    cdef void _pool(self, list readings) noexcept
    cdef void _weigh(self, list readings) noexcept
    cdef double _row_score(self) noexcept
    cdef void _set_scales(self) noexcept
    cdef dict record(self)
    cdef int restore(self, fields) except -1


cdef Evidence new_evidence(const Knobs* knobs)


cdef inline double strangeness_of(double sonar) noexcept:
    """What SONARC's score was before its tanh."""
    return 1.5 * log((1 + sonar) / max(1 - sonar, 1e-16))


cdef inline double tempered(double strangeness) noexcept:
    """On the scale of the score that all the views give."""
    return 2 * log(1 + strangeness)


cdef inline double squashed(double strangeness) noexcept:
    """Into [0, 1), slowly enough that the strangest rows still differ in six decimals."""
    return strangeness / (strangeness + 4)
