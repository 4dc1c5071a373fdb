"""One reading's rhythms: a period found in its values, and the day and week of the wall clock."""

cimport cython
from libc.math cimport NAN, fabs, floor, isnan

from .period cimport KEPT, stride_of
from .profile cimport MOST_BINS, new_profile, restore_profile

cdef double DAY = 86_400, WEEK = 7 * DAY
cdef Py_ssize_t DAY_BINS = 288
cdef long long FIRST_SEARCH = 64, LONGEST_WAIT = 4096  # rows between searches for a period
cdef long long LONGEST_FILL = 64  # rows without a reading that the history bridges
cdef double SAME = 0.03  # periods this close are one


@cython.final
cdef class Rhythm:
    cdef void look(self, const Moment* now) noexcept:
        self.widening, self.swing = 1.0, 0.0
        self.offsets[0] = self._consult(self.cycle, now.row)
        self.offsets[1] = self._consult(self.day, now.wall)
        self.offsets[2] = self._consult(self.week, now.wall)
        self.offset = self.offsets[0] + self.offsets[1] + self.offsets[2]

    cdef inline double _consult(self, Profile profile, double moment) noexcept:
        if profile is None or isnan(moment):
            return 0.0
        cdef double offset = profile.look(moment)
        self.widening = max(self.widening, 1 + profile.fit.gain * (profile.widening - 1))
        self.swing += profile.fit.gain * profile.fit.swing
        return offset

    cdef bint learn(self, const Moment* now, double value, double level, double miss) except -1:
        """Take the value of the moment looked at. Returns whether a rhythm has just taken hold."""
        cdef double gain = 0.0
        cdef bint is_due
        if self.cycle is not None:
            self.cycle.learn(value, miss)
            gain = self.cycle.fit.gain
        if not isnan(now.wall) and self.knobs.uses_clock:
            if self.day is not None:
                self.day.learn(value - self.offsets[0], miss)
                gain = max(gain, self.day.fit.gain)
            # The week waits for the day, or it would learn the day's shape too.
            is_due = self.day is None or self.day.fit.n_compared * self.day.pace > 1
            if self.week is not None and is_due:
                self.week.learn(value - self.offsets[0] - self.offsets[1], miss)
            if not self.gap:
                self._start_clocks(now, level)

        if self.knobs.finds_period:
            if not self.history.n_rows:
                self.first_row, self.last_row = now.row, now.row - 1
            for _ in range(min(now.row - self.last_row - 1, LONGEST_FILL)):
                self.history.add(self.last_value)
            self.history.add(value)
            self.last_row, self.last_value = now.row, value
            if self.history.n_rows >= self.search_at:
                self.search_at = self.history.n_rows + min(self.history.n_rows // 6, LONGEST_WAIT)
                self._search(now, level)

        cdef bint was_followed = self.is_followed
        self.is_followed = gain > (0.1 if was_followed else 0.9)
        return self.is_followed and not was_followed

    cdef void shift(self, double by) noexcept:
        """The reading has a new level, and keeps its rhythms."""
        if self.cycle is not None:
            self.cycle.shift(by)
        if self.day is not None:
            self.day.shift(by)
        if self.week is not None:
            self.week.shift(by)

    cdef int _start_clocks(self, const Moment* now, double level) except -1:
        """The bins suit the usual gap between readings, so that each cycle visits them all."""
        if now.time > self.last_time:
            self.gaps.append(now.time - self.last_time)
        self.last_time = now.time
        if len(self.gaps) >= FIRST_GAPS:
            self.gap, self.gaps = sorted(self.gaps)[FIRST_GAPS // 2], []
            if self.gap <= DAY / 2:
                self.day = new_profile(self.knobs, DAY, self.gap, DAY_BINS, now.wall, level)
            if self.gap <= WEEK / 2:
                self.week = new_profile(self.knobs, WEEK, self.gap, MOST_BINS, now.wall, level)
        return 0

    cdef int _search(self, const Moment* now, double level) except -1:
        cdef Repeat found = self.history.search(self.knobs.least_repeat)
        if not found.period or self._is_the_clocks(found.period, now):
            return 0
        if self.cycle is not None:
            if found.period == self.cycle.fit.period:
                return 0
            if self.cycle.fit.gain == 1 and found.period < (1 + SAME) * self.cycle.fit.period:
                return 0
        return self._adopt(found, now, level)

    cdef bint _is_the_clocks(self, double period, const Moment* now) noexcept:
        """Whether the day or the week has this period in hand."""
        if self.week is None:
            return False
        cdef double rows_apart = (now.row - self.first_row + 1.0) / self.history.n_rows
        cdef double days = period * self.gap / rows_apart / DAY
        if days > 0.5 + SAME:
            return fabs(days / max(1.0, floor(days + 0.5)) - 1) < 3 * SAME
        return self.day is not None and self.day.fit.gain > 0.5 and self.cycle is None

    cdef int _adopt(self, Repeat found, const Moment* now, double level) except -1:
        """Start a profile, and teach it the history in which its period was found."""
        cdef double values[KEPT]
        cdef Py_ssize_t i, n = self.history.unroll(found.scale, values)
        cdef long long stride = stride_of(found.scale)
        cdef long long row = now.row + 1 - self.history.n_rows % stride - n * stride
        cdef double value, offset, recent = level
        cdef Profile cycle = new_profile(self.knobs, found.period, 1, DAY_BINS, 0, level)
        for i in range(n * stride):
            value, offset = self.history.origin + values[i // stride], cycle.look(row + i)
            cycle.learn(value, value - offset - recent)
            recent += (value - offset - recent) / 32
        self.cycle = cycle
        return 0

    cdef dict record(self):
        return {
            "history": self.history.record(),
            "cycle": None if self.cycle is None else self.cycle.record(),
            "day": None if self.day is None else self.day.record(),
            "week": None if self.week is None else self.week.record(),
            "first_gaps": list(self.gaps),
            "gap": self.gap,
            "last_time": self.last_time,
            "last_value": self.last_value,
            "first_row": self.first_row,
            "last_row": self.last_row,
            "search_at": self.search_at,
            "is_followed": self.is_followed,
        }

    cdef int restore(self, fields) except -1:
        self.history.restore(fields.part("history"))
        self.cycle, self.day, self.week = [
            None if fields.is_none(name) else restore_profile(self.knobs, fields.part(name))
            for name in ("cycle", "day", "week")
        ]
        self.gaps = list(fields.value("first_gaps", list))
        if not all([type(gap) is float and gap > 0 for gap in self.gaps]):
            fields.refuse("first_gaps", "positive numbers")
        self.gap, self.last_time = fields.number("gap", 0), fields.number("last_time", nan=True)
        self.last_value, self.is_followed = fields.number("last_value"), fields.flag("is_followed")
        self.first_row, self.last_row = fields.integer("first_row"), fields.integer("last_row")
        self.search_at = fields.integer("search_at")
        return 0


cdef Rhythm new_rhythm(const Knobs* knobs):
    cdef Rhythm rhythm = Rhythm.__new__(Rhythm)
    rhythm.knobs, rhythm.history, rhythm.gaps = knobs, History.__new__(History), []
    rhythm.last_time, rhythm.search_at = NAN, FIRST_SEARCH
    return rhythm
