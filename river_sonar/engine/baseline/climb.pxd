"""A climb that has gone on at one pace since a reading's first day.

Until a daily rhythm is well known it hides a trend from the eras. The means of whole days are free
of it, and they take in the values of an incident too, which the climb itself may have opened.
"""

from libc.math cimport fabs

cdef enum:
    STEADY_DAYS = 4  # a step in the middle of a day makes three look steady
    UNTIMED_DAY = 1440  # rows, which the usual periods divide


cdef struct DailyMeans:
    long long n_days, is_broken
    double end, total, n_values  # of the day under way
    double mean, tick  # of the last day, and its middle
    double slope


cdef inline double sure_slope(const DailyMeans* climb) noexcept nogil:
    """0 unless it has proved steady, and still is."""
    return climb.slope if climb.n_days >= STEADY_DAYS and not climb.is_broken else 0.0


cdef inline bint follow_climb(
    DailyMeans* climb, double value, double tick, double day
) noexcept nogil:
    """Returns whether it has just proved steady."""
    cdef bint has_ended = climb.n_values and tick >= climb.end
    cdef double mean, slope
    if has_ended:
        mean = climb.total / climb.n_values
        slope = (mean - climb.mean) / day
        climb.is_broken = tick >= climb.end + day or (
            climb.n_days > 1 and not fabs(slope - climb.slope) < 0.3 * fabs(climb.slope)
        )
        climb.slope += (slope - climb.slope) / max(1, climb.n_days)
        climb.mean, climb.tick, climb.n_days = mean, climb.end - day / 2, climb.n_days + 1
        climb.end, climb.total, climb.n_values = climb.end + day, 0, 0
    elif not climb.n_values:
        climb.end = tick + day
    climb.total += value
    climb.n_values += 1
    return has_ended and climb.n_days == STEADY_DAYS and not climb.is_broken
