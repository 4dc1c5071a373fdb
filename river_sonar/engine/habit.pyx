"""How long a sensor or a stream is known to pause.

Pauses are in any unit. `activity` is a count of ordinary steps that never falls, and `step` is the
size of one of them in the pauses' unit.
"""

from libc.math cimport exp2, fabs

# A remembered pause halves after this many times its own length of ordinary activity.
cdef double HALF_LIFE = 500
# Faults are a routine if three come at intervals that agree within this share,
cdef double REGULAR = 0.05
# or three take up this share of the activity between them,
cdef double LARGE_SHARE = 0.25
# or this many are remembered.
cdef double OFTEN = 8


cdef inline double fading(double pause, double elapsed) noexcept:
    return exp2(-elapsed / (HALF_LIFE * pause)) if pause > 0 else 0


cdef double tolerance(const Habit* habit, double activity, double step) noexcept:
    """The longest pause that the habit explains."""
    return BEYOND_HABIT * habit.longest * fading(habit.longest, (activity - habit.since) * step)


cdef void learn_pause(Habit* habit, double pause, double activity, double step) noexcept:
    """Learn a pause that was not reported."""
    if BEYOND_HABIT * pause > tolerance(habit, activity, step):
        habit.longest, habit.since = pause, activity


cdef void learn_fault(Habit* habit, double pause, double activity, double step) noexcept:
    """Learn a reported pause. An outage must not hide the next, but a nightly rest is no outage."""
    cdef double interval = (activity - habit.fault_since) * step
    cdef double interval_before = (habit.fault_since - habit.earlier_fault_since) * step
    cdef double shortest = min(pause, habit.fault, habit.earlier_fault)
    habit.n_faults = 1 + habit.n_faults * fading(habit.fault, interval)
    if (
        fabs(interval - interval_before) <= REGULAR * interval
        or 2 * shortest >= LARGE_SHARE * (interval + interval_before)
        or habit.n_faults >= OFTEN
    ):
        learn_pause(habit, shortest, activity, step)
    habit.earlier_fault, habit.earlier_fault_since = habit.fault, habit.fault_since
    habit.fault, habit.fault_since = pause, activity
