"""The spacing of a stream's rows, and gaps far beyond it."""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.string cimport memcpy, memset

from .habit cimport BEYOND_HABIT, Habit, learn_pause, tolerance

import numpy as np


@cython.final
cdef class Cadence:
    """Gaps between rows. Rows with equal times make no gap, so a coarse clock does no harm."""

    def __cinit__(self):
        self.last = self.before_last = self.widest_from = self.gap = NAN
        self.outages = []

    cpdef double spacing(self) noexcept:
        return self.total / self.n_gaps if self.n_gaps else NAN

    cdef double limit(self) noexcept:
        """The longest gap that is not a silence."""
        if self.n_gaps < MIN_GAPS:
            return INFINITY
        cdef double spacing = self.spacing()
        return max(SILENT_SPACINGS * spacing, tolerance(&self.habit, self.n_gaps, spacing))

    cdef double outage_time(self, double start, double end) noexcept:
        """How much of a stretch of time no row could have come in."""
        cdef double total = 0.0, down, up
        cdef Py_ssize_t i
        for i in range(len(self.outages) - 1, -1, -1):
            down, up = self.outages[i]
            if not up > start:
                break
            if end > down:
                total += min(end, up) - max(start, down)
        return total

    cdef bint step(self, double time, bint is_excused) noexcept:
        """Take a row's time, or NaN, and say whether a silence came before it."""
        if time < self.last:
            self.n_backwards += 1
            self.take_back_widest(time)
        # From the later of two rows, so that the return from one stray early time is no silence.
        cdef double start = self.before_last if self.before_last > self.last else self.last
        self.excused = self.outage_time(start, time) if time > start else 0.0
        self.before_last, self.last, self.gap = self.last, time, time - start - self.excused
        if is_excused:
            return False
        if self.excused:  # what is left of the gap says nothing of the usual spacing
            return self.gap > self.limit()
        if self.add_gap(self.gap):
            return True
        if self.gap > self.widest:
            self.widest, self.widest_from = self.gap, start
        return False

    cdef bint add_gap(self, double gap) noexcept:
        """Learn a gap, in any unit, and say whether it was a silence."""
        if not 0 < gap < INFINITY:
            return False
        if gap * BEYOND_HABIT * self.n_gaps > SILENT_SPACINGS * self.total:
            if gap > self.limit():
                return True
            learn_pause(&self.habit, gap, self.n_gaps, self.spacing())
        self.total += gap
        self.n_gaps += 1
        return False

    cdef void take_back_widest(self, double time) noexcept:
        """A wrong date among the first rows would else hide every silence, for good."""
        if 2 * self.widest > self.total and 0 <= time - self.widest_from < self.widest / 2:
            self.total = max(self.total - self.widest, 0)
            self.n_gaps = max(self.n_gaps - 1, 0) if self.total else 0
            self.widest = 0
            memset(&self.habit, 0, sizeof(Habit))

    def count_silences(self, const double[:] times):
        cdef Py_ssize_t i, count = 0
        for i in range(times.shape[0]):
            count += self.step(times[i], False)
        return count

    def record(self):
        cdef double[::1] habit = np.empty(sizeof(Habit) // sizeof(double))
        memcpy(&habit[0], &self.habit, sizeof(Habit))
        return {
            "last": self.last,
            "before_last": self.before_last,
            "total": self.total,
            "n_gaps": self.n_gaps,
            "n_backwards": self.n_backwards,
            "widest": self.widest,
            "widest_from": self.widest_from,
            "habit": habit.base,
        }

    def restore(self, fields):
        cdef double[::1] habit = fields.array("habit", sizeof(Habit) // sizeof(double))
        memcpy(&self.habit, &habit[0], sizeof(Habit))
        self.last = fields.number("last", nan=True)
        self.before_last = fields.number("before_last", nan=True)
        self.total = fields.number("total", 0)
        self.n_gaps = fields.integer("n_gaps")
        self.n_backwards = fields.integer("n_backwards")
        self.widest = fields.number("widest", 0)
        self.widest_from = fields.number("widest_from", nan=True)
