"""A period in one reading, found by autocorrelation of its recent past at three scales."""

from libc.math cimport ceil, fabs, floor, sqrt

from ..loops cimport dot

cdef Py_ssize_t FEWEST_SAMPLES = 48, SHORTEST_LAG = 4
cdef double FEWEST_CYCLES = 2.5, MANY_CYCLES = 8
LEAST_REPEAT = 0.5
cdef double CHANCE = 4.5  # standard errors of a correlation that noise does not reach
cdef double AS_HIGH = 0.85  # a multiple of the period repeats as well, so take the first such peak
cdef double CLEARER = 0.1  # by how much a coarser scale must repeat better, since it is less exact
cdef long long ROUND = 2 * 7 * 24 * 3600 * 5  # people choose periods that divide this


cdef Py_ssize_t unroll(const History* history, Py_ssize_t scale, double* values) noexcept nogil:
    """Write a scale's samples, oldest first, and return how many there are."""
    cdef long long count = history.n_rows // stride_of(scale)
    cdef Py_ssize_t i, n = min(count, KEPT)
    for i in range(n):
        values[i] = history.samples[scale][(count - n + i) % KEPT]
    return n


cdef Repeat search(const History* history) noexcept nogil:
    cdef double values[KEPT]
    cdef Repeat found, best = Repeat(0.0, LEAST_REPEAT - CLEARER, 0, 0.0)
    cdef Py_ssize_t scale
    cdef double to_beat = best.height  # means hide noise, so a coarser scale always repeats better
    for scale in range(SCALES):
        found = find_repeat(values, unroll(history, scale, values), scale)
        if fabs(found.period - best.period) < 0.05 * best.period:
            to_beat = max(to_beat, found.height)
            if found.doubt < best.doubt:  # it has seen more cycles
                best.period, best.doubt = found.period, found.doubt
        elif found.height > to_beat + CLEARER and not is_passing(history, found):
            best, to_beat = found, found.height
    return best


cdef bint is_passing(const History* history, Repeat found) noexcept nogil:
    """A few cycles can be chance, so the longer past must not speak against them."""
    cdef double values[KEPT]
    cdef Py_ssize_t scale = found.scale + 1
    if scale == SCALES or MANY_CYCLES * found.period < KEPT * stride_of(found.scale):
        return False
    cdef Py_ssize_t n = unroll(history, scale, values)
    cdef Py_ssize_t lag = <Py_ssize_t>(found.period / stride_of(scale) + 0.5)
    if n * COARSER < 1.5 * KEPT or not remove_trend(values, n):
        return False
    return dot(values, values + lag, n - lag) < LEAST_REPEAT * dot(values, values, n - lag)


cdef Repeat find_repeat(double* values, Py_ssize_t n, Py_ssize_t scale) noexcept nogil:
    """The lag at which the values are most like themselves, having been unlike in between."""
    cdef double likeness[KEPT]
    cdef double heights[KEPT]
    cdef Py_ssize_t lag, first, n_lags = n // 2, longest = <Py_ssize_t>(n / FEWEST_CYCLES)
    cdef double lowest = 1.0, best = 0.0
    cdef Repeat none = Repeat(0.0, 0.0, scale, 0.0)
    if n < FEWEST_SAMPLES or not remove_trend(values, n):
        return none
    cdef double head = dot(values, values, n), tail = head, least = 0.1 * head
    for lag in range(1, n_lags):
        head -= values[n - lag] * values[n - lag]
        tail -= values[lag - 1] * values[lag - 1]
        likeness[lag] = dot(values, values + lag, n - lag)
        likeness[lag] /= sqrt(max(head, least) * max(tail, least))
        lowest = min(lowest, likeness[lag])
        heights[lag] = likeness[lag] - max(lowest, 0.0)
        if SHORTEST_LAG <= lag <= longest:
            best = max(best, heights[lag])
    if not best > CHANCE / sqrt(n):
        return none
    first = SHORTEST_LAG
    while heights[first] < AS_HIGH * best:
        first += 1
    first = top_between(likeness, first, min(first + first // 4, n_lags - 2))
    if first > longest or is_coincidence(values, n, first):
        return none

    # Each further multiple of the period tells it more exactly.
    cdef double period = summit(likeness, first)
    cdef Py_ssize_t multiple = 1
    while (multiple + 1) * period + 3 < n_lags and period > SHORTEST_LAG - 1:
        multiple += 1
        lag = <Py_ssize_t>(multiple * period + 0.5)
        period = summit(likeness, top_between(likeness, lag - 1, lag + 1)) / multiple
    # Two bursts are alike at the lag between them, but a rhythm comes back again.
    if multiple > 1:
        best = min(best, likeness[top_between(likeness, lag - 1, lag + 1)] + CLEARER)
    cdef double stride = stride_of(scale), doubt = (0.3 + 0.004 * period) / multiple
    cdef double blur = 0.06 * period * sqrt(max(0.0, 1 - best)) / multiple  # of a broad, noisy peak
    return Repeat(roundest(period * stride, doubt * stride), best, scale, (doubt + blur) * stride)


cdef bint is_coincidence(const double* values, Py_ssize_t n, Py_ssize_t lag) noexcept nogil:
    """Whether the likeness at a lag rests on a pair or two of stray spikes, or one of bursts."""
    cdef Py_ssize_t i, half = lag // 2
    cdef double largest = 0.0, burst = 0.0, largest_burst = 0.0
    cdef double total = dot(values, values + lag, n - lag)
    for i in range(n - lag):
        largest = max(largest, values[i] * values[i + lag])
        burst += values[i] * values[i + lag]
        if i >= half:
            burst -= values[i - half] * values[i - half + lag]
        largest_burst = max(largest_burst, burst)
    return 3.3 * largest > total or (n >= 3 * lag and largest_burst > 0.8 * total)


cdef bint remove_trend(double* values, Py_ssize_t n) noexcept nogil:
    """Returns whether anything but rounding is left."""
    cdef Py_ssize_t i
    cdef double middle = (n - 1) / 2.0, mean = 0.0, slope = 0.0, before = dot(values, values, n)
    for i in range(n):
        mean += values[i] / n
        slope += values[i] * (i - middle) * 12 / (n * (<double>n * n - 1))
    for i in range(n):
        values[i] -= mean + slope * (i - middle)
    return dot(values, values, n) > 1e-10 * before


cdef Py_ssize_t top_between(const double* curve, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t i, top = first
    for i in range(first, last + 1):
        if curve[i] > curve[top]:
            top = i
    return top


cdef double summit(const double* curve, Py_ssize_t i) noexcept nogil:
    """Of the parabola through a peak and its neighbours."""
    cdef double bend = 2 * curve[i] - curve[i - 1] - curve[i + 1]
    if not bend > 0:
        return i
    return i + max(-0.5, min(0.5, (curve[i + 1] - curve[i - 1]) / (2 * bend)))


cdef double roundest(double period, double doubt) noexcept nogil:
    """The nearest round number within the doubt, or else whole number, or else the period."""
    cdef double whole = floor(period + 0.5), best = 0.0
    cdef long long candidate
    for candidate in range(<long long>ceil(period - doubt), <long long>floor(period + doubt) + 1):
        if candidate <= 0 or ROUND % candidate:
            continue
        if fabs(candidate - period) < fabs(best - period):
            best = candidate
    return best or (whole if fabs(whole - period) <= doubt else period)
