"""One reading's rhythms: the day, week and month of the wall clock, and a period that it finds."""

cimport cython
from libc.math cimport NAN, copysign, fabs, fabsf, floor, isnan, sqrt
from libc.stdint cimport int8_t
from libc.string cimport memmove, memset

from .bits cimport clip, fraction, lengthen, shorten
from .period cimport KEPT, LEAST_REPEAT, SCALES, add_sample, search, stride_of, unroll

include "month.pxi"

cdef double DAY = 86_400, WEEK = 7 * DAY
cdef double SUNDAY = 3 * DAY  # the first of 1970
cdef Py_ssize_t DAY_BINS = 288
cdef long long FIRST_SEARCH = 64, LONGEST_WAIT = 4096  # rows between searches for a period
cdef long long LONGEST_FILL = 64  # rows without a value that the history bridges by a guess
cdef double SURER = 0.2, SUREST = 0.9  # the autocorrelation asked of a period after false ones
cdef double SETTLED = 1000, WILDEST = 10  # after so many values, a fault counts for so many misses
cdef long long CHANCE_FAULTS = 8
cdef double SAME = 0.03  # periods this close are one

# Of a profile.
cdef double STEP = 0.2  # how far one cycle moves a bin
cdef double BELIEVED = 3.0  # spreads by which one cycle can pull it, so that a fault leaves no echo
cdef Py_ssize_t NEARBY = 24  # a job may be early or late by a cycle over this
cdef double SMOOTH_BINS = 96
cdef double FEWEST_VISITS = 12, JUDGED_CYCLES = 4, PROVEN_CYCLES = 8, LATE_CYCLES = 30
cdef double STILL = 1e-20  # a mean square of moves that is only rounding
cdef double DOUBT = 3.0  # standard errors taken off the slope, so that chance earns no trust
cdef double WEEK_DOUBT = 4.0  # all the hours of a day share its weather


cdef inline bint was_faults(const Bins* bins) noexcept nogil:
    """Whether a rhythm that has soon failed was far larger than all that the reading did before."""
    return bins.n_trusted < PROVEN_CYCLES and bins.swing > BELIEVED * bins.swing_before


cdef inline bint is_exact(const Bins* bins) noexcept nogil:
    """A found period that is short, or no whole number of rows, slips out of step in time."""
    return bins.period == floor(bins.period) and bins.period >= SMOOTH_BINS


@cython.final
cdef class Rhythm:
    def __cinit__(self):
        self.month, self.pace.last_time, self.pace.search_at = Month(), NAN, FIRST_SEARCH

    cdef void look(self, const Moment* now, bint as_sunday) noexcept nogil:
        cdef double in_week = SUNDAY + DAY * fraction(now.wall / DAY) if as_sunday else now.wall
        cdef double of_day = 0.0, of_week = 0.0
        self.spread = self.month_offset = self.cycle_offset = self.skipped = 0.0
        if self.cycle is not None:
            self.cycle_offset = self.cycle.consult(
                now.row + self.pace.n_lost + self._lost_rows(now), &self.spread
            )
        self.offset = self.cycle_offset
        if not isnan(now.wall):
            self.month_offset = self.month.look(now.wall)
            if self.day is not None:
                of_day = self.day.consult(now.wall, &self.spread)
            if self.week is not None:
                of_week = self.week.consult(in_week, &self.spread)
            # A quiet day has none of the noise that busy ones have left in the day's bins.
            if -4 * of_week > trusted_swing(self.day) > 0:
                of_day -= self.day.roughness()
            self.offset += of_day + of_week + self.month_offset
        else:  # a row that lacks its time is taken to have come just after the last
            self.offset += latest_mean(self.day) + latest_mean(self.week)

    cdef double cross_step(self, double error, bint has_time) noexcept nogil:
        """A step of a rhythm may fall anywhere in its bin, so either side will do.

        Moves the offset to the side that leaves the least of this error, and returns by how much.
        """
        cdef double[3] of_cycle = [0, 0, 0], of_day = [0, 0, 0], of_week = [0, 0, 0]
        cdef double cycle, day, week, best = 0.0, in_cycle = 0.0
        cdef bint is_at_step = sides(self.cycle, of_cycle)
        if has_time:
            is_at_step |= sides(self.day, of_day) | sides(self.week, of_week)
        if is_at_step:
            for cycle in of_cycle:
                for day in of_day:
                    for week in of_week:
                        if fabs(error - cycle - day - week) < fabs(error - best):
                            best, in_cycle = cycle + day + week, cycle
        self.offset, self.cycle_offset = self.offset + best, self.cycle_offset + in_cycle
        return best

    cdef double skip_first_fault(self, double error) noexcept nogil:
        """A bin that has seen only an incident may hold a job or a fault, so either will do.

        Moves the offset as `cross_step` does.
        """
        cdef double way = past_first_fault(self.day), of_week = past_first_fault(self.week)
        if fabs(error - way - of_week) < fabs(error - way):
            way += of_week
        way *= fabs(error - way) < fabs(error) / 2
        self.offset, self.skipped = self.offset + way, way
        return way

    cdef inline long long _lost_rows(self, const Moment* now) noexcept nogil:
        """Since its last value, going by the times. A found period runs on through them."""
        cdef Pace* pace = &self.pace
        cdef double over = now.time - pace.last_time - (now.row - pace.last_row) * pace.gap
        if not (pace.is_regular and over > pace.gap / 2):
            return 0
        return <long long>min(over / pace.gap + 0.5, 1e9)

    cdef bint learn(
        self, const Moment* now, const Lesson* lesson, long long wrong_for
    ) except -1 nogil:
        """Take the value of the moment looked at, after `wrong_for` others of an incident.

        Returns whether a rhythm has just taken hold, and then sets `new_level` and `new_period`.
        """
        cdef Pace* pace = &self.pace
        cdef bint is_new = False
        if not pace.n_values:
            pace.first_row, pace.last_row = now.row, now.row - 1
        cdef long long n_lost = self._lost_rows(now)
        pace.n_values, pace.n_lost, self.shed = pace.n_values + 1, pace.n_lost + n_lost, 0.0
        self.lost[0], self.lost[1], self.new_kind = 0.0, 0.0, NO_KIND
        self._count_faults(lesson, wrong_for)
        if not (isnan(now.wall) or now.is_holiday):
            if self._teach(self.day, lesson, pace.gap, wrong_for):
                is_new = True
            elif self._teach(self.week, lesson, pace.gap, wrong_for):
                is_new = True
            if wrong_for * pace.gap < 3 * DAY:
                self.month.learn(now.wall, self.month_offset, lesson)
            if not pace.gap:
                self._start_clocks(now, lesson.level)
        pace.last_time = now.time
        if not is_new and self.cycle is not None:
            is_new = self._teach(self.cycle, lesson, self.rows_apart(), wrong_for)
        elif is_new:
            self.history.n_rows, pace.search_at, pace.last_row = 0, FIRST_SEARCH, now.row
            self.history.sums = [0, 0, 0]
            return True

        if now.row + n_lost > pace.last_row + 1:
            self._bridge(now.row + n_lost - pace.last_row - 1, now.row + pace.n_lost, lesson.level)
        # Two huge faults would look like a period, and drown a real one.
        cdef double error = lesson.error
        if wrong_for and pace.n_values - wrong_for > max(SETTLED, wrong_for):
            error = clip(error, WILDEST * lesson.spread or fabs(error))
        pace.last_row, pace.last_value = now.row, lesson.level + error + self.cycle_offset
        add_sample(&self.history, pace.last_value)
        if not is_new and self.history.n_rows >= pace.search_at:
            pace.search_at = self.history.n_rows + min(self.history.n_rows // 6, LONGEST_WAIT)
            is_new = not self.is_free and self._search(now, lesson, wrong_for)
        return is_new

    cdef void _bridge(self, long long n_rows, long long end, double level) noexcept nogil:
        """Fill the history for rows without a value, so that a known period stays in step."""
        cdef long long row
        if trusted_swing(self.cycle) and n_rows <= KEPT * stride_of(SCALES - 1):
            for row in range(end - n_rows, end):
                add_sample(&self.history, level + self.cycle.look(row))
        else:
            for _ in range(min(n_rows, LONGEST_FILL)):
                add_sample(&self.history, self.pace.last_value)

    cdef inline bint _teach(
        self, Profile profile, const Lesson* lesson, double gap, long long wrong_for
    ) noexcept nogil:
        """An incident teaches one cycle, so that a job becomes routine and an outage does not.

        It teaches more only if the reading had been seen too briefly to show this rhythm.
        """
        if profile is None:
            return False
        cdef double period = profile.bins.period
        cdef bint is_known = (self.pace.n_values - wrong_for) * gap > 2 * period
        profile.bins.is_on_trial &= wrong_for > 0 or self.pace.n_values < profile.bins.trial_end
        if not profile.bins.is_trusted and (is_known or lesson.is_climb_sure):
            profile.bins.origin += lesson.climb  # a younger trend may be part of the cycle
        profile.bins.level_before += lesson.climb * lesson.is_climb_sure
        cdef bint is_in_doubt = profile.bins.is_on_trial or (profile is self.cycle and self.is_free)
        if is_in_doubt and is_known and profile is self.cycle and wrong_for * gap > period:
            # A short period would take in a far fault within a few cycles.
            is_in_doubt = fabs(lesson.error) < 2 * (profile.extent() + BELIEVED * lesson.spread)
        # The values before its page count too, or their bins would see it twice and believe it.
        if wrong_for * gap >= period - period / NEARBY and not is_in_doubt:
            if is_known or profile.bins.is_trusted:
                return False
        if not profile.learn(lesson, self.day, profile is self.week):
            return False
        self.shed, profile.shed = self.shed + profile.shed, 0.0
        if profile is self.cycle and self._is_chance(lesson):
            return self._review(profile, lesson, gap)
        if wrong_for and is_known and not (profile.bins.is_on_trial and profile.bins.trial_end):
            return False
        # One that has been judged for a whole cycle changes its standing slowly.
        if profile.bins.n_compared > profile.bins.n_bins > 64 and profile.bin & 7:
            return False
        return self._review(profile, lesson, gap)

    cdef bint _review(self, Profile profile, const Lesson* lesson, double gap) noexcept nogil:
        """Trust a profile or cease to. Returns whether that gives the reading a new level."""
        cdef bint is_new = False
        cdef bint is_worthy = profile.is_worth_trusting(lesson.is_wrong)
        is_worthy &= not (profile is self.cycle and self._is_chance(lesson))
        if is_worthy and not profile.bins.is_trusted:  # or the range would leave its modes out
            is_worthy = 2 * profile.extent() >= lesson.span and not self.is_unclocked
            if lesson.span and profile is not self.cycle:  # one change of mode may coincide
                is_worthy &= profile.bins.n_compared >= profile.bins.n_bins
        if not profile.bins.is_trusted and profile.bins.n_compared < 2 * profile.bins.n_bins:
            is_worthy &= self.pace.n_faults < CHANCE_FAULTS or not (
                self._may_be_faults(profile.bins.period / gap / 4)  # of many, two will coincide
            )
        if is_worthy != profile.bins.is_trusted:
            is_new = not profile.bins.is_trusted
            if is_new:
                self._begin_trial(profile, lesson, gap)
                self.new_kind = OF_WEEK if profile is self.week else OF_DAY
                if profile is self.cycle:
                    self.new_kind = OF_CYCLE
                if profile is self.week:
                    profile.add(self.day, -1)
                self.new_level, self.new_period = profile.trust(), profile.bins.period / gap
                # The others have been learning this rhythm too, so they begin again.
                if is_untrusted(self.cycle):
                    self.cycle.start_again(self.new_level)
                if is_untrusted(self.day):
                    self.day.start_again(self.new_level)
                if is_untrusted(self.week) and profile is self.day:
                    self.week.bins.n_compared = 0
                elif is_untrusted(self.week):
                    self.week.start_again(self.new_level)
            else:
                profile.bins.is_trusted, profile.bins.origin = False, lesson.level
                if profile.bins.is_on_trial or was_faults(&profile.bins):  # its level is false too
                    is_new, self.new_level, self.new_period = True, profile.bins.level_before, 0
                    profile.note_extremes(self.lost, profile.bins.swing_before)
                    profile.start_again(self.new_level)
                else:
                    profile.note_extremes(self.lost, profile.bins.swing)
                    if profile is self.week:
                        profile.add(self.day, 1)
                if profile is self.cycle:
                    self._drop_cycle()
        self._set_swing()
        return is_new

    cdef void _begin_trial(self, Profile profile, const Lesson* lesson, double gap) noexcept nogil:
        """A rhythm that comes after many cycles without it may be a passing episode."""
        cdef double cycle = profile.bins.period / gap, n_values = self.pace.n_values
        cdef bint is_late = n_values > LATE_CYCLES * cycle
        profile.bins.is_on_trial = lesson.is_wrong or is_late
        profile.bins.level_before = lesson.level
        profile.bins.swing_before = lesson.spread + self.swing
        profile.bins.trial_end = is_late * (n_values + JUDGED_CYCLES * cycle)

    cdef void _drop_cycle(self) noexcept with gil:
        """Its callers have only borrowed it, and must not touch it again."""
        self.cycle, self.pace.n_failed = None, self.pace.n_failed + 1
        if self.pace.n_failed > 2:  # it swings at its own pace, and each new period would blind it
            self.pace.search_at = self.history.n_rows + LONGEST_WAIT * (self.pace.n_failed - 2)**2

    cdef void move(self, double shift, double stretch) noexcept nogil:
        """The reading has a new level, and its rhythms a new size."""
        self.history.origin += shift
        move_profile(self.cycle, shift, stretch)
        move_profile(self.day, shift, stretch)
        move_profile(self.week, shift, stretch)
        self._set_swing()

    cdef void keep_calm(self) noexcept nogil:
        if trusted_swing(self.cycle):
            self.cycle.keep_calm()
        if trusted_swing(self.day):
            self.day.keep_calm()
        if trusted_swing(self.week):
            self.week.keep_calm()

    cdef void recall_calm(self) noexcept nogil:
        if trusted_swing(self.cycle):
            self.cycle.recall_calm(is_exact(&self.cycle.bins))
        if trusted_swing(self.day):
            self.day.recall_calm(True)
        if trusted_swing(self.week):
            self.week.recall_calm(True)
        self._set_swing()

    cdef void forget_climb(self, double level) noexcept nogil:
        """A trend has just been found, which the day's bins have been lagging behind."""
        if is_untrusted(self.day) and self.pace.n_values * self.pace.gap > 3 * DAY:
            self.day.start_again(level)

    cdef void try_day_again(self, double level) noexcept nogil:
        """If it is still not trusted, a fault may have spoilt one of the first days."""
        if is_untrusted(self.day) and self.day.bins.n_compared > 2.5 * self.day.bins.n_bins:
            self.day.start_again(level)

    cdef double new_offset(self, const Moment* now, double n_values_ago) noexcept nogil:
        """What the rhythm that has just taken hold would have expected then."""
        if self.new_kind == OF_CYCLE:
            return self.cycle.mean_at(now.row + self.pace.n_lost - n_values_ago * self.rows_apart())
        if self.new_kind == OF_DAY:
            return self.day.mean_at(now.wall - n_values_ago * self.pace.gap)
        if self.new_kind == OF_WEEK:
            return self.week.mean_at(now.wall - n_values_ago * self.pace.gap)
        return 0.0

    cdef void _set_swing(self) noexcept nogil:
        self.swing = trusted_swing(self.cycle) + trusted_swing(self.day) + trusted_swing(self.week)

    cdef bint is_by_clock(self) noexcept nogil:
        return trusted_swing(self.day) + trusted_swing(self.week) > 0

    cdef bint has_proven_period(self) noexcept nogil:
        return trusted_swing(self.cycle) and self.cycle.bins.n_trusted >= PROVEN_CYCLES

    cdef bint is_only_daily(self) noexcept nogil:
        return self.swing == trusted_swing(self.day) and not self.month_offset

    cdef double shortest_period(self) noexcept nogil:
        """In values, of the found period or else the day, or 0 if neither counts."""
        if trusted_swing(self.cycle):
            return self.cycle.bins.period / self.rows_apart()
        return DAY / self.pace.gap if trusted_swing(self.day) else 0.0

    cdef double rows_apart(self) noexcept nogil:
        return (self.pace.last_row - self.pace.first_row + 2.0) / self.pace.n_values

    cdef int _start_clocks(self, const Moment* now, double level) except -1 with gil:
        """The bins suit the usual gap between values, so that each cycle visits them all."""
        cdef Pace* pace = &self.pace
        if now.time > pace.last_time:
            pace.gaps[pace.n_gaps % FIRST_GAPS] = now.time - pace.last_time
            pace.n_gaps += 1
        if pace.n_gaps >= FIRST_GAPS:
            gaps = sorted(pace.gaps)
            pace.gap = gaps[FIRST_GAPS // 2]
            pace.is_regular = gaps[FIRST_GAPS - 2] - gaps[1] < pace.gap / 4
            if pace.gap <= DAY / 2:
                self.day = new_profile(DAY, pace.gap, DAY_BINS, now.wall, level)
            if pace.gap <= WEEK / 2:
                self.week = new_profile(WEEK, pace.gap, MOST_BINS, now.wall, level)
        return 0

    cdef bint _search(
        self, const Moment* now, const Lesson* lesson, long long wrong_for
    ) except -1 nogil:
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
        elif period < 0.8 * known and self.cycle.bins.is_trusted:
            return False  # the known one may hold several of these
        elif self._may_be_faults(period / rows_apart):
            if self.pace.n_faults < CHANCE_FAULTS or found.height < SUREST - SURER / 2:
                return False
        return self._try_period(found, is_same, now, lesson)

    cdef inline void _count_faults(self, const Lesson* lesson, long long wrong_for) noexcept nogil:
        cdef Pace* pace = &self.pace
        cdef long long since = pace.n_values - pace.last_wrong
        if not lesson.is_wrong:
            pace.n_strayed += 0 < lesson.span < 3 * fabs(lesson.error)
            return
        if since > SETTLED:
            pace.calm, pace.n_faults = since, 0
        cdef bint is_far = fabs(lesson.error) > SURPRISING * lesson.spread
        pace.n_misses += since > 1
        # One long fault does not disprove a period that has held.
        pace.n_missed += is_far and wrong_for < 2 * self.shortest_period()
        pace.n_faults, pace.last_wrong = pace.n_faults + (since > 1), pace.n_values
        pace.faulty *= 1 - min(1.0, since / SETTLED)
        pace.faulty += is_far / SETTLED

    cdef inline bint _is_chance(self, const Lesson* lesson) noexcept nogil:
        """Whether the found period was chance, as when a machine's modes took turns for a while."""
        cdef Pace* pace = &self.pace
        cdef double n_values = pace.n_values - pace.found_at
        if self.is_free:
            return True
        if lesson.span and n_values < PROVEN_CYCLES * self.shortest_period():
            return pace.n_misses >= 2 or 5 * pace.n_strayed > max(n_values, self.shortest_period())
        return pace.n_misses >= 3 and 5 * pace.n_missed > n_values

    cdef bint _may_be_faults(self, double n_values) noexcept nogil:
        """Faults can come at like gaps. A true period would have shown in the calm before."""
        cdef Pace* pace = &self.pace
        return (
            pace.n_values - pace.last_wrong < max(SETTLED, 2 * n_values)
            and 1.2 * n_values < pace.calm
        )

    cdef bint _try_period(
        self, Repeat found, bint is_same, const Moment* now, const Lesson* lesson
    ) except -1 with gil:
        """Teach a new profile the history in which its period was found."""
        cdef double values[KEPT]
        cdef Py_ssize_t i, n = unroll(&self.history, found.scale, values)
        cdef long long stride = stride_of(found.scale)
        cdef long long row = now.row + self.pace.n_lost + 1
        row -= self.history.n_rows % stride + n * stride
        cdef Lesson past = lesson[0]
        cdef Profile cycle = new_profile(found.period, 1, DAY_BINS, 0, lesson.level)
        past.is_wrong, past.widening, past.spread, past.skipped = False, 1.0, 0.0, 0.0
        for i in range(n):
            values[i] += (n - i - 0.5) * stride * lesson.climb / self.rows_apart()
        for i in range(n):
            past.spread += fabs(self.history.origin + values[i] - lesson.level) / n
        for i in range(n * stride):
            cycle.look(row + i)
            past.error = self.history.origin + values[i // stride] - lesson.level
            cycle.learn(&past, None, False)
        if not cycle.is_worth_trusting(lesson.is_wrong) or 2 * cycle.extent() < lesson.span:
            return False
        if trusted_swing(self.cycle) and not (
            cycle.miss_of(values, n, row, stride) < self.cycle.miss_of(values, n, row, stride)
        ):
            return False
        self.pace.n_failed += self.cycle is not None and not is_same
        cdef bint had_one = trusted_swing(self.cycle) > 0
        self.cycle, self.pace.found_at = cycle, self.pace.n_values
        self.pace.n_missed = self.pace.n_misses = self.pace.n_strayed = 0
        cdef bint is_new = self._review(cycle, lesson, self.rows_apart())
        if had_one:
            self.new_kind = NO_KIND
        return is_new


cdef inline double trusted_swing(Profile profile) noexcept nogil:
    return profile.bins.swing if profile is not None and profile.bins.is_trusted else 0.0


cdef inline bint is_untrusted(Profile profile) noexcept nogil:
    return profile is not None and not profile.bins.is_trusted


cdef void move_profile(Profile profile, double shift, double stretch) noexcept nogil:
    cdef Py_ssize_t i
    if profile is not None:
        # Until it has seen two cycles, the change may be a part of the cycle.
        profile.bins.origin += shift * (profile.bins.n_compared >= profile.bins.n_bins)
        if profile.bins.is_trusted and stretch != 1:
            profile.stretch(stretch)
        if profile.bins.is_trusted and shift:  # or a second such change would seem to be due
            for i in range(profile.bins.n_bins):
                if fabs(lengthen(profile.bins.surprises[i]) - shift) < fabs(shift) / 2:
                    profile.bins.surprises[i] = profile.bins.repeats[i] = 0


cdef inline double latest_mean(Profile profile) noexcept nogil:
    return profile.bins.means[profile.bins.visited] if trusted_swing(profile) else 0.0


cdef inline bint has_only_a_fault(Profile profile) noexcept nogil:
    return profile.bins.visits[profile.bin] == 1 and profile.bins.surprises[profile.bin] != 0


cdef double past_first_fault(Profile profile) noexcept nogil:
    """From such a bin to what the reading has just done in the one before, or 0."""
    if not (trusted_swing(profile) and has_only_a_fault(profile)):
        return 0.0
    cdef const Bins* bins = &profile.bins
    cdef Py_ssize_t before = (profile.bin or bins.n_bins) - 1
    if bins.visited == before:
        return bins.means[before] + bins.skipped / max(1, bins.n_values) - profile.shape
    return (bins.means[before] - profile.shape) * (bins.visits[before] > 1)


cdef bint sides(Profile profile, double* moves) noexcept nogil:
    """Whether a short bin is at a lone step. `moves` then gets the ways to its sides."""
    if not trusted_swing(profile) or profile.bins.n_bins < DAY_BINS or has_only_a_fault(profile):
        return False
    cdef const float* means = profile.bins.means
    cdef Py_ssize_t n = profile.bins.n_bins, i = n + profile.bin
    cdef double before = means[(i - 1) % n], after = means[(i + 1) % n]
    cdef double beside = fabs(means[(i - 2) % n] - before) + fabs(means[(i + 2) % n] - after)
    if fabs(after - before) <= max(4 * beside, profile.bins.swing / 2):
        return False
    moves[1], moves[2] = before - profile.shape, after - profile.shape
    return True


cdef inline double lesser_slope(double a, double b) noexcept nogil:
    """0 if they differ in sign. It has no branch, which noise would mislead."""
    return (copysign(0.5, a) + copysign(0.5, b)) * min(fabs(a), fabs(b))


cdef inline double own_spread(double variance, const Lesson* lesson) noexcept nogil:
    """The mean miss of one visit's values from their own mean."""
    return 0.8 * sqrt(max(0.0, variance)) / lesson.widening


@cython.final
cdef class Profile:
    """What a reading does at each point of one cycle, and whether that is worth trusting."""

    cdef inline double look(self, double moment) noexcept nogil:
        """How far from its level the reading should be, or 0 if the profile is not trusted."""
        cdef Bins* bins = &self.bins
        cdef double place = fraction((moment - bins.start) * self.per_period) * bins.n_bins
        cdef Py_ssize_t n = bins.n_bins, i = min(<Py_ssize_t>place, n - 1)
        cdef Py_ssize_t before = i - 1 if i else n - 1, after = i + 1 if i + 1 < n else 0
        self.bin, self.shape = i, bins.means[i]
        if not bins.is_trusted:
            return 0.0
        if not bins.visits[i]:
            self.shape = bins.means[bins.visited]
        else:
            # The lesser slope, so that a ramp is smooth and an edge stays sharp.
            self.shape += (place - i - 0.5) * lesser_slope(
                self.shape - bins.means[before], bins.means[after] - self.shape
            )
        return self.shape

    cdef inline double consult(self, double moment, double* spread) noexcept nogil:
        """`look`, and raise `spread` to the mean miss at that point of the cycle."""
        cdef double offset = self.look(moment)
        if self.bins.is_trusted:
            spread[0] = max(spread[0], lengthen(self.bins.spreads[self.bin]))
        return offset

    cdef inline bint learn(self, const Lesson* lesson, Profile day, bint is_week) noexcept nogil:
        """Take the value of the moment looked at. Returns whether it began a new visit.

        Until it is trusted, a week's means include the `day`, which each weekend pulls about.
        """
        cdef Bins* bins = &self.bins
        cdef double error = lesson.error
        cdef bint is_new = self.bin != bins.visited
        if is_new:
            self._end_visit(lesson)
            bins.visited = self.bin
        if not bins.is_trusted:
            if is_week and not bins.n_values:
                bins.base = self._mean_of(day, self.bin)
            error += lesson.level - bins.origin - self.shape + bins.base
        elif not bins.visits[self.bin]:
            error += self.shape - bins.means[self.bin]
        bins.error += error
        bins.miss += fabs(error)
        bins.squares += error * error
        bins.skipped += lesson.skipped
        bins.n_values += 1
        return is_new

    cdef double _mean_of(self, Profile finer, Py_ssize_t i) noexcept nogil:
        """What a profile with shorter bins expects over one of this one's."""
        if not trusted_swing(finer):
            return 0.0
        cdef double length = self.bins.period / self.bins.n_bins, total = 0.0
        cdef Py_ssize_t k, n = <Py_ssize_t>(length * finer.per_period * finer.bins.n_bins + 0.5)
        n = max(1, n)
        for k in range(n):
            total += finer.mean_at(self.bins.start + length * (i + (k + 0.5) / n))
        return total / n

    cdef double mean_at(self, double moment) noexcept nogil:
        cdef double place = fraction((moment - self.bins.start) * self.per_period)
        return self.bins.means[min(<Py_ssize_t>(place * self.bins.n_bins), self.bins.n_bins - 1)]

    cdef double roughness(self) noexcept nogil:
        """How far the bin looked at is from its neighbours, if it is little enough for noise."""
        cdef const float* means = self.bins.means
        cdef Py_ssize_t k, n = self.bins.n_bins
        cdef double off = self.shape
        if n < DAY_BINS // 2:
            return 0.0
        for k in range(n + self.bin - 3, n + self.bin + 4):
            off -= means[k % n] / 7
        return off if fabs(off) < self.bins.swing / 5 else 0.0

    cdef double miss_of(
        self, const double* values, Py_ssize_t n, long long first_row, long long stride
    ) noexcept nogil:
        """How much of a history it leaves unexplained, apart from the recent level."""
        cdef Py_ssize_t i, k
        cdef double left, before = 0.0, total = 0.0
        for i in range(n):
            left = values[i]
            for k in range(stride):
                self.look(first_row + i * stride + k)
                left -= self.bins.means[self.bin] / stride
            total += fabs(left - before) * (i > 0)
            before += (left - before) / (1 if i == 0 else 16)
        return total

    cdef void add(self, Profile finer, double times) noexcept nogil:
        cdef Py_ssize_t i
        self.bins.base = 0.0
        for i in range(self.bins.n_bins):
            if self.bins.visits[i]:
                self.bins.means[i] += <float>(times * self._mean_of(finer, i))

    cdef void _end_visit(self, const Lesson* lesson) noexcept nogil:
        """One visit moves a bin little. Two in a row that agree move it all the way."""
        cdef Bins* bins = &self.bins
        cdef Py_ssize_t i = bins.visited
        if not bins.n_values:
            return
        cdef double error = bins.error / bins.n_values
        cdef double miss = bins.miss / (bins.n_values * lesson.widening)
        cdef double visits = bins.visits[i], surprise = lengthen(bins.surprises[i])
        cdef double spread = lengthen(bins.spreads[i]), step = max(STEP, 1 / (visits + 1))
        cdef double usual = BELIEVED * lesson.spread * lesson.widening
        cdef double limit = max(usual, BELIEVED * spread * lesson.widening)
        cdef bint is_surprising = fabs(error) > usual
        cdef double variance = bins.squares / bins.n_values - error * error
        cdef double unexplained = fabs(error - bins.skipped / bins.n_values)
        bins.error = bins.miss = bins.squares = bins.skipped = bins.n_values = 0
        bins.visits[i], bins.surprises[i] = <uint8_t>min(visits + 1, 100), 0
        cdef bint agrees = 2 * fabs(error - surprise) < min(fabs(error), fabs(surprise))
        # A fault that was not there last time says nothing of a rhythm that has proved itself.
        # Nor does it of a young one, if it is larger than all of that.
        cdef bint is_fault = lesson.is_wrong and BELIEVED * fabs(surprise) <= fabs(error) and (
            (bins.is_trusted and visits > 2) or (is_surprising and fabs(error) > self.extent())
        )
        bins.repeats[i] = bins.repeats[i] + 1 if is_surprising and agrees else 0
        cdef bint is_proven = lesson.is_wrong and bins.is_trusted and bins.n_trusted > PROVEN_CYCLES
        if visits and not (is_fault or is_proven or (visits == 1 and surprise and is_surprising)):
            self._compare(bins.means[i] - bins.base + error, bins.means[i] - bins.base)

        if not visits:
            spread = own_spread(variance, lesson)
            if lesson.is_wrong:  # the next visit will tell, and until then either will do
                bins.surprises[i] = shorten(error)
        elif visits == 1 and surprise:
            step, spread = 1.0 if is_surprising else step, own_spread(variance, lesson)
            if unexplained > max(usual, bins.swing / 2 if bins.is_trusted else self.extent()):
                # Either of the two may have been a fault.
                bins.visits[i], bins.surprises[i] = 1, shorten(error)
        elif bins.repeats[i] > (bins.period <= DAY) + lesson.scatter:
            step, error = 1.0, (error + surprise) / 2
            spread = max(spread / 2, own_spread(variance, lesson))
            if lesson.scatter:  # they may have met here by chance, and then one visit undoes it
                bins.surprises[i] = shorten(-error)
        elif visits == 1 and not lesson.is_wrong:
            spread = miss * 0.7
        else:
            bins.surprises[i] = shorten(error) if is_surprising else 0
            error, miss = clip(error, limit), min(miss, 2 * limit / lesson.widening)
            spread += max(STEP, 1 / visits) * (miss - spread)
            if is_fault:
                return
        bins.means[i] += <float>(step * error)
        bins.spreads[i] = shorten(spread)
        if i == 0 and bins.is_trusted:
            self.shed, bins.n_trusted = self._centre(), bins.n_trusted + 1

    cdef void _compare(self, double reading, double shape) noexcept nogil:
        """Regress the reading's moves on the profile's, both apart from their recent levels."""
        cdef Bins* bins = &self.bins
        if not bins.n_compared:
            bins.reading, bins.shape, bins.move, bins.expected = reading, shape, 0.0, 0.0
        cdef double move = reading - bins.reading, expected = shape - bins.shape
        cdef double quick = min(0.25, max(2.0 / bins.n_bins, 1 / 32.0))
        cdef double usual = max(bins.moved, bins.alone)
        # A fault says nothing of the profile. A constant has no usual move to tell one by.
        cdef double most = 3 * fabs(expected) + 5 * sqrt(usual)
        cdef bint is_wild = bins.n_compared >= FEWEST_VISITS and fabs(move) > most
        is_wild &= 25 * usual > STILL
        move = clip(move, most) if is_wild else move
        bins.wild += (is_wild + STILL - bins.wild) / 32
        bins.reading += quick * move
        bins.shape += quick * expected
        move, expected = move - bins.move, expected - bins.expected  # a trend is no rhythm
        bins.move += quick * move
        bins.expected += quick * expected
        # Or the noise of single values would hide a smooth rhythm for many cycles.
        quick = 1.0 if bins.period == WEEK else min(1.0, SMOOTH_BINS / bins.n_bins)
        move = bins.smooth_move = bins.smooth_move + quick * (move - bins.smooth_move)
        expected = bins.smooth_expected + quick * (expected - bins.smooth_expected)
        bins.smooth_expected = expected
        bins.n_compared = min(bins.n_compared + 1, JUDGED_CYCLES * max(bins.n_bins, FEWEST_VISITS))
        cdef double share = 1 / bins.n_compared
        bins.together += (move * expected - bins.together) * share
        bins.alone += (expected * expected - bins.alone) * share
        bins.moved += (move * move - bins.moved) * share
        bins.lagged += ((move - expected) * bins.left - bins.lagged) * share
        bins.left = move - expected
        bins.middle += (shape - bins.middle) * share
        bins.variance += ((shape - bins.middle)**2 - bins.variance) * share
        bins.missed += (min((reading - shape)**2, 25 * bins.variance) - bins.missed) * share

    cdef bint is_worth_trusting(self, bint is_wrong) noexcept nogil:
        """Past a slope of a half, the profile explains more than it adds."""
        cdef Bins* bins = &self.bins
        if not (bins.alone > 0 and bins.n_compared >= FEWEST_VISITS):
            return bins.is_trusted
        cdef double slope = bins.together / bins.alone
        cdef double may_miss = 0.5 if bins.is_trusted else 0.25 * (not is_wrong)
        # Noise that lasts for hours swamps its moves, and yet no walk keeps coming back to it.
        if bins.period == DAY and bins.n_compared >= 2 * bins.n_bins > 2 * SMOOTH_BINS:
            # With no slope at all, it fits only the calm between bursts.
            if slope > 0.2 and bins.missed < bins.variance * may_miss:
                return True
        if bins.is_trusted:
            return slope > 0.4
        if fabs(bins.reading - bins.shape) > 3 * sqrt(bins.alone):
            return False  # it has not come back to where it was
        cdef double unexplained = max(0.0, bins.moved / bins.alone - slope * slope)
        if bins.n_compared < bins.n_bins / (2.0 if is_wrong else 4.0):
            return False
        if is_wrong and bins.n_compared < 2 * bins.n_bins:
            if unexplained > 0.1 * slope * slope or bins.wild > 0.25:
                return False  # it may be the fault that looks alike, until it has for two cycles
        # Visits that miss alike, as those of one operating mode do, count as fewer.
        cdef double left = max(bins.moved - 2 * bins.together + bins.alone, 1e-300)
        cdef double alike = max(0.0, min(0.9, bins.lagged / left))
        cdef double n_visits = bins.n_compared * (1 - alike) / (1 + alike)
        cdef double doubt = WEEK_DOUBT if bins.period == WEEK else DOUBT
        return slope - doubt * sqrt(unexplained / n_visits) > 0.55

    cdef double trust(self) noexcept nogil:
        """From now on the means are measured from the reading's level. Returns where that is."""
        cdef Bins* bins = &self.bins
        bins.is_trusted, bins.n_trusted = True, 0
        cdef double mean = self._centre()
        return bins.origin + mean + bins.reading - bins.shape

    cdef double _centre(self) noexcept nogil:
        """Make the mean of the means 0, or the level could wander off. Returns what it was."""
        cdef Bins* bins = &self.bins
        cdef Py_ssize_t i, n_known = 0
        cdef double mean = 0.0
        for i in range(bins.n_bins):
            n_known += bins.visits[i] > 0
            mean += bins.means[i]
        mean /= max(1, n_known)
        for i in range(bins.n_bins):
            if bins.visits[i]:
                bins.means[i] -= <float>mean
        bins.reading, bins.shape = bins.reading - mean, bins.shape - mean
        bins.middle -= mean
        self.set_swing()
        return mean

    cdef void start_again(self, double level) noexcept nogil:
        cdef Bins* bins = &self.bins
        cdef double period = bins.period, start = bins.start
        cdef long long n_bins = bins.n_bins
        memset(bins, 0, sizeof(Bins))
        bins.period, bins.start, bins.n_bins, bins.origin = period, start, n_bins, level

    cdef void stretch(self, double factor) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.bins.n_bins):
            self.bins.means[i] *= <float>factor
        self.set_swing()

    cdef void keep_calm(self) noexcept nogil:
        cdef Bins* bins = &self.bins
        cdef Py_ssize_t i
        cdef float most = 0
        cdef int16_t widest = 0
        for i in range(bins.n_bins):
            most, widest = max(most, fabsf(bins.means[i])), max(widest, bins.spreads[i])
        bins.calm_swing, bins.calm_unit = bins.swing, most / 127
        bins.calm_spreads, bins.calm_widest = self._sum_of_spreads(), lengthen(widest)
        for i in range(bins.n_bins):
            bins.calm[i] = <int8_t>(<int>(bins.means[i] / most * 127 + 128.5) - 128)

    cdef void recall_calm(self, bint is_in_step) noexcept nogil:
        cdef Bins* bins = &self.bins
        cdef Py_ssize_t i
        cdef double share = min(1.0, bins.calm_spreads / self._sum_of_spreads())
        if not bins.calm_swing:
            return
        for i in range(bins.n_bins):
            bins.spreads[i] = shorten(min(share * lengthen(bins.spreads[i]), bins.calm_widest))
            bins.surprises[i] = bins.repeats[i] = 0
            if is_in_step:
                bins.means[i] = bins.calm[i] * bins.calm_unit
        self.set_swing()
        self.stretch(bins.calm_swing / bins.swing)

    cdef double _sum_of_spreads(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total = STILL
        for i in range(self.bins.n_bins):
            total += lengthen(self.bins.spreads[i])
        return total

    cdef void keep_in_step(self, double error, double* lead) noexcept nogil:
        """While it learns nothing. `lead` sums over a cycle how far the reading is ahead."""
        cdef Bins* bins = &self.bins
        cdef Py_ssize_t k, i = self.bin, n = bins.n_bins
        cdef double squares = STILL
        if is_exact(bins):
            return
        if i == 0 and lead[0]:
            for k in range(1, n):
                squares += self._rise_across(k)**2
            bins.start -= clip(2 * lead[0] / squares, min(0.5, SAME * bins.period))
            lead[0] = 0.0
        if i:
            lead[0] += error * self._rise_across(i)

    cdef inline double _rise_across(self, Py_ssize_t i) noexcept nogil:
        return self.bins.means[(i + 1) % self.bins.n_bins] - self.bins.means[i - 1]

    cdef bint expects_nearby(self, double error) noexcept nogil:
        """Whether the value looked at would fit a moment a little earlier or later."""
        cdef Bins* bins = &self.bins
        cdef Py_ssize_t i, n = bins.n_bins, reach = n // NEARBY
        for i in range(n + self.bin - reach, n + self.bin + reach + 1):
            if 3 * fabs(self.shape + error - bins.means[i % n]) < fabs(error):
                return bins.is_trusted
        return False

    cdef double extent(self) noexcept nogil:
        """From its lowest mean to its highest."""
        cdef float low = self.bins.means[self.bins.visited], high = low
        cdef Py_ssize_t i
        for i in range(self.bins.n_bins):
            if self.bins.visits[i]:
                low, high = min(low, self.bins.means[i]), max(high, self.bins.means[i])
        return high - low

    cdef void note_extremes(self, double* extremes, double swing) noexcept nogil:
        """But for brief ones, which may be faults that came by chance at like intervals."""
        cdef Py_ssize_t i
        cdef double mean
        for i in range(self.bins.n_bins):
            mean = clip(self.bins.means[i], 2.5 * swing)
            extremes[0], extremes[1] = min(extremes[0], mean), max(extremes[1], mean)

    cdef void set_swing(self) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total = 0.0
        for i in range(self.bins.n_bins):
            total += fabs(self.bins.means[i])
        self.bins.swing = total / self.bins.n_bins

    def restored(self, fields):
        cdef Bins* bins = &self.bins
        if not (bins.visited < bins.n_bins <= MOST_BINS and bins.n_bins >= 2 and bins.period >= 1):
            fields.refuse("bins", f"from 2 to {MOST_BINS} bins over a period of 1 or more")
        self.per_period = 1 / bins.period


cdef Profile new_profile(double period, double gap, Py_ssize_t most_bins, double now, double level):
    """For values `gap` apart, of which one came `now`."""
    cdef Profile profile = Profile.__new__(Profile)
    profile.bins.n_bins = <long long>max(2.0, min(<double>most_bins, period / gap + 0.5))
    profile.bins.period, profile.per_period, profile.bins.origin = period, 1 / period, level
    # Bins begin at round times, but half a gap before a value, so that jitter moves none across.
    profile.bins.start = now - gap * floor(now / gap) - gap / 2
    return profile
