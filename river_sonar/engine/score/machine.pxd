"""The range of a reading that keeps going between the same levels: a machine's modes, or teeth.

Its level wanders with its modes, and the range must leave none of them behind. But a range that
takes in each new height would follow any slow ramp. So a machine has a home, which is where its
range has long been, and which moves far more slowly.
"""

from libc.math cimport fabs
from libc.string cimport memset

from ..baseline.baseline cimport Level
from ..baseline.bits cimport clip
from .envelope cimport STRETCH, cut_to, latest_extremes, usual_extremes
from .peaks cimport BLOCK, EVER, VIEWS
from .reading cimport FORMER_VALUES, Reading
from .shifts cimport RECALLED_STAYS, Shifts, excuse_leaps, is_shifting, only_shifts
from .teeth cimport SAMPLE_VALUES, last_fall
from .turns cimport are_known
from .views cimport HEIGHT


cdef inline bint is_machine(Reading reading) noexcept nogil:
    """A walk may seem to leap and rest too, but by a last digit, or by little beside its range."""
    cdef Level* state = &reading.baseline.state
    cdef Shifts* shifts = &reading.shifts
    if reading.baseline.has_home() or reading.baseline.is_sawtooth() or are_known(&reading.turns):
        return True
    return (
        is_shifting(shifts) and 4 * shifts.resting > state.spread
        and shifts.mean_leap > max(1.2 * state.grain, (state.below + state.above) / 4)
    )


cdef inline double longest_turn(Reading reading) noexcept nogil:
    """In values: its last tooth, or its longest stay at one level."""
    if reading.baseline.is_sawtooth():
        return SAMPLE_VALUES * reading.teeth.length
    return reading.shifts.longest_stay


cdef inline void keep_modes(Reading reading, double lowest, double highest) noexcept nogil:
    cdef Level* state = &reading.baseline.state
    state.tooth = last_fall(&reading.teeth) * (reading.teeth.n_known > 0)
    if state.tooth:  # its trend may have taken the level far from the teeth
        state.level, state.slope = (lowest + highest) / 2, 0.0
        memset(&reading.baseline.climb, 0, sizeof(reading.baseline.climb))
    else:
        excuse_leaps(&reading.shifts)
    if not reading.baseline.has_modes():
        state.lowest_mode = state.highest_mode = state.level
    state.lowest_mode = min(state.lowest_mode, lowest)
    state.highest_mode = max(state.highest_mode, highest)
    _remember_modes(reading, 3.0 * SAMPLE_VALUES * reading.teeth.length if state.tooth else 0)
    memset(&reading.turns, 0, sizeof(reading.turns))
    # Its past is that of one mode, so the level's way to their middle would be a drift.
    reading.baseline.forget_past()


cdef inline double span_of_modes(Reading reading) noexcept nogil:
    cdef Level* state = &reading.baseline.state
    if reading.baseline.has_modes():
        return state.highest_mode - state.lowest_mode
    return state.below + state.above


cdef inline bint has_kept_its_foot(Reading reading) noexcept nogil:
    """Whether a sawtooth has last fallen to about where it always did."""
    cdef Level* state = &reading.baseline.state
    cdef double foot = reading.teeth.foot
    if reading.baseline.has_home() and not state.home_low <= foot <= state.home_high:
        return False
    foot -= state.lowest_mode if state.tooth < 0 else state.highest_mode
    return not state.tooth or 4 * fabs(foot) < span_of_modes(reading)


cdef inline void accept_modes(Reading reading, double n_values, double span) noexcept nogil:
    """It may not have been to all its new levels yet, but they span what the old ones did."""
    cdef Level* state = &reading.baseline.state
    cdef double level = state.level, low, high
    low, high = latest_extremes(&reading.envelope, 2 * n_values / 3)
    if 3 * (high - low) > span:  # or else it has kept to one level
        state.modes_until = 0
        keep_modes(reading, min(low, high - span), max(high, low + span))
        state.moved += state.level - level
        state.home_low, state.home_high = state.lowest_mode, state.highest_mode
        reading.set_range()


cdef inline void cut_fault(Reading reading) noexcept nogil:
    """From a machine's envelope, or its range would widen to the fault."""
    cdef Level* state = &reading.baseline.state
    cdef double low = state.level - state.below, high = state.level + state.above
    if reading.baseline.rhythm.swing:
        return
    if reading.baseline.has_modes():
        cut_to(&reading.envelope, min(low, state.lowest_mode), max(high, state.highest_mode))
    elif reading.baseline.has_home():
        cut_to(&reading.envelope, low, high)


cdef inline void cover_modes(Reading reading) noexcept nogil:
    cdef Level* state = &reading.baseline.state
    cdef long long n = reading.envelope.n_values // STRETCH
    if state.tooth:  # only a fall shows that a height was normal
        state.below = state.most_below = state.level - state.lowest_mode
        state.above = state.most_above = state.highest_mode - state.level
        return
    cdef (double, double) usual = usual_extremes(&reading.envelope, 0, n, 3)
    # One that it has stayed in without a page is a mode too.
    state.lowest_mode = min(state.lowest_mode, max(usual[0], state.level - state.below))
    state.highest_mode = max(state.highest_mode, min(usual[1], state.level + state.above))
    usual = usual_extremes(&reading.envelope, 0, n, 0)
    cdef double low = state.level - state.lowest_mode, high = state.highest_mode - state.level
    state.below = max(low, min(state.below, state.level - usual[0]))
    state.above = max(high, min(state.above, usual[1] - state.level))
    state.most_below, state.most_above = state.below, state.above
    _renew_modes(reading, usual[0], usual[1])


cdef inline void _renew_modes(Reading reading, double lowest, double highest) noexcept nogil:
    """While it goes to them. One that still leaps about loses only those that it has left."""
    cdef Level* state = &reading.baseline.state
    lowest = state.lowest_since = max(state.lowest_mode, min(state.lowest_since, lowest))
    highest = state.highest_since = min(state.highest_mode, max(state.highest_since, highest))
    if highest - lowest > 0.8 * (state.highest_mode - state.lowest_mode):
        _remember_modes(reading, 0)
    elif state.modes_until - state.n_values <= 2 * BLOCK and is_shifting(&reading.shifts):
        state.lowest_mode, state.highest_mode = lowest, highest
        _remember_modes(reading, 0)


cdef inline void _remember_modes(Reading reading, double n_values) noexcept nogil:
    cdef Level* state = &reading.baseline.state
    n_values = max(n_values, FORMER_VALUES, RECALLED_STAYS * reading.shifts.longest_stay)
    state.modes_until = state.n_values + <long long>min(n_values, 1e9)
    state.lowest_since, state.highest_since = state.highest_mode, state.lowest_mode


cdef inline void move_home(Reading reading) noexcept nogil:
    """After each block, towards where it has been without a page: by half its width in its age."""
    cdef Level* state = &reading.baseline.state
    if reading.baseline.rhythm.swing or state.slope or not _has_shown_its_levels(reading):
        reading.baseline.drop_home()
        return
    cdef float* ever = reading.peaks.sizes[<int>EVER]
    cdef double low = state.level - max(state.below, ever[<int>HEIGHT])
    cdef double high = state.level + max(state.above, ever[<int>HEIGHT + VIEWS])
    cdef double most = (state.home_high - state.home_low) / 2 * BLOCK
    most /= min(reading.peaks.past.n_values, FORMER_VALUES)
    state.home_low = state.home_low + clip(low - state.home_low, most) if most else low
    state.home_high = state.home_high + clip(high - state.home_high, most) if most else high


cdef inline bint _has_shown_its_levels(Reading reading) noexcept nogil:
    return reading.baseline.has_home() or (
        is_machine(reading) and (only_shifts(&reading.shifts) or not is_shifting(&reading.shifts))
    )


cdef inline void keep_near_home(Level* state) noexcept nogil:
    cdef double room = (state.home_high - state.home_low) / 4
    if not room:
        return
    cdef double low = state.home_low - room, high = state.home_high + room
    state.lowest_mode = max(state.lowest_mode, low)
    state.highest_mode = min(state.highest_mode, high)
    low, high = max(low, state.level - state.below), min(high, state.level + state.above)
    state.level = max(state.home_low, min(state.level, state.home_high))
    state.below = state.most_below = max(state.level - low, state.grain / 4)
    state.above = state.most_above = max(high - state.level, state.grain / 4)
