"""All views of a row, each put on the scale of its own past peaks, make a strength and a score."""

cimport cython
from libc.math cimport atanh, exp, log, pow, sqrt
from libc.string cimport memset

from .peaks cimport (
    FIRST_BLOCKS,
    OFTEN,
    add_to_highest,
    add_to_sample,
    read_halves,
    read_numbers,
    read_singles,
    record_peaks,
    restore_peaks,
    to_halves,
    to_singles,
    usual_peak,
)
from .reading cimport Reading
from .trend cimport JUMP, ROUGH, SHORT, VALUE, VIEWS

cdef double FIRST_ROWS = 64  # in which the readings have no usual peaks yet
cdef double MOST_STRANGE = 20.0
cdef double LEAST_RATIO = 0.03
cdef double LEAST_SPAN = 0.01  # from a view's level to its usual peak
cdef double LEAST_OWN_SPAN = 0.25
cdef double USUAL_AVERAGE = 0.7  # the average's usual peak on most streams
cdef double FLOOR = 0.2  # below which a view's logarithm says little
cdef int[5] SCORED = [VALUE, JUMP, JUMP, SHORT, ROUGH]
cdef double ORDER_ROWS = 4000


@cython.final
cdef class Evidence:
    cdef void look(self, list readings, double state, double sonar) noexcept:
        """Weigh a row that the readings have looked at. Nothing that was learned changes."""
        cdef Course* course = &self.next
        self.next = self.course
        self._pool(readings)
        cdef double order = course.order - 3.5 / sqrt(course.n_ordered + 1)
        self.order = max(0.0, min(1.0, order / self.knobs.full_order))
        self.share = 1.0 if self.has_rhythm else min(1.0, 6 * self.order)
        self.strangeness = strangeness_of(sonar)
        cdef double strange = min(self.strangeness, MOST_STRANGE)
        cdef double pull = min(strange - course.lasting, 3.0)
        course.lasting += pull / self.knobs.lasting_rows
        course.quick += (strange - course.quick) / 3
        course.lasting = min(course.lasting, course.quick + 1)
        self.views[<int>STATE] = state
        self.views[<int>SONAR] = exp(strange / 2) - 1
        self.views[<int>LASTING] = exp(course.lasting / 2) - 1
        self.strength = self.views[<int>AVERAGE] = 0.0
        memset(self.ratios, 0, sizeof(self.ratios))
        if self.n_blocks >= FIRST_BLOCKS:
            self._weigh(readings)
        self.score = self._row_score()

    cdef void _pool(self, list readings) noexcept:
        """A mean of logarithms, so that one wild move does not drown many mild ones."""
        cdef double products[<int>VIEWS]
        cdef double pooling = self.knobs.pooling, worst = 0.0, spike = 0.0, order = 0.0, n = 0
        cdef Py_ssize_t view, since_logged = 0
        cdef Reading reading
        self.has_rhythm = False
        for view in range(<int>VIEWS):
            products[view], self.views[view] = 1.0, 0.0
        for item in readings:
            reading = <Reading>item
            if not reading.is_weighed:
                continue
            n, order, worst = n + 1, order + reading.order(), max(worst, reading.evidence)
            spike = max(spike, reading.spike)
            self.has_rhythm |= reading.rhythm.is_followed and reading.rhythm.day is not None
            for view in range(<int>VIEWS):
                products[view] *= 1 + pooling * reading.ratios[view] * reading.ratios[view]
            since_logged += 1
            if since_logged == 24:  # before a product can overflow
                since_logged = 0
                for view in range(<int>VIEWS):
                    self.views[view] += log(products[view])
                    products[view] = 1.0
        self.views[<int>WORST], self.views[<int>SPIKE] = worst, spike
        if not n:
            return
        for view in range(<int>VIEWS):
            if n > 1:
                products[view] = exp((self.views[view] + log(products[view])) / n)
            self.views[view] = sqrt((products[view] - 1) / pooling)
        self.next.n_ordered = min(self.next.n_ordered + 1, ORDER_ROWS)
        self.next.order += (order / n - self.next.order) / self.next.n_ordered

    cdef void _weigh(self, list readings) noexcept:
        cdef const Knobs* knobs = self.knobs
        cdef double* ratios = self.ratios
        cdef double root = 0.0, own_scale = self.scales[<int>WORST] / knobs.own_bar
        cdef double spike_scale = self.scales[<int>SPIKE] / knobs.spike_bar
        cdef Py_ssize_t view
        cdef Reading reading
        for view in range(<int>AVERAGE):
            ratios[view] = max(0.0, (self.views[view] - self.levels[view]) * self.scales[view])
            root += self.weights[view] * sqrt(max(LEAST_RATIO, min(knobs.most_ratio, ratios[view])))
        self.views[<int>AVERAGE] = root * root
        ratios[<int>AVERAGE] = root * root * self.scales[<int>AVERAGE]
        self.strength = max(
            ratios[<int>AVERAGE] / knobs.average_bar / (1 + knobs.shuffled_bar * (1 - self.order)),
            ratios[<int>WORST] / knobs.own_bar,
            ratios[<int>SPIKE] / knobs.spike_bar,
            ratios[<int>JUMP] / knobs.jump_bar,
            ratios[<int>LASTING] / (knobs.lasting_bar * (1 + self.next.wariness)),
        )
        for item in readings:
            reading = <Reading>item
            reading.strength = max(
                (reading.evidence - self.levels[<int>WORST]) * own_scale,
                (reading.spike - self.levels[<int>SPIKE]) * spike_scale,
            )

    cdef double _row_score(self) noexcept:
        """SONARC's own where the order of the rows says nothing, and otherwise all the evidence."""
        cdef const Knobs* knobs = self.knobs
        cdef Course* course = &self.next
        cdef double share = self.share
        if not share:
            return tempered(self.strangeness)
        cdef double product = 1 + knobs.scores_sonar * self.views[<int>SONAR] / FLOOR
        cdef Py_ssize_t view
        for view in SCORED:
            product *= 1 + self.views[view] / FLOOR
        cdef double now = knobs.plain_share * log(product) / 6
        now += (1 - knobs.plain_share) * log(1 + self.ratios[<int>AVERAGE] / FLOOR)
        course.faded += (now - course.faded) / knobs.score_rows
        now += knobs.score_memory * (course.faded - now)
        return (1 - share) * tempered(self.strangeness) + share * now * now

    cdef void take(self, bint learn, double pace, bint is_held) noexcept:
        """Move on past the row, which counts for `pace` rows. `is_held` is SONARC's hold-out."""
        cdef Course* course = &self.course
        cdef Py_ssize_t view
        cdef double value
        cdef Peaks* peaks
        if not learn:
            course.lasting, course.quick = self.next.lasting, self.next.quick
            course.faded = self.next.faded
            return
        self.course = self.next
        course.n_rows += 1
        course.wariness *= (course.wariness > 1e-3) * (1 - 1 / self.knobs.wary_rows)
        if course.n_rows < FIRST_ROWS:
            return
        for view in range(<int>JOINTS):
            value = self.views[view]
            if view == LASTING and is_held:
                # A long, mild fault must not become the usual peak, unless it has come often.
                self.held_peak, value = max(self.held_peak, <float>value), self.levels[view]
            self.peaks[view].peak = max(self.peaks[view].peak, <float>value)
            self.sums[view] += <float>(pace * value)
        course.block_rows += pace
        course.block_age += pace
        if course.block_rows < min(self.knobs.joint_block, 12 + course.block_age / 8):
            return
        for view in range(<int>JOINTS):
            peaks = &self.peaks[view]
            add_to_sample(peaks.sample, self.n_blocks, peaks.peak, self.knobs.joint_horizon)
            value = self.sums[view] / course.block_rows
            add_to_sample(self.means[view], self.n_blocks, value, self.knobs.joint_horizon)
            value = self.held_peak if view == LASTING and not is_held else 0.0
            add_to_highest(peaks.highest, max(<double>peaks.peak, value))
            peaks.peak = self.sums[view] = 0
        course.block_rows, self.held_peak = 0, self.held_peak * is_held  # a run counts once
        self.n_blocks += 1
        self._set_scales()

    cdef void _set_scales(self) noexcept:
        cdef const Knobs* knobs = self.knobs
        cdef Py_ssize_t view
        cdef double peak, level, often, span, spread, doubt
        cdef const float* sample
        for view in range(<int>AVERAGE):
            self.levels[view] = level = usual_peak(self.means[view], self.n_blocks, 0.5)
            sample = self.peaks[view].sample
            peak = usual_peak(sample, self.n_blocks, knobs.joint_share)
            often = knobs.joint_often * (self.peaks[view].highest[OFTEN - 1] - level)
            span = max(peak - level, often, LEAST_SPAN)
            if view in (WORST, SPIKE, LASTING):
                # Where peaks are all alike, as among many calm readings, less stands out.
                spread = peak - usual_peak(sample, self.n_blocks, 0.75)
                doubt = knobs.lasting_doubt if view == LASTING else knobs.tail_doubt
                span = max(span + doubt * (2 * spread - span), often, LEAST_SPAN)
                span = span if view == LASTING else max(span, LEAST_OWN_SPAN)
            self.scales[view] = 1 / span
        peak = usual_peak(self.peaks[<int>AVERAGE].sample, self.n_blocks, knobs.joint_share)
        peak = max(peak, USUAL_AVERAGE) if self.n_blocks < 2 * FIRST_BLOCKS else max(peak, 0.2)
        self.scales[<int>AVERAGE] = pow(USUAL_AVERAGE / peak, knobs.levelling) / USUAL_AVERAGE

    cdef double lifted_by(self, double lift) noexcept:
        """What a rise in the atanh of all SONARC's scores adds to the atanh of a typical row's."""
        cdef double usual = min(self.strangeness, 3.0)
        cdef double after = squashed(tempered(max(0.0, usual + 3 * lift)))
        return (1 - self.share) * (atanh(after) - atanh(squashed(tempered(usual))))

    cdef void note_end(self, bint is_accepted) noexcept:
        """An incident that ends with SONARC's score still high is a drift, which must not nag."""
        if is_accepted or self.ratios[<int>LASTING] > self.knobs.unreturned:
            self.course.wariness += self.knobs.wariness

    cdef void calm_down(self) noexcept:
        """The readings are back, or have been accepted, so what was lasting is over."""
        self.course.lasting = self.course.quick = 2 * log(1 + self.levels[<int>LASTING])

    cdef dict record(self):
        cdef dict course = self.course
        return course | record_peaks(self.peaks, JOINTS) | {
            "blocks": self.n_blocks,
            "past_means": to_halves(&self.means[0][0], JOINTS * SAMPLE),
            "block_sums": to_singles(self.sums, JOINTS),
            "held_peak": self.held_peak,
        }

    cdef int restore(self, fields) except -1:
        self.course = read_numbers(fields, self.course)
        self.n_blocks, self.held_peak = fields.integer("blocks"), fields.number("held_peak", 0)
        restore_peaks(self.peaks, JOINTS, fields)
        read_halves(&self.means[0][0], JOINTS * SAMPLE, fields, "past_means")
        read_singles(self.sums, JOINTS, fields, "block_sums")
        self._set_scales()
        return 0


cdef Evidence new_evidence(const Knobs* knobs):
    cdef Evidence evidence = Evidence.__new__(Evidence)
    weights = [
        knobs.value_weight, knobs.jump_weight, knobs.short_weight, knobs.medium_weight,
        knobs.long_weight, knobs.rough_weight, knobs.worst_weight, knobs.state_weight,
        knobs.sonar_weight, knobs.lasting_weight, 0.0,
    ]
    total = sum(weights) or 1.0
    evidence.knobs, evidence.weights = knobs, [weight / total for weight in weights]
    evidence._set_scales()
    return evidence
