"""The levels at which a reading stays, with leaps between them.

A change of level that takes 200 values is a leap to one who looks at every 16th. So the same test
runs at several scales, each on samples of the one before.
"""

from libc.math cimport fabs

cdef enum:
    MODE_VALUES = 20  # samples at one level; what is briefer is a spike
    LEAP = 8  # usual steps
    SCALES = 4
    COARSER = 4  # times as many values in a sample, from one scale to the next


# The arrays are of the stay under way at each scale.
cdef struct Stays:
    double level[SCALES]  # a mean in which the way there counts for little
    double level_before[SCALES]
    double last[SCALES]  # sample
    double lately[SCALES]  # a mean of the last few
    float step[SCALES]  # the mean one
    float step_before[SCALES]
    float n_samples[SCALES]
    double n_stayed  # values since the last leap, at whichever scale
    double leap, n_left  # at the latest value, or 0; the length of the stay that it left


cdef inline void follow_stays(
    Stays* stays, double value, long long n_values, bint has_rhythm
) noexcept nogil:
    cdef long long stride = 1
    cdef double leap
    cdef int i
    stays.n_stayed += 1
    for i in range(SCALES):
        leap = _follow_stay(stays, i, value, has_rhythm)
        if leap and stays.n_stayed >= MODE_VALUES * stride:  # or a finer scale has seen it
            stays.leap, stays.n_left, stays.n_stayed = leap, stays.n_stayed, 0
        value, stride = stays.lately[i] if i else value, stride * COARSER
        if n_values & (stride - 1):
            return


cdef inline double off_stay(const Stays* stays, double value) noexcept nogil:
    """From the level of the moment, at the scale that fits best."""
    cdef double least = fabs(value - stays.level[0])
    cdef int i
    for i in range(1, SCALES):
        least = min(least, fabs(value - stays.level[i]))
    return least


cdef inline bint ends_stay(const Stays* stays, int scale, double leap) noexcept nogil:
    return stays.n_samples[scale] >= MODE_VALUES and leap > LEAP * stays.step[scale]


cdef inline double _follow_stay(Stays* stays, int i, double value, bint has_rhythm) noexcept nogil:
    """Returns the leap, once it has proved to lead to another level, and otherwise 0.

    The steep part of a rhythm would pass for a leap that takes a few samples.
    """
    cdef double step = fabs(value - stays.last[i]) * (stays.n_samples[i] > 0), move
    cdef double leap = step if has_rhythm else max(step, fabs(value - stays.lately[i]))
    if not stays.n_samples[i]:
        stays.level_before[i] = value
    stays.last[i] = value
    if ends_stay(stays, i, leap):
        # One that has wandered about as far as it now leaps was at no level.
        stays.step_before[i] = max(stays.step[i], fabs(stays.lately[i] - stays.level[i]) / 2)
        stays.level_before[i], stays.n_samples[i], step = stays.level[i], 0, 0.0
    stays.lately[i] += (value - stays.lately[i]) / min(stays.n_samples[i] + 1, LEAP - 2)
    stays.n_samples[i] += 1
    stays.level[i] += (value - stays.level[i]) * 3 / (stays.n_samples[i] + 2)
    # It forgets, or a rough spell would hide the leaps that come after it.
    stays.step[i] += <float>(step - stays.step[i]) / min(stays.n_samples[i], 10 * MODE_VALUES)
    move = stays.level[i] - stays.level_before[i]
    step = max(stays.step[i], stays.step_before[i])
    return move if stays.n_samples[i] == MODE_VALUES and fabs(move) > LEAP * step else 0.0
