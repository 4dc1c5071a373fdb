"""One reading, judged against its own past. It counts by its own values, however seldom."""

cimport cython
from libc.math cimport NAN, copysign, expm1, fabs, frexp, isnan, ldexp, log1p, sqrt
from libc.string cimport memset

import numpy as np

from .peaks cimport (
    FIRST_BLOCKS,
    OFTEN,
    add_to_highest,
    add_to_sample,
    read_numbers,
    record_peaks,
    restore_peaks,
    thin_out,
    usual_peak,
)
from .rhythm cimport new_rhythm
from .trend cimport JUMP, ROUGH, VALUE, advance, follow, settle

cdef double LARGEST = 1e15  # units, so that single precision holds what is learned
cdef double ROUNDING = 1e-11  # a move this small beside the level is none
cdef double ROUTINE_MOVES = 40  # after which a move by the least step is no news
cdef double[6] STEP_RESPONSE = [0.8, 0.8, 0.3, 0.12, 0.03, 0.3]  # of each view, to one such move
cdef double MOST_RATIO = 1e4
cdef double DITHER = 0.06  # no rhythm is taken to repeat more exactly than this share of its swing
cdef double CALM_READINGS = 3  # back in range, after which a reading is no longer wrong
cdef double OVERDUE = 4  # usual gaps without a value, after which it is not either
cdef double SLOW_WRONG = 1.5  # usual peaks at which one value of a slow reading is wrong

NOTES = (
    ("lower than usual", "higher than usual"),
    ("a sudden fall", "a sudden rise"),
    ("a sudden fall", "a sudden rise"),
    ("lower than it has lately been", "higher than it has lately been"),
    ("lower than usual for a while", "higher than usual for a while"),
    ("smoother than usual", "rougher than usual"),
)


@cython.final
cdef class Reading(Witness):
    cdef void look(self, double value, const Moment* now) noexcept:
        """Weigh a value, or NaN. Nothing that was learned changes."""
        cdef Habit* habit = &self.habit
        cdef Py_ssize_t view
        cdef double size, move, common, squares = 0.0
        self.value, self.is_observed, self.calmed = value, not isnan(value), NAN
        self.is_heard, self.is_weighed, self.is_ignored = self.is_observed, False, False
        self.is_outside = False
        self.evidence = self.spike = self.strength = self.blame = 0.0
        if not self.is_observed:
            return
        value = copysign(log1p(fabs(value)), value) if self.is_log else value
        self.learned = self.calmed = value
        if habit.count < LAG:
            return
        self.unit = habit.unit or unit_of(value)
        self.learned = max(-LARGEST, min(LARGEST, value * (1 / self.unit)))

        size, self.grain = fabs(self.learned - habit.last_value), habit.grain
        if size > ROUNDING and not 0 < self.grain < size:
            self.grain = size
        self.rhythm.look(now)
        self.residual = self.learned - self.rhythm.offset
        if self.rhythm.swing:
            self.residual += DITHER * self.rhythm.swing * noise(now.row)
        self.next, self.level = self.trend, habit.level
        size = fabs(self.residual - habit.level)
        self.has_returned = self.has_former and (
            fabs(self.residual - habit.former) < min(size / 2, 1.5 * self._tail(VALUE, 1))
            and size > self._tail(VALUE, self.residual - habit.level)
        )
        if self.has_returned:
            self.level = habit.former
            settle(&self.next, habit.former)
            self.next.last = self.residual
        value = self.residual
        if self.rhythm.widening > 1:
            value = self.next.level128 + (value - self.next.level128) / self.rhythm.widening
        # SONARC learns common modes by itself, so only rare routines are taken out for it.
        common, size = self.rhythm.offset, self.knobs.common_swing * self.rhythm.swing
        if fabs(common) > size:
            common = size * size / common
        common -= habit.hidden - self.has_returned * self._hides(habit.level - self.level)
        self.views[<int>VALUE], self.calmed = value - self.level, (value + common) * self.unit
        advance(&self.next, value, self.views)

        self.is_weighed = self.n_blocks >= FIRST_BLOCKS
        for view in range(<int>VIEWS):
            move = self.views[view]
            if fabs(move) <= ROUNDING * (fabs(self.level) + 1):
                self.views[view] = size = 0.0
            elif self.grain == habit.grain:
                size = fabs(move) * self.scales[2 * view + (move > 0)]
            else:
                size = fabs(move) / self._tail(view, move)
            self.ratios[view] = min(size, MOST_RATIO)
        if self.direction or self.least_change:
            self._heed_options()
        if self.is_weighed:
            for view in range(<int>VIEWS):
                squares += self.ratios[view] * self.ratios[view]
            self.is_outside = self.ratios[<int>VALUE] > 1
            self.spike = min(self.ratios[<int>VALUE], 1.3 * self.ratios[<int>JUMP])
            self.evidence = sqrt(squares * (1.0 / <int>VIEWS))

    cdef inline double _tail(self, Py_ssize_t view, double move) noexcept:
        """A view's usual peak that way. If the reading seldom moves, a part of its least step."""
        cdef double known = min(self.habit.n_moves / ROUTINE_MOVES, 1.0) * STEP_RESPONSE[view]
        cdef double least = self.knobs.grain_share / (3 if view == ROUGH else 1)
        cdef double grain = sqrt(self.grain) if view == ROUGH else self.grain
        return max(self.tails[2 * view + (move > 0)], max(least, known) * grain)

    cdef inline double _hides(self, double move) noexcept:
        """SONARC restarts from too few rows to learn a slow reading's new level."""
        return move if self.habit.rows_apart > OVERDUE else 0.0

    cdef void _heed_options(self) noexcept:
        """A move counts if it is far enough, the right way, from the level or the last rows."""
        cdef Py_ssize_t view
        cdef double move, before, offset = self.rhythm.offset
        cdef bint matters = False
        for before in (self.level, self.next.level32):
            move = self.value - self._in_own_units(before + offset)
            matters |= fabs(move) >= self.least_change and move * self.direction >= 0
        if not matters:
            self.is_heard, self.is_weighed, self.calmed = False, False, NAN
            # Far the other way, it must leave no trace, or its return would be a move that counts.
            move = self.views[<int>VALUE] * self.direction
            self.is_ignored = move < 0 and self.ratios[<int>VALUE] > 1
        for view in range(<int>ROUGH):
            if self.views[view] * self.direction < 0:
                self.ratios[view] = 0.0

    cdef int take(self, const Moment* now, bint learn, bint may_hold) except -1:
        """Move on past the value looked at."""
        cdef double gap, share
        cdef bint is_new
        cdef Habit* habit = &self.habit
        if not self.is_observed:
            self.is_wrong &= now.row - habit.last_row <= OVERDUE * habit.rows_apart
            return 0
        if habit.count and now.row - habit.last_row != habit.rows_apart:
            gap = min(now.row - habit.last_row, 1e4)
            habit.rows_apart += (gap - habit.rows_apart) / min(habit.count, 16)
        habit.last_row = now.row
        if habit.count < LAG:
            if learn:
                self.recent[<Py_ssize_t>max(0.0, habit.count)] = self.learned
                habit.count += 1
                if habit.count >= LAG:
                    self._begin()
            return 0

        if self.has_returned:
            self.has_former = False
            self._move_to(habit.former)
        if not self.is_ignored:
            self.trend = self.next
        if self.is_blamed:
            self._note_wrongness(may_hold)
        if not learn:
            return 0
        self.recent[<size_t><long long>habit.count % LAG] = self.residual
        habit.count += 1
        if self.learned:
            habit.unit = self.unit
        is_new = self.grain != habit.grain
        if habit.n_moves < ROUTINE_MOVES and self.learned != habit.last_value:
            habit.n_moves, is_new = habit.n_moves + 1, True
        habit.last_value = self.learned
        if is_new:
            habit.grain = self.grain
            self._set_tails()
        if not self.is_wrong:
            habit.level_age, habit.lowest = habit.level_age + 1, min(habit.lowest, self.learned)
            share = 1 / self.knobs.level_rows
            follow(&habit.level, &habit.pull, self.residual, share, 1 / habit.level_age)
        if not self.is_ignored:
            self._learn_peaks()
        if self.rhythm.learn(now, self.learned, habit.level, self.residual - self.trend.level128):
            habit.level_age = 2 * LAG  # until now it has been chasing the rhythm
            self._relearn()
        return 0

    cdef void _note_wrongness(self, bint may_hold) noexcept:
        """Wrong is far both from its level and from where it was, as a drifting reading is not."""
        cdef Habit* habit = &self.habit
        cdef double away = self.views[<int>VALUE], tail = self._tail(VALUE, away)
        cdef double side = 1 if away > 0 else -1
        cdef double edge = max(side * habit.level, side * habit.before)
        cdef double smoothness = max(0.0, 1 - self._tail(JUMP, away) / tail) if tail else 0.0
        cdef double far = tail * (self.knobs.wrong + self.knobs.smooth_wrong * smoothness)
        cdef double lately = self.trend.mean3
        if habit.rows_apart > OVERDUE:  # the incident would be over before its next value came
            far, lately = SLOW_WRONG * tail, self.trend.last
        if self.is_heard:
            habit.fall, habit.rise = max(habit.fall, -away), max(habit.rise, away)
        cdef double near = max(tail, self.knobs.still_wrong * far)
        if self.is_weighed and side * self.trend.last - edge > near:
            habit.calm_readings = 0
            self.is_wrong |= may_hold and side * lately - edge > far
        elif self.is_wrong:
            habit.calm_readings += 1
            if habit.calm_readings >= CALM_READINGS:
                self.is_wrong = False
                if fabs(self.trend.last - habit.before) < tail:
                    # The means would remember the fault for hundreds of rows.
                    settle(&self.trend, habit.before)

    cdef int _begin(self) except -1:
        """Start from the median of the first values, so that a wild one does no harm."""
        cdef list first = self.recent
        cdef double size = median_size(first) or max(map(abs, first)), unit = unit_of(size)
        self.habit.unit = unit if size else 0.0
        first = [max(-LARGEST, min(LARGEST, <double>x / unit)) for x in first]
        self.recent = first
        cdef double level = sorted(first)[LAG // 2], pull = median_size([x - level for x in first])
        cdef Trend* trend = &self.trend
        self.habit.origin = self.habit.level = trend.last = level
        self.habit.level_age, self.habit.last_value = LAG, first[LAG - 1]
        self.habit.pull = trend.pull32 = trend.pull128 = trend.pull500 = pull
        trend.count = LAG
        trend.roughness = sqrt(median_size([b - a for a, b in zip(first, first[1:])]))
        settle(trend, level)
        return 0

    cdef void _learn_peaks(self) noexcept:
        """A wrong value is no usual peak, and a long fault counts only once among the highest."""
        cdef Habit* habit = &self.habit
        cdef Peaks* peaks
        cdef Py_ssize_t i
        for i in range(self.is_wrong, <int>VIEWS):
            peaks = &self.peaks[2 * i + (self.views[i] > 0)]
            peaks.peak = max(peaks.peak, <float>fabs(self.views[i]))
        habit.block_rows += self.knobs.own_pace if self.is_blamed else 1.0
        habit.block_age += 1
        if habit.block_rows < min(self.knobs.own_block, 8 + habit.block_age / 8):
            return
        for i in range(CHANNELS):
            peaks = &self.peaks[i]
            if self.is_wrong and i < 2:
                peaks.peak = max(peaks.peak, <float>usual_peak(peaks.sample, self.n_blocks, 0.5))
            add_to_sample(peaks.sample, self.n_blocks, peaks.peak, self.knobs.own_horizon)
            add_to_highest(peaks.highest, peaks.peak)
            peaks.peak = 0
        habit.block_rows = 0
        self.n_blocks += 1
        self._set_tails()

    cdef void _set_tails(self) noexcept:
        cdef const Knobs* knobs = self.knobs
        cdef double own[CHANNELS]
        cdef Py_ssize_t i
        self.grain = self.habit.grain
        for i in range(CHANNELS):
            own[i] = usual_peak(self.peaks[i].sample, self.n_blocks, knobs.own_share)
            own[i] = max(own[i], knobs.own_often * self.peaks[i].highest[OFTEN - 1])
            own[i] *= 1 + knobs.young_tail / max(1, self.n_blocks)
        for i in range(CHANNELS):
            self.tails[i] = max(own[i], knobs.other_side * own[i ^ 1])
            self.scales[i] = 1 / max(self._tail(i // 2, i % 2), 1e-30)

    cdef void _relearn(self) noexcept:
        """Its past peaks no longer say much, so let new ones soon prevail."""
        cdef Py_ssize_t i, j
        if self.n_blocks < FIRST_BLOCKS:
            return
        for i in range(CHANNELS):
            thin_out(self.peaks[i].sample, self.n_blocks)
            self.peaks[i].peak = 0
            for j in range(OFTEN):
                self.peaks[i].highest[j] = 0
        self.n_blocks = FIRST_BLOCKS
        self._set_tails()

    cdef void _move_to(self, double level) noexcept:
        self.rhythm.shift(level - self.habit.level)
        self.habit.hidden += self._hides(level - self.habit.level)
        self.habit.level = level

    cdef double order(self) noexcept:
        """1 if the value is nearer the last than an older one, or -1. Shuffled, 0 on average."""
        cdef size_t count = <long long>self.habit.count
        cdef double near = fabs(self.residual - self.recent[(count - 1) % LAG])
        cdef double far = fabs(self.residual - self.recent[count % LAG])
        return (near < far) - (near > far)

    cdef void write_state(self, float* state) noexcept:
        cdef const Trend* trend = &self.next if self.is_weighed else &self.trend
        cdef double origin = self.habit.origin
        state[0], state[1] = <float>(trend.last - origin), <float>(trend.mean3 - origin)
        state[2], state[3] = <float>(trend.mean8 - origin), <float>(trend.mean32 - origin)
        state[4] = <float>trend.step

    cdef double _in_own_units(self, double learned) noexcept:
        learned *= self.unit
        return copysign(expm1(min(fabs(learned), 700.0)), learned) if self.is_log else learned

    cdef (double, double) expected(self) noexcept:
        """The range at the moment looked at, or NaN."""
        if not self.is_observed or self.n_blocks < FIRST_BLOCKS or self.habit.count < LAG:
            return NAN, NAN
        cdef double centre = self.level + self.rhythm.offset, widening = self.rhythm.widening
        cdef double low = centre - self._tail(VALUE, -1) * widening
        cdef double high = centre + self._tail(VALUE, 1) * widening
        if self.habit.lowest >= 0:
            low = max(low, min(0.0, high))
        return self._in_own_units(low), self._in_own_units(high)

    cdef tuple cause(self):
        cdef Py_ssize_t view, worst = VALUE
        cdef double low, high
        low, high = self.expected()
        if self.value < low or self.value > high:
            return self.name, self.value, low, high, ""
        if self.is_weighed:
            worst = JUMP
            for view in range(<int>JUMP, <int>VIEWS):
                if self.ratios[view] > self.ratios[worst]:
                    worst = view
            if self.ratios[worst] > 0.8:
                return self.name, self.value, low, high, NOTES[worst][self.views[worst] > 0]
        note = "out of step with the other readings" if self.is_out_of_step else "an unusual course"
        return self.name, self.value, low, high, note

    cdef int stand_accused(self) except -1:
        cdef double away = self.views[<int>VALUE] if self.is_weighed else 0.0
        self.habit.before = self.trend.level128
        self.is_blamed, self.habit.fall, self.habit.rise = True, max(0.0, -away), max(0.0, away)
        return 0

    cdef object extent(self):
        return [self.habit.fall, self.habit.rise]

    cdef int pardon(self, object extent) except -1:
        fall, rise = extent
        self.habit.pardoned_fall = max(self.habit.pardoned_fall, <double>fall)
        self.habit.pardoned_rise = max(self.habit.pardoned_rise, <double>rise)
        return 0

    cdef bint is_pardoned(self, double margin) except -1:
        cdef Habit* habit = &self.habit
        cdef double fall = habit.pardoned_fall, rise = habit.pardoned_rise
        # The lesser of its two moves may also be plain noise.
        if habit.rise >= habit.fall:
            fall = max(fall, self.tails[0])
        else:
            rise = max(rise, self.tails[1])
        return habit.rise < margin * rise and habit.fall <= margin * fall

    cdef int accept(self) except -1:
        cdef double level = self.trend.mean8
        if self.is_wrong:
            if fabs(level - self.trend.last) > self.tails[1]:  # the means have not caught up
                level = self.trend.last
            self.has_former, self.habit.former = True, self.habit.level
            self.habit.level_age = 2 * LAG
            self._move_to(level)
            settle(&self.trend, level)
        else:
            self.trend.level32 = self.trend.level128 = self.trend.level500 = self.trend.mean32
            self.trend.roughness = sqrt(self.trend.step)
        self._relearn()
        if fabs(level) > LARGEST / 2:  # its unit no longer fits
            memset(&self.habit, 0, sizeof(Habit))
            self.rhythm, self.n_blocks, self.has_former = new_rhythm(self.knobs), 0, False
        return 0

    cdef dict record(self):
        cdef dict habit = self.habit
        return habit | record_peaks(self.peaks, CHANNELS) | {
            "trend": self.trend,
            "rhythm": self.rhythm.record(),
            "blocks": self.n_blocks,
            "recent": np.array(self.recent),
            "has_former": self.has_former,
            "is_wrong": self.is_wrong,
        }

    cdef int restore(self, fields) except -1:
        self.habit = read_numbers(fields, self.habit)
        fields.number("count", 0, 2**62)
        self.trend = read_numbers(fields.part("trend"), self.trend)
        self.rhythm.restore(fields.part("rhythm"))
        self.n_blocks, self.recent = fields.integer("blocks"), fields.array("recent", LAG).tolist()
        self.has_former, self.is_wrong = fields.flag("has_former"), fields.flag("is_wrong")
        restore_peaks(self.peaks, CHANNELS, fields)
        self._set_tails()
        return 0


cdef double median_size(list values) except -1:
    return sorted(map(abs, values))[len(values) // 2]


cdef inline double unit_of(double size) noexcept:
    cdef int exponent = 0
    frexp(size, &exponent)
    return ldexp(1.0, max(exponent, -1000))


cdef inline double noise(long long row) noexcept:
    """Even over (-1, 1), and the same for the same row."""
    cdef unsigned long long bits = <unsigned long long>row * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9ULL
    return <long long>(bits >> 11) * 2.0**-52 - 1


cdef Reading new_reading(const Knobs* knobs, name, bint is_log):
    cdef Reading reading = Reading.__new__(Reading)
    reading.knobs, reading.name, reading.is_log = knobs, name, is_log
    reading.rhythm = new_rhythm(knobs)
    return reading
