"""How long a sensor or a stream pauses in the ordinary way.

Pauses are in any unit. `activity` is a count of ordinary steps that never falls, and `step` is the
size of one of them in the pauses' unit.
"""

from libc.math cimport exp2

# A remembered pause halves after this many times its own length of ordinary activity.
cdef double HALF_LIFE = 500


cdef inline double fading(double pause, double elapsed) noexcept:
    return exp2(-elapsed / (HALF_LIFE * pause)) if pause > 0 else 0


cdef double tolerance(const Habit* habit, double activity, double step) noexcept:
    """The longest pause that the habit explains."""
    return BEYOND_HABIT * habit.longest * fading(habit.longest, (activity - habit.since) * step)


cdef void learn_pause(Habit* habit, double pause, double activity, double step) noexcept:
    """Learn a pause that was not reported."""
    if BEYOND_HABIT * pause > tolerance(habit, activity, step):
        habit.longest, habit.since = pause, activity
