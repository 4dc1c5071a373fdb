"""What the steps between the means of a reading's life say of its pace."""

from libc.math cimport fabs, sqrt
from libc.string cimport memset

cdef enum:
    PARTS = 16  # means, at most
    STEADY_RISES = 3  # a step in the middle of a part makes two look steady
    UNEVEN_RISES = 6
    WEEKLY_RISES = 8  # a step makes seven alike


cdef struct Rises:
    Py_ssize_t n
    double total, ticks  # of their sizes, and of their lengths
    double span, last, last_tick  # of the means
    double sizes[PARTS]
    double lengths[PARTS]


cdef inline double _pace(const Rises* rises, Py_ssize_t i) noexcept nogil:
    """Beside the mean one. NaN or infinite if it has got nowhere."""
    return rises.sizes[i] / rises.lengths[i] * rises.ticks / rises.total


cdef inline bint are_steady(const Rises* rises, double within, int fewest) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rises.n):
        if not fabs(_pace(rises, i) - 1) < within:
            return False
    return rises.n >= fewest and rises.ticks > 0


cdef inline bint are_straight(const Rises* rises) noexcept nogil:
    """Whether the means keep to a band about a line, which is a tenth of their whole rise.

    Noise can hide a faint climb from one mean to the next, but not from that.
    """
    cdef double off = 0, low = 0, high = 0
    cdef Py_ssize_t i
    for i in range(rises.n):
        off += rises.sizes[i] / rises.total - rises.lengths[i] / rises.ticks
        low, high = min(low, off), max(high, off)
    return rises.n >= UNEVEN_RISES and rises.total != 0 and high - low < 0.1


cdef inline Rises weeks_apart(const Rises* rises) noexcept nogil:
    """Those over seven means at a time. Of means of whole days, they leave out the weekends."""
    cdef Rises weekly
    cdef Py_ssize_t i, k
    memset(&weekly, 0, sizeof(Rises))
    weekly.n, weekly.last, weekly.last_tick = max(0, rises.n - 6), rises.last, rises.last_tick
    for i in range(weekly.n):
        for k in range(i, i + 7):
            weekly.sizes[i] += rises.sizes[k]
            weekly.lengths[i] += rises.lengths[k]
        weekly.total += weekly.sizes[i]
        weekly.ticks += weekly.lengths[i]
    for k in range(1, min(7, rises.n)):  # to the mean of the last seven
        weekly.last -= rises.sizes[rises.n - k] * (7 - k) / 7
        weekly.last_tick -= rises.lengths[rises.n - k] * (7 - k) / 7
    return weekly


cdef inline bint go_one_way(const Rises* rises, double slack) noexcept nogil:
    """Whether it hardly ever goes back, has gone on in each half, and not in two leaps."""
    cdef double back = 0, leap = 0, first_half = 0, share, before = 0
    cdef Py_ssize_t i
    if rises.n < UNEVEN_RISES / slack or not (rises.total and rises.ticks > 0):
        return False
    for i in range(rises.n):
        share = rises.sizes[i] / rises.total
        back, leap, before = back + max(0.0, -share), max(leap, before + share), share
        first_half += share * max(0, min(rises.n / 2.0 - i, 1))
    return back < 0.05 * slack and leap < 0.4 * slack and fabs(first_half - 0.5) < 0.25 * slack


cdef inline double unevenness_of(const Rises* rises) noexcept nogil:
    """Their deviation from the mean pace."""
    cdef double squares = 0
    cdef Py_ssize_t i
    for i in range(rises.n):
        squares += (rises.sizes[i] - rises.total * rises.lengths[i] / rises.ticks)**2
    return sqrt(squares / rises.n)


cdef inline Py_ssize_t count_turns(const Rises* rises, double least) noexcept nogil:
    """How often its pace has turned to rise or fall, by at least this share of the mean one."""
    cdef double furthest = _pace(rises, 0), way = 0, change
    cdef Py_ssize_t i, n_turns = 0
    for i in range(1, rises.n):
        change = _pace(rises, i) - furthest
        if change * way > 0 or fabs(change) > least:
            n_turns += change * way <= 0
            furthest, way = furthest + change, change
    return n_turns


cdef inline double longest_lull(const Rises* rises) noexcept nogil:
    """In ticks, of those that it both went into and came out of."""
    cdef double longest = 0, lull = 0
    cdef bint has_begun = False
    cdef Py_ssize_t i
    for i in range(rises.n):
        if _pace(rises, i) <= 0.5:
            lull += rises.lengths[i]
            continue
        if lull and has_begun:
            longest = max(longest, lull + rises.lengths[i])
        lull, has_begun = 0, True
    return longest
