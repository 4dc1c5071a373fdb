"""A reading's course over its whole past: its trend, and how far it has wandered about that.

Its rhythms and the changes that were accepted are left out.
"""

from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.stdlib cimport qsort

cdef enum:
    ERAS = 16
    FEWEST_ERAS = 8
    FIRST_ERA = 8  # values
    FAINT_VALUES = 2500  # up to which noise may hide a trend from one era to the next
    CLEAR_RISE = 12  # times the wobble of the eras about it


# A reading's whole past, as the means of up to ERAS equal stretches.
cdef struct Eras:
    long long n_eras, doublings
    long long has_trend  # all of them have at some time shown one; half would do so by chance
    double n_values, total, total_ticks, squares  # of the era under way
    double sure_slope  # of its climb, or 0
    double least_width  # from before they last merged, since a few eras may agree by chance
    double means[ERAS]
    double ticks[ERAS]  # their mean times, or rows
    double variances[ERAS]


# The line through the older half of the eras.
cdef struct Line:
    double level, tick, slope
    double width  # between the eras furthest above and below it, or infinity if there are too few
    double wobble  # the same, with no room for the slope to be wrong
    double rise  # up or down, from the first of those eras to the last
    double middle, scatter, n_values  # the mean, deviation and count of its calmest start
    double step  # the mean move from era to era, in the older three quarters


cdef inline Py_ssize_t last_era(const Eras* eras) noexcept nogil:
    return (eras.n_eras - 1) & (ERAS - 1)


cdef inline long long era_length(const Eras* eras) noexcept nogil:
    return <long long>FIRST_ERA << (eras.doublings & 31)


cdef inline bint add_to_eras(Eras* eras, double value, double tick) noexcept nogil:
    """Returns whether that ended an era. When there are too many, they merge in pairs."""
    cdef Py_ssize_t i = eras.n_eras % ERAS
    eras.n_values += 1
    eras.total += value
    eras.squares += value * value
    eras.total_ticks += tick
    if eras.n_values < era_length(eras):
        return False
    eras.means[i], eras.ticks[i] = eras.total / eras.n_values, eras.total_ticks / eras.n_values
    eras.variances[i] = max(0.0, eras.squares / eras.n_values - eras.means[i]**2)
    eras.n_eras = i + 1
    drop_era_under_way(eras)
    if eras.n_eras == ERAS:
        eras.least_width = 0.6 * older_line(eras).width
        for i in range(ERAS // 2):
            eras.variances[i] = (eras.variances[2 * i] + eras.variances[2 * i + 1]) / 2
            eras.variances[i] += (eras.means[2 * i] - eras.means[2 * i + 1])**2 / 4
            eras.means[i] = (eras.means[2 * i] + eras.means[2 * i + 1]) / 2
            eras.ticks[i] = (eras.ticks[2 * i] + eras.ticks[2 * i + 1]) / 2
        eras.n_eras, eras.doublings = ERAS // 2, eras.doublings + 1
    return True


cdef inline void drop_era_under_way(Eras* eras) noexcept nogil:
    eras.n_values = eras.total = eras.total_ticks = eras.squares = 0


cdef inline void lift_eras(Eras* eras, double shift) noexcept nogil:
    cdef Py_ssize_t i
    eras.squares += shift * (2 * eras.total + shift * eras.n_values)
    eras.total += shift * eras.n_values
    for i in range(ERAS):
        eras.means[i] += shift


cdef inline double bends_of(const Eras* eras) noexcept nogil:
    """The sum of the squared bends between them."""
    cdef double bends = 0
    cdef Py_ssize_t i
    for i in range(2, min(eras.n_eras, ERAS)):
        bends += (eras.means[i] - 2 * eras.means[i - 1] + eras.means[i - 2])**2
    return bends


cdef inline double steady_slope(const Eras* eras, Py_ssize_t n) noexcept nogil:
    """The slope of the first `n` eras if nearly each has gone on at about that pace, or else 0."""
    if eras.sure_slope or n < FEWEST_ERAS // 2:
        return eras.sure_slope
    cdef double slope = slope_between(eras, n, 1)
    if slope or n < FEWEST_ERAS or n * era_length(eras) > FAINT_VALUES:
        return slope
    # Noise can hide a faint trend from one era to the next, but not over three. The rise must be
    # three standard errors, and yet smaller than a random walk's would be.
    slope = slope_between(eras, n, 3)
    cdef double rise = (slope * (eras.ticks[3] - eras.ticks[0]))**2 / eras.variances[n - 1]
    return slope if 18.0 / era_length(eras) < rise < 2 else 0.0


cdef inline double slope_between(const Eras* eras, Py_ssize_t n, Py_ssize_t apart) noexcept nogil:
    cdef double slopes[ERAS]
    cdef Py_ssize_t i, n_slopes = n - apart, n_spared = n // 10 * (apart == 1)
    for i in range(n_slopes):
        if not eras.ticks[i + apart] > eras.ticks[i]:
            return 0.0
        slopes[i] = eras.means[i + apart] - eras.means[i]
        slopes[i] /= eras.ticks[i + apart] - eras.ticks[i]
    qsort(slopes, n_slopes, sizeof(double), smaller_first)
    cdef double slope = slopes[n_slopes // 2]
    cdef double slowest = slopes[n_spared] if slope > 0 else slopes[n_slopes - 1 - n_spared]
    return slope if slowest * slope > slope * slope / 3 else 0.0


cdef inline Line older_line(const Eras* eras) noexcept nogil:
    """It is level if the eras wobble so much about their slope that chance may have made it."""
    cdef Py_ssize_t n = min(eras.n_eras, ERAS) // 2
    cdef Line line = line_of(eras, n, steady_slope(eras, n) if eras.has_trend else 0.0)
    if line.slope and not eras.sure_slope and line.n_values:
        if line.rise < CLEAR_RISE * line.wobble:
            return line_of(eras, n, 0.0)
    return line


cdef inline Line line_of(const Eras* eras, Py_ssize_t n, double slope) noexcept nogil:
    cdef Py_ssize_t i
    cdef Line line = Line(0.0, 0.0, slope, INFINITY, INFINITY, 0.0, 0.0, 0.0, 0.0, 0.0)
    cdef double off, low = INFINITY, high = -INFINITY
    if 2 * n < FEWEST_ERAS:
        return line
    for i in range(n):
        line.level += eras.means[i] / n
        line.tick += eras.ticks[i] / n
    for i in range(1, n):  # the first may hold the start-up
        off = eras.means[i] - line.level - line.slope * (eras.ticks[i] - line.tick)
        low, high = min(low, off), max(high, off)
    line.wobble, line.rise = high - low, fabs(line.slope * (eras.ticks[n - 1] - eras.ticks[0]))
    line.width = max(line.wobble + line.rise / 4, eras.least_width)
    set_scatter(&line, eras)
    return line


cdef inline void set_scatter(Line* line, const Eras* eras) noexcept nogil:
    """Of the start of its past that is calmest for its length, so that a slow climb is left out."""
    cdef Py_ssize_t i, n = min(eras.n_eras, ERAS) * 3 // 4
    cdef double middle = 0, squares = 0, off, least = INFINITY
    for i in range(n):
        off = eras.means[i] - middle
        middle += off / (i + 1)
        squares += eras.variances[i] + off * (eras.means[i] - middle)
        if 3 * (i + 1) > n and squares / (i + 1)**2 <= least:
            least, line.middle, line.scatter = squares / (i + 1)**2, middle, sqrt(squares / (i + 1))
            line.n_values = (i + 1) * era_length(eras)
    for i in range(1, n):
        line.step += fabs(eras.means[i] - eras.means[i - 1]) / (n - 1)


cdef inline double parting_tick(const Eras* eras) noexcept nogil:
    """That of the last era that was still on the older ones' line."""
    cdef Line line = older_line(eras)
    cdef Py_ssize_t i = min(eras.n_eras, ERAS) - 1
    while i > 0 and (
        fabs(eras.means[i] - line.level - line.slope * (eras.ticks[i] - line.tick)) > line.width
    ):
        i -= 1
    return eras.ticks[max(i, 0)]


cdef inline double late_slope(const Eras* eras, double level, double tick) noexcept nogil:
    """From the era before last to this level."""
    cdef Py_ssize_t i = (last_era(eras) - 1) & (ERAS - 1)
    return (level - eras.means[i]) / (tick - eras.ticks[i])


cdef inline double way_against(const Eras* eras, double slope, double level) noexcept nogil:
    """How far the level has gone against this trend, from the furthest that it got."""
    cdef Py_ssize_t i
    cdef double way = 0.0
    for i in range(min(eras.n_eras, ERAS)):
        way = max(way, copysign(1.0, slope) * (eras.means[i] - level))
    return way


cdef inline int smaller_first(const void* a, const void* b) noexcept nogil:
    cdef double first = (<const double*>a)[0], second = (<const double*>b)[0]
    return (first > second) - (first < second)
