cimport cython

from .knobs cimport Knobs
from .peaks cimport Peaks
from .rhythm cimport Moment, Rhythm
from .trend cimport VIEWS, Trend
from .witness cimport Witness

cdef enum:
    CHANNELS = 12  # each view, downwards and upwards
    LAG = 16
    STATE_SIZE = 5


cdef struct Habit:
    double count, origin
    double unit  # a power of two near its size, in which all else is kept; 0 while it has been 0
    double level, pull, level_age
    double lowest  # or 0 if it was never negative
    double grain, last_value  # the least step between two values, or 0 before the first
    double n_moves
    double hidden  # accepted changes of level that SONARC is not shown
    double before  # its recent level when it was blamed
    double former  # the level before the last one was accepted
    double block_rows, block_age
    double calm_readings  # in a row, since it was last wrong
    double last_row, rows_apart
    double fall, rise  # the furthest from its level in the incident under way
    double pardoned_fall, pardoned_rise


@cython.final
cdef class Reading(Witness):
    cdef const Knobs* knobs
    cdef bint is_log
    cdef double least_change
    cdef int direction  # 1 for up, -1 for down, 0 for both
    cdef Rhythm rhythm
    cdef Habit habit
    cdef Trend trend
    cdef long long n_blocks
    cdef bint has_former
    cdef Peaks peaks[CHANNELS]
    cdef double tails[CHANNELS]  # the usual peaks
    cdef double scales[CHANNELS]  # 1 over them, or over the least that the grain allows
    cdef double recent[LAG]
    # Of the row looked at last.
    cdef bint is_observed, is_ignored, has_returned
    cdef bint is_weighed  # it is heard, and has usual peaks to be judged by
    cdef bint is_out_of_step  # SONARC has more to say of the row than the readings themselves
    cdef double value, unit, learned, residual, level, grain
    cdef double calmed  # without its rhythm, and in its own units: what SONARC gets
    cdef Trend next
    cdef double views[<int>VIEWS]
    cdef double ratios[<int>VIEWS]  # in usual peaks
    cdef double evidence, spike

    cdef void look(self, double value, const Moment* now) noexcept
    cdef int take(self, const Moment* now, bint learn, bint may_hold) except -1
    cdef double order(self) noexcept
    cdef void write_state(self, float* state) noexcept
    cdef (double, double) expected(self) noexcept
    cdef inline double _tail(self, Py_ssize_t view, double move) noexcept
    cdef inline double _hides(self, double move) noexcept
    cdef void _heed_options(self) noexcept
    cdef void _note_wrongness(self, bint may_hold) noexcept
    cdef int _begin(self) except -1
    cdef void _learn_peaks(self) noexcept
    cdef void _set_tails(self) noexcept
    cdef void _relearn(self) noexcept
    cdef void _move_to(self, double level) noexcept
    cdef double _in_own_units(self, double learned) noexcept
    cdef dict record(self)
    cdef int restore(self, fields) except -1


cdef Reading new_reading(const Knobs* knobs, name, bint is_log)
