"""Each feature's centre and scale, learned a block at a time and hard for one reading to move."""

cdef double FAR = 50.0  # standard deviations past which a reading may be "far outside all seen"
cdef double USUAL = 3.0  # half the width of the usual range, in standard deviations
cdef double MOVED = 9.0  # a restart re-centres features that moved by this many of them
cdef double ROUNDING = 2.0**-44  # relative differences under this are arithmetic noise
cdef double TYPICAL_JUMP = 25.0  # asinh of an ordinary move, in units of ROUNDING
cdef double SMALLEST = 1e-300


@cython.final
cdef class Scale:
    """Turns readings into z-scores with compressed tails: z = gain·asinh((x − mean)·slope)."""

    def __init__(self, tuning):
        self.tuning = tuning
        self.count, self.mean, self.deviation, self.step = Floats(), Floats(), Floats(), Floats()
        self.lowest, self.highest, self.largest, self.reach = Floats(), Floats(), Floats(), Floats()
        self.maybe_far = (tuning.knee * asinh(FAR / tuning.knee))**2 - 1
        self._set_curve()

    cdef bint is_active(self, Py_ssize_t j) noexcept nogil:
        return self.count.at[j] >= MIN_READINGS

    cdef void transform(self, const double* row, double* z) noexcept:
        """A missing reading gives 0."""
        compress(z, row, self.mean.at, self.slope.at, self.gain.at, self.width)

    cdef void transform_active(self, const double* row, double* z) noexcept nogil:
        """And so does a feature that takes no part yet."""
        compress(z, row, self.mean.at, self.slope.at, self.active_gain.at, self.width)

    cdef bint is_far(self, const double* row) noexcept nogil:
        """Whether a reading is far outside all that was seen."""
        cdef Py_ssize_t j
        cdef double tail, deviation
        for j in range(self.width):
            deviation = self.deviation.at[j]
            if deviation > 0 and self.is_active(j):
                # A feature that has reached r deviations has a heavy tail, and must pass r²/2.
                tail = self.reach.at[j] / deviation
                if fabs(row[j] - self.mean.at[j]) > max(FAR, tail * tail / 2) * deviation:
                    return True
        return False

    cdef tuple usual_range(self, Py_ssize_t j):
        cdef double mean = self.mean.at[j], margin = USUAL * self.deviation.at[j]
        cdef double low = max(mean - margin, self.lowest.at[j])
        cdef double high = min(mean + margin, self.highest.at[j])
        return min(low, mean), max(high, mean)

    cdef int learn(self, Rows rows, double stride) except -1:
        """Learn a sample in which each row stands for `stride` rows of the stream."""
        cdef Py_ssize_t j
        if rows.width > self.width:
            for statistic in self._statistics():
                (<Floats>statistic).resize(rows.width)
            self._set_curve()
        for j in range(self.width):
            if not self.count.at[j]:
                self._centre(j, rows.observed(j))
            self._learn_feature(rows, j, stride)
        return self._set_curve()

    cdef int restart(self, Rows rows) except -1:
        """Follow any feature whose level has moved, and weigh the past less."""
        cdef Py_ssize_t j, n
        for j in range(self.width):
            ordered = rows.observed(j)
            n = len(ordered)
            if n:
                median = (ordered[(n - 1) // 2] + ordered[n // 2]) / 2
                if abs(median - self.mean.at[j]) > MOVED * self.deviation.at[j]:
                    self._centre(j, ordered)
            self.count.at[j] = min(self.count.at[j], <double>self.tuning.restart_memory)
        return self._set_curve()

    cdef int forget(self, Py_ssize_t j) except -1:
        for statistic in self._statistics():
            (<Floats>statistic).at[j] = 0.0
        return self._set_curve()

    cdef int _learn_feature(self, Rows rows, Py_ssize_t j, double stride) except -1:
        cdef Py_ssize_t i, seen = 0
        cdef double limit = self._limit(rows, j, stride)
        cdef double deviation = self.deviation.at[j], step = self.step.at[j]
        # In a unit near their size, squares neither overflow nor vanish.
        cdef double unit = power_of_two(max(deviation, step, limit, SMALLEST))
        cdef double value, offset, before = 0.0, total = 0.0, squares = 0.0, changes = 0.0
        for i in range(rows.count):
            value, offset = rows.row(i)[j], 0.0
            if not isnan(value):
                seen += 1
                offset = max(-limit, min(limit, value - self.mean.at[j])) / unit
            total += offset
            squares += offset * offset
            changes += (offset - before) * (offset - before) if i else 0.0
            before = offset

        self.count.at[j] = min(self.count.at[j], <double>self.tuning.horizon) + seen * stride
        cdef double share = stride / max(self.count.at[j], 1.0)
        cdef double kept = 1 - seen * share, shift = total * share
        cdef double variance = kept * (deviation / unit)**2 + squares * share - shift * shift
        # Clipping alone would shrink a rarely moving feature's scale for ever.
        cdef double floor = min(deviation, self.reach.at[j] / <double>self.tuning.floor)
        self.mean.at[j] += shift * unit
        self.step.at[j] = unit * sqrt(max(0.0, kept * (step / unit)**2 + changes * share))
        self.deviation.at[j] = max(unit * sqrt(max(0.0, variance)), floor)
        return 0

    cdef double _limit(self, Rows rows, Py_ssize_t j, double stride) except -1:
        """Learn the feature's extremes, and return how far from its mean a reading may count."""
        cdef Py_ssize_t i
        cdef double value, size, top = 0.0, second = 0.0, mean = self.mean.at[j]
        cdef double lowest = self.lowest.at[j], highest = self.highest.at[j]
        for i in range(rows.count):
            value = rows.row(i)[j]
            if not isnan(value):
                lowest, highest, size = min(lowest, value), max(highest, value), fabs(value - mean)
                top, second = max(top, size), max(second, min(top, size))
        self.lowest.at[j], self.highest.at[j] = lowest, highest

        cdef double clip = self.tuning.clip, young_clip = self.tuning.young_clip
        cdef double limit = self.deviation.at[j]
        limit *= clip + young_clip / (1 + self.effective_count.at[j])
        if limit == 0 or self.count.at[j] < 4 * MIN_READINGS:
            # With no scale to trust yet, clip by the second largest distance ever seen.
            second = max(second, min(top, self.largest.at[j]))
            self.largest.at[j] = max(self.largest.at[j], top)
            if second > fabs(mean) * ROUNDING:
                limit = max(limit, 2 * second)
        cdef double fade = 1 - rows.count * stride / <double>self.tuning.horizon
        self.reach.at[j] = max(min(top, 2 * max(self.reach.at[j], limit)), self.reach.at[j] * fade)
        return min(limit, top)

    cdef int _centre(self, Py_ssize_t j, list ordered) except -1:
        # A median that is one of the readings, so that one wild reading of two cannot set it.
        if ordered:
            self.mean.at[j] = ordered[(len(ordered) - 1) // 2]
            self.lowest.at[j] = self.highest.at[j] = self.mean.at[j]
        return 0

    cdef int _set_curve(self) except -1:
        cdef Py_ssize_t j, width = self.mean.size
        cdef double knee, roughness, count, mean, knee_deviations = self.tuning.knee
        self.effective_count, self.slope = Floats(width), Floats(width)
        self.gain, self.active_gain = Floats(width, knee_deviations), Floats(width)
        self.width, self.n_active = width, 0
        for j in range(width):
            count, mean = self.count.at[j], self.mean.at[j]
            if self.deviation.at[j] > 0:
                knee = knee_deviations * self.deviation.at[j]
                roughness = min(1.0, (self.step.at[j] / self.deviation.at[j])**2 / 2)
            else:
                # Any move of a constant feature is about as strange as any other, and the
                # stranger the longer it stood still.
                knee, roughness = ROUNDING * power_of_two(fabs(mean) if mean else 1e-3), 1.0
                self.gain.at[j] = min(sqrt(count) / 2, 12.0) / TYPICAL_JUMP
            self.effective_count.at[j] = count * pow(roughness, 0.7)
            self.slope.at[j] = 1 / max(knee, SMALLEST)
            if self.is_active(j):
                self.active_gain.at[j] = self.gain.at[j]
                self.n_active += 1
        return 0

    cdef tuple _statistics(self):
        return (
            self.count, self.mean, self.deviation, self.step, self.lowest, self.highest,
            self.largest, self.reach,
        )

    def restored(self, fields):
        self._set_curve()


cdef double power_of_two(double size) noexcept:
    """The next one above `size`."""
    cdef int exponent
    frexp(size, &exponent)
    return ldexp(1.0, exponent)
