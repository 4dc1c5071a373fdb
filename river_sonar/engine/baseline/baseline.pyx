"""What a reading is expected to be now, and within what range.

    expected = level + trend + rhythm
    range    = expected − below·widening  to  expected + above·widening

The widening is 1 for a reading with no rhythm. With one, it is how noisy the reading has been at
this height and time of day, beside its mean noise.
"""

cimport cython
from libc.math cimport INFINITY, copysign, expm1, fabs, frexp, isnan, ldexp, log1p, sqrt
from libc.string cimport memset

from .bits cimport bits_of, clip
from .climb cimport UNTIMED_DAY, accept_shift, follow_climb
from .eras cimport (
    ERAS,
    FEWEST_ERAS,
    add_to_eras,
    bends_of,
    drop_era_under_way,
    era_length,
    last_era,
    lift_eras,
    older_line,
    parting_tick,
    steady_slope,
)
from .rest cimport MANIFOLD, REST_BINS, drop_lulls, follow_lulls, follow_rest, is_due, is_due_around
from .rhythm cimport Lesson

cdef double DAY = 86_400, SEASON = 28 * DAY
cdef double SEASON_SWINGS = 4  # times its daily rhythm, that the year may move its level
cdef double SURE_COUNT = 20  # of which chance never brings none
cdef long long EVEN_LULLS = 100  # which show how long they get
cdef double LEVEL_VALUES = 2500  # over which the level follows the reading
cdef double SPREAD_VALUES = 500  # and the spreads its misses
cdef double PULL = 3.0  # spreads by which one value can pull the level
cdef double FAR_MISS = 16  # and count for in the spread, so that far codes do not become its noise
cdef double NARROWEST = 1 / 64.0  # the least widening
cdef double WIDEST = 1e6  # or a spread that has died away would make it overflow
cdef double LOWEST = 1 / 16.0  # of the swing, under which all heights are one
cdef double TROUGH_KEPT = 1 - 1e-6  # at each value
cdef double WIDE_BIN = 1.5  # a time of day has its own spread once that is this many times usual
cdef double LARGEST = 1e25  # units, so that single precision holds what is learned
cdef double NEW_LEVEL = 128  # values, until which it is still being made exact
cdef Py_ssize_t CREEPING_ERAS = 4, ERA_SAMPLES = 64
cdef long long TURN = 10  # values, at least, in each of the three stretches that show a new pace
ROUNDING, SMALL_SHARE = 1e-11, 0.05


@cython.final
cdef class Baseline:
    def __cinit__(self, bint is_log):
        self.is_log, self.rhythm, self.older = is_log, Rhythm(), older_line(&self.eras)
        self.state.certainty = 1.0

    cdef void look(self, double value, const Moment* now) noexcept nogil:
        """Set `expected` and `error`. Nothing that was learned changes."""
        cdef double as_sunday
        if now.is_holiday:  # it is taken for its weekday or a Sunday, whichever fits better
            self._look_as(value, now, True)
            self.widen()
            as_sunday = fabs(self.deviation)
            self._look_as(value, now, False)
            self.widen()
            self._look_as(value, now, as_sunday < fabs(self.deviation))
        else:
            self._look_as(value, now, False)

    cdef void _look_as(self, double value, const Moment* now, bint is_sunday) noexcept nogil:
        cdef Level* state = &self.state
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
        self.rhythm.look(now, is_sunday)
        self.expected = self.level + self.rhythm.offset
        if fabs(self.value - self.expected) > PULL * state.spread and self.rhythm.swing:
            self.expected += self.rhythm.cross_step(self.value - self.expected, not isnan(now.wall))
            if not isnan(now.wall):
                self.expected += self.rhythm.skip_first_fault(self.value - self.expected)
        self.error = self.value - self.expected
        if fabs(self.error) <= ROUNDING * fabs(self.expected):
            self.error = 0.0
        self.unrested = self.error
        cdef double height = min(fabs(self.expected), self.rhythm.offset - state.trough)
        # The lowest heights have a place of their own, which stays put as the swing changes.
        self.height = 1 + (bits_of(height) >> 22) % (HEIGHTS - 1)
        self.height *= height > self.rhythm.swing * LOWEST
        self.rest_bin, self.is_resting = -1, False
        if self.rest.has_been_zero or not self.value:
            self._look_for_rest(now)

    cdef void _look_for_rest(self, const Moment* now) noexcept nogil:
        if isnan(now.wall) or self.rhythm.day is None or not self.rhythm.is_by_clock():
            return
        cdef Py_ssize_t n = min(self.rhythm.day.bins.n_bins, REST_BINS)
        self.rest_bin = self.rhythm.day.bin * n // self.rhythm.day.bins.n_bins
        cdef bint is_idle = is_due(&self.rest, self.rest_bin) and (  # and no weekly job is due
            fabs(self.expected) < 2 * LOWEST * self.rhythm.swing or self.rhythm.is_only_daily()
        )
        self.is_resting = is_idle and is_due_around(&self.rest, self.rest_bin, n)
        cdef bint is_impossible = self.expected < 0 <= self.state.lowest
        if self.is_resting or is_impossible or (is_idle and not self.value):
            self.expected, self.error = 0.0, self.value

    cdef void widen(self) noexcept nogil:
        """After `look`: set `widening`, `deviation` and the range."""
        cdef Level* state = &self.state
        cdef double spread, n
        self.widening = self.by_height = 1.0
        self.deviation = self.error
        if self.rhythm.swing and state.spread:
            n = state.n_spreads[self.height]
            spread = (n * state.spreads[self.height] + 8 * state.spread) / (n + 8)
            spread = max(spread, min(state.grain / 2, state.spread), NARROWEST * state.spread)
            # A rhythm that explains little may be chance, and so may its quiet hours.
            n = min(1.0, state.spread / self.rhythm.swing)
            self.by_height = max(min(spread / state.spread, WIDEST), n * n * min(1.0, 2 * n))
            spread = self.rhythm.spread / (WIDE_BIN * state.spread)
            self.widening = min(self.by_height * max(1.0, spread), WIDEST)
            self.deviation = self.error / self.widening
        spread = min(3 * self.rhythm.spread * self.by_height, state.span)
        self.below = min(state.below * self.widening, max(state.most_below, spread))
        self.above = min(state.above * self.widening, max(state.most_above, spread))
        if self.climb.is_uneven:  # it has gone its own way since the level last followed it
            spread = self.leeway(QUICK_VALUES + (self.tick - state.tick) / self.gap())
            self.below, self.above = max(self.below, spread), max(self.above, spread)
        if self.is_resting:
            spread = max(NARROWEST * self.rhythm.swing, 1.25 * state.grain)
            self.below, self.above = min(self.below, spread), min(self.above, spread)

    cdef bint learn(self, const Moment* now, long long wrong_for) except -1 nogil:
        """Take the value looked at. Returns whether a rhythm or a trend has just taken hold.

        A value of an incident, which has had `wrong_for` of them, can teach only the rhythm.
        """
        cdef Level* state = &self.state
        cdef bint may_be_morning = wrong_for and self._may_be_morning(wrong_for)
        cdef bint is_climb_sure = self.eras.sure_slope and not may_be_morning
        cdef Lesson lesson = Lesson(
            self.level, self.unrested + self.rhythm.skipped, self.rhythm.skipped, self._rise(),
            is_climb_sure, state.spread, self.by_height, wrong_for > 0,
            self.rhythm.scatter() if wrong_for else 0,
            (state.highest_mode - state.lowest_mode) * self.has_modes(),
        )
        if state.n_values == 1:
            state.is_timed = not isnan(now.time)
            state.level = state.last_value = self.value
            state.tick = state.last_tick = self.tick = now.time if state.is_timed else now.row
        if self.value:
            state.unit = self.unit
        cdef bint had_trend = self.eras.has_trend
        cdef Py_ssize_t last
        if self.rest_bin >= 0 and wrong_for * self.gap() < DAY:  # or an outage would be a rest
            follow_rest(&self.rest, self.rest_bin, self.value)
        if not wrong_for:
            self._follow()
            follow_lulls(&self.rest, self.value, max(0.0, self.expected))
        else:
            drop_lulls(&self.rest)
        if may_be_morning and self.climb.low < self.value < self.climb.high:
            self.rhythm.try_day_again(self.value)
        if not self.rhythm.learn(now, &lesson, wrong_for):
            state.level += self.rhythm.shed
            if fabs(self.rhythm.shed) > PULL * state.spread:  # a job has come or gone; no drift
                self._lift_past(self.rhythm.shed)
            if not self._take_up_climb(wrong_for):
                if had_trend or not self.eras.has_trend or self.rhythm.swing:
                    return False
                # It has been lagging, which was most of the old misses.
                last = last_era(&self.eras)
                state.level = self.eras.means[last]
                state.level += state.slope * (state.tick - self.eras.ticks[last])
            state.spread_age, self.rhythm.new_period = 1, LEVEL_VALUES
            self.rhythm.forget_climb(state.level + state.slope * (self.tick - state.tick))
            return True
        state.level, state.tick = self.rhythm.new_level, self.tick
        if self.eras.sure_slope and not is_climb_sure:
            self.eras.sure_slope = self.climb.slope = self.climb.is_uneven = 0
        state.slope = self.eras.sure_slope
        state.age = max(<double>FIRST_VALUES, self.rhythm.new_period)
        if self.rhythm.new_period > era_length(&self.eras):  # or else they average it out
            self._take_rhythm_from_past(now)
        state.trough = 0.0
        self.restart_spread(state.spread, 1)  # the old misses were mostly the rhythm
        return True

    cdef inline bint _may_be_morning(self, long long wrong_for) noexcept nogil:
        """Of a trend that had paged by the end of the first day."""
        return self.state.slope and (self.state.n_values - wrong_for) * self.gap() <= self._day()

    cdef void restart_spread(self, double spread, double age) noexcept nogil:
        self.state.spread, self.state.spread_age = spread, age
        memset(self.state.n_spreads, 0, sizeof(self.state.n_spreads))

    cdef void _take_rhythm_from_past(self, const Moment* now) noexcept nogil:
        """One has just taken hold. Without a past, a climb that began now would seem its trend."""
        cdef Eras* eras = &self.eras
        cdef Py_ssize_t i, k, n = min(eras.n_eras, ERAS)
        cdef double ago, offset, mean, squares, least = INFINITY, bends = bends_of(eras)
        for i in range(n):
            least = min(least, eras.variances[i])
        for i in range(n):
            mean = squares = 0.0
            for k in range(ERA_SAMPLES):
                ago = (self.tick - eras.ticks[i]) / self.gap()
                ago += ((k + 0.5) / ERA_SAMPLES - 0.5) * era_length(eras)
                offset = self.rhythm.new_offset(now, ago)
                mean += offset / ERA_SAMPLES
                squares += offset * offset / ERA_SAMPLES
            eras.means[i] -= mean
            eras.variances[i] = max(eras.variances[i] - squares + mean * mean, least)
        eras.least_width = 0.0
        drop_era_under_way(eras)
        if bends_of(eras) < max(bends / 2, n * self.state.spread**2):
            self._keep_only_sure_trend()
        else:  # it was held out of them, or was taken for a change
            self.forget_past()

    cdef bint _take_up_climb(self, long long wrong_for) noexcept nogil:
        """Returns whether its whole life has just shown a trend that the eras had missed."""
        cdef Level* state = &self.state
        cdef Growth* climb = &self.climb
        if self.is_sawtooth() or not self.gap():
            return False
        if not follow_climb(climb, self.value, self.tick, self._day(), state.spread, wrong_for):
            return False
        if fabs(state.slope - climb.slope) < 0.3 * fabs(climb.slope) and not wrong_for:
            return False
        state.level, state.tick, state.slope = climb.mean, climb.tick, climb.slope
        if state.moved or wrong_for:  # its eras have gaps, or have been moved for part of the climb
            self.forget_past()
        else:
            self._keep_only_sure_trend()
        return True

    cdef inline double _rise(self) noexcept nogil:
        """From one value to the next, if it has gone on for most of the reading's life."""
        if self.eras.sure_slope or self._eras_fill_its_life():
            return self.state.slope * self.gap()
        return 0.0

    cdef inline double _catch_up(self) noexcept nogil:
        """How far the level moves after an uneven climb, which never returns to a line."""
        cdef double n_values = max(1.0, (self.tick - self.state.tick) / self.gap())
        return min(1.0, n_values / QUICK_VALUES) * max(-self.below, min(self.error, self.above))

    cdef inline void _follow(self) noexcept nogil:
        cdef Level* state = &self.state
        cdef double step = fabs(self.value - state.last_value), share, certainty
        cdef double reach = max(state.below, state.above), miss = fabs(self.unrested)
        cdef double pull = self.unrested / self.widening
        cdef Py_ssize_t i = self.height
        if step > ROUNDING:
            if state.grain and fabs(self.value - state.value_before) > ROUNDING:
                step = min(step, fabs(self.value - state.value_before))  # as between two spikes
            state.grain, state.value_before = min(state.grain or step, step), state.last_value
        state.lowest, state.last_value = min(state.lowest, self.value), self.value
        state.age += 1
        if state.n_values > FIRST_VALUES:
            reach = min(reach, max(FAR_MISS * state.spread, state.grain))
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
            state.level = self.level + (self._catch_up() if self.climb.is_uneven else share * pull)
            state.tick = self.tick
            if state.age < NEW_LEVEL and self.older.n_values:  # which is no drift
                self._lift_past(state.level - self.level)
        step = self.level + clip(self.error, reach * self.widening)
        if state.n_values > FIRST_VALUES and add_to_eras(&self.eras, step, self.tick):
            self.eras.sure_slope = self.climb.slope
            # A young reading's slope may be the morning of its first day.
            if self.eras.doublings >= (1 if state.n_values > 1000 else 2):
                state.slope = steady_slope(&self.eras, self.eras.n_eras)
                if self.is_sawtooth():  # it will fall again
                    state.slope = 0.0
                self.eras.has_trend |= state.slope != 0
            self.older = older_line(&self.eras)

    cdef double past_error(self, long long back) noexcept nogil:
        """0 is the latest."""
        return self.state.errors[(self.state.n_values - 1 - back) & (KEPT_ERRORS - 1)]

    cdef bint leapt(self, long long back) noexcept nogil:
        """Whether a value was half a range from the one before. 0 is the one looked at."""
        cdef double error = self.past_error(back - 1) if back else self.error
        return 2 * fabs(error - self.past_error(back)) > self.below + self.above

    cdef double move_since(self, long long back) noexcept nogil:
        """From a past value to the one looked at, in widths of the range."""
        cdef double before = self.past_error(min(back, KEPT_ERRORS - 1))
        return fabs(self.error - before) / (self.below + self.above)

    cdef double sharpest_step(self, long long back) noexcept nogil:
        """Of the latest few, in mean steps of that time."""
        cdef double step, later = self.error, sharpest = 0.0, total = 1e-300
        cdef long long i, n = min(4 * back, KEPT_ERRORS)
        for i in range(n):
            step, later = fabs(later - self.past_error(i)), self.past_error(i)
            sharpest, total = max(sharpest, step * (i < back)), total + step
        return n * sharpest / total

    cdef double median_error(self, Py_ssize_t n) except? -1:
        """Of the latest `n` values."""
        ordered = sorted([self.past_error(back) for back in range(n)])
        return (ordered[(n - 1) // 2] + ordered[n // 2]) / 2

    cdef void move(self, double shift, double stretch, double age) noexcept nogil:
        """Go on from a new level, which rests on `age` values, with the rhythms at a new size.

        Its past moves with it, or a climb that began now would seem to be what it has always done.
        """
        self.shift(shift, stretch)
        self.state.age, self.state.moved = age, self.state.moved + shift
        if shift:
            memset(&self.rest, 0, sizeof(Rest))
        self._lead_past_to_level(shift)

    cdef void forget_past(self) noexcept nogil:
        memset(&self.eras, 0, sizeof(Eras))
        self._keep_only_sure_trend()

    cdef void _keep_only_sure_trend(self) noexcept nogil:
        self.eras.sure_slope = self.climb.slope
        self.eras.has_trend = self.eras.sure_slope != 0
        self.older = older_line(&self.eras)

    cdef void resume_past(self, const Eras* eras) noexcept nogil:
        """Go on with earlier eras, as if they had led to this level."""
        self.eras, self.older = eras[0], older_line(eras)
        self._lead_past_to_level(0.0)

    cdef void _lead_past_to_level(self, double shift) noexcept nogil:
        if self.older.n_values and not (self.state.slope or self.older.slope):
            shift = self.state.level - self.older.level  # with any drift that had led up to it
        self._lift_past(shift)

    cdef void _lift_past(self, double shift) noexcept nogil:
        lift_eras(&self.eras, shift)
        self.older = older_line(&self.eras)

    cdef void shift(self, double shift, double stretch) noexcept nogil:
        self.correct(shift)
        self.rhythm.move(shift, stretch)
        self.state.trough *= stretch
        if shift:
            accept_shift(&self.climb, shift)
            self.drop_home()

    cdef void correct(self, double shift) noexcept nogil:
        """Move only the level. The reading has not changed, so its rhythms keep what they saw."""
        cdef Py_ssize_t i
        self.state.level += shift
        for i in range(KEPT_ERRORS):
            self.state.errors[i] -= shift

    cdef void follow_turn(self, Py_ssize_t n_values, double noise, bint is_moving) noexcept nogil:
        """A change is accepted. If its values have been leaving the trend, take up their pace.

        Noise may hide that pace, if it `is_moving`. Either way, its past is no longer a guide.
        """
        cdef Py_ssize_t back, n = max(TURN, min(n_values, KEPT_ERRORS) // 3)
        cdef double earlier = 0, later = 0, leap = 0
        cdef Level* state = &self.state
        if self.climb.is_uneven:  # its latest pace says nothing of the next
            self.forget_past()
            return
        for back in range(n):
            earlier += (self.past_error(back + n) - self.past_error(back + 2 * n)) / n
            later += (self.past_error(back) - self.past_error(back + n)) / n
        for back in range(3 * n - 1):
            leap = max(leap, fabs(self.past_error(back) - self.past_error(back + 1)))
        # A step moves the means too, and before the fault was noticed it may be a small one.
        cdef bint is_step = leap > max(8 * noise * (n_values >= 3 * n), fabs(earlier + later) / 2)
        if state.slope * self.gap() and min(fabs(earlier), fabs(later)) > noise:
            if 0.5 < earlier / later < 2 and not is_step:
                state.level += state.slope * (state.last_tick - state.tick)
                state.tick, is_moving = state.last_tick, True
                state.slope += (earlier + later) / (2 * n * self.gap())
        if is_moving:
            memset(&self.climb, 0, sizeof(Growth))
            self.forget_past()

    cdef bint began_badly(self) noexcept nogil:
        """Whether its first values, which nothing judged, lie far from all that came after."""
        cdef Py_ssize_t back, n = self.state.n_values
        cdef double low = INFINITY, high = -INFINITY, error
        for back in range(n // 2):
            low, high = min(low, self.past_error(back)), max(high, self.past_error(back))
        cdef Py_ssize_t n_odd = 0
        cdef double leap = 0, furthest = 0
        for back in range(1, n):
            error = self.past_error(back)
            leap = max(leap, fabs(error - self.past_error(back - 1)))
            furthest = max(furthest, error - high, low - error)
        if leap < furthest / 4:  # a smooth course, such as the evening of a daily cycle
            return False
        for back in range(n - min(n // 2, FIRST_VALUES), n):
            error = self.past_error(back)
            if max(error - high, low - error) > 3 * (high - low):
                n_odd += 3 if back == n - 1 else <int>(high > low)
        return n_odd >= 3 and (high > low or furthest > SMALL_SHARE * fabs(self.level))

    cdef bint is_creeping(self, double way) noexcept nogil:
        """Whether each of the last few eras has gone on this way, and none in one step."""
        cdef const Eras* eras = &self.eras
        cdef Py_ssize_t i, n = min(eras.n_eras, ERAS)
        cdef double step, least = INFINITY, most = 0.0, total = 0.0
        for i in range(max(1, n - CREEPING_ERAS), n):
            step = (eras.means[i] - eras.means[i - 1]) * way
            least, most, total = min(least, step), max(most, step), total + step
        return least > 0 and most < 0.6 * total

    cdef double old_share(self, double drift) noexcept nogil:
        """How much of a drift the pace of the older half of its past explains, from 0 to 1."""
        cdef const Eras* eras = &self.eras
        if eras.n_eras < FEWEST_ERAS:
            return 0.0
        cdef Py_ssize_t last = max(1, min(eras.n_eras, ERAS) // 2 - 1)
        cdef double pace = (eras.means[last] - eras.means[0]) / (eras.ticks[last] - eras.ticks[0])
        cdef double share = (pace - self.older.slope) * (self.tick - self.older.tick) / drift
        return min(share, 1.0) if share > 0 else 0.0

    cdef bint has_dried_up(self) noexcept nogil:
        """Whether next to nothing has come for far longer than its rate or its rhythm explains."""
        if self.state.lowest < 0 or (self.value and MANIFOLD * self.value > self.expected):
            return False
        return self._is_long(&self.rest.trickle) or (
            not self.value and self._is_long(&self.rest.zeros)
        )

    cdef inline bint _is_long(self, const Lull* lull) noexcept nogil:
        cdef double least = SURE_COUNT * max(self.state.grain, self.state.spread)
        # Without a rhythm it must have come evenly, since bursts may part for any time.
        cdef bint is_even = lull.n_ended >= EVEN_LULLS and lull.most_missed < 0.8 * least
        least = max(least, self.state.value_before / 2)  # or next to nothing was expected
        return (is_even or self.rest_bin >= 0) and lull.missed > max(least, 3 * lull.most_missed)

    cdef bint has_seen_seasons(self) noexcept nogil:
        """Its trend may then be one of them, which will turn."""
        return self.rhythm.is_by_clock() and self.n_recorded() * self.gap() > SEASON

    cdef bint may_be_season(self, double n_values) noexcept nogil:
        """Of a change that has taken so long. What follows the day follows the year too."""
        return (
            n_values * self.gap() > SEASON and self.rhythm.is_by_clock()
            and self.has_strong_rhythm() and fabs(self.drift()) < SEASON_SWINGS * self.rhythm.swing
        )

    cdef bint drifts_by_season(self) noexcept nogil:
        return self.may_be_season(self.values_drifting() - era_length(&self.eras))

    cdef double drift(self) noexcept nogil:
        """How far the level is from where the older half of its past was heading."""
        return self.level - self.older.level - self.older.slope * (self.tick - self.older.tick)

    cdef void forget_drift(self) noexcept nogil:
        """As if its newer past had kept to the line of the older."""
        cdef Eras* eras = &self.eras
        cdef Line* older = &self.older
        cdef Py_ssize_t i, n = min(eras.n_eras, ERAS)
        cdef double line
        for i in range(n // 2, n):
            line = older.level + older.slope * (eras.ticks[i] - older.tick)
            eras.means[i] = line + clip(eras.means[i] - line, older.width / 2)
        drop_era_under_way(eras)
        self.state.slope = older.slope

    cdef long long n_recorded(self) noexcept nogil:
        """The values in its eras."""
        return self.eras.n_eras * era_length(&self.eras)

    cdef bint knows_its_pace(self) noexcept nogil:
        """From too long a time to be part of one day."""
        return self._eras_fill_its_life() and self.n_recorded() * self.gap() > 2 * self._day()

    cdef inline bint _eras_fill_its_life(self) noexcept nogil:
        return 2 * self.n_recorded() > self.state.n_values

    cdef inline double _day(self) noexcept nogil:
        """In ticks."""
        return DAY if self.state.is_timed else UNTIMED_DAY

    cdef long long values_drifting(self) noexcept nogil:
        cdef double since = self.tick - parting_tick(&self.eras)
        cdef double share = since / (self.tick - self.eras.ticks[0])
        return <long long>(share * self.n_recorded()) if 0 < share <= 1 else 0

    cdef double roam(self, double n_values) noexcept nogil:
        """The most that its older past lets one expect, between two means of so many values.

        Longer means than its eras may part as a random walk's do, and shorter ones as noise's.
        """
        cdef double ratio = n_values / era_length(&self.eras)
        if not self.older.n_values:
            return INFINITY
        return 4 * self.older.step * sqrt(max(ratio, 1 / ratio))

    cdef double usual_move(self, double n_values) noexcept nogil:
        """In so many values, of a random walk whose eras are as far apart as its older ones."""
        return self.older.step * sqrt(n_values / era_length(&self.eras))

    cdef double leeway(self, double n_values) noexcept nogil:
        """How far an uneven climb may get ahead of its pace or behind it, in so many values."""
        return 3 * self.climb.unevenness * sqrt(max(n_values * self.gap(), 0.0))

    cdef double least_move(self) noexcept nogil:
        """No rhythm or trend is taken to repeat more exactly than this."""
        cdef double rounding = ROUNDING * (1 + fabs(self.state.level))
        return 0.02 * self.rhythm.swing + fabs(self.state.slope) * self.gap() + rounding

    cdef bint is_constant(self) noexcept nogil:
        """Whether its range is one value. It stays so for a while after the first move."""
        return self.below + self.above < 1e-9

    cdef double in_own_units(self, double error) noexcept nogil:
        cdef double value = (self.expected + error) * self.unit
        return copysign(expm1(min(fabs(value), 700.0)), value) if self.is_log else value

    cdef (double, double) range(self) noexcept nogil:
        """At the moment looked at, in the reading's own units."""
        cdef double low = self.in_own_units(-self.below)
        cdef double high = self.in_own_units(self.above)
        if self.is_constant():
            low = self.expected if self.state.grain else self.state.last_value
            low = high = self.in_own_units(low - self.expected) if fabs(low) > ROUNDING else 0.0
        return max(low, min(0.0, high)) if self.state.lowest >= 0 else low, high

    def restored(self, fields):
        self.older = older_line(&self.eras)


cdef inline double unit_of(double size) noexcept nogil:
    cdef int exponent = 0
    frexp(size, &exponent)
    return ldexp(1.0, max(exponent, -1000))
