"""How long a reading that switches or swings between two levels stays at each.

A pump that short-cycles or never rests, and a valve that chatters, show no value that is new. What
has changed is the length of their turns, or one of the levels.
"""

from libc.math cimport fabs, fabsf
from libc.string cimport memset

from ..baseline.bits cimport clip, octaves

cdef enum:
    KNOWN_TURNS = 16  # before which none is judged
    PLAIN_EXCESS = 4  # octaves, summed over odd turns, of which each counts for 1 at most
    EVENEST = 10  # cycles
    REMEMBERED = 20_000  # values


# The turns at one level. Lengths are in octaves.
cdef struct Side:
    float usual, spread  # their mean length, and their mean distance from it
    float longest  # of late, faults aside
    float too_short, too_long  # how far the latest have been beyond the usual ones, summed
    float last, cycle  # in values: the last turn, and that with the one before it
    float uneven  # how many more cycles have differed from the one before than matched it
    float gentle  # the share that ended by way of the values between the levels
    double level  # its mean value
    float n_astray, most_astray  # values on end that were not at this level; the most of late


cdef struct Turns:
    long long is_followed, is_high, n_turns
    long long is_normal  # both levels are, so this is no fault that keeps coming back
    long long is_by_clock  # a day or a week, which knows when a long turn is due
    long long has_slipped  # out of step with a period that it seemed to have
    long long length, n_between  # of the turn under way; its values at neither level
    long long is_between  # the last value was
    double low, high  # a value must pass one of these to begin a turn
    double between  # their usual share
    long long n_missed, was_due  # switches that its rhythm has expected in this turn
    double rest, n_resting  # a value, and those since that have all been near it
    Side lows, highs


cdef inline void set_levels(Turns* turns, double bottom, double top, bint is_due) noexcept nogil:
    """Take the reading's usual extremes. Most readings prove to be no machine within a few turns.

    They are then left alone until `is_due`, or until their extremes change.
    """
    cdef double low = bottom + 0.3 * (top - bottom), high = top - 0.3 * (top - bottom)
    cdef double known = turns.high - turns.low
    cdef bint has_shrunk = high - low < known
    cdef double moved = fabs(low - turns.low) + fabs(high - turns.high)
    if (are_timed(turns) or _pulses(turns)) and 4 * moved > known:
        return  # a fault has moved them
    if moved > known or (is_due and not turns.is_followed):
        if has_shrunk and turns.n_turns > 4 and _is_a_machine(turns):
            return  # or a long turn has
        memset(turns, 0, sizeof(Turns))
        turns.is_followed = True
    turns.low, turns.high = low, high
    turns.is_followed &= turns.n_turns < KNOWN_TURNS // 2 or _is_abrupt(turns) or _swings(turns)


cdef inline void carry_levels(Turns* turns, double shift) noexcept nogil:
    """With a trend."""
    if turns.n_turns >= KNOWN_TURNS:
        turns.low, turns.high = turns.low + shift, turns.high + shift
        turns.lows.level, turns.highs.level = turns.lows.level + shift, turns.highs.level + shift


cdef inline void narrow_turns(Turns* turns, double share) noexcept nogil:
    cdef double middle = (turns.low + turns.high) / 2, reach = share * (turns.high - turns.low) / 2
    turns.low, turns.high = middle - reach, middle + reach


cdef inline void follow_turns(
    Turns* turns, double value, double expected, bint learn
) noexcept nogil:
    if max(value - turns.high, turns.low - value) > 1.5 * (turns.high - turns.low):
        if is_swinging(turns) and not _is_a_machine(turns):  # a spike would cut its turn in three
            return
    cdef bint is_due = (expected < turns.high) if turns.is_high else (expected > turns.low)
    turns.n_missed, turns.was_due = turns.n_missed + (is_due and not turns.was_due), is_due
    if (value < turns.low) if turns.is_high else (value > turns.high):
        if turns.length:
            _end_turn(turns, learn)
        turns.is_high, turns.length, turns.n_between = not turns.is_high, 0, 0
        turns.n_missed = 0
    turns.length += 1
    _follow_level(turns, value, learn)
    turns.n_resting += 1
    if 2 * fabs(value - turns.rest) > turns.high - turns.low:
        turns.rest, turns.n_resting = value, 0
    turns.is_between = turns.low < value < turns.high
    turns.n_between += turns.is_between
    if are_short(turns) and _excess(turns) > 0 and _under_way(turns).too_short > 1:
        # They are over, and would otherwise last for as long as this one.
        turns.lows.too_short = turns.highs.too_short = 0


cdef inline void _follow_level(Turns* turns, double value, bint learn) noexcept nogil:
    """One that has sunk half way may not end its turn, so the count goes to the side it is near."""
    cdef Side* side = &turns.highs if 2 * value > turns.low + turns.high else &turns.lows
    cdef double gap = turns.high - turns.low
    # Its first turns may all be in incidents. Those after them put right what a fault has taught.
    if turns.n_turns < (KNOWN_TURNS if learn else KNOWN_TURNS // 2):
        side.level += clip(value - side.level, gap) / KNOWN_TURNS if side.level else value
    if fabs(value - side.level) > 0.3 * gap:
        side.n_astray += 1
        return
    if learn:
        side.level += (value - side.level) / (REMEMBERED // 10)
        side.most_astray = max(side.most_astray * (1 - 1.0 / REMEMBERED), side.n_astray)
    side.n_astray = 0


cdef inline void _end_turn(Turns* turns, bint learn) noexcept nogil:
    cdef Side* side = _under_way(turns)
    cdef float off = octaves(turns.length) - side.usual, reach = _reach(side)
    cdef float cycle = turns.length + (turns.lows.last if turns.is_high else turns.highs.last)
    # The first began unseen, and a fault cannot show that no clock has been driving it.
    if turns.n_turns >= 4 and (learn or side.uneven > -EVENEST):
        side.uneven += 1 if fabsf(cycle - side.cycle) > max(1, cycle / 100) else -1
        side.uneven = max(-EVENEST, min(side.uneven, 4))
    side.last, side.cycle = turns.length, cycle
    if are_timed(turns):
        side.too_short = _summed(side.too_short, -off - reach)
        side.too_long = _summed(side.too_long, off - reach)
        side.too_long *= _is_a_machine(turns) and not turns.is_by_clock
        off = clip(off, reach)
    if not learn and turns.n_turns >= KNOWN_TURNS:
        return
    turns.n_turns += 1
    cdef float share = max(1.0 / max(1, (turns.n_turns - 1) // 2), min(cycle / REMEMBERED, 0.05))
    side.longest = max(side.longest - cycle / REMEMBERED, octaves(turns.length))
    side.gentle += (turns.is_between - side.gentle) * share
    side.usual += off * share
    side.spread += (fabsf(off) * (share < 1) - side.spread) * share
    turns.between += (<float>turns.n_between / turns.length - turns.between) * share / 2


cdef inline Side* _under_way(const Turns* turns) noexcept nogil:
    return <Side*>(&turns.highs if turns.is_high else &turns.lows)


cdef inline float _reach(const Side* side) noexcept nogil:
    return max(<float>0.6, <float>2.5 * side.spread)


cdef inline float _excess(const Turns* turns) noexcept nogil:
    """Of the turn under way."""
    cdef const Side* side = _under_way(turns)
    return octaves(turns.length) - side.usual - _reach(side)


cdef inline float _summed(float total, float excess) noexcept nogil:
    """It may pass the bar a little, so that one usual turn does not end a fault."""
    return max(0, min(total + clip(excess, 1), PLAIN_EXCESS + 1.5))


cdef inline bint _is_abrupt(const Turns* turns) noexcept nogil:
    """At one edge or both."""
    return min(turns.lows.gentle, turns.highs.gentle) < 0.5 or turns.between < 0.1


cdef inline bint _pulses(const Turns* turns) noexcept nogil:
    """At a steady rate. Most spikes come in bursts, and a long calm between those is no news."""
    cdef const Side* gaps = &turns.lows
    return (
        turns.n_turns >= 32 * KNOWN_TURNS and turns.is_normal and turns.between < 0.01
        and not turns.is_by_clock and gaps.longest < gaps.usual + 4 and turns.highs.longest < 3
    )


cdef inline bint _switches(const Turns* turns) noexcept nogil:
    """Spikes, and a last digit that flickers, have turns of a value or two."""
    return _is_abrupt(turns) and (
        min(turns.lows.usual - turns.lows.spread, turns.highs.usual - turns.highs.spread) > 1.5
    )


cdef inline bint _swings(const Turns* turns) noexcept nogil:
    """However gently, if its turns are far more even than those of noise that wanders."""
    return max(turns.lows.spread, turns.highs.spread) < 0.6 and (
        min(turns.lows.usual, turns.highs.usual) > 2 and not turns.is_by_clock
    )


cdef inline bint _is_a_machine(const Turns* turns) noexcept nogil:
    return turns.between < 0.1 and _switches(turns)


cdef inline bint are_known(const Turns* turns) noexcept nogil:
    return turns.n_turns >= KNOWN_TURNS and turns.is_normal and _is_a_machine(turns)


cdef inline bint is_swinging(const Turns* turns) noexcept nogil:
    return turns.n_turns >= 2 * KNOWN_TURNS and turns.is_normal and _swings(turns)


cdef inline bint are_timed(const Turns* turns) noexcept nogil:
    return are_known(turns) or is_swinging(turns)


cdef inline bint runs_freely(const Turns* turns) noexcept nogil:
    """Whether no clock drives it. It may seem periodic for a while, but will fall out of step."""
    cdef bint is_uneven = min(turns.lows.uneven, turns.highs.uneven) >= 2
    return turns.has_slipped or (is_uneven and turns.is_normal and _switches(turns))


cdef inline bint is_overdue(const Turns* turns) noexcept nogil:
    """The fewer turns it has had, the further the one under way must go."""
    cdef Side* side = _under_way(turns)
    cdef float bar = max(side.usual + 1.7 * _reach(side), side.longest + 0.8)
    if (turns.is_by_clock and turns.n_missed < 4) or not (are_timed(turns) or _pulses(turns)):
        return False
    # One that swings on, but no longer so far, has not stopped.
    return octaves(turns.length) > bar + <float>KNOWN_TURNS / turns.n_turns and (
        turns.between < 0.1 or octaves(1 + turns.n_resting) > side.usual + 0.5
    )


cdef inline bint are_short(const Turns* turns) noexcept nogil:
    return max(turns.lows.too_short, turns.highs.too_short) >= PLAIN_EXCESS


cdef inline bint is_astray(const Turns* turns) noexcept nogil:
    """Whether one of its two levels has moved."""
    return are_known(turns) and turns.n_turns >= 2 * KNOWN_TURNS and max(
        turns.lows.n_astray - 4 * turns.lows.most_astray,
        turns.highs.n_astray - 4 * turns.highs.most_astray,
    ) > KNOWN_TURNS


cdef inline bint are_odd(const Turns* turns) noexcept nogil:
    cdef bint are_long = max(turns.lows.too_long, turns.highs.too_long) >= PLAIN_EXCESS
    return are_short(turns) or are_long or is_overdue(turns) or is_astray(turns)


cdef inline float turns_oddness(const Turns* turns) noexcept nogil:
    """How far the last turn at each level was from the usual length, in octaves."""
    if not (turns.is_followed and are_timed(turns)):
        return 0
    cdef float of_low = octaves(turns.lows.last) - turns.lows.usual
    return fabsf(of_low) + fabsf(octaves(turns.highs.last) - turns.highs.usual)


cdef inline bint swings_as_usual(const Turns* turns) noexcept nogil:
    return (
        turns.is_followed and turns.n_turns >= KNOWN_TURNS and _swings(turns)
        and _excess(turns) < 0 and not are_odd(turns)
    )


cdef inline bint is_at_a_level(const Turns* turns, double value) noexcept nogil:
    """Then only the length of its turn can be wrong."""
    cdef double gap = turns.high - turns.low
    cdef double off = max(value - turns.high, turns.low - value)
    return (
        turns.is_followed and turns.n_turns >= KNOWN_TURNS // 2 and turns.is_normal
        and _is_a_machine(turns) and 0.4 * gap < off < 0.9 * gap
    )
