"""One reading's rhythms: the day, week and month of the wall clock, and a period that it finds."""

cimport cython
from libc.math cimport NAN, fabs, floor, isnan

from ..structs cimport Schema
from .bits cimport clip, lengthen
from .period cimport KEPT, add_sample, search, stride_of, unroll
from .profile cimport MOST_BINS, new_profile, restore_profile

cdef double DAY = 86_400, WEEK = 7 * DAY
cdef Py_ssize_t DAY_BINS = 288
cdef long long FIRST_SEARCH = 64, LONGEST_WAIT = 4096  # rows between searches for a period
cdef long long LONGEST_FILL = 64  # rows without a value that the history bridges
cdef double LEAST_REPEAT = 0.5, SURER = 0.2, SUREST = 0.9  # the autocorrelation asked of a period
cdef double SETTLED = 1000, WILDEST = 10  # after so many values, a fault counts for so many misses
cdef double SAME = 0.03  # periods this close are one

cdef Pace[1] one_pace
cdef Pace[:] pace_view = one_pace
cdef Schema PACE = Schema(pace_view)
cdef History[1] one_history
cdef History[:] history_view = one_history
cdef Schema HISTORY = Schema(history_view)


@cython.final
cdef class Rhythm:
    def __cinit__(self):
        self.month, self.pace.last_time, self.pace.search_at = Month(), NAN, FIRST_SEARCH

    cdef void look(self, const Moment* now) noexcept:
        self.spread = self.month_offset = 0.0
        self.offset = self.cycle_offset = self._consult(self.cycle, now.row)
        if not isnan(now.wall):
            self.month_offset = self.month.look(now.wall)
            self.offset += self._consult(self.day, now.wall) + self._consult(self.week, now.wall)
            self.offset += self.month_offset

    cdef inline double _consult(self, Profile profile, double moment) noexcept:
        if profile is None:
            return 0.0
        cdef double offset = profile.look(moment)
        if profile.bins.is_trusted:
            self.spread = max(self.spread, lengthen(profile.bins.spreads[profile.bin]))
        return offset

    cdef bint learn(self, const Moment* now, const Lesson* lesson, long long wrong_for) except -1:
        """Take the value of the moment looked at, after `wrong_for` others of an incident.

        Returns whether a rhythm has just taken hold, and then sets `new_level` and `new_period`.
        """
        cdef Pace* pace = &self.pace
        cdef bint is_new = False
        if not pace.n_values:
            pace.first_row, pace.last_row = now.row, now.row - 1
        pace.n_values, self.shed = pace.n_values + 1, 0.0
        if not isnan(now.wall):
            if self._teach(self.day, lesson, pace.gap, wrong_for):
                is_new = True
            elif self._teach(self.week, lesson, pace.gap, wrong_for):
                is_new = True
            if wrong_for * pace.gap < 3 * DAY:
                self.month.learn(now.wall, self.month_offset, lesson)
            if not pace.gap:
                self._start_clocks(now, lesson.level)
        cdef Profile cycle = self.cycle  # which a review may drop
        if not is_new and cycle is not None:
            is_new = self._teach(cycle, lesson, self.rows_apart(), wrong_for)
        elif is_new:
            self.history.n_rows, pace.search_at, pace.last_row = 0, FIRST_SEARCH, now.row
            self.history.sums = [0, 0, 0]
            return True

        for _ in range(min(now.row - pace.last_row - 1, LONGEST_FILL)):
            add_sample(&self.history, pace.last_value)
        # Two huge faults would look like a period, and drown a real one.
        cdef double error = lesson.error
        if wrong_for and pace.n_values - wrong_for > SETTLED:
            error = clip(error, WILDEST * lesson.spread or fabs(error))
        pace.last_row, pace.last_value = now.row, lesson.level + error + self.cycle_offset
        add_sample(&self.history, pace.last_value)
        if not is_new and self.history.n_rows >= pace.search_at:
            pace.search_at = self.history.n_rows + min(self.history.n_rows // 6, LONGEST_WAIT)
            is_new = self._search(now, lesson, wrong_for)
        return is_new

    cdef inline bint _teach(
        self, Profile profile, const Lesson* lesson, double gap, long long wrong_for
    ) noexcept:
        """An incident teaches one cycle, so that a job becomes routine and an outage does not.

        It teaches more only if the reading had been seen too briefly to show this rhythm.
        """
        if profile is None:
            return False
        cdef double period = profile.bins.period
        cdef bint is_known = (self.pace.n_values - wrong_for) * gap > 2 * period
        profile.bins.is_on_trial &= wrong_for > 0
        if wrong_for * gap >= period and not profile.bins.is_on_trial:
            if is_known or profile.bins.is_trusted:
                return False
        if not profile.learn(lesson):
            return False
        self.shed, profile.shed = self.shed + profile.shed, 0.0
        if wrong_for and is_known:
            return False
        # One that has been judged for a whole cycle changes its standing slowly.
        if profile.bins.n_compared > profile.bins.n_bins > 64 and profile.bin & 7:
            return False
        return self._review(profile, lesson, gap)

    cdef bint _review(self, Profile profile, const Lesson* lesson, double gap) noexcept:
        """Trust a profile or cease to. Returns whether that gives the reading a new level."""
        cdef Profile other
        cdef bint is_new = False
        if profile.is_worth_trusting(lesson.is_wrong) != profile.bins.is_trusted:
            is_new = not profile.bins.is_trusted
            if is_new:
                profile.bins.is_on_trial, profile.bins.level_before = lesson.is_wrong, lesson.level
                self.new_level, self.new_period = profile.trust(), profile.bins.period / gap
                # The others have been learning this rhythm too, so they begin again.
                for other in (self.cycle, self.day, self.week):
                    if other is not None and not other.bins.is_trusted:
                        other.start_again(self.new_level)
            else:
                profile.bins.is_trusted, profile.bins.origin = False, lesson.level
                if profile.bins.is_on_trial:  # the reading could never be back at a false level
                    is_new, self.new_level, self.new_period = True, profile.bins.level_before, 0
                    profile.start_again(self.new_level)
                if profile is self.cycle:
                    self.cycle, self.pace.n_failed = None, self.pace.n_failed + 1
        self._set_swing()
        return is_new

    cdef void move(self, double shift, double stretch) noexcept:
        """The reading has a new level, and its rhythms a new size."""
        cdef Profile profile
        self.history.origin += shift
        for profile in (self.cycle, self.day, self.week):
            if profile is not None:
                profile.bins.origin += shift
                if profile.bins.is_trusted and stretch != 1:
                    profile.stretch(stretch)
        self._set_swing()

    cdef void _set_swing(self) noexcept:
        self.swing = trusted_swing(self.cycle) + trusted_swing(self.day) + trusted_swing(self.week)

    cdef double rows_apart(self) noexcept:
        return (self.pace.last_row - self.pace.first_row + 2.0) / self.pace.n_values

    cdef int _start_clocks(self, const Moment* now, double level) except -1:
        """The bins suit the usual gap between values, so that each cycle visits them all."""
        cdef Pace* pace = &self.pace
        if now.time > pace.last_time:
            pace.gaps[pace.n_gaps % FIRST_GAPS] = now.time - pace.last_time
            pace.n_gaps += 1
        pace.last_time = now.time
        if pace.n_gaps >= FIRST_GAPS:
            pace.gap = sorted(pace.gaps)[FIRST_GAPS // 2]
            if pace.gap <= DAY / 2:
                self.day = new_profile(DAY, pace.gap, DAY_BINS, now.wall, level)
            if pace.gap <= WEEK / 2:
                self.week = new_profile(WEEK, pace.gap, MOST_BINS, now.wall, level)
        return 0

    cdef bint _search(self, const Moment* now, const Lesson* lesson, long long wrong_for) except -1:
        """Look for a period, and teach a new profile the history in which it was found."""
        cdef Repeat found = search(&self.history)
        cdef double rows_apart = self.rows_apart(), period = found.period
        cdef double days = period / rows_apart * self.pace.gap / DAY
        if not period or (wrong_for and (self.pace.n_values - wrong_for) * rows_apart > 2 * period):
            return False
        # A machine that works in turns of uneven length keeps seeming periodic for a while.
        if found.height < min(SUREST, LEAST_REPEAT + SURER * self.pace.n_failed):
            return False
        if days > 0.5 + SAME and fabs(days / max(1.0, floor(days + 0.5)) - 1) < 3 * SAME:
            return False  # the day or the week has it in hand
        cdef double known = self.cycle.bins.period if self.cycle is not None else 0.0
        cdef bint is_same = fabs(period - known) < SAME * known
        if is_same:  # twice the history tells it more exactly
            if self.pace.n_values < 2 * self.pace.found_at or fabs(period - known) < (
                0.6 if known == floor(known) else 0.002 * known
            ):
                return False
        elif period < known and self.cycle.bins.is_trusted:
            return False

        cdef double values[KEPT]
        cdef Py_ssize_t i, n = unroll(&self.history, found.scale, values)
        cdef long long stride = stride_of(found.scale)
        cdef long long row = now.row + 1 - self.history.n_rows % stride - n * stride
        cdef Lesson past = lesson[0]
        cdef Profile cycle = new_profile(period, 1, DAY_BINS, 0, lesson.level)
        past.is_wrong, past.widening, past.spread = False, 1.0, 0.0
        for i in range(n):
            past.spread += fabs(self.history.origin + values[i] - lesson.level) / n
        for i in range(n * stride):
            cycle.look(row + i)
            past.error = self.history.origin + values[i // stride] - lesson.level
            cycle.learn(&past)
        if not cycle.is_worth_trusting(lesson.is_wrong):
            return False
        self.pace.n_failed += self.cycle is not None and not is_same
        self.cycle, self.pace.found_at = cycle, self.pace.n_values
        return self._review(cycle, lesson, rows_apart)

    cdef dict record(self):
        return PACE.record(&self.pace) | {
            "history": HISTORY.record(&self.history),
            "cycle": None if self.cycle is None else self.cycle.record(),
            "day": None if self.day is None else self.day.record(),
            "week": None if self.week is None else self.week.record(),
            "month": self.month.record(),
            "swing": self.swing,
        }

    cdef int restore(self, fields) except -1:
        PACE.restore(&self.pace, fields)
        HISTORY.restore(&self.history, fields.part("history"))
        self.cycle, self.day, self.week = [
            None if fields.is_none(name) else restore_profile(fields.part(name))
            for name in ("cycle", "day", "week")
        ]
        self.swing = fields.number("swing", 0)
        return self.month.restore(fields.part("month"))


cdef inline double trusted_swing(Profile profile) noexcept:
    return profile.bins.swing if profile is not None and profile.bins.is_trusted else 0.0
