"""A new key starts as a copy of a peer's monitor. Its level and its rhythm's size may be its own.

Recursive least squares finds both from its first values, in units of the reading's noise.
"""

cimport cython
from libc.math cimport INFINITY, isnan
from libc.string cimport memset

from .baseline.baseline cimport Baseline
from .baseline.bits cimport clip
from .baseline.rhythm cimport Rhythm
from .score.reading cimport Reading

cdef double FIT_VALUES = 64  # after which a level is left to the baseline, if it has no rhythm
cdef double FIT_CYCLES = 2  # and if it has: part of a cycle cannot tell the level from the size
cdef double LONGEST_FIT = 20_000  # values; over three days at a value every 15 seconds
cdef double SIZE_DOUBT = 0.3  # how far a peer's rhythm may be from the key's own, as a share

cdef struct Fit:
    double n  # values so far, or -1 once it is over
    double level, both, size  # the variances of the two estimates, and their covariance

cdef Py_ssize_t FIT = sizeof(Fit) // sizeof(double)


@cython.final
cdef class Transfer:
    def __init__(self, Py_ssize_t n_readings):
        self.cells = Floats(n_readings * FIT)

    cdef int prepare(self, Judge judge, const Moment* now) except -1:
        """Before a row is judged: a reading's first value sets its level."""
        cdef Py_ssize_t j
        cdef Fit* fit
        cdef Reading reading
        cdef Baseline baseline
        cdef double value
        for j in range(min(len(judge.readings), self.cells.size // FIT)):
            fit, value = <Fit*>self.cells.at + j, judge.columns.cells.at[j]
            if fit.n or isnan(value):
                continue
            reading = judge.readings[j]
            baseline = reading.baseline
            baseline.look(value, now)
            baseline.widen()
            judge.pairs.forget(j)
            baseline.state.level, baseline.state.tick = baseline.level, baseline.tick
            baseline.state.slope = 0.0
            baseline.forget_past()
            fit.level = 1 + (baseline.error / (baseline.state.spread or INFINITY)) ** 2
            fit.size = SIZE_DOUBT**2 if baseline.rhythm.swing else 0.0
            if baseline.state.spread:
                improve(fit, baseline, baseline.error)
            else:
                baseline.shift(baseline.error, 1.0)
            fit.n = 1
            memset(baseline.state.errors, 0, sizeof(baseline.state.errors))
            reading.settle()
        return 0

    cdef bint adjust(self, Judge judge) except -1:
        """After a row has been learned. Returns whether any reading is still being fitted."""
        cdef Py_ssize_t j
        cdef Fit* fit
        cdef Reading reading
        cdef Baseline baseline
        cdef bint goes_on = False
        cdef double reach
        for j in range(min(len(judge.readings), self.cells.size // FIT)):
            fit, reading = <Fit*>self.cells.at + j, judge.readings[j]
            baseline = reading.baseline
            goes_on |= fit.n >= 0
            if fit.n <= 0 or isnan(reading.value) or reading.is_held:
                continue
            fit.n += 1
            if fit.n > 2 and baseline.state.spread:  # `prepare` took the first value
                reach = max(baseline.below, baseline.above)
                improve(fit, baseline, clip(baseline.error, reach))
            if fit.n >= min(max(FIT_VALUES, FIT_CYCLES * cycle_of(baseline.rhythm)), LONGEST_FIT):
                baseline.state.age, fit.n = min(baseline.state.age, fit.n), -1
        return goes_on


cdef double cycle_of(Rhythm rhythm) noexcept:
    """The values in a day or in the reading's own period, whichever it follows, or else 0."""
    cdef double length = 0.0
    if rhythm.cycle is not None and rhythm.cycle.bins.is_trusted:
        length = rhythm.cycle.bins.period
    if rhythm.swing and rhythm.day is not None and not length:
        length = rhythm.day.bins.period / rhythm.pace.gap
    return length


cdef void improve(Fit* fit, Baseline baseline, double error) noexcept:
    cdef double noise = baseline.state.spread, rhythm = baseline.rhythm.offset / noise
    cdef double by_level = fit.level + fit.both * rhythm, by_size = fit.both + fit.size * rhythm
    cdef double doubt = baseline.widening**2 + by_level + by_size * rhythm
    cdef double shift = error * by_level / doubt, stretch = error / noise * by_size / doubt
    fit.level -= by_level * by_level / doubt
    fit.both -= by_level * by_size / doubt
    fit.size -= by_size * by_size / doubt
    stretch = 1 + clip(stretch, SIZE_DOUBT)
    fit.both, fit.size = fit.both / stretch, fit.size / stretch**2  # as shares of the new size
    baseline.shift(shift, stretch)
    baseline.state.moved += shift
