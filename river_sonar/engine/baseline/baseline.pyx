"""What a reading is expected to be now, and within what range.

    expected = level + trend + rhythm
    range    = expected − below·widening  to  expected + above·widening

The widening is 1 for a reading with no rhythm. With one, it is how noisy the reading has been at
this height and time of day, beside its mean noise.
"""

cimport cython
from libc.math cimport copysign, expm1, fabs, frexp, isnan, ldexp, log1p
from libc.string cimport memset

from ..structs cimport Schema
from .bits cimport bits_of, clip
from .profile cimport Lesson
from .trend cimport add_to_eras, era_length, older_line, parting_tick, steady_slope

cdef double LEVEL_VALUES = 2500  # over which the level follows the reading
cdef double SPREAD_VALUES = 500  # and the spreads its misses
cdef double PULL = 3.0  # spreads by which one value can pull the level
cdef double NARROWEST = 1 / 16.0  # the least widening
cdef double TROUGH_KEPT = 1 - 1e-6  # at each value
cdef double WIDE_BIN = 1.5  # a time of day has its own spread once that is this many times usual
cdef double LARGEST = 1e25  # units, so that single precision holds what is learned
ROUNDING = 1e-11

cdef Level[1] one_level
cdef Level[:] level_view = one_level
cdef Schema LEVEL = Schema(level_view)
cdef Eras[1] one_past
cdef Eras[:] past_view = one_past
cdef Schema PAST = Schema(past_view)


@cython.final
cdef class Baseline:
    def __cinit__(self, bint is_log):
        self.is_log, self.rhythm, self.older = is_log, Rhythm(), older_line(&self.eras)
        self.state.certainty = 1.0

    cdef void look(self, double value, const Moment* now) noexcept:
        """Set `expected`, `widening`, `error` and `deviation`. Nothing that was learned changes."""
        cdef Level* state = &self.state
        cdef double spread, n
        if self.is_log:
            value = copysign(log1p(fabs(value)), value)
        self.unit = state.unit or unit_of(value)
        self.value = clip(value / self.unit, LARGEST)
        self.tick = now.time if state.is_timed else now.row
        if isnan(self.tick):
            self.tick = state.last_tick
        self.level = state.level + state.slope * (self.tick - state.tick)
        if not state.n_values:
            self.level = self.value
        self.rhythm.look(now)
        self.expected = self.level + self.rhythm.offset
        self.error = self.value - self.expected
        if fabs(self.error) <= ROUNDING * fabs(self.expected):
            self.error = 0.0
        self.widening = self.by_height = 1.0
        self.deviation = self.error
        spread = min(fabs(self.expected), self.rhythm.offset - state.trough)
        spread = max(spread, self.rhythm.swing * NARROWEST)
        self.height = (bits_of(spread) >> 22) & (HEIGHTS - 1)
        if self.rhythm.swing and state.spread:
            n = state.n_spreads[self.height]
            spread = (n * state.spreads[self.height] + 8 * state.spread) / (n + 8)
            spread = max(spread, min(state.grain / 2, state.spread), NARROWEST * state.spread)
            self.by_height = spread / state.spread
            spread = self.rhythm.spread / (WIDE_BIN * state.spread)
            self.widening = self.by_height * max(1.0, spread)
            self.deviation = self.error / self.widening
        spread = 3 * self.rhythm.spread * self.by_height
        self.below = min(state.below * self.widening, max(state.most_below, spread))
        self.above = min(state.above * self.widening, max(state.most_above, spread))

    cdef void note(self) noexcept:
        """Keep the error of the value looked at, whether or not it is learned."""
        cdef Level* state = &self.state
        state.errors[state.n_values & (KEPT_ERRORS - 1)] = self.error
        state.n_values += 1
        state.last_tick, state.latest = self.tick, self.value

    cdef bint learn(self, const Moment* now, long long wrong_for) except -1:
        """Take the value looked at. Returns whether a rhythm has just taken hold.

        A value of an incident, which has had `wrong_for` of them, can teach only the rhythm.
        """
        cdef Level* state = &self.state
        cdef Lesson lesson = Lesson(
            self.level, self.error, state.spread, self.by_height, wrong_for > 0
        )
        if state.n_values == 1:
            state.is_timed = not isnan(now.time)
            state.level = state.last_value = self.value
            state.tick = state.last_tick = self.tick = now.time if state.is_timed else now.row
        if self.value:
            state.unit = self.unit
        if not wrong_for:
            self._follow()
        if not self.rhythm.learn(now, &lesson, wrong_for):
            state.level += self.rhythm.shed
            return False
        state.level, state.tick, state.slope = self.rhythm.new_level, self.tick, 0.0
        state.age = max(<double>FIRST_VALUES, self.rhythm.new_period)
        if self.rhythm.new_period > era_length(&self.eras):  # or else they average it out
            self.move(0.0, 1.0, state.age)
        state.trough = 0.0
        state.spread_age = 1  # the old misses were mostly the rhythm
        memset(state.n_spreads, 0, sizeof(state.n_spreads))
        return True

    cdef void _follow(self) noexcept:
        cdef Level* state = &self.state
        cdef double step = fabs(self.value - state.last_value), share, certainty
        cdef double reach = max(state.below, state.above), miss = fabs(self.error)
        cdef double pull = self.deviation
        cdef Py_ssize_t i = self.height
        state.lowest, state.last_value = min(state.lowest, self.value), self.value
        if step > ROUNDING and not 0 < state.grain < step:
            state.grain = step
        state.age += 1
        if state.n_values > FIRST_VALUES:
            miss, pull = min(miss, reach * self.widening), clip(pull, PULL * state.spread)
        state.spread_age = min(state.spread_age + 1, SPREAD_VALUES)
        state.spread += (miss - state.spread) / state.spread_age
        if self.rhythm.swing:
            state.trough = min(state.trough * TROUGH_KEPT, self.rhythm.offset)
            state.n_spreads[i] = min(state.n_spreads[i] + 1, SPREAD_VALUES)
            state.spreads[i] += <float>(miss - state.spreads[i]) / state.n_spreads[i]
            # A quiet hour says more of the level than a noisy one.
            certainty = 1 / (self.widening * self.widening)
            state.certainty += (certainty - state.certainty) / min(state.age, LEVEL_VALUES)
            pull *= self.widening * min(certainty / state.certainty, 8.0)
        if state.n_values > FIRST_VALUES:
            share = max(1 / LEVEL_VALUES, 2 / (state.age + 2))
            state.level, state.tick = self.level + share * pull, self.tick
        step = self.level + clip(self.error, reach * self.widening)
        if state.n_values > FIRST_VALUES and add_to_eras(&self.eras, step, self.tick):
            # A young reading's slope may be the morning of its first day.
            if self.eras.doublings >= (1 if state.n_values > 1000 else 2):
                state.slope = steady_slope(&self.eras, self.eras.n_eras)
                self.eras.has_trend |= state.slope != 0
            self.older = older_line(&self.eras)

    cdef double past_error(self, long long back) noexcept:
        """0 is the latest."""
        return self.state.errors[(self.state.n_values - 1 - back) & (KEPT_ERRORS - 1)]

    cdef bint leapt(self, long long back) noexcept:
        """Whether a value was half a range from the one before. 0 is the one looked at."""
        cdef double error = self.past_error(back - 1) if back else self.error
        return 2 * fabs(error - self.past_error(back)) > self.below + self.above

    cdef double median_error(self, Py_ssize_t n) except? -1:
        """Of the latest `n` values."""
        ordered = sorted([self.past_error(back) for back in range(n)])
        return (ordered[(n - 1) // 2] + ordered[n // 2]) / 2

    cdef void move(self, double shift, double stretch, double age) noexcept:
        """Go on from a new level, which rests on `age` values, with the rhythms at a new size."""
        self.shift(shift, stretch)
        self.state.age = age
        memset(&self.eras, 0, sizeof(Eras))
        self.older = older_line(&self.eras)

    cdef void shift(self, double shift, double stretch) noexcept:
        cdef Py_ssize_t i
        self.state.level += shift
        for i in range(KEPT_ERRORS):
            self.state.errors[i] -= shift
        self.rhythm.move(shift, stretch)

    cdef bint has_moved(self) noexcept:
        return fabs(self.value - self.state.latest) > ROUNDING * fabs(self.value)

    cdef double drift(self) noexcept:
        """How far the level is from where the older half of its past was heading."""
        return self.level - self.older.level - self.older.slope * (self.tick - self.older.tick)

    cdef long long n_recorded(self) noexcept:
        """The values in its eras."""
        return self.eras.n_eras * era_length(&self.eras)

    cdef long long values_drifting(self) noexcept:
        cdef double since = self.tick - parting_tick(&self.eras)
        cdef double share = since / (self.tick - self.eras.ticks[0])
        return <long long>(share * self.n_recorded()) if 0 < share <= 1 else 0

    cdef double least_move(self) noexcept:
        """No rhythm or trend is taken to repeat more exactly than this."""
        cdef double gap = self.rhythm.pace.gap if self.state.is_timed else 1.0
        cdef double rounding = ROUNDING * (1 + fabs(self.state.level))
        return 0.02 * self.rhythm.swing + fabs(self.state.slope) * gap + rounding

    cdef double in_own_units(self, double error) noexcept:
        cdef double value = (self.expected + error) * self.unit
        return copysign(expm1(min(fabs(value), 700.0)), value) if self.is_log else value

    cdef (double, double) range(self) noexcept:
        """At the moment looked at, in the reading's own units."""
        cdef double low = self.in_own_units(-self.below)
        cdef double high = self.in_own_units(self.above)
        if not self.state.grain and self.below + self.above < 1e-9:  # a constant
            low = high = self.in_own_units(self.state.last_value - self.expected)
        return max(low, min(0.0, high)) if self.state.lowest >= 0 else low, high

    cdef dict record(self):
        parts = {"eras": PAST.record(&self.eras), "rhythm": self.rhythm.record()}
        return LEVEL.record(&self.state) | parts

    cdef int restore(self, fields) except -1:
        LEVEL.restore(&self.state, fields)
        PAST.restore(&self.eras, fields.part("eras"))
        self.older = older_line(&self.eras)
        return self.rhythm.restore(fields.part("rhythm"))


cdef inline double unit_of(double size) noexcept:
    cdef int exponent = 0
    frexp(size, &exponent)
    return ldexp(1.0, max(exponent, -1000))
