"""A reading's steady approach to an upper limit. A lower one is approached by its negative.

A line is drawn through the highest values of the last few blocks of time, as it is the highs that
reach a limit. There is a line for each of several lengths of block, to suit any pace and noise.
"""

cdef enum:
    BLOCKS = 8
    PACES = 7  # a block is four days long, then a quarter of that, and so on down to 84 seconds
    DAILY = 1  # the one whose block is a day
    SLOW_PACES = 3  # whose blocks span more than a day
    REACH = 4  # a line is followed for this many times as long as it has held
    DAY = 86_400
    WEEK = 604_800

# Only doubles.
cdef struct Climb:
    double n_blocks, end, high, high_time, low  # the last four are of the block under way
    double highs[BLOCKS]
    double times[BLOCKS]
    double last_low
    double slope, level  # of the line, at the last of the times; the slope is 0 unless it is steady
    # This week's highest block; and how far a climb must go to be more than what has fallen back
    # by itself, this week and last.
    double week, top, bar, earlier_bar


cdef inline double block_length(Py_ssize_t pace) noexcept:
    return 4.0 * DAY / (1 << 2 * pace)


cdef inline void take(
    Climb* pace, double length, double value, double time, double limit
) noexcept:
    if pace.n_blocks and pace.end - length <= time < pace.end:
        pace.low = min(pace.low, value)
        if value > pace.high:
            pace.high, pace.high_time = value, time
        return
    if pace.n_blocks:
        end_block(pace, limit)
    else:
        pace.top = pace.bar = pace.earlier_bar = -INFINITY
        pace.highs[<int>BLOCKS - 1] = pace.last_low = value
    pace.n_blocks, pace.end = pace.n_blocks + 1, (floor(time / length) + 1) * length
    pace.high, pace.high_time, pace.low = value, time, value


cdef inline void end_block(Climb* pace, double limit) noexcept:
    cdef Py_ssize_t i
    cdef double before = pace.highs[<int>BLOCKS - 1]
    if pace.high < pace.top:  # past half the room that is left, it is no longer the same climb
        pace.bar = max(pace.bar, pace.top + min(pace.top - pace.high, limit - pace.top) / 2)
    if floor(pace.end / WEEK) != pace.week:
        pace.week, pace.earlier_bar = floor(pace.end / WEEK), pace.bar
        pace.top = pace.bar = -INFINITY
    # A spike says nothing of where climbs end.
    pace.top = max(pace.top, min(pace.high, 2 * before - pace.last_low))
    for i in range(<int>BLOCKS - 1):
        pace.highs[i], pace.times[i] = pace.highs[i + 1], pace.times[i + 1]
    pace.highs[<int>BLOCKS - 1], pace.times[<int>BLOCKS - 1] = pace.high, pace.high_time
    pace.last_low, pace.slope = pace.low, 0.0
    if pace.n_blocks >= BLOCKS and pace.high > pace.highs[<int>BLOCKS - 3]:
        draw_line(pace)


cdef inline void draw_line(Climb* pace) noexcept:
    """It is steady if it leaves so little unexplained that a step or a wander seldom passes."""
    cdef Py_ssize_t i
    cdef double time = 0, high = 0, together = 0, times = 0, highs = 0
    for i in range(<int>BLOCKS):
        time, high = time + pace.times[i] / BLOCKS, high + pace.highs[i] / BLOCKS
    for i in range(<int>BLOCKS):
        together += (pace.times[i] - time) * (pace.highs[i] - high)
        times += (pace.times[i] - time) * (pace.times[i] - time)
        highs += (pace.highs[i] - high) * (pace.highs[i] - high)
    if together > 0 and together * together > 0.98 * times * highs:
        pace.slope = together / times
        pace.level = high + pace.slope * (pace.times[<int>BLOCKS - 1] - time)


cdef inline double span(const Climb* pace) noexcept:
    return pace.times[<int>BLOCKS - 1] - pace.times[0]


cdef inline double line_at(const Climb* pace, double time) noexcept:
    return pace.level + pace.slope * (time - pace.times[<int>BLOCKS - 1])


cdef inline bint is_daily_swing(
    const Climb* quick, const Climb* daily, double value, double time
) noexcept:
    """Whether a steep climb is only today's way up to a high that rises from day to day."""
    return 0 < 2 * daily.slope < quick.slope and value < line_at(daily, time + <double>DAY)


cdef inline double time_left(
    const Climb* pace, double value, double time, double limit
) noexcept:
    """Infinity unless this value carries on a steady climb that is unlike the earlier ones."""
    if not pace.slope or value < max(pace.highs[<int>BLOCKS - 1], pace.bar, pace.earlier_bar):
        return INFINITY
    cdef double left = (limit - min(line_at(pace, time), value)) / pace.slope
    return left if 0 < left <= REACH * span(pace) else INFINITY
