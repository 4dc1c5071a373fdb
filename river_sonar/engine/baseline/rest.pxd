"""The hours at which a reading is exactly 0 day after day, as solar panels are at night.

The weather pulls a level and a rhythm about, so they would only ever come near to 0. Lulls at
other hours are summed up too, since a small count that dries up never leaves its range.
"""

from libc.math cimport fabs
from libc.stdint cimport uint8_t

cdef enum:
    REST_BINS = 96  # in a day, at most
    REST_DAYS = 4
    MANIFOLD = 3  # times its level, or that share of it, at which no change is mild


cdef struct Lull:
    double missed, deepest  # what has failed to come in the one under way; and at most
    double most_missed, n_ended  # of those that are over


cdef struct Rest:
    long long has_been_zero
    long long bin, has_woken  # of the last value; whether any there has not been 0 today
    Lull zeros, trickle
    uint8_t days[REST_BINS]  # for which each part of the day has lately had only zeros


cdef inline bint is_due(const Rest* rest, Py_ssize_t i) noexcept nogil:
    return rest.days[i] > REST_DAYS


cdef inline bint rests_daily(const Rest* rest) noexcept nogil:
    cdef Py_ssize_t i, n_due = 0
    for i in range(REST_BINS * rest.has_been_zero):
        n_due += is_due(rest, i)
    return n_due > 0


cdef inline bint is_due_around(const Rest* rest, Py_ssize_t i, Py_ssize_t n) noexcept nogil:
    """Only then is any other value wrong, since dawn moves with the seasons."""
    return min(rest.days[(i + 1) % n], rest.days[(i + n - 1) % n]) >= REST_DAYS


cdef inline void follow_rest(Rest* rest, Py_ssize_t i, double value) noexcept nogil:
    """One day with something in it leaves a long rest due. Two in a row end it."""
    rest.has_been_zero = True
    if i != rest.bin:
        rest.bin, rest.has_woken = i, False
        rest.days[i] = min(rest.days[i] + 1, REST_DAYS + 4)
    if value and not rest.has_woken:
        rest.has_woken, rest.days[i] = True, max(0, rest.days[i] - 3)


cdef inline void follow_lulls(Rest* rest, double value, double expected) noexcept nogil:
    """A stray count ends a run of zeros. Of a trickle, it only makes up for a few values."""
    _follow_lull(&rest.zeros, -rest.zeros.missed if value else expected)
    _follow_lull(&rest.trickle, expected - MANIFOLD * fabs(value))


cdef inline void _follow_lull(Lull* lull, double shortfall) noexcept nogil:
    lull.missed = max(0.0, lull.missed + shortfall)
    if lull.missed:
        lull.deepest = max(lull.deepest, lull.missed)
    elif lull.deepest:
        lull.most_missed = max(lull.most_missed * (1 - 1e-3), lull.deepest)
        lull.deepest, lull.n_ended = 0.0, lull.n_ended + 1


cdef inline void excuse_lull(Rest* rest, double missed) noexcept nogil:
    rest.zeros.most_missed = max(rest.zeros.most_missed, missed)
    rest.trickle.most_missed = max(rest.trickle.most_missed, missed)


cdef inline void drop_lulls(Rest* rest) noexcept nogil:
    rest.zeros.missed = rest.zeros.deepest = rest.trickle.missed = rest.trickle.deepest = 0.0
