"""A climb that a reading has kept up all its life, evenly or in fits and starts, as a disk does.

A daily rhythm, a lull or a step hides such a trend from the eras, and an incident stops them. So
this keeps the means of equal times since the first value, which come to be whole days. It has the
values of an open incident too, which the climb itself may have opened.
"""

from libc.math cimport INFINITY, fabs, ldexp, sqrt
from libc.string cimport memset

from .rises cimport (
    PARTS,
    STEADY_RISES,
    WEEKLY_RISES,
    Rises,
    are_steady,
    are_straight,
    count_turns,
    go_one_way,
    longest_lull,
    unevenness_of,
    weeks_apart,
)

cdef enum:
    DOUBLINGS = 32
    DAY_DOUBLINGS = 12  # after which a part is a day
    UNTIMED_DAY = 1440  # rows, which the usual periods divide
    FEWEST_VALUES = 1000
    YOUNG_DAYS = 23  # by which its rhythms are known
    CALM_VALUES = 200  # before which noise says little of a pace
    FEWEST_TURNS = 4  # of a fitful pace; that of a morning, or of a fault, turns once or twice

cdef enum Sum:
    COUNT, VALUES, TICKS, SUMS


cdef struct Growth:
    long long doublings, part  # of the parts' length; the one under way
    long long is_uneven, has_fault
    double start, end  # ticks: of the first value, and at which that part ends
    double n_values, steps, last  # the sum of its steps, and its last value
    double low, high, fall, rise  # its extremes, faults aside, and its longest ways back from them
    double day_end, day_low, first_low  # of the day under way; the lowest value of the first
    double risen  # from that to the lowest of the last whole day
    double slope  # 0 unless it is sure
    double unevenness  # how far it gets ahead of that pace or behind it, by the root of the ticks
    double mean, tick  # of the last part or day
    double lull  # the longest after which it has gone on, in ticks
    double kept[PARTS][<int>SUMS]
    double wrong[PARTS][<int>SUMS]  # of the open incident
    float spans[DOUBLINGS]  # of the means, at each doubling


cdef inline bint follow_climb(
    Growth* climb, double value, double tick, double day, double noise, long long wrong_for
) noexcept nogil:
    """Returns whether the climb has just become sure, or has explained the open incident."""
    cdef bint is_news = False
    if not climb.n_values:
        if wrong_for:  # it must have seen what came before
            return False
        climb.start, climb.end = tick, tick + _length(0, day)
        climb.last = climb.low = climb.high = climb.day_low = value
        climb.day_end = tick + day
    _follow_lows(climb, value, tick, day)
    if climb.has_fault and not wrong_for:
        _end_fault(climb, tick - climb.start < YOUNG_DAYS * day and _may_be_rhythm(climb))
    if tick >= climb.end:
        # What is sure is doubted only by an incident that has filled half of its life.
        if climb.n_values >= FEWEST_VALUES:
            if not (climb.slope and 0 < 2 * wrong_for < climb.n_values):
                is_news = _review(climb, day, noise, wrong_for)
        _move_on(climb, tick, day)
    cdef double* sums = &climb.kept[climb.part % PARTS][0]
    if wrong_for:
        sums, climb.has_fault = &climb.wrong[climb.part % PARTS][0], True
    else:
        climb.low, climb.high = min(climb.low, value), max(climb.high, value)
        climb.fall = max(climb.fall, climb.high - value)
        climb.rise = max(climb.rise, value - climb.low)
    sums[<int>COUNT] += 1
    sums[<int>VALUES] += value
    sums[<int>TICKS] += tick - climb.start
    climb.n_values += 1
    climb.steps, climb.last = climb.steps + fabs(value - climb.last), value
    return is_news


cdef inline bint outruns_its_life(const Growth* climb, double slope) noexcept nogil:
    """Whether it would have gone much further than it has, if it had always had this slope."""
    return fabs(slope) * (climb.end - climb.start) > 4 * (climb.high - climb.low)


cdef inline void _follow_lows(Growth* climb, double value, double tick, double day) noexcept nogil:
    if tick >= climb.day_end:
        if climb.day_end <= climb.start + day:
            climb.first_low = climb.day_low
        climb.risen = climb.day_low - climb.first_low
        climb.day_low, climb.day_end = value, tick + day
    climb.day_low = min(climb.day_low, value)


cdef inline void accept_shift(Growth* climb, double shift) noexcept nogil:
    """One that is far beyond its own steps is no part of a sure climb."""
    cdef double length = (climb.end - climb.start) / (climb.part + 1)
    cdef Py_ssize_t i
    if climb.slope and fabs(shift) > 4 * climb.unevenness * sqrt(length):
        _end_fault(climb, False)
        climb.low, climb.high = climb.low + shift, climb.high + shift
        for i in range(PARTS):
            climb.kept[i][<int>VALUES] += shift * climb.kept[i][<int>COUNT]
    else:
        _end_fault(climb, True)


cdef inline bint _may_be_rhythm(const Growth* climb) noexcept nogil:
    """Of a fault that is over. Without some of its hours, a day's mean is out of line for good."""
    cdef double count = 0, mean = 0, tick = 0
    cdef Py_ssize_t i
    for i in range(PARTS):
        count += climb.wrong[i][<int>COUNT]
        mean, tick = mean + climb.wrong[i][<int>VALUES], tick + climb.wrong[i][<int>TICKS]
    mean, tick = mean / count, climb.start + tick / count
    if climb.slope:
        mean -= climb.mean + climb.slope * (tick - climb.tick)
        return fabs(mean) < min(climb.fall, climb.rise)
    return 3 * count > climb.n_values or (
        max(climb.low - mean, mean - climb.high) < 2 * (climb.high - climb.low)
    )


cdef inline void _end_fault(Growth* climb, bint is_kept) noexcept nogil:
    cdef Py_ssize_t i, kind
    for i in range(PARTS * is_kept):
        for kind in range(<int>SUMS):
            climb.kept[i][kind] += climb.wrong[i][kind]
    memset(climb.wrong, 0, sizeof(climb.wrong))
    climb.has_fault = False


cdef inline double _length(long long doublings, double day) noexcept nogil:
    return ldexp(day, <int>min(doublings, DOUBLINGS) - DAY_DOUBLINGS)


cdef inline void _move_on(Growth* climb, double tick, double day) noexcept nogil:
    """When there are too many parts, they merge in pairs."""
    cdef double length = _length(climb.doublings, day)
    while climb.doublings < DOUBLINGS and tick - climb.start >= PARTS * length:
        climb.spans[climb.doublings] = <float>_rises(climb, PARTS, 1).span
        climb.doublings, length = climb.doublings + 1, 2 * length
        _merge(&climb.kept[0][0])
        _merge(&climb.wrong[0][0])
    climb.part = <long long>max(0, min((tick - climb.start) / length, PARTS - 1))
    climb.end = climb.start + (climb.part + 1) * length


cdef inline void _merge(double* sums) noexcept nogil:
    cdef Py_ssize_t i, at, n = <int>SUMS
    for i in range(PARTS * n):
        at = 2 * i - i % n
        sums[i] = sums[at] + sums[at + n] if i < PARTS // 2 * n else 0.0


cdef inline Rises _rises(const Growth* climb, Py_ssize_t end, Py_ssize_t width) noexcept nogil:
    """Between the means of so many parts at a time. Those without a value are left out."""
    cdef Rises rises
    cdef double sums[<int>SUMS]
    cdef double mean, tick, low = INFINITY, high = -INFINITY
    cdef Py_ssize_t i, kind
    memset(&rises, 0, sizeof(Rises))
    memset(sums, 0, sizeof(sums))
    for i in range(end % width, end):
        for kind in range(<int>SUMS):
            sums[kind] += climb.kept[i][kind] + climb.wrong[i][kind]
        if (end - 1 - i) % width or not sums[<int>COUNT]:
            continue
        mean, tick = sums[<int>VALUES] / sums[<int>COUNT], sums[<int>TICKS] / sums[<int>COUNT]
        memset(sums, 0, sizeof(sums))
        if low <= high:
            rises.sizes[rises.n], rises.lengths[rises.n] = mean - rises.last, tick - rises.last_tick
            rises.total += mean - rises.last
            rises.ticks += tick - rises.last_tick
            rises.n += 1
        low, high = min(low, mean), max(high, mean)
        rises.span, rises.last, rises.last_tick = high - low, mean, tick
    return rises


cdef inline bint _review(
    Growth* climb, double day, double noise, long long wrong_for
) noexcept nogil:
    cdef Py_ssize_t end = climb.part % PARTS + 1
    cdef Rises rises = _rises(climb, end, 1 << max(0, DAY_DOUBLINGS - climb.doublings))
    cdef bint is_news = wrong_for or not climb.slope
    cdef double within = 0.2 if is_news else 0.4
    # A step is soon small beside a steady climb, whose pace is in doubt only while it is young.
    cdef bint is_a_step = wrong_for and climb.slope and (
        climb.n_values - wrong_for > 3 * FEWEST_VALUES
    )
    cdef bint is_steady = not is_a_step and are_steady(&rises, within, STEADY_RISES)
    cdef bint is_straight = False
    if not (is_steady or is_a_step or climb.is_uneven) and climb.end > climb.start + 2 * day:
        is_straight = are_straight(&rises)
        if not is_straight:
            rises = _rises(climb, end, 1)
            is_straight = are_straight(&rises)
        is_steady = is_straight = is_straight and not _is_fitful(climb, &rises)
    if is_steady and not climb.slope:  # a few means are in line by chance now and then
        is_steady = wrong_for or fabs(rises.total) > 2 * noise
        # Solar panels may give more on each of four days, but each night they are back at 0.
        is_steady &= climb.risen / rises.total > 0.1
    cdef bint is_known_uneven = climb.is_uneven and not is_news
    if not is_steady:
        rises = _rises(climb, end, 1)
        if not (_is_fitful(climb, &rises) or (is_known_uneven and go_one_way(&rises, 1.5))):
            rises = weeks_apart(&rises)
            is_steady = climb.doublings >= DAY_DOUBLINGS and not is_a_step and are_steady(
                &rises, within, WEEKLY_RISES if is_news else 1
            )
            if not (is_steady or wrong_for):
                climb.slope = climb.is_uneven = 0
            if not is_steady:
                return False
    cdef double slope = rises.total / rises.ticks, off = unevenness_of(&rises)
    if is_news and _began_calm(climb, slope, day, max(day * is_steady, 1.5 * climb.lull)):
        return False
    climb.slope, climb.unevenness = slope, off / sqrt(rises.ticks / rises.n)
    # Only by more than its noise explains.
    if 2.5 * off > max(climb.steps / climb.n_values, _way_back(climb, &rises) / 2.5):
        # A bend in one that was steady is the start of a fault.
        if not is_steady or (is_news and not is_straight):
            climb.is_uneven |= _hardly_goes_back(climb, &rises)
    climb.mean, climb.tick = rises.last, climb.start + rises.last_tick
    _end_fault(climb, True)
    return is_news


cdef inline bint _is_fitful(Growth* climb, const Rises* rises) noexcept nogil:
    if not (go_one_way(rises, 1.0) and _hardly_goes_back(climb, rises)):
        return False
    climb.lull = max(climb.lull, longest_lull(rises))
    return count_turns(rises, 0.15 if climb.is_uneven else 0.3) >= FEWEST_TURNS


cdef inline bint _hardly_goes_back(const Growth* climb, const Rises* rises) noexcept nogil:
    """Even within a part. A random walk does, though its means may go one way for long."""
    return 10 * _way_back(climb, rises) < fabs(rises.total)


cdef inline double _way_back(const Growth* climb, const Rises* rises) noexcept nogil:
    return climb.fall if rises.total > 0 else climb.rise


cdef inline bint _began_calm(
    const Growth* climb, double slope, double day, double lull
) noexcept nogil:
    """Whether it was at first far slower, and for longer than a lull explains."""
    cdef double least = CALM_VALUES * (climb.end - climb.start) / climb.n_values, age
    cdef long long i
    for i in range(min(climb.doublings, DOUBLINGS)):
        age = PARTS * _length(i, day)
        if age > max(least, lull) and climb.spans[i] < fabs(slope) * age / 3:
            return True
    return False
