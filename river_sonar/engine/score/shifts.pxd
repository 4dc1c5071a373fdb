"""A reading's habit of leaping from one level to another, as a machine's with many modes does.

Where it goes next cannot be known. So inside its range a leap is no news, but a long stay is.
"""

from .modes cimport OVERSTAY

cdef enum:
    HABIT = 3  # leaps each way
    FLAT = 3  # times as far from its baseline as from the level of the moment
    SLOW_LEAP = 6  # values between samples
    RECALLED_VALUES = 10_000


cdef struct Shifts:
    double n_up, n_down  # of late, and inside its range; the repairs of a fault go only one way
    double n_stayed, longest_stay
    double sample  # the last of those in which a slow leap shows
    double off_baseline, off_stay, off_lately  # mean distances; the last is from a moving mean


cdef inline void note_distances(
    Shifts* shifts, double off_baseline, double off_stay, double off_mean
) noexcept nogil:
    cdef double share = 2.0 / RECALLED_VALUES
    shifts.off_baseline += (off_baseline - shifts.off_baseline) * share
    shifts.off_stay += (off_stay - shifts.off_stay) * share
    shifts.off_lately += (min(off_stay, off_mean) - shifts.off_lately) * share


cdef inline void follow_shifts(Shifts* shifts, double leap, bint is_inside) noexcept nogil:
    shifts.n_stayed += 1
    if not leap:
        return
    cdef double kept = 1 / (1 + shifts.n_stayed / RECALLED_VALUES)
    shifts.n_up = kept * shifts.n_up + (is_inside and leap > 0)
    shifts.n_down = kept * shifts.n_down + (is_inside and leap < 0)
    if is_overdue_to_shift(shifts, OVERSTAY):  # it paged, and the same again should
        shifts.n_stayed = 1.5 * shifts.longest_stay
    shifts.longest_stay, shifts.n_stayed = max(kept * shifts.longest_stay, shifts.n_stayed), 0


cdef inline bint is_shifting(const Shifts* shifts) noexcept nogil:
    return min(shifts.n_up, shifts.n_down) >= HABIT and (
        FLAT * shifts.off_lately < shifts.off_baseline
    )


cdef inline bint only_shifts(const Shifts* shifts) noexcept nogil:
    """It has long done so and little else, so that anything else is a plain fault."""
    return min(shifts.n_up, shifts.n_down) >= 2 * HABIT and (
        FLAT * shifts.off_stay < shifts.off_baseline
    )


cdef inline bint is_overdue_to_shift(const Shifts* shifts, double times) noexcept nogil:
    return shifts.n_stayed > times * shifts.longest_stay and only_shifts(shifts)
