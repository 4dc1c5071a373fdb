"""One reading's features: several views of its deviations, each against its own past peaks."""

cimport cython
from libc.math cimport NAN, fabs, fabsf, isnan, sqrtf
from libc.string cimport memcpy, memset

from ..baseline.baseline cimport FIRST_VALUES, KEPT_ERRORS, ROUNDING, Level
from ..baseline.bits cimport octaves
from ..baseline.eras cimport Line
from ..floats cimport Floats
from .calm cimport keep_calm, magnify
from .envelope cimport STRETCH, STRETCHES, Envelope, accept_all, add_value, usual_extremes
from .loops cimport stand_views
from .machine cimport (
    accept_modes,
    cover_modes,
    is_machine,
    keep_modes,
    keep_near_home,
    move_home,
    span_of_modes,
)
from .peaks cimport EARLIER, RECORD, ROUTINE, USUAL
from .shifts cimport count_leap, hides_noise, is_overdue_to_shift, note_rest, only_shifts
from .stays cimport Stays, follow_stays, off_stay
from .swell cimport excuse_swell, follow_swell, is_calm, restart_swell
from .teeth cimport SAMPLE_VALUES, are_uneven, follow_teeth, last_tooth, note_step
from .turns cimport KNOWN_TURNS, are_timed, carry_levels, follow_turns, runs_freely, set_levels
from .views cimport (
    DWELL,
    HEIGHT,
    LATELY,
    LONG,
    MEAN_2,
    MEAN_8,
    MEAN_32,
    QUICK_ROUGH,
    RANGE,
    RAW,
    ROBUST_32,
    ROBUST_500,
    ROUGH,
    SCORED,
    SLOW,
    VALUE,
    Gauge,
    advance,
    bridge,
    rescale,
    tiny,
)
from .walk cimport follow_stride

from ..readings import CODES, is_unmistakable

FAR, SPIKY, MATURE, DRIFT, BY_CHANCE, CHANGED = 0.9, 1.3, 1000, 8, 4.5, 1
FORMER_VALUES, SWOLLEN = 24_000, 2
cdef float LASTING_VALUES = 16  # for which a view has been high, before it is a change
cdef double HOLE = 4  # usual gaps without a value
cdef double HEAVIEST = 8  # tail
cdef long long TURNS_CHECK = 4, TURNS_RETRY = 32  # stretches, while it is no machine
cdef long long FEWEST_EXCUSED = 20  # codes on end
cdef list unmistakable = [*filter(is_unmistakable, CODES)]
cdef Floats FAR_CODES = Floats(len(unmistakable))
FAR_CODES.assign(unmistakable)


cdef inline double reach(Peaks peaks, Py_ssize_t channel) noexcept nogil:
    return max(peaks.sizes[<int>RECORD][channel], peaks.sizes[<int>ROUTINE][channel])


cdef bint is_code(double value, Baseline baseline) noexcept nogil:
    """Whether it is what a logger writes for no reading, such as -9999. No range learns that."""
    cdef double expected = baseline.in_own_units(0.0) if baseline.state.n_values else max(value, 0)
    cdef Py_ssize_t i
    if value * expected < 0 or fabs(value) > 3 * fabs(expected):
        for i in range(FAR_CODES.size):
            if FAR_CODES.at[i] == value:
                return True
    return False


@cython.final
cdef class Reading:
    def __cinit__(self, name, bint is_log):
        self.name, self.baseline, self.peaks = name, Baseline(is_log), Peaks()

    cdef void look(self, double value, const Moment* now) noexcept nogil:
        """Weigh a value, or NaN. Nothing that was learned changes."""
        self.expect(value, now)
        self.place()
        self.view()
        self.stand()

    # A judge takes each of these four steps for all readings in turn, so that the processor can
    # work on several readings at once.

    cdef void expect(self, double value, const Moment* now) noexcept nogil:
        self.value = value
        self.is_judged = self.is_ignored = self.is_plain = self.is_code = False
        self.n_untied, self.has_overstayed, self.swollen_by = 0, False, 0.0
        if isnan(value):
            return
        self.baseline.look(value, now)
        self.is_code = fabs(value) >= 999 and is_code(value, self.baseline)
        if self.is_code and (self.n_codes < self.codes_excused or not self.peaks.past.n_blocks):
            self.value = NAN

    cdef void place(self) noexcept nogil:
        if not isnan(self.value):
            self.baseline.widen()
            self.is_judged = self.baseline.state.n_values >= FIRST_VALUES
        if self.is_judged:
            self.beyond = self.baseline.outside(self.baseline.error)
            self.beyond /= self.baseline.below + self.baseline.above

    cdef void view(self) noexcept nogil:
        if not self.is_judged:
            return
        cdef Level* state = &self.baseline.state
        cdef double u = self.baseline.deviation, step = fabs(self.baseline.value - state.latest)
        cdef Gauge gauge = Gauge(
            state.below + state.above, self.peaks.past.least, self.baseline.has_moved(),
            hides_noise(&self.shifts, step), self.is_held,
        )
        if not gauge.has_moved and 32 * fabs(u) < gauge.width:  # at rest, and the level has crept
            u = 0.0
        memcpy(&self.next, &self.course, sizeof(Course))
        rescale(&self.next, self.baseline.widening)
        if not (gauge.has_moved or self.baseline.rhythm.swing):  # only its level has taken a step
            self.next.last = u
        cdef double gap = self.baseline.gap()
        if self.baseline.tick - state.last_tick > HOLE * gap > 0 and self.beyond < FAR / 2:
            if self.is_smooth():
                bridge(&self.next, u, (self.baseline.tick - state.last_tick) / gap)
        advance(&self.next, u, gauge, self.views)
        self.views[<int>HEIGHT] = self.baseline.value - self.baseline.level
        self.views[<int>RANGE], self.views[<int>RAW] = u, self.baseline.error
        self.next.n_far = 0

    cdef void stand(self) noexcept nogil:
        if not self.is_judged:
            return
        if self.direction or self.least_change:
            self._heed_options()
        self.rank = stand_views(
            self.views, self.peaks.logs[<int>USUAL], self.peaks.logs[<int>RECORD], self.over_usual,
            self.over_record, self.next.runs,
        )
        # No view shows a drift, but the score should see it.
        if self.baseline.state.n_values % SLOW_CHECK == 0:
            if fabs(self.drift_ratio(ROBUST_500)) > DRIFT / 2:
                self.rank = max(self.rank, <float>-0.5)

    cdef double lately(self) noexcept nogil:
        return self.mean_error(MEAN_8)

    cdef double mean_error(self, int mean) noexcept nogil:
        """Of so many of its last values, with the one looked at."""
        return self.next.means[mean] * self.baseline.widening

    cdef double origin_level(self) noexcept nogil:
        return self.origin_calm.level + self.origin.moved

    cdef double drift_ratio(self, int mean) noexcept nogil:
        """How far one of its means is from its older past, in the wander of that past."""
        cdef double drift = self.baseline.drift() + self.next.means[mean]
        cdef double noise = 0.05 * self.baseline.state.spread + self.peaks.past.least
        return drift / (self.baseline.older.width + noise)

    cdef Change change(self) noexcept nogil:
        """Which slow view has for a while been furthest over all that it did earlier."""
        cdef Change found = Change(SLOW, -2, 0, 0)
        cdef float over, mark
        cdef Py_ssize_t v, c
        cdef int[4] slow_views = [LONG, SLOW, ROUGH, DWELL]
        for v in slow_views:
            if self.next.runs[v] >= LASTING_VALUES:
                c = v + VIEWS * (self.views[v] > 0)
                mark = max(self.peaks.logs[<int>EARLIER][c], self.peaks.logs[<int>ROUTINE][c])
                over = octaves(fabsf(self.views[v])) - mark
                if over > found.over:
                    mark -= self.peaks.logs[<int>USUAL][c]
                    found = Change(v, over, mark, self.next.runs[v])
        return found

    cdef Py_ssize_t leading_view(self) noexcept nogil:
        cdef Py_ssize_t v, lead = 0
        cdef Change change = self.change()
        if change.over > CHANGED and self.beyond <= 0:
            return change.view
        for v in range(<int>SCORED):
            if self.over_record[v] > self.over_record[lead]:
                lead = v
        return lead

    cdef double values_wrong(self) noexcept nogil:
        """For how many values the views that stand out have been above their usual peaks."""
        cdef Py_ssize_t v, lead = self.leading_view()
        cdef double n_values = 1
        cdef float* runs = self.next.runs
        if self.beyond > 0:  # a step began with its run of high values, whatever came before
            for v in range(1, min(<Py_ssize_t>runs[<int>VALUE], 4) + 1):
                if self.baseline.leapt(v - 1):
                    return v
        for v in range(<int>SCORED):
            if v == lead or self.over_record[v] > 0:
                n_values = max(n_values, runs[v])
        return n_values

    cdef bint mark_overstay(self) noexcept nogil:
        """Unless a day or a week knows when a long stay is due. Returns whether it is news."""
        self.has_overstayed = self.is_judged and not self.baseline.rhythm.is_by_clock()
        self.is_plain |= self.has_overstayed
        return self.has_overstayed and not self.is_held

    cdef void hasten_means(self) noexcept nogil:
        """While it is held. Left alone, its means would outlast the fault by hundreds of values."""
        cdef float* means = self.next.means
        cdef float* records = self.peaks.sizes[<int>RECORD]
        cdef float below = records[<int>LATELY], above = records[<int>LATELY + VIEWS]
        cdef Py_ssize_t i
        if self.beyond <= 0:
            means[<int>MEAN_8] = max(means[<int>MEAN_8], -self.baseline.state.below)
            means[<int>MEAN_8] = min(means[<int>MEAN_8], self.baseline.state.above)
        for i in range(<int>MEAN_32, <int>ROBUST_500):
            means[i] = max(means[<int>MEAN_8] - above, min(means[<int>MEAN_8] + below, means[i]))

    cdef int forget_echo(self) except -1:
        """Of a fault that is over, which its slow means would hold for long."""
        cdef double lately = self.baseline.median_error(KEPT_ERRORS) / self.baseline.widening
        cdef Py_ssize_t i
        for i in range(<int>MEAN_32, <int>ROBUST_500 + 1):
            self.next.means[i] = lately
        self.views[<int>SLOW] = lately
        return 0

    cdef void _heed_options(self) noexcept nogil:
        """A move counts if it is far enough, the right way, from the level or the last values."""
        cdef Py_ssize_t v
        cdef double before, move
        cdef bint counts = False
        for before in (0.0, self.course.means[<int>ROBUST_32] * self.baseline.widening):
            move = self.value - self.baseline.in_own_units(before)
            counts |= fabs(move) >= self.least_change and move * self.direction >= 0
        # Far the other way, it must leave no trace, or its return would be a move that counts.
        self.is_ignored = self.beyond > 0 and self.baseline.error * self.direction < 0
        self.is_judged = counts and not self.is_ignored
        for v in range(VIEWS):
            if self.views[v] * self.direction < 0 and v != ROUGH and v != QUICK_ROUGH:
                self.views[v] = 0

    cdef void count_codes(self) noexcept nogil:
        """A run of them that has ended without a page is a habit."""
        if not (self.is_code or self.is_held):
            self.excuse_codes(self.n_codes if self.peaks.past.n_blocks else 0)
        self.n_codes = (self.n_codes + 1) * self.is_code

    cdef void excuse_codes(self, long long n_values) noexcept nogil:
        self.codes_excused = max(self.codes_excused, 2 * n_values, FEWEST_EXCUSED)

    cdef bint take(self, const Moment* now, bint learn, long long wrong_for) except -1 nogil:
        """Move on past the value looked at. Returns whether the reading has started afresh."""
        cdef long long n_values = self.baseline.state.n_values
        if n_values < FIRST_VALUES and not learn:
            return False
        if learn and n_values and not (wrong_for or self.is_code):
            note_step(&self.teeth, self.baseline.step())
        self.shifts.stays.leap = 0
        if learn and n_values >= FIRST_VALUES and not self.is_code:
            self._follow_shifts()
        self.baseline.note()
        self.n_ignored = (self.n_ignored + 1) * self.is_ignored
        if n_values >= FIRST_VALUES and not self.is_ignored:
            memcpy(&self.course, &self.next, sizeof(Course))
        # Faults would make a rhythm look like a machine, unless that rhythm has seldom fitted.
        if 0 < 2 * wrong_for < n_values and self.baseline.rhythm.swing:
            self.turns.is_followed &= self.turns.n_turns >= KNOWN_TURNS // 2
        if self.turns.is_followed and not self.is_code:
            follow_turns(
                &self.turns, self.baseline.value, self.baseline.expected, learn and not wrong_for
            )
        if not learn or self.is_code:
            return False
        if add_value(&self.envelope, self.baseline.value):
            if self.baseline.may_be_season(STRETCH * STRETCHES):
                self.envelope.is_squeezed = [0, 0]
            if not wrong_for:
                follow_stride(self)
            carry_levels(&self.turns, self.baseline.state.slope * self.baseline.gap() * STRETCH)
            if not (wrong_for and are_timed(&self.turns)):
                self._review_turns()
        self._teach_baseline(now, n_values, wrong_for)
        if n_values % SAMPLE_VALUES == 0 and follow_teeth(&self.teeth, self.baseline.value):
            self._keep_tooth()
        if self.n_ignored >= KEPT_ERRORS:  # a lasting change for the better
            self.n_ignored = 0
            self.baseline.follow_turn(KEPT_ERRORS, self.course.mean_step, True)
            self.accept(KEPT_ERRORS, 1.0, NAN, 1.0)
        elif n_values >= FIRST_VALUES and not self.is_ignored:
            if wrong_for or not self.baseline.is_unpunctual():  # or all hours would allow for it
                self.peaks.note(self.views)
            if not wrong_for and self.peaks.count_value():
                self._follow_swell()
                self.end_block(False)
        if n_values + 1 in (FIRST_VALUES, 2 * FIRST_VALUES, 4 * FIRST_VALUES):
            return self._review_start()
        return False

    cdef void _follow_shifts(self) noexcept nogil:
        cdef double value = self.baseline.value, error = self.baseline.error
        cdef Stays* stays = &self.shifts.stays
        if self.beyond > FAR:  # after the repair, a fault's steps would still count against it
            self.turns.lows.too_short = self.turns.highs.too_short = 0
            if only_shifts(&self.shifts):
                memset(stays, 0, sizeof(Stays))
        follow_stays(stays, value, self.baseline.state.n_values, self.baseline.rhythm.swing != 0)
        if stays.leap:
            count_leap(&self.shifts, self.beyond <= 0, not self.baseline.rhythm.is_by_clock())
        if self.beyond <= 0:
            note_rest(&self.shifts, fabs(error), off_stay(stays, value))

    cdef void _follow_swell(self) noexcept nogil:
        cdef float* block = self.peaks.past.block
        follow_swell(
            &self.swell, self.course.mean_step, block[<int>RAW], block[<int>RAW + VIEWS],
            self.baseline.state.spread, self.baseline.rhythm.swing,
        )
        if is_calm(&self.swell):
            keep_calm(&self.calm, self.baseline, self.peaks, &self.course)
            self.baseline.rhythm.keep_calm()

    cdef int _teach_baseline(
        self, const Moment* now, long long n_values, long long wrong_for
    ) except -1 nogil:
        """When a rhythm comes or goes, the peaks so far are of other errors."""
        cdef long long period
        self._doubt_clock(wrong_for)
        if self.baseline.learn(now, wrong_for or self.n_ignored):
            period = <long long>min(self.baseline.rhythm.new_period, 1e9)
            self.renew_at = max(n_values + 2 * period, FIRST_VALUES)
            restart_swell(&self.swell)
            if self.baseline.rhythm.swing or not self.baseline.state.slope:
                self.origin.until = 0
            if n_values >= FIRST_VALUES:
                self.peaks.outdate(period if 2 * period > MATURE else min(n_values, 2 * MATURE))
                self.settle()
        elif self.renew_at == n_values > 0 and self.baseline.rhythm.swing:
            # A rhythm's first cycles were rough guesses.
            period = <long long>min(self.baseline.rhythm.shortest_period(), MATURE)
            self.peaks.outdate(min(n_values, max(period, MATURE // 5, n_values // 4)))
        if self.baseline.rhythm.lost[1]:
            self._cover_lost_rhythm()
        return 0

    cdef inline void _doubt_clock(self, long long wrong_for) noexcept nogil:
        """A period that has long held outlives one odd tooth, and the turns of a fault."""
        cdef bint is_free = self.turns.is_followed and runs_freely(&self.turns)
        cdef bint is_unclocked = are_uneven(&self.teeth)
        if (is_free or is_unclocked) and self.baseline.rhythm.has_proven_period():
            is_free, is_unclocked = is_free and (self.turns.has_slipped or not wrong_for), False
        self.baseline.rhythm.is_unclocked = is_unclocked
        self.baseline.rhythm.is_free = is_free or is_unclocked

    cdef bint _review_start(self) except -1 with gil:
        """Returns whether it began so badly that it has started afresh."""
        if not (self.is_held or self.baseline.rhythm.swing) and self.baseline.began_badly():
            self.baseline, self.peaks = Baseline(self.baseline.is_log), Peaks()
            memset(&self.course, 0, sizeof(Course))
            memset(&self.envelope, 0, sizeof(Envelope))
            memset(&self.turns, 0, sizeof(self.turns))
            memset(&self.teeth, 0, sizeof(self.teeth))
            memset(&self.swell, 0, sizeof(self.swell))
            self.origin.until = self.former_until = 0
            return True
        if self.baseline.state.n_values == FIRST_VALUES:
            self.peaks.past.n_values = FIRST_VALUES
            self.take_as_normal(2 * FIRST_VALUES, 1.0)
        return False

    cdef void _review_turns(self) noexcept nogil:
        cdef long long n = self.envelope.n_values // STRETCH
        cdef double bottom, top
        if self.turns.is_followed or n < STRETCHES or n % TURNS_CHECK == 0:
            bottom, top = usual_extremes(&self.envelope, 0, n, min(n // 12, 3))
            set_levels(&self.turns, bottom, top, n % TURNS_RETRY == 0)
            bottom = self.baseline.level - self.peaks.sizes[<int>RECORD][<int>HEIGHT]
            top = self.baseline.level + self.peaks.sizes[<int>RECORD][<int>HEIGHT + VIEWS]
            self.turns.is_normal |= bottom < self.turns.low and self.turns.high < top
            self.turns.is_by_clock = self.baseline.rhythm.is_by_clock()

    cdef void _keep_tooth(self) noexcept nogil:
        cdef (double, double) tooth = last_tooth(&self.teeth)
        if not (self.is_held or self.baseline.rhythm.swing):
            keep_modes(self, tooth[0], tooth[1])
            self.set_range()

    cdef void _cover_lost_rhythm(self) noexcept nogil:
        """What it explained must now lie in the range, or the level may be one never visited."""
        cdef double* lost = self.baseline.rhythm.lost
        cdef double noise = 3 * self.baseline.state.spread
        cdef int view
        cdef int[4] views = [VALUE, HEIGHT, RANGE, RAW]
        for view in views:
            self.peaks.stretch(view, noise - lost[0], noise + lost[1])
        restart_swell(&self.swell)
        self.set_range()

    cdef void end_block(self, bint at_once) noexcept nogil:
        cdef double least = self.baseline.least_move()
        if at_once:
            self.peaks.take_at_once(least)
        else:
            self.peaks.end_block(least)
        self._fit_range()
        move_home(self)
        keep_near_home(&self.baseline.state)

    cdef void set_range(self) noexcept nogil:
        self._fit_range()
        keep_near_home(&self.baseline.state)

    cdef void _fit_range(self) noexcept nogil:
        cdef Level* state = &self.baseline.state
        cdef double wander
        state.below, state.above = reach(self.peaks, RANGE), reach(self.peaks, RANGE + VIEWS)
        state.most_below, state.most_above = reach(self.peaks, RAW), reach(self.peaks, RAW + VIEWS)
        if not self.baseline.rhythm.swing:  # the misses of a rhythm that it has lost are no guide
            state.below = min(state.below, reach(self.peaks, HEIGHT))
            state.above = min(state.above, reach(self.peaks, HEIGHT + VIEWS))
        state.span = reach(self.peaks, HEIGHT) + reach(self.peaks, HEIGHT + VIEWS)
        self.tail = max(1.0, (state.below + state.above) / (1.5 * self.usual_width()))
        if state.below + state.above < state.grain:
            self.tail = HEAVIEST
            state.above = state.most_above = state.below = state.most_below = state.grain
        self.tail = min(self.tail, HEAVIEST)
        if (self.can_wander() or self.baseline.has_modes()) and not self.baseline.rhythm.swing:
            if self.baseline.has_modes():
                cover_modes(self)
            wander = min(self.baseline.older.width / 2, (state.below + state.above) / 8)
            state.below, state.most_below = state.below + wander, state.most_below + wander
            state.above, state.most_above = state.above + wander, state.most_above + wander
        # A count's level lies between its values, which must not be outside the range for that.
        cdef double least = state.grain / 4, spare = min(state.grain, state.spread) / 8
        state.below, state.above = max(state.below + spare, least), max(state.above + spare, least)
        state.most_below = max(state.most_below + spare, least)
        state.most_above = max(state.most_above + spare, least)

    cdef int take_as_normal(self, Py_ssize_t n_values, double stretch) except -1:
        """Go on from the level of the latest values, and take the later half as usual for it."""
        cdef Baseline baseline = self.baseline
        cdef Py_ssize_t back, i, n = max(1, min(n_values // 2, KEPT_ERRORS))
        cdef bint is_first = not self.peaks.past.n_blocks
        cdef Py_ssize_t n_level = n if is_first else min(n, 32)
        cdef float size = 0, step = 0, width = 0, moving = 0, error, move
        cdef float views[VIEWS]
        cdef double shift = baseline.median_error(n_level)
        if is_first:
            baseline.correct(shift)
            shift = 0.0
        baseline.move(shift, stretch, max(n_level, 8))
        if n < FIRST_VALUES // 2:
            self.settle()
            return 0
        for back in range(n):
            error = baseline.past_error(back)
            size, width = size + fabsf(error) / n, max(width, 2 * fabsf(error))
            move = fabs(error - baseline.past_error(min(back + 1, n - 1)))
            step, moving = step + move / n, moving + (move > ROUNDING) / (n - 1.0)
        if is_first:
            baseline.state.spread, self.course.age = size, n
            self.course.mean_step, self.course.mean_size, self.course.moving = step, size, moving
            self.course.usual_floor, self.course.usual_ceiling = -size, size
            self.peaks.past.least = ROUNDING
            for i in range(8):
                self.course.pulls[i] = size + tiny()
        elif step > SWOLLEN**2 * self.course.mean_step and size > SWOLLEN * baseline.state.spread:
            baseline.restart_spread(size, n)  # or its quiet hours would keep their narrow range
        if is_first or n >= KEPT_ERRORS // 2:
            self.course.roughness = sqrtf(step)
        self.settle()
        self.course.last = baseline.past_error(n - 1)
        cdef Gauge gauge = Gauge(width, self.peaks.past.least, False, False, False)
        for back in reversed(range(n)):
            error = baseline.past_error(back)
            gauge.has_moved = fabsf(error - self.course.last) > gauge.least
            advance(&self.course, error, gauge, views)
            views[<int>HEIGHT] = views[<int>RANGE] = views[<int>RAW] = error
            self.peaks.note(views)
        self.end_block(True)
        return 0

    cdef double accept(
        self, Py_ssize_t n_values, double stretch, double shift, double scale
    ) except? -1 with gil:
        """The same, unless `shift` tells the level. Keeps the way back, and returns the move.

        Its noise has grown by `scale`.
        """
        cdef Level* state = &self.baseline.state
        cdef double before = state.moved, age = state.age
        cdef bint was_machine = is_machine(self) and not self.baseline.rhythm.swing
        cdef double span = span_of_modes(self) * max(1.0, scale)
        cdef double height = state.level + self.baseline.median_error(min(n_values, 8) or 1)
        # Or its range would span the old levels and the new one, and hide a further step.
        state.modes_until *= max(state.lowest_mode - height, height - state.highest_mode) < span
        if scale > 1:
            magnify(self.baseline, self.peaks, &self.course, scale)
            self.set_range()
        if isnan(shift):
            self.take_as_normal(n_values, stretch)
            if stretch != 1:  # the rhythm now explains that much of the move
                self.baseline.move((1 - stretch) * self.baseline.rhythm.offset, 1.0, state.age)
        else:
            self.baseline.move(shift, stretch, n_values)
            self.settle()
        accept_all(&self.envelope)
        excuse_swell(&self.swell)
        memset(&self.turns, 0, sizeof(self.turns))
        if is_overdue_to_shift(&self.shifts, 1):
            memset(&self.shifts, 0, sizeof(self.shifts))
        cdef double outside = max(state.lowest_mode - state.level, state.level - state.highest_mode)
        state.modes_until *= outside < ROUNDING + self.course.mean_step
        if was_machine:
            accept_modes(self, n_values, span)
        cdef double moved = state.moved - before
        self.accepted += moved
        if state.n_values < self.former_until and 4 * fabs(moved) < fabs(self.former):
            self.former -= moved  # a small change leaves the way back from a large one
            self.former_growth = (1 + self.former_growth) / stretch - 1
        else:
            if 4 * fabs(self.former) < fabs(moved):  # beside this one, it had kept to its level
                age = state.n_values
            self.former, self.former_growth = -moved, 1 / stretch - 1
            self.former_until = state.n_values + <long long>min(age, FORMER_VALUES)
        return moved

    cdef void settle(self) noexcept nogil:
        """Go on as if the reading had long been as expected."""
        cdef Course* course = &self.course
        memset(course.means, 0, sizeof(course.means))
        memset(course.runs, 0, sizeof(course.runs))
        course.last = course.dwell = course.still = 0
        course.step = course.quick_step = course.roughness * course.roughness
        course.floor, course.ceiling = course.usual_floor, course.usual_ceiling

    cdef void resume(self) noexcept nogil:
        """Go on as if the reading had long been where it is now, which is inside its range."""
        cdef Course before = self.course
        cdef int i
        # SONARC has not seen where the trend took it meanwhile.
        self.baseline.state.moved += self.baseline.level - self.baseline.state.level
        self.settle()
        if self.baseline.is_constant():  # the faintest echo of the fault would be a record
            return
        self.course.last, self.course.means[<int>MEAN_2] = before.last, before.means[<int>MEAN_2]
        for i in range(<int>MEAN_8, <int>ROBUST_500 + 1):
            self.course.means[i] = before.means[<int>ROBUST_32] if self.is_smooth() else 0

    cdef (double, double) expected_range(self) noexcept nogil:
        """NaN while it is too young to have one."""
        if self.peaks.past.n_blocks:
            return self.baseline.range()
        return NAN, NAN

    cdef bint has_fallen_as_usual(self) noexcept nogil:
        """Whether it is a sawtooth, in its range, and still on its way back from a fall."""
        cdef double fallen = self.baseline.deviation - self.next.means[<int>ROBUST_500]
        return self.baseline.is_sawtooth() and self.beyond <= 0 < fallen * self.baseline.state.tooth

    cdef bint is_wanderer(self) noexcept nogil:
        """Of a smooth one: whether its level wanders more than it swings about that level."""
        return self.baseline.older.width > self.course.pulls[<int>MEAN_32]

    cdef bint can_wander(self) noexcept nogil:
        """It is smooth, or under its noise its level has always moved about."""
        cdef Line* older = &self.baseline.older
        return self.is_smooth() or (
            min(3 * older.step, older.wobble) > self.course.mean_step
            and not self.baseline.has_modes()
        )

    cdef bint is_smooth(self) noexcept nogil:
        return self.course.mean_step < 0.9 * self.course.pulls[<int>MEAN_32]

    cdef float beyond_mark(self, int mark, int view) noexcept nogil:
        """How far a view is outside its peaks, in widths of the range between them."""
        cdef float* sizes = self.peaks.sizes[mark]
        cdef float below = sizes[view], above = sizes[view + VIEWS]
        return max(self.views[view] - above, -self.views[view] - below) / (below + above)

    cdef float usual_width(self) noexcept nogil:
        cdef float* usual = self.peaks.sizes[<int>USUAL]
        return usual[<int>RANGE] + usual[<int>RANGE + VIEWS]

    cdef double order(self) noexcept nogil:
        """1 if the value is nearer the last than an older one, or -1. Shuffled, 0 on average."""
        if self.is_held or not self.is_judged:
            return 0
        cdef double near = fabs(self.baseline.error - self.baseline.past_error(0))
        cdef double far = fabs(self.baseline.error - self.baseline.past_error(15))
        # Equal values differ a little in their errors, as the level moves on.
        cdef double doubt = max(self.baseline.state.spread, self.baseline.state.grain) / 2
        return (near < far - doubt) - (near > far + doubt)
