"""A reading's approach to an upper limit. A lower one is approached by its negative.

A line is drawn through the highest values of the last few blocks of time, as it is the highs that
reach a limit. There is a line for each of several lengths of block, to suit any pace and noise.
"""

cdef enum:
    BLOCKS = 8
    LAST = BLOCKS - 1
    PACES = 7  # a block is four days long, then a quarter of that, and so on down to 84 seconds
    DAILY = 1  # the one whose block is a day
    SLOW_PACES = 3  # whose blocks span more than a day
    REACH = 4  # a line is followed for this many times as long as it has held
    DAY = 86_400
    WEEK = 604_800

cdef double FASTER = 1.5  # times the steepest of the earlier climbs, at which one is unlike them

# These structs hold only doubles.

# Learned from the climbs that fell back by themselves. A new one pages if it passes either.
cdef struct UsualClimb:
    double height, slope

cdef struct Climb:
    double n_blocks, end, high, high_time, low  # the last four are of the block under way
    double highs[BLOCKS]
    double lows[BLOCKS]
    double times[BLOCKS]
    double slope, level  # of the line, at the last of the times; the slope is 0 if there is none
    double span  # for how long the line has held
    double lead  # how much sooner an uneven climb pages, as one large step may take it there
    double steepest  # from one block to the next, since the reading last fell back
    double period_start, top  # a period is a week or more, and this is its highest block
    UsualClimb routine, earlier_routine  # of this period and the last


cdef inline double block_length(Py_ssize_t pace) noexcept:
    return 4.0 * DAY / (1 << 2 * pace)


cdef inline void take(
    Climb* pace, double length, double value, double time, double limit, double period
) noexcept:
    if pace.n_blocks and pace.end - length <= time < pace.end:
        pace.low = min(pace.low, value)
        if value > pace.high:
            pace.high, pace.high_time = value, time
        return
    if pace.n_blocks:
        learn_routine(pace, length, limit, period)
        end_block(pace, length)
    else:
        pace.top = pace.routine.height = pace.earlier_routine.height = -INFINITY
        pace.highs[<int>LAST] = pace.lows[<int>LAST] = value
        pace.period_start = time
    pace.n_blocks, pace.end = pace.n_blocks + 1, (floor(time / length) + 1) * length
    pace.high, pace.high_time, pace.low = value, time, value


cdef inline void learn_routine(Climb* pace, double length, double limit, double period) noexcept:
    """From the block that is about to end."""
    cdef UsualClimb* routine = &pace.routine
    cdef double high = pace.highs[<int>LAST], low = pace.lows[<int>LAST], margin
    cdef double gain = min(pace.high - high, pace.low - low)  # which a spike does not raise
    pace.steepest = max(pace.steepest, gain / max(length, pace.high_time - pace.times[<int>LAST]))
    if pace.high < pace.top:  # past half the room that is left, it is no longer the same climb
        margin = min(pace.top - pace.high, limit - pace.top) / 2
        routine.height = max(routine.height, pace.top + margin)
    if pace.high < min(high, mean_from(pace.highs, first_block(pace.n_blocks - 1))):
        routine.slope, pace.steepest = max(routine.slope, FASTER * pace.steepest), 0
    if fabs(pace.end - pace.period_start) >= period:
        pace.period_start, pace.earlier_routine = pace.end, pace.routine
        pace.top, pace.routine = -INFINITY, UsualClimb(-INFINITY, 0)
    # A spike says nothing of where climbs end.
    pace.top = max(pace.top, min(pace.high, 2 * high - low))


cdef inline void end_block(Climb* pace, double length) noexcept:
    cdef Py_ssize_t i
    for i in range(<int>LAST):
        pace.highs[i], pace.lows[i] = pace.highs[i + 1], pace.lows[i + 1]
        pace.times[i] = pace.times[i + 1]
    pace.highs[<int>LAST], pace.lows[<int>LAST] = pace.high, pace.low
    pace.times[<int>LAST] = pace.high_time
    pace.slope = pace.lead = 0
    if pace.n_blocks >= BLOCKS and pace.high > pace.highs[<int>LAST - 2]:
        draw_steady_line(pace)
    if not pace.slope:
        draw_uneven_line(pace, length)


cdef inline Py_ssize_t first_block(double n_ended) noexcept:
    """The place of the oldest block that is kept."""
    return BLOCKS - <Py_ssize_t>(min(n_ended, BLOCKS) if n_ended > 1 else 1)


cdef inline double mean_from(const double* values, Py_ssize_t first) noexcept:
    cdef Py_ssize_t i
    cdef double total = 0
    for i in range(first, <int>BLOCKS):
        total += values[i]
    return total / (BLOCKS - first)


cdef inline void draw_steady_line(Climb* pace) noexcept:
    """It is steady if it leaves so little unexplained that a step or a wander seldom passes."""
    cdef Py_ssize_t i
    cdef double time = mean_from(pace.times, 0), high = mean_from(pace.highs, 0)
    cdef double together = 0, times = 0, highs = 0
    for i in range(<int>BLOCKS):
        together += (pace.times[i] - time) * (pace.highs[i] - high)
        times += (pace.times[i] - time) * (pace.times[i] - time)
        highs += (pace.highs[i] - high) * (pace.highs[i] - high)
    if together > 0 and together * together > 0.98 * times * highs:
        pace.slope, pace.span = together / times, pace.times[<int>LAST] - pace.times[0]
        pace.level = high + pace.slope * (pace.times[<int>LAST] - time)


cdef inline void draw_uneven_line(Climb* pace, double length) noexcept:
    """The steepest over which the reading rose in three steps or more, and kept what it gained.

    A wander dips on its way up, and a daily cycle does not keep its gain for more than a day.
    """
    cdef Py_ssize_t first
    cdef double rise, span, largest_step = 0, deepest_dip = 0
    cdef bint has_stopped
    for first in range(LAST - 1, first_block(pace.n_blocks) - 1, -1):
        largest_step = max(largest_step, pace.highs[first + 1] - pace.highs[first])
        deepest_dip = max(deepest_dip, pace.highs[first] - pace.lows[first + 1])
        rise = pace.high - pace.highs[first]
        span = length * (floor(pace.high_time / length) - floor(pace.times[first] / length))
        if span <= DAY or rise <= pace.slope * span:
            continue
        has_stopped = pace.high - pace.highs[max(first, <int>BLOCKS // 2 - 1)] < rise / 4
        # A little under half, so that noise does not make three steps of two.
        if largest_step < 0.48 * rise and deepest_dip < rise / 8 and not has_stopped:
            pace.slope, pace.level, pace.span = rise / span, pace.high, span
            pace.lead = min(largest_step / pace.slope - length, length, <double>DAY) / 2


cdef inline double line_at(const Climb* pace, double time) noexcept:
    return pace.level + pace.slope * (time - pace.times[<int>LAST])


cdef inline double fallen_level(const Climb* pace) noexcept:
    """Below this, the climb is over."""
    return pace.lows[<int>LAST] - pace.slope * pace.span / 4


cdef inline bint is_daily_swing(
    const Climb* quick, const Climb* daily, double value, double time
) noexcept:
    """Whether a steep climb is only today's way up to a high that rises from day to day."""
    if daily.low < fallen_level(daily):
        return False
    return 0 < 2 * daily.slope < quick.slope and value < line_at(daily, time + <double>DAY)


cdef inline bint is_routine(const Climb* pace, double value) noexcept:
    cdef double slope = max(pace.routine.slope, pace.earlier_routine.slope)
    if 0 < slope < pace.slope:
        return False
    return value < max(pace.routine.height, pace.earlier_routine.height)


cdef inline double time_left(
    const Climb* pace, double value, double held, double time, double limit
) noexcept:
    """Infinity unless this value carries on a climb that is unlike the earlier ones.

    A value above the line may be a spike, so it counts only up to a level that has been `held`.
    """
    if not pace.slope or value < pace.highs[<int>LAST] or is_routine(pace, value):
        return INFINITY
    cdef double left = (limit - min(max(line_at(pace, time), held), value)) / pace.slope
    return left if 0 < left <= REACH * pace.span else INFINITY
