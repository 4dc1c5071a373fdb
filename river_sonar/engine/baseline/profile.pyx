"""What one reading does at each point of one cycle, and whether that has proved worth trusting."""

cimport cython
from libc.math cimport copysign, fabs, floor, sqrt
from libc.string cimport memset

from ..structs cimport Schema
from .bits cimport clip, fraction, lengthen, shorten

cdef double STEP = 0.2  # how far one cycle moves a bin
cdef double BELIEVED = 3.0  # spreads by which one cycle can pull it, so that a fault leaves no echo
cdef double FEWEST_VISITS = 12, JUDGED_CYCLES = 4
cdef double DOUBT = 3.0  # standard errors taken off the slope, so that chance earns no trust

cdef Bins[1] one_bins
cdef Bins[:] bins_view = one_bins
cdef Schema BINS = Schema(bins_view)


cdef inline double lesser_slope(double a, double b) noexcept:
    """0 if they differ in sign. It has no branch, which noise would mislead."""
    return (copysign(0.5, a) + copysign(0.5, b)) * min(fabs(a), fabs(b))


cdef inline double own_spread(double variance, const Lesson* lesson) noexcept:
    """The mean miss of one visit's values from their own mean."""
    return 0.8 * sqrt(max(0.0, variance)) / lesson.widening


@cython.final
cdef class Profile:
    cdef double look(self, double moment) noexcept:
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

    cdef bint learn(self, const Lesson* lesson) noexcept:
        """Take the value of the moment looked at. Returns whether it began a new visit."""
        cdef Bins* bins = &self.bins
        cdef double error = lesson.error
        cdef bint is_new = self.bin != bins.visited
        if is_new:
            self._end_visit(lesson)
            bins.visited = self.bin
        if not bins.is_trusted:
            error += lesson.level - bins.origin - self.shape
        elif not bins.visits[self.bin]:
            error += self.shape - bins.means[self.bin]
        bins.error += error
        bins.miss += fabs(error)
        bins.squares += error * error
        bins.n_values += 1
        return is_new

    cdef void _end_visit(self, const Lesson* lesson) noexcept:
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
        bins.error = bins.miss = bins.squares = bins.n_values = 0
        bins.visits[i], bins.surprises[i] = <uint8_t>min(visits + 1, 100), 0
        cdef bint agrees = 2 * fabs(error - surprise) < min(fabs(error), fabs(surprise))
        # A fault that was not there last time says nothing of a rhythm that has proved itself.
        cdef bint is_fault = lesson.is_wrong and bins.is_trusted and visits > 2 and not surprise
        bins.repeats[i] = bins.repeats[i] + 1 if is_surprising and agrees else 0
        if visits and not is_fault and not (visits == 1 and surprise and is_surprising):
            self._compare(bins.means[i] + error, bins.means[i])

        if not visits:
            spread = own_spread(variance, lesson)
            if lesson.is_wrong:  # the next visit will tell, and until then either will do
                bins.surprises[i] = shorten(error)
        elif visits == 1 and surprise:
            step, spread = 1.0 if is_surprising else step, own_spread(variance, lesson)
        elif bins.repeats[i] > (bins.period <= 86_400):
            step, error = 1.0, (error + surprise) / 2
            spread = max(spread / 2, own_spread(variance, lesson))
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
            self.shed = self._centre()

    cdef void _compare(self, double reading, double shape) noexcept:
        """Regress the reading's moves on the profile's, both apart from their recent levels."""
        cdef Bins* bins = &self.bins
        if not bins.n_compared:
            bins.reading, bins.shape = reading, shape
        cdef double move = reading - bins.reading, expected = shape - bins.shape
        cdef double quick = min(0.25, max(2.0 / bins.n_bins, 1 / 32.0))
        # A fault says nothing of the profile.
        if bins.n_compared >= FEWEST_VISITS and move * move > 25 * max(bins.moved, bins.alone):
            move = clip(move, 3 * fabs(expected) + 5 * sqrt(max(bins.moved, bins.alone)))
        bins.reading += quick * move
        bins.shape += quick * expected
        move, expected = move - bins.move, expected - bins.expected  # a trend is no rhythm
        bins.move += quick * move
        bins.expected += quick * expected
        bins.n_compared = min(bins.n_compared + 1, JUDGED_CYCLES * max(bins.n_bins, FEWEST_VISITS))
        cdef double share = 1 / bins.n_compared
        bins.together += (move * expected - bins.together) * share
        bins.alone += (expected * expected - bins.alone) * share
        bins.moved += (move * move - bins.moved) * share
        bins.lagged += ((move - expected) * bins.left - bins.lagged) * share
        bins.left = move - expected

    cdef bint is_worth_trusting(self, bint is_wrong) noexcept:
        """Past a slope of a half, the profile explains more than it adds."""
        cdef Bins* bins = &self.bins
        if not (bins.alone > 0 and bins.n_compared >= FEWEST_VISITS):
            return bins.is_trusted
        cdef double slope = bins.together / bins.alone
        if bins.is_trusted:
            return slope > 0.4
        if fabs(bins.reading - bins.shape) > 3 * sqrt(bins.alone):
            return False  # it has not come back to where it was
        cdef double unexplained = max(0.0, bins.moved / bins.alone - slope * slope)
        if bins.n_compared < bins.n_bins / (2.0 if is_wrong else 4.0):
            return False
        if is_wrong and unexplained > 0.1 * slope * slope:
            return False  # nothing could correct it while the reading is held
        # Visits that miss alike, as those of one operating mode do, count as fewer.
        cdef double left = max(bins.moved - 2 * bins.together + bins.alone, 1e-300)
        cdef double alike = max(0.0, min(0.9, bins.lagged / left))
        cdef double n_visits = bins.n_compared * (1 - alike) / (1 + alike)
        return slope - DOUBT * sqrt(unexplained / n_visits) > 0.55

    cdef double trust(self) noexcept:
        """From now on the means are measured from the reading's level. Returns where that is."""
        cdef Bins* bins = &self.bins
        bins.is_trusted = True
        cdef double mean = self._centre()
        return bins.origin + mean + bins.reading - bins.shape

    cdef double _centre(self) noexcept:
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
        self.set_swing()
        return mean

    cdef void start_again(self, double level) noexcept:
        cdef Bins* bins = &self.bins
        cdef double period = bins.period, start = bins.start
        cdef long long n_bins = bins.n_bins
        memset(bins, 0, sizeof(Bins))
        bins.period, bins.start, bins.n_bins, bins.origin = period, start, n_bins, level

    cdef void stretch(self, double factor) noexcept:
        cdef Py_ssize_t i
        for i in range(self.bins.n_bins):
            self.bins.means[i] *= <float>factor
        self.set_swing()

    cdef void set_swing(self) noexcept:
        cdef Py_ssize_t i
        cdef double total = 0.0
        for i in range(self.bins.n_bins):
            total += fabs(self.bins.means[i])
        self.bins.swing = total / self.bins.n_bins

    cdef dict record(self):
        return BINS.record(&self.bins)


cdef Profile new_profile(double period, double gap, Py_ssize_t most_bins, double now, double level):
    """For values `gap` apart, of which one came `now`."""
    cdef Profile profile = Profile.__new__(Profile)
    profile.bins.n_bins = <long long>max(2.0, min(<double>most_bins, period / gap + 0.5))
    profile.bins.period, profile.per_period, profile.bins.origin = period, 1 / period, level
    # Bins begin at round times, but half a gap before a value, so that jitter moves none across.
    profile.bins.start = now - gap * floor(now / gap) - gap / 2
    return profile


cdef Profile restore_profile(fields):
    cdef Profile profile = Profile.__new__(Profile)
    BINS.restore(&profile.bins, fields)
    fields.integer("visited", 0, fields.integer("n_bins", 2, MOST_BINS) - 1)
    profile.per_period = 1 / fields.number("period", 1)
    return profile
