"""Whether a reading's noise, spikes or rhythm have slowly grown, as a worn bearing's shaking does.

The range follows such a swell, so that no one value stands out. Only the reading's whole past
shows it, which is kept as the largest sizes in each of its equal eras. Noise or a rhythm that dies
away is a swell of its inverse.
"""

from libc.math cimport INFINITY, fabs
from libc.string cimport memmove, memset

from .peaks cimport BLOCK, SPAN

cdef enum:
    SWELL_ERAS = 12
    FIRST_BLOCKS = 4  # in an era
    FEWEST_BLOCKS = 72  # before which it has not shown how much its sizes vary
    RELEARNING = 12  # blocks in which they catch up with a change
    RISES = 3  # spans or eras, in each of which a swell has grown

cdef enum:
    STEP  # the mean one, from value to value
    FALL, RISE  # the means of its blocks' furthest misses
    MISS  # the mean one
    SWING  # of its rhythm
    HUSH, FLATNESS  # 1 over the step, and over the swing
    SIZES


cdef struct Swell:
    long long n_blocks, n_relearning
    float now[SIZES]
    float lately[SIZES][RISES + 1]  # at the ends of the last spans
    float largest[SIZES][SWELL_ERAS]
    float calm[SIZES]  # the largest of the older half of those, or 0
    float unevenness[SIZES]  # that over the least of them


cdef inline void follow_swell(
    Swell* swell, double step, double fall, double rise, double miss, double swing
) noexcept nogil:
    """After each block."""
    cdef int size
    if swell.n_relearning > RELEARNING - 2:  # the first block may be from before the change
        swell.now[FALL] = swell.now[RISE] = 0
    fall, rise = _mean_peak(swell.now[FALL], fall, step), _mean_peak(swell.now[RISE], rise, step)
    swell.now = [step, fall, rise, miss, swing, _inverse(step), _inverse(swing)]
    if swell.n_relearning:
        swell.n_relearning -= 1
        for size in range(SIZES):
            _lift(swell, size)
        return
    cdef long long length = _era_blocks(swell), era = swell.n_blocks // length
    swell.n_blocks += 1
    for size in range(SIZES):
        swell.largest[size][era] = max(swell.largest[size][era], swell.now[size])
        if swell.n_blocks % SPAN == 0:
            memmove(swell.lately[size], swell.lately[size] + 1, RISES * sizeof(float))
            swell.lately[size][RISES] = swell.now[size]
        if swell.n_blocks == length * SWELL_ERAS:
            _merge_eras(swell.largest[size])
        if swell.n_blocks % length == 0:
            _set_calm(swell, size)


cdef inline double _inverse(double size) noexcept nogil:
    return 1 / size if size > 1e-30 else 0.0


cdef inline double _mean_peak(double mean, double peak, double step) noexcept nogil:
    return mean + (min(peak, 4 * max(mean, step)) - mean) / SPAN if mean else peak


cdef inline long long _era_blocks(const Swell* swell) noexcept nogil:
    cdef long long n_blocks = FIRST_BLOCKS
    while n_blocks * SWELL_ERAS <= swell.n_blocks:
        n_blocks *= 2
    return n_blocks


cdef inline long long era_values(const Swell* swell) noexcept nogil:
    return BLOCK * _era_blocks(swell)


cdef inline void _merge_eras(float* largest) noexcept nogil:
    cdef int i
    for i in range(SWELL_ERAS):
        largest[i] = max(largest[2 * i], largest[2 * i + 1]) if 2 * i < SWELL_ERAS else 0


cdef inline void _set_calm(Swell* swell, int size) noexcept nogil:
    cdef long long i
    cdef float least = INFINITY, most = 0
    for i in range(swell.n_blocks // _era_blocks(swell) // 2):
        least, most = min(least, swell.largest[size][i]), max(most, swell.largest[size][i])
    swell.calm[size] = most if swell.n_blocks >= FEWEST_BLOCKS and least else 0
    swell.unevenness[size] = min(most / least, 1e9) if swell.calm[size] else 1


cdef inline void _lift(Swell* swell, int size) noexcept nogil:
    """As if it had always been as large as it is now."""
    cdef float now = swell.now[size]
    cdef int i
    if 0 < swell.calm[size] < now:
        for i in range(SWELL_ERAS):
            swell.largest[size][i] = min(now, swell.largest[size][i] * now / swell.calm[size])
        _set_calm(swell, size)


cdef inline void excuse_swell(Swell* swell) noexcept nogil:
    """What it does from now on is normal, and the sizes will take a while to show what that is."""
    swell.n_relearning = RELEARNING


cdef inline void restart_swell(Swell* swell) noexcept nogil:
    memset(swell, 0, sizeof(Swell))
    excuse_swell(swell)


cdef inline bint is_calm(const Swell* swell) noexcept nogil:
    """Whether a span has just ended with each size as it has long been, or too young to tell."""
    cdef float[SIZES] leeway = [1.1, 1.3, 1.3, 1.1, 1.01, 1.1, 1.01]
    cdef int size
    if swell.n_relearning or swell.n_blocks % SPAN > (swell.n_blocks == 1):
        return False
    for size in range(SIZES):
        if 0 < leeway[size] * swell.calm[size] < swell.now[size]:
            return False
    return True


cdef inline bint is_a_peak(const Swell* swell, double error) noexcept nogil:
    return fabs(error) > max(swell.now[FALL], swell.now[RISE])


cdef inline double most_expected(const Swell* swell, int size, double times) noexcept nogil:
    """A size that has always varied may go further."""
    if swell.n_relearning or not swell.calm[size]:
        return INFINITY
    return swell.calm[size] * max(times, swell.unevenness[size]**2)


cdef inline bint has_grown(const Swell* swell, int size, double times) noexcept nogil:
    return swell.now[size] > most_expected(swell, size, times)


cdef inline bint has_any_grown(const Swell* swell, double times) noexcept nogil:
    """A quick first look."""
    cdef int size
    cdef bint found = False
    for size in range(SIZES):
        found |= swell.now[size] > times * swell.calm[size] > 0
    return found


cdef inline bint is_growing(const Swell* swell, int size, double times) noexcept nogil:
    return has_grown(swell, size, times) and _is_past_all(swell, size, 1)


cdef inline bint _is_past_all(const Swell* swell, int size, long long n_spared) noexcept nogil:
    """Well past its eras, but for the last few. One that has come and gone is no swell."""
    cdef long long i
    for i in range(swell.n_blocks // _era_blocks(swell) - n_spared):
        if swell.now[size] < 1.2 * swell.largest[size][i]:
            return False
    return True


cdef inline bint has_swollen(const Swell* swell, int size, double times) noexcept nogil:
    """Steadily, and not in one step."""
    if min(swell.now[size], swell.lately[size][RISES]) <= most_expected(swell, size, times):
        return False
    cdef long long era = swell.n_blocks // _era_blocks(swell)
    return _is_past_all(swell, size, RISES + 1) and (
        _is_steady(swell.lately[size]) or _is_steady(&swell.largest[size][era - RISES - 1])
    )


cdef inline bint _is_steady(const float* sizes) noexcept nogil:
    """Whether they have grown each time, and the growth has not died away."""
    cdef float total = sizes[RISES] - sizes[0], least = INFINITY
    cdef int i
    for i in range(RISES):
        least = min(least, sizes[i + 1] - sizes[i])
    return 5 * total > sizes[RISES] and 10 * least > total and (
        4 * (sizes[RISES] - sizes[RISES - 1]) > total
    )


cdef inline double calm_share(const Swell* swell, int size) noexcept nogil:
    """Its old size over the present one, and 1 at most."""
    return swell.calm[size] / swell.now[size] if 0 < swell.calm[size] < swell.now[size] else 1.0


cdef inline double old_noise(const Swell* swell) noexcept nogil:
    """Over the present one."""
    return calm_share(swell, STEP) / calm_share(swell, HUSH)


cdef inline double old_swing(const Swell* swell) noexcept nogil:
    """The same."""
    return calm_share(swell, SWING) / calm_share(swell, FLATNESS)


cdef inline bint has_other_rhythm(const Swell* swell) noexcept nogil:
    return min(calm_share(swell, SWING), calm_share(swell, FLATNESS)) < 0.85


cdef inline long long values_swelling(const Swell* swell) noexcept nogil:
    cdef long long length = _era_blocks(swell), first = (swell.n_blocks - 1) // length
    cdef int size
    for size in range(SIZES):
        while first > 0 and swell.largest[size][first - 1] > 1.2 * swell.calm[size] > 0:
            first -= 1
    return BLOCK * max(RISES * SPAN // 2, swell.n_blocks - first * length - length // 2)


cdef inline void forget_swell(Swell* swell) noexcept nogil:
    cdef int size, i
    cdef float least
    for size in range(SIZES):
        if swell.calm[size]:
            least = swell.calm[size] / swell.unevenness[size]
            swell.now[size] = min(swell.now[size], swell.calm[size])
            for i in range(swell.n_blocks // _era_blocks(swell) + 1):
                swell.largest[size][i] = max(least, min(swell.largest[size][i], swell.calm[size]))
    swell.n_relearning = 1  # if it was young when it was last calm, that may have been larger
