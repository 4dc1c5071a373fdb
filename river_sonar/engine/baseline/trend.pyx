"""A reading's course over its whole past: a trend that it has always had, or a new drift."""

from libc.math cimport INFINITY, fabs
from libc.stdlib cimport qsort

cdef Py_ssize_t FEWEST_ERAS = ERAS // 2, CREEPING_ERAS = 4


cdef bint add_to_eras(Eras* eras, double value, double tick) noexcept:
    """Returns whether that ended an era. When there are too many, they merge in pairs."""
    cdef Py_ssize_t i
    eras.n_values += 1
    eras.total += value
    eras.total_ticks += tick
    if eras.n_values < era_length(eras):
        return False
    i = eras.n_eras % ERAS
    eras.means[i], eras.ticks[i] = eras.total / eras.n_values, eras.total_ticks / eras.n_values
    eras.n_eras, eras.n_values, eras.total, eras.total_ticks = i + 1, 0, 0, 0
    if eras.n_eras == ERAS:
        for i in range(ERAS // 2):
            eras.means[i] = (eras.means[2 * i] + eras.means[2 * i + 1]) / 2
            eras.ticks[i] = (eras.ticks[2 * i] + eras.ticks[2 * i + 1]) / 2
        eras.n_eras, eras.doublings = ERAS // 2, eras.doublings + 1
    return True


cdef double steady_slope(const Eras* eras, Py_ssize_t n) noexcept:
    """The slope of the first `n` eras if nearly each has gone on at about that pace, or else 0."""
    cdef double slopes[ERAS]
    cdef Py_ssize_t i
    if n < FEWEST_ERAS // 2:
        return 0.0
    for i in range(n - 1):
        if not eras.ticks[i + 1] > eras.ticks[i]:
            return 0.0
        slopes[i] = (eras.means[i + 1] - eras.means[i]) / (eras.ticks[i + 1] - eras.ticks[i])
    qsort(slopes, n - 1, sizeof(double), smaller_first)
    cdef double slope = slopes[(n - 1) // 2]
    cdef double slowest = slopes[n // 10] if slope > 0 else slopes[n - 2 - n // 10]
    return slope if slowest * slope > slope * slope / 3 else 0.0


cdef Line older_line(const Eras* eras) noexcept:
    cdef Py_ssize_t i, n = min(eras.n_eras, ERAS) // 2
    cdef Line line = Line(0.0, 0.0, steady_slope(eras, n) if eras.has_trend else 0.0, INFINITY)
    cdef double off, low = INFINITY, high = -INFINITY
    if 2 * n < FEWEST_ERAS:
        return line
    for i in range(n):
        line.level += eras.means[i] / n
        line.tick += eras.ticks[i] / n
    for i in range(1, n):  # the first may hold the start-up
        off = eras.means[i] - line.level - line.slope * (eras.ticks[i] - line.tick)
        low, high = min(low, off), max(high, off)
    line.width = high - low + fabs(line.slope * (eras.ticks[n - 1] - eras.ticks[0])) / 4
    return line


cdef bint is_creeping(const Eras* eras, double way) noexcept:
    """Whether each of the last few eras has gone on this way, and none in one step."""
    cdef Py_ssize_t i, n = min(eras.n_eras, ERAS)
    cdef double step, least = INFINITY, most = 0.0, total = 0.0
    for i in range(max(1, n - CREEPING_ERAS), n):
        step = (eras.means[i] - eras.means[i - 1]) * way
        least, most, total = min(least, step), max(most, step), total + step
    return least > 0 and most < 0.6 * total


cdef double parting_tick(const Eras* eras) noexcept:
    """That of the last era that was still on the older ones' line."""
    cdef Line line = older_line(eras)
    cdef Py_ssize_t i = min(eras.n_eras, ERAS) - 1
    while i > 0 and (
        fabs(eras.means[i] - line.level - line.slope * (eras.ticks[i] - line.tick)) > line.width
    ):
        i -= 1
    return eras.ticks[max(i, 0)]


cdef int smaller_first(const void* a, const void* b) noexcept nogil:
    cdef double first = (<const double*>a)[0], second = (<const double*>b)[0]
    return (first > second) - (first < second)
