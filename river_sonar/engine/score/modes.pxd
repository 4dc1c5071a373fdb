"""The operating modes of two readings: the few points at which they stay, with leaps between.

A motor's current is no line in its speed, but at each speed it has one level. Each reading is an
axis here. Distances are in that axis's reach, and lengths and weights are in points learned.
"""

from libc.math cimport INFINITY, fabs
from libc.string cimport memset

cdef enum:
    MODES = 8
    KNOWN = 16  # a mode's weight; one that is seen only in incidents gets twice that at most
    MEMORY = 6000
    RETURNS = 8  # to a known mode, with no stray between them, that tie one reading to the other
    FAR_APART = 2  # which is about where a broken tie pages
    SLOWEST = 8  # after which one reading's move no longer answers the other's leap
    OVERSTAY = 4  # times its longest stay in one mode


# Where the two readings are in one mode.
cdef struct Spot:
    double at[2]
    double weight


cdef struct Axis:
    double reach, per_reach
    double step  # its mean one, in its own units; a leap counts as one reach
    double n_steady, has_leapt  # since its last leap; since both were last in a known mode
    double leap, other_at_leap  # its last leap, and where that left the other reading
    double lag  # for which the other may still be following
    double n_returns


cdef struct Modes:
    double is_tied[2]  # the other reading's level tells this one's
    double last[2]
    double stayed, n_stayed, longest_stay  # the first is the place of the last known mode
    Axis axes[2]
    Spot known[MODES]


cdef inline bint has_tie(const Modes* modes) noexcept nogil:
    return modes.is_tied[0] or modes.is_tied[1]


cdef inline bint is_changing_mode(const Modes* modes, const double* point) noexcept nogil:
    """Whether one has just leapt that the other follows late, as with a set point."""
    cdef int axis
    for axis in range(2):
        if modes.axes[axis].lag >= 1 and not _has_stayed(modes, point, axis, modes.axes[axis].lag):
            return True
    return False


cdef inline double off_level(const Modes* modes, const double* point, int axis) noexcept nogil:
    """How far a reading is from where the other's level puts it, if it is tied to that."""
    if modes.is_tied[axis] and _has_stayed(modes, point, 1 - axis, 2):
        return _miss(modes, point, axis)
    return 0.0


cdef inline bint is_at_a_mode(const Modes* modes, const double* point, bint is_held) noexcept nogil:
    """For a held reading, one that incidents alone have shown does not count."""
    cdef const Spot* mode = _mode_at(modes, point) if has_tie(modes) else NULL
    if mode == NULL or (is_held and mode.weight <= 2 * KNOWN):
        return False
    return _is_right(modes, mode, 0) and _is_right(modes, mode, 1)


cdef inline bint has_overstayed(const Modes* modes, double times) noexcept nogil:
    return has_tie(modes) and modes.n_stayed > times * modes.longest_stay


cdef inline void excuse_stay(Modes* modes) noexcept nogil:
    """However long it now lasts."""
    if has_overstayed(modes, 1):
        modes.n_stayed = -1e15


cdef inline void forget_modes(Modes* modes) noexcept nogil:
    """A tie that has proved false takes twice as long to come back."""
    cdef double n_returns = -RETURNS * has_tie(modes)
    memset(modes, 0, sizeof(Modes))
    modes.axes[0].n_returns = modes.axes[1].n_returns = n_returns


cdef inline void set_reach(Axis* axis, double deviation) noexcept nogil:
    """Beyond its noise, if that leaves room for modes."""
    axis.reach = max(0.2 * deviation, min(3.5 * axis.step, 0.5 * deviation))
    axis.per_reach = 1 / axis.reach


cdef inline void follow_modes(Modes* modes, const double* point, bint is_held) noexcept nogil:
    """A held reading teaches too, or a mode that has paged would page at every visit."""
    cdef int axis
    for axis in range(2):
        _follow_steps(modes, point, axis)
    if _is_noisy(&modes.axes[0]) or _is_noisy(&modes.axes[1]):
        modes.axes[0].lag = modes.axes[1].lag = 0
        _untie(modes)
    else:
        for axis in range(2):
            _learn_lag(modes, point, axis)
            if not is_held and _has_strayed(modes, point, axis):
                modes.is_tied[axis], modes.axes[axis].n_returns = False, -RETURNS
        if modes.axes[0].n_steady and modes.axes[1].n_steady:
            _learn_stay(modes, point, is_held)
    modes.last[0], modes.last[1] = point[0], point[1]


cdef inline bint _is_noisy(const Axis* axis) noexcept nogil:
    """So that noise would carry it from mode to mode."""
    return axis.step * axis.per_reach > 0.4


cdef inline void _follow_steps(Modes* modes, const double* point, int axis) noexcept nogil:
    cdef Axis* own = &modes.axes[axis]
    cdef double step = _apart(modes, point, modes.last, axis)
    own.step += (min(step, 1.0) * own.reach - own.step) / (4 * KNOWN)
    own.n_steady += 1
    if step >= 1:
        own.n_steady, own.has_leapt = 0, True
        own.leap, own.other_at_leap = min(step, 1e6), point[1 - axis]


cdef inline void _learn_lag(Modes* modes, const double* point, int axis) noexcept nogil:
    """It fades with each leap, since a fault may come just after one by chance."""
    cdef Axis* own = &modes.axes[axis]
    cdef const Axis* other = &modes.axes[1 - axis]
    if own.leap < FAR_APART or own.n_steady > SLOWEST:
        return
    if not own.n_steady:
        own.lag *= 0.9
    elif not other.n_steady:
        if fabs(point[1 - axis] - own.other_at_leap) * other.per_reach > FAR_APART:
            own.lag = max(own.lag, 2 * own.n_steady + 1)


cdef inline bint _has_strayed(const Modes* modes, const double* point, int axis) noexcept nogil:
    """Twice on end, and with no page though there has been time for one."""
    cdef const Axis* other = &modes.axes[1 - axis]
    return other.n_steady > other.lag + 3 and not is_changing_mode(modes, point) and (
        _miss(modes, point, axis) > 1 and _miss(modes, modes.last, axis) > 1
    )


cdef inline void _learn_stay(Modes* modes, const double* point, bint is_held) noexcept nogil:
    cdef Spot* mode = <Spot*>_mode_at(modes, point)
    cdef int i
    if mode == NULL:
        mode = _lightest(modes)
        mode.weight = 0
    for i in range(MODES):
        modes.known[i].weight *= 1 - 1.0 / MEMORY
    if not is_held or mode.weight < 2 * KNOWN - 1:  # so a long fault cannot outweigh what is right
        mode.weight += 1
        for i in range(2):
            mode.at[i] += (point[i] - mode.at[i]) / mode.weight
    if mode.weight >= KNOWN:
        if mode - modes.known != modes.stayed:
            _change_mode(modes, mode)
        modes.n_stayed += 1
        modes.axes[0].has_leapt = modes.axes[1].has_leapt = False


cdef inline void _change_mode(Modes* modes, const Spot* mode) noexcept nogil:
    cdef Axis* axes = modes.axes
    cdef int axis
    # One that paged counts for little, or the same again would be no news.
    cdef double n_stayed = max(modes.n_stayed, 0.0)
    if has_overstayed(modes, OVERSTAY):
        n_stayed = 1.5 * modes.longest_stay
    modes.longest_stay = max(modes.longest_stay / (1 + n_stayed / MEMORY), n_stayed)
    modes.stayed, modes.n_stayed = mode - modes.known, 0
    if not (axes[0].has_leapt or axes[1].has_leapt):  # it crept there, so these are no modes
        _untie(modes)
    for axis in range(2):
        if axes[0].has_leapt and axes[1].has_leapt and _is_right(modes, mode, axis):
            axes[axis].n_returns += 1
            modes.is_tied[axis] = axes[axis].n_returns >= RETURNS and _has_levels(modes, axis)


cdef inline void _untie(Modes* modes) noexcept nogil:
    cdef int axis
    for axis in range(2):
        modes.is_tied[axis] = False
        modes.axes[axis].n_returns = min(modes.axes[axis].n_returns, 0.0)


cdef inline bint _has_levels(const Modes* modes, int axis) noexcept nogil:
    """Whether it has one level for each of the other reading's, faults aside."""
    cdef int i
    for i in range(MODES):
        if modes.known[i].weight > 2 * KNOWN and not _is_right(modes, &modes.known[i], axis):
            return False
    return True


cdef inline bint _is_right(const Modes* modes, const Spot* mode, int axis) noexcept nogil:
    """Whether it is known, and no heavier one has the other reading at the same level.

    Their places are means, and so tell two levels apart better than one point can.
    """
    cdef int i
    for i in range(MODES):
        if modes.known[i].weight > mode.weight:
            if _apart(modes, modes.known[i].at, mode.at, 1 - axis) < 0.25:
                return False
    return mode.weight >= KNOWN


cdef inline double _miss(const Modes* modes, const double* point, int axis) noexcept nogil:
    """From the nearest mode that may have the other reading's level. 0 if none surely has."""
    cdef const Spot* mode
    cdef double apart, least = INFINITY
    cdef bint has_level = False
    cdef int i
    for i in range(MODES):
        mode = &modes.known[i]
        apart = _apart(modes, point, mode.at, 1 - axis)
        if apart < FAR_APART and mode.weight >= KNOWN and _is_right(modes, mode, axis):
            has_level |= apart < 0.5
            least = min(least, _apart(modes, point, mode.at, axis))
    return least if has_level else 0.0


cdef inline const Spot* _mode_at(const Modes* modes, const double* point) noexcept nogil:
    """The heaviest that is near."""
    cdef const Spot* mode
    cdef const Spot* found = NULL
    cdef double most = 0.0
    cdef int i
    for i in range(MODES):
        mode = &modes.known[i]
        if mode.weight > most and _apart(modes, point, mode.at, 0) < 1:
            if _apart(modes, point, mode.at, 1) < 1:
                found, most = mode, mode.weight
    return found


cdef inline Spot* _lightest(Modes* modes) noexcept nogil:
    cdef Spot* lightest = modes.known
    cdef int i
    for i in range(MODES):
        if modes.known[i].weight < lightest.weight:
            lightest = &modes.known[i]
    return lightest


cdef inline bint _has_stayed(
    const Modes* modes, const double* point, int axis, double length
) noexcept nogil:
    return modes.axes[axis].n_steady >= length and _apart(modes, point, modes.last, axis) < 1


cdef inline double _apart(
    const Modes* modes, const double* point, const double* other, int axis
) noexcept nogil:
    return fabs(point[axis] - other[axis]) * modes.axes[axis].per_reach
