"""A reading's habit of leaping from one level to another, as a machine's with many modes does.

Where it goes next cannot be known. So inside its range a leap is no news, but a long stay is.
"""

from libc.math cimport fabs

from .modes cimport OVERSTAY
from .stays cimport Stays, ends_stay
from .views cimport tiny

cdef enum:
    HABIT = 3  # leaps each way
    RECALLED_VALUES = 10_000
    RECALLED_STAYS = 16  # of its longest, if that is more
    RECALLED_LEAPS = 24  # however seldom they come


cdef struct Shifts:
    Stays stays
    float n_up, n_down  # of late, and inside its range; the repairs of a fault go only one way
    float n_outside  # the other leaps of late
    float longest_stay
    float mean_leap  # of those inside its range
    float resting  # above 0 if, when far from its baseline, it is mostly at rest on a level


cdef inline void note_rest(Shifts* shifts, float off_baseline, float off_stay) noexcept nogil:
    cdef float share = 2 / max(<float>RECALLED_VALUES, RECALLED_STAYS * shifts.longest_stay)
    cdef bint is_resting = off_stay <= min(3 * shifts.stays.step[0], off_baseline / 5)
    shifts.resting += ((2 * is_resting - 1) * off_baseline + tiny() - shifts.resting) * share


cdef inline void count_leap(Shifts* shifts, bint is_inside, bint is_free) noexcept nogil:
    """One that is not free comes by the clock, and makes no such habit."""
    cdef double n_left = shifts.stays.n_left
    cdef double kept = 1 / (1 + min(n_left / RECALLED_VALUES, 1.0 / RECALLED_LEAPS))
    if _is_too_long(shifts, n_left, OVERSTAY):
        n_left = 1.5 * shifts.longest_stay  # it paged, and the same again should
    shifts.n_up = kept * shifts.n_up + (is_free and is_inside and shifts.stays.leap > 0)
    shifts.n_down = kept * shifts.n_down + (is_free and is_inside and shifts.stays.leap < 0)
    shifts.n_outside = kept * shifts.n_outside + (is_free and not is_inside)
    if is_free and is_inside:
        shifts.mean_leap += (fabs(shifts.stays.leap) - shifts.mean_leap) / max(
            1, shifts.n_up + shifts.n_down
        )
    shifts.longest_stay = max(kept * shifts.longest_stay, n_left)


cdef inline void excuse_leaps(Shifts* shifts) noexcept nogil:
    """Those that left its range have proved to be changes of mode."""
    shifts.n_down += shifts.n_outside / 2
    shifts.n_up += shifts.n_outside / 2
    shifts.n_outside = 0


cdef inline bint is_shifting(const Shifts* shifts) noexcept nogil:
    """A walk leaps now and then too, but does not rest in between."""
    return min(shifts.n_up, shifts.n_down) >= HABIT and shifts.resting > 2 * tiny()


cdef inline bint hides_noise(const Shifts* shifts, double step) noexcept nogil:
    """Whether this step is one of its leaps, beside which a change of its noise would not show."""
    return is_shifting(shifts) and shifts.stays.step[0] > 0 and ends_stay(&shifts.stays, 0, step)


cdef inline bint only_shifts(const Shifts* shifts) noexcept nogil:
    """It has long done so and little else, so that anything else is a plain fault."""
    return min(shifts.n_up, shifts.n_down) >= 2 * HABIT and is_shifting(shifts)


cdef inline bint is_overdue_to_shift(const Shifts* shifts, double times) noexcept nogil:
    return _is_too_long(shifts, shifts.stays.n_stayed, times)


cdef inline bint _is_too_long(const Shifts* shifts, double stay, double times) noexcept nogil:
    return stay > times * shifts.longest_stay and only_shifts(shifts)
