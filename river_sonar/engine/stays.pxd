"""The levels at which a reading stays, with leaps between them."""

from libc.math cimport fabs

cdef enum:
    MODE_VALUES = 20  # at one level; what is briefer is a spike
    LEAP = 8  # usual steps


cdef struct Stays:
    long long n_values, n_up, n_down  # of the stay under way; the leaps that led to another
    double level, step  # its mean value and its mean step
    double level_before, step_before
    double longest  # leap
    double lately  # a mean of its last few values


cdef inline double follow_stays(
    Stays* stays, double value, double last, bint has_rhythm
) noexcept nogil:
    """Returns the leap, once it has proved to lead to another level, and otherwise 0.

    The steep part of a rhythm would pass for a leap that takes a few values.
    """
    cdef double step = fabs(value - last) * (stays.n_values > 0), move
    cdef double leap = step if has_rhythm else max(step, fabs(value - stays.lately))
    stays.lately += (value - stays.lately) / min(stays.n_values + 1, LEAP - 2)
    if stays.n_values >= MODE_VALUES and leap > LEAP * stays.step:
        stays.level_before, stays.step_before = stays.level, stays.step
        stays.n_values, step = 0, 0.0
    stays.n_values += 1
    stays.level += (value - stays.level) / stays.n_values
    stays.step += (step - stays.step) / stays.n_values
    move = stays.level - stays.level_before  # NaN at the first stay
    if stays.n_values == MODE_VALUES and fabs(move) > LEAP * max(stays.step, stays.step_before):
        stays.n_up += move > 0
        stays.n_down += move < 0
        stays.longest = max(stays.longest, fabs(move))
        return move
    return 0.0
