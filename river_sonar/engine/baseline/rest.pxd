"""The hours at which a reading is exactly 0 day after day, as solar panels are at night.

The weather pulls a level and a rhythm about, so they would only ever come near to 0. Zeros at
other hours are summed up too, since a small count that dries up never leaves its range.
"""

from libc.stdint cimport uint8_t

cdef enum:
    REST_BINS = 96  # in a day, at most
    REST_DAYS = 4


cdef struct Rest:
    long long has_been_zero
    long long bin, has_woken  # of the last value; whether any there has not been 0 today
    double missed, most_missed  # what was expected of the latest zeros, and of any lately
    long long n_runs  # of zeros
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


cdef inline void follow_zeros(Rest* rest, double value, double expected) noexcept nogil:
    if not value:
        rest.missed += expected
    elif rest.missed:
        rest.most_missed = max(rest.most_missed * (1 - 1e-3), rest.missed)
        rest.missed, rest.n_runs = 0.0, rest.n_runs + 1
