"""One reading's recent course, apart from its rhythm: moving means, and levels that follow it."""

from libc.math cimport fabs, sqrt

cdef enum View:
    VALUE  # the reading against its lasting level
    JUMP  # against the last few
    SHORT  # the last 3 against the last 32
    MEDIUM  # the last 8 against the last 128
    LONG  # the last 32 against the last 500
    ROUGH  # the size of its steps against their own level
    VIEWS


cdef struct Trend:
    double count, last
    double mean3, mean8, mean32, step
    double level32, level128, level500, roughness
    double pull32, pull128, pull500, rough_pull  # how far each level is usually pulled


cdef inline void follow(
    double* level, double* usual, double value, double share, double least
) noexcept:
    """One value pulls a level by at most three usual pulls. `least` is 1 over the values seen."""
    cdef double limit = 3 * usual[0] + 1e-5  # a level that has stood still must get going again
    cdef double pull = max(-limit, min(limit, value - level[0]))
    usual[0] += (fabs(pull) + 1e-30 - usual[0]) * max(least, 1 / 200.0)
    level[0] += pull * max(least, share)


cdef inline void advance(Trend* trend, double value, double* views) noexcept:
    """Take a value, and write each view but the first as a signed distance."""
    value += 1e-30  # means that sink towards 0 would become subnormal, and slow
    trend.count += 1
    cdef double least = 1 / trend.count
    views[<int>JUMP] = value - trend.mean3
    trend.step += (fabs(value - trend.last) + 1e-30 - trend.step) / 16
    trend.last = value
    trend.mean3 += (value - trend.mean3) * (1 / 3.0)
    trend.mean8 += (value - trend.mean8) / 8
    trend.mean32 += (value - trend.mean32) / 32
    cdef double roughness = sqrt(trend.step)
    views[<int>SHORT] = trend.mean3 - trend.level32
    views[<int>MEDIUM] = trend.mean8 - trend.level128
    views[<int>LONG] = trend.mean32 - trend.level500
    views[<int>ROUGH] = roughness - trend.roughness
    follow(&trend.level32, &trend.pull32, value, 1 / 32.0, least)
    follow(&trend.level128, &trend.pull128, value, 1 / 128.0, least)
    follow(&trend.level500, &trend.pull500, value, 1 / 500.0, least)
    follow(&trend.roughness, &trend.rough_pull, roughness, 1 / 500.0, least)


cdef inline void settle(Trend* trend, double level) noexcept:
    """Go on as if the reading had long been calm at this level."""
    trend.mean3 = trend.mean8 = trend.mean32 = level
    trend.level32 = trend.level128 = trend.level500 = level
    trend.step = trend.roughness * trend.roughness
