"""One reading's features: several views of its deviations, each against its own past peaks."""

cimport cython
from libc.math cimport INFINITY, fabs, fabsf, isnan, sqrtf
from libc.string cimport memset

from ..baseline.baseline cimport FIRST_VALUES, KEPT_ERRORS, Level
from ..baseline.bits cimport octaves
from ..baseline.peaks cimport EVER, RECORD, ROUTINE, USUAL, count_value, note_peaks
from ..dev cimport K
from ..structs cimport Schema
from .views cimport *

cdef double ROUNDING = 1e-11

cdef Course[1] one_course
cdef Course[:] course_view = one_course
cdef Schema COURSE = Schema(course_view)


cdef inline double reach(Peaks peaks, Py_ssize_t channel) noexcept:
    return max(peaks.sizes[<int>RECORD][channel], peaks.sizes[<int>ROUTINE][channel])


@cython.final
cdef class Reading:
    def __cinit__(self, name, bint is_log):
        self.name, self.baseline, self.peaks = name, Baseline(is_log), Peaks()

    cdef void look(self, double value, const Moment* now) noexcept:
        """Weigh a value, or NaN. Nothing that was learned changes."""
        cdef Baseline baseline = self.baseline
        cdef Peaks peaks = self.peaks
        cdef Py_ssize_t v
        cdef bint is_up
        cdef float size, low, high, total = 0, most = -99
        cdef double u, width
        self.value, self.is_judged, self.is_ignored = value, False, False
        self.is_plain = False
        if isnan(value):
            return
        baseline.look(value, now)
        if baseline.state.n_values < FIRST_VALUES:
            return
        u, width = baseline.deviation, baseline.state.below + baseline.state.above
        self.beyond = max(baseline.error - baseline.above, -baseline.error - baseline.below) / (baseline.below + baseline.above)
        self.next = self.course
        advance(&self.next, u, Scale(width, peaks.past.least, self.is_held), self.views)
        self.views[<int>HEIGHT] = baseline.value - baseline.level
        self.views[<int>RANGE], self.views[<int>RAW] = u, baseline.error
        self.is_judged = True
        if self.direction or self.least_change:
            self._heed_options()
        for v in range(VIEWS):
            size, is_up = octaves(fabsf(self.views[v])), self.views[v] > 0
            low, high = peaks.logs[<int>USUAL][v], peaks.logs[<int>USUAL][VIEWS + v]
            self.over_usual[v] = max(<float>-3, min(<float>6, size - (high if is_up else low)))
            low, high = peaks.logs[<int>RECORD][v], peaks.logs[<int>RECORD][VIEWS + v]
            self.over_record[v] = max(<float>-4, min(<float>4, size - (high if is_up else low)))
            self.next.runs[v] = (self.next.runs[v] + 1) * (self.over_usual[v] > 0)
        for v in range(<int>SCORED):
            total += max(<float>-1, self.over_usual[v]) + max(<float>-1.5, self.over_record[v])
            most = max(most, self.over_record[v])
        self.rank = total * <float>(1.0 / <int>SCORED) + most
        self.next.n_far = 0
        if self.beyond > 0.9 + K[5] and self.is_judged:
            self._weigh_plainness()

    cdef void _weigh_plainness(self) noexcept:
        cdef Baseline baseline = self.baseline
        cdef double n = self.peaks.past.n_values, width = baseline.below + baseline.above
        cdef double leap = fabs(baseline.deviation - self.course.means[<int>MEAN_8]) * baseline.widening / width
        cdef double far = (0.9 + K[5]) * (1 + (30 + K[18]) / n) * self.tail**(0.5 + K[19])
        cdef bint is_mature = n >= 1000 + K[31]
        if not baseline.state.grain and (fabs(baseline.error) < 0.05 * fabs(baseline.expected) or not is_mature):
            return
        if self.beyond > far and (self.course.n_far or leap > far or self.beyond > far * (3 + (1000 + K[20]) / n)):
            self.next.n_far = self.course.n_far + 1
            self.is_plain = self.next.n_far >= 3 + K[21] or (is_mature and self.tail < 1.3 + K[27] and self.beyond > (2.5 + K[22]) * far and baseline.state.grain > 0)

    cdef void _heed_options(self) noexcept:
        """A move counts if it is far enough, the right way, from the level or the last values."""
        cdef Baseline baseline = self.baseline
        cdef Py_ssize_t v
        cdef double before, move
        cdef bint counts = False
        for before in (0.0, self.course.means[<int>ROBUST_32] * baseline.widening):
            move = self.value - baseline.in_own_units(before)
            counts |= fabs(move) >= self.least_change and move * self.direction >= 0
        # Far the other way, it must leave no trace, or its return would be a move that counts.
        self.is_ignored = self.beyond > 0 and baseline.error * self.direction < 0
        self.is_judged = counts and not self.is_ignored
        for v in range(VIEWS):
            if self.views[v] * self.direction < 0 and v != ROUGH and v != QUICK_ROUGH:
                self.views[v] = 0

    cdef bint take(self, const Moment* now, bint learn, long long wrong_for) except -1:
        """Move on past the value looked at. Returns whether the reading has started afresh."""
        cdef Baseline baseline = self.baseline
        cdef long long n_values = baseline.state.n_values
        if n_values < FIRST_VALUES and not learn:
            return False
        baseline.note()
        self.n_ignored = (self.n_ignored + 1) * self.is_ignored
        if n_values >= FIRST_VALUES and not self.is_ignored:
            self.course = self.next
        if not learn:
            return False
        if baseline.learn(now, wrong_for) and n_values >= FIRST_VALUES:
            self.peaks.outdate(<long long>max(min(baseline.rhythm.new_period, 1e9), min(n_values, 2000)))
            self.settle()
        if self.n_ignored >= KEPT_ERRORS:  # a lasting change for the better
            self.n_ignored = 0
            self.take_as_normal(KEPT_ERRORS, 1.0)
        elif n_values >= FIRST_VALUES and not self.is_ignored:
            note_peaks(self.peaks, self.views)
            if not wrong_for and count_value(self.peaks):
                self.end_block(False)
        if n_values + 1 in (FIRST_VALUES, 2 * FIRST_VALUES, 4 * FIRST_VALUES):
            if not self.is_held and self._began_badly():
                self.baseline, self.peaks = Baseline(baseline.is_log), Peaks()
                memset(&self.course, 0, sizeof(Course))
                return True
            if n_values + 1 == FIRST_VALUES:
                self.peaks.past.n_values = FIRST_VALUES
                self.take_as_normal(2 * FIRST_VALUES, 1.0)
        return False

    cdef void end_block(self, bint at_once) noexcept:
        cdef double least = self.baseline.least_move() + ROUNDING * (1 + fabs(self.baseline.state.level))
        if at_once:
            self.peaks.take_at_once(least)
        else:
            self.peaks.end_block(least)
        self.set_range()

    cdef void set_range(self) noexcept:
        cdef Peaks peaks = self.peaks
        cdef Level* state = &self.baseline.state
        state.below, state.above = reach(peaks, RANGE), reach(peaks, RANGE + VIEWS)
        state.most_below, state.most_above = reach(peaks, RAW), reach(peaks, RAW + VIEWS)
        self.tail = max(1.0, (state.below + state.above) / (1.5 * self.usual_width()))
        if state.below + state.above < state.grain:
            self.tail = 8.0
            state.above = state.most_above = state.below = state.most_below = state.grain
        self.tail = min(self.tail, 8.0 + K[24])

    cdef bint _began_badly(self) noexcept:
        """Whether its first values, which nothing judged, lie far from all that came after."""
        cdef Baseline baseline = self.baseline
        cdef Py_ssize_t back, n = baseline.state.n_values
        cdef double low = INFINITY, high = -INFINITY, error
        for back in range(n // 2):
            low, high = min(low, baseline.past_error(back)), max(high, baseline.past_error(back))
        cdef Py_ssize_t n_odd = 0
        for back in range(n - min(n // 2, FIRST_VALUES), n):
            error = baseline.past_error(back)
            if max(error - high, low - error) > 3 * (high - low):
                n_odd += 3 if back == n - 1 else high > low
        return n_odd >= 3 and (high > low or max(error - high, low - error) > 0.05 * fabs(baseline.level))

    cdef int take_as_normal(self, Py_ssize_t n_values, double stretch) except -1:
        """Go on from the level of the latest values, and take the later half as usual for it."""
        cdef Baseline baseline = self.baseline
        cdef Py_ssize_t back, i, n = max(1, min(n_values // 2, KEPT_ERRORS))
        cdef bint is_first = not self.peaks.past.n_blocks
        cdef Py_ssize_t n_level = n if is_first else min(n, 32)
        cdef float size = 0, step = 0, width = 0, error
        cdef float views[VIEWS]
        cdef double shift = baseline.median_error(n_level)
        baseline.move(shift, stretch, max(n_level, 8))
        baseline.state.moved += 0.0 if is_first else shift
        if n < FIRST_VALUES // 2:
            self.settle()
            return 0
        for back in range(n):
            error = baseline.past_error(back)
            size, width = size + fabsf(error) / n, max(width, 2 * fabsf(error))
            step += fabs(error - baseline.past_error(min(back + 1, n - 1))) / n
        if is_first:
            baseline.state.spread, self.course.age = size, n
            self.course.mean_step, self.course.mean_size = step, size
            self.course.usual_floor, self.course.usual_ceiling = -size, size
            self.peaks.past.least = ROUNDING
            for i in range(8):
                self.course.pulls[i] = size + tiny()
        if is_first or n >= KEPT_ERRORS // 2:
            self.course.roughness = sqrtf(step)
        self.settle()
        self.course.last = baseline.past_error(n - 1)
        for back in reversed(range(n)):
            error = baseline.past_error(back)
            advance(&self.course, error, Scale(width, self.peaks.past.least, False), views)
            views[<int>HEIGHT] = views[<int>RANGE] = views[<int>RAW] = error
            note_peaks(self.peaks, views)
        self.end_block(True)
        return 0

    cdef void take_back_drift(self) noexcept:
        """Return the level to where its older past was heading."""
        cdef Baseline baseline = self.baseline
        cdef double drift = baseline.drift()
        cdef Py_ssize_t i
        baseline.move(-drift, 1.0, baseline.state.age)
        baseline.state.slope = 0.0
        for i in range(8):
            self.course.means[i] += drift
        self.course.last += drift

    cdef void settle(self) noexcept:
        """Go on as if the reading had long been as expected."""
        cdef Course* course = &self.course
        memset(course.means, 0, sizeof(course.means))
        memset(course.runs, 0, sizeof(course.runs))
        course.last = course.dwell = course.still = 0
        course.step = course.quick_step = course.roughness * course.roughness
        course.floor, course.ceiling = course.usual_floor, course.usual_ceiling

    cdef float usual_width(self) noexcept:
        cdef float* usual = self.peaks.sizes[<int>USUAL]
        return usual[<int>RANGE] + usual[<int>RANGE + VIEWS]

    cdef double order(self) noexcept:
        """1 if the value is nearer the last than an older one, or -1. Shuffled, 0 on average."""
        cdef double near = fabs(self.baseline.error - self.baseline.past_error(0))
        cdef double far = fabs(self.baseline.error - self.baseline.past_error(15))
        return (near < far) - (near > far)

    cdef dict record(self):
        return COURSE.record(&self.course) | {
            "baseline": self.baseline.record(),
            "peaks": self.peaks.record(),
            "n_ignored": self.n_ignored,
            "former": self.former,
            "former_until": self.former_until,
        }

    cdef int restore(self, fields) except -1:
        COURSE.restore(&self.course, fields)
        self.baseline.restore(fields.part("baseline"))
        self.n_ignored = fields.integer("n_ignored")
        self.former, self.former_until = fields.number("former"), fields.integer("former_until")
        self.peaks.restore(fields.part("peaks"))
        self.set_range()
        return 0
