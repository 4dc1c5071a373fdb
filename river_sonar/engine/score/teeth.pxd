"""A sawtooth, as of a tank or a heap: it has always crept one way, and then fallen back at once."""

from libc.math cimport copysign, fabs

cdef enum:
    SAMPLE_VALUES = 20  # between samples
    FALL_SAMPLES = 3  # that a fall may take
    EVEN_TEETH = 12  # on end, which show that a clock drives it after all
    GONE_TEETH = 8  # without a fall, after which it is no longer a sawtooth
    STEP_VALUES = 24_000  # over which a long step is forgotten
    SMALL = 8  # a step is small if a fall is this many times as long


cdef struct Teeth:
    long long n_samples, fell_at  # and that count at its last fall
    long long n_known  # falls that have shown it to be a sawtooth
    long long length, n_even  # of the last tooth, in samples; the teeth on end that have had it
    long long n_crept  # samples in the teeth on end, up to that one, that it crept through
    double top, foot  # before its last fall, and after it
    double way  # from sample to sample since then, there and back
    double leap, last  # the longest of those steps, and where the last one ended
    double samples[FALL_SAMPLES]
    double steepest[2]  # its longest step down from one value to the next, and up
    double crept  # the sum of its small steps


cdef inline void note_step(Teeth* teeth, double step) noexcept nogil:
    """With no branch, which noise would mislead."""
    cdef double kept = 1 - 1.0 / STEP_VALUES, tiny = 1e-20  # or they would become subnormal
    cdef double small = max(teeth.steepest[0], teeth.steepest[1]) / SMALL
    teeth.crept = kept * teeth.crept + step * (0.5 - copysign(0.5, fabs(step) - small)) + tiny
    teeth.steepest[0] = max(kept * teeth.steepest[0], -step, tiny)
    teeth.steepest[1] = max(kept * teeth.steepest[1], step, tiny)


cdef inline bint leaps_where_it_crept(const Teeth* teeth, double step) noexcept nogil:
    """By a good part of a fall, which is the only other leap that it makes."""
    cdef bint is_up = teeth.crept > 0
    cdef double creep = teeth.steepest[is_up], fall = teeth.steepest[not is_up]
    cdef double leap = step if is_up else -step
    return SMALL * creep < fall < fabs(teeth.crept) and leap > max(SMALL * creep / 2, fall / SMALL)


cdef inline bint follow_teeth(Teeth* teeth, double value) noexcept nogil:
    """Take a sample. Returns whether it has just fallen back as it has always done."""
    cdef long long n = teeth.n_samples, since = n - teeth.fell_at
    cdef double before = teeth.samples[n % FALL_SAMPLES], fall = value - before
    cdef double latest = teeth.samples[(n + FALL_SAMPLES - 1) % FALL_SAMPLES]
    teeth.samples[n % FALL_SAMPLES], teeth.n_samples = value, n + 1
    if not n:
        teeth.top = teeth.foot = teeth.last = value
    if since < FALL_SAMPLES:
        return False
    teeth.n_known *= since < GONE_TEETH * teeth.length
    teeth.way += fabs(before - teeth.last)
    teeth.leap, teeth.last = max(teeth.leap, fabs(before - teeth.last)), before
    cdef double climb = before - teeth.foot, earlier = last_fall(teeth)
    cdef bint has_landed = 5 * fabs(value - latest) < fabs(fall)
    if not (has_landed and fall * climb < 0 and fabs(fall) > 0.6 * max(fabs(climb), fabs(earlier))):
        return False
    cdef bint has_crept = 3 * teeth.leap < fabs(climb) and teeth.way < 2 * fabs(climb)
    cdef bint is_again = (
        has_crept and teeth.n_crept and fabs(fall) < 1.3 * fabs(climb) and 0 < fall / earlier < 3
        and (teeth.n_known or teeth.fell_at - max(teeth.n_crept, since) < since)
    )
    teeth.n_even = (teeth.n_even + 1) * (-1 <= since - teeth.length <= 1)
    teeth.n_known, teeth.n_crept = teeth.n_known + is_again, (teeth.n_crept + since) * has_crept
    teeth.fell_at, teeth.length = n, since
    teeth.top, teeth.foot, teeth.last, teeth.way, teeth.leap = before, value, value, 0, 0
    return is_again


cdef inline double last_fall(const Teeth* teeth) noexcept nogil:
    return teeth.foot - teeth.top


cdef inline (double, double) last_tooth(const Teeth* teeth) noexcept nogil:
    """Its lowest and highest value. It went further than the samples on either side of its fall."""
    cdef double margin = fabs(last_fall(teeth)) / 16
    return min(teeth.top, teeth.foot) - margin, max(teeth.top, teeth.foot) + margin


cdef inline bint are_uneven(const Teeth* teeth) noexcept nogil:
    """Then no clock drives it, and it would fall out of step with a period."""
    return teeth.n_even + 1 < min(teeth.n_known, EVEN_TEETH)
