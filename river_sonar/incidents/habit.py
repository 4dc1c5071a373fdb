"""How long a sensor or a stream is known to pause."""

from __future__ import annotations

# A pause is a fault when it is this many times the longest that is remembered.
BEYOND_HABIT = 4
# A remembered pause halves after this many times its own length of ordinary activity.
HALF_LIFE = 500


class Habit:
    """The longest of past pauses, fading so that one bad day does not dull a watch for ever.

    Pauses are in any unit. `activity` is a count of ordinary steps that never falls, and `step` is
    the size of one of them in the pauses' unit.
    """

    def __init__(self) -> None:
        self.longest = 0.0
        self.since = 0
        self.last_fault = 0.0
        self.last_fault_since = 0

    def tolerance(self, activity: int, step: float = 1.0) -> float:
        return BEYOND_HABIT * _faded(self.longest, (activity - self.since) * step)

    def learn(self, pause: float, activity: int, step: float = 1.0, *, fault: bool) -> None:
        if fault:
            # One fault must not hide the next. A pause that comes twice is a habit, though, such as
            # a machine that rests at night, and should stop paging.
            before = _faded(self.last_fault, (activity - self.last_fault_since) * step)
            self.last_fault, self.last_fault_since = pause, activity
            pause = min(pause, before)
        if BEYOND_HABIT * pause > self.tolerance(activity, step):
            self.longest, self.since = pause, activity


def _faded(pause: float, elapsed: float) -> float:
    return pause * 0.5 ** (elapsed / (HALF_LIFE * pause)) if pause else 0.0
