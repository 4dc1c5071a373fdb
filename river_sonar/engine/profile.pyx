"""What one reading does at each point of one cycle, and how far that has proved worth believing."""

cimport cython
from libc.math cimport copysign, fabs, floor, sqrt

import numpy as np

from .peaks cimport (
    fraction,
    halved,
    read_halves,
    read_numbers,
    read_singles,
    to_halves,
    to_singles,
)

cdef double CLIP = 2.5  # spreads by which one cycle can pull a bin, so that a fault leaves no echo
cdef double MOST_VISITS = 100, FEWEST_VISITS = 12
cdef double DOUBT = 3.0  # standard errors taken off the slope, so that chance earns no gain
cdef double JUDGED_CYCLES = 8  # over which the gain is measured
# The gain goes from 0 to 1 as the reading follows the profile's moves by between these shares.
cdef double NO_GAIN = 0.2, FULL_GAIN = 0.7


cdef inline double lesser_slope(double a, double b) noexcept:
    """0 if they differ in sign. It has no branch, which noise would mislead."""
    return (copysign(0.5, a) + copysign(0.5, b)) * min(fabs(a), fabs(b))


@cython.final
cdef class Profile:
    cdef double look(self, double moment) noexcept:
        """How far from its level the reading should be."""
        cdef Fit* fit = &self.fit
        cdef double turns = (moment - fit.start) / fit.period
        cdef double place = fraction(turns) * self.n_bins
        cdef Py_ssize_t n = self.n_bins, i = <Py_ssize_t>place if 0 <= place < n else 0
        cdef Py_ssize_t before = i - 1 if i else n - 1, after = i + 1 if i + 1 < n else 0
        cdef double rise, next_rise
        self.bin, self.mean, self.widening = i, self.means[i], 1.0
        if not self.visits[i]:
            self.shape = fit.last_shape
            return fit.gain * self.shape
        if self.visits[before] and self.visits[after]:
            # The lesser slope, so that a ramp is smooth and an edge stays sharp.
            rise, next_rise = self.mean - self.means[before], self.means[after] - self.mean
            self.mean += (place - i - 0.5) * lesser_slope(rise, next_rise)
        self.shape = self.mean - fit.total / fit.n_known
        if self.spreads[i] > self.knobs.wide_bin * fit.spread > 0:
            self.widening = self.spreads[i] / (self.knobs.wide_bin * fit.spread)
        return fit.gain * self.shape

    cdef void learn(self, double reading, double miss) noexcept:
        """Take the reading of the moment looked at. `miss` is what no profile explained."""
        cdef Fit* fit = &self.fit
        if self.bin != self.visited:
            self._end_visit()
            self._set_gain()
            self.visited = self.bin
        reading -= fit.origin
        fit.error += reading - self.mean
        fit.miss += fabs(miss)
        fit.n_readings += 1
        fit.last_shape = self.shape
        if self.visits[self.bin]:
            self._weigh(reading)

    cdef void shift(self, double by) noexcept:
        self.fit.origin += by

    cdef void _end_visit(self) noexcept:
        cdef Fit* fit = &self.fit
        cdef Py_ssize_t i = self.visited
        if not fit.n_readings > 0:
            return
        cdef double error = fit.error / fit.n_readings, miss = fit.miss / fit.n_readings
        cdef double visits = self.visits[i], before = self.means[i], step
        cdef double limit = CLIP * max(<double>self.spreads[i], fit.spread)
        if visits > 1 and limit > 0:
            error, miss = max(-limit, min(limit, error)), min(miss, 2 * limit)
        if not visits:  # one visit may have met a fault, and then says little
            self.spreads[i] = halved(miss)
        else:
            miss = max(miss, fabs(error)) if visits == 1 else miss
            step = max(1 / visits, self.knobs.cycle_step)
            self.spreads[i] = halved(self.spreads[i] + step * (miss - self.spreads[i]))
            fit.n_spreads = min(fit.n_spreads + 1, 2.0 * self.n_bins)
            fit.spread += (miss - fit.spread) / fit.n_spreads
        self.means[i] += <float>(error * max(1 / (visits + 1), self.knobs.cycle_step))
        self.visits[i] = <float>min(visits + 1, MOST_VISITS)
        fit.total += self.means[i] - before
        fit.n_known += not visits
        fit.error = fit.miss = fit.n_readings = 0

    cdef void _weigh(self, double reading) noexcept:
        """Regress the reading's moves on the profile's, both apart from their recent levels."""
        cdef Fit* fit = &self.fit
        if not fit.n_compared:
            fit.reading, fit.shape = reading, self.shape
        cdef double move = reading - fit.reading, expected = self.shape - fit.shape
        cdef double quick = min(0.25, max(2 * self.pace, 1 / 64.0))
        fit.reading += quick * move
        fit.shape += quick * expected
        fit.n_compared += 1
        cdef double slow = max(1 / fit.n_compared, self.pace / JUDGED_CYCLES)
        fit.together += slow * (move * expected - fit.together)
        fit.alone += slow * (expected * expected - fit.alone)
        fit.swing += slow * (fabs(self.shape) - fit.swing)
        fit.moved += slow * (move * move - fit.moved)

    cdef void _set_gain(self) noexcept:
        cdef Fit* fit = &self.fit
        cdef double n = min(fit.n_compared * self.pace, JUDGED_CYCLES) * self.n_bins
        if not (fit.alone > 0 and n >= FEWEST_VISITS):
            return
        cdef double slope = fit.together / fit.alone
        slope -= DOUBT * sqrt(max(0.0, fit.moved / fit.alone - slope * slope) / n)
        fit.gain = max(0.0, min(1.0, (slope - NO_GAIN) / (FULL_GAIN - NO_GAIN)))

    cdef dict record(self):
        cdef dict fit = self.fit
        return fit | {
            "pace": self.pace,
            "bin": self.visited,
            "means": to_singles(self.means, self.n_bins),
            "spreads": to_halves(self.spreads, self.n_bins),
            "visits": to_singles(self.visits, self.n_bins).astype(np.uint8),
        }


cdef Profile new_profile(
    const Knobs* knobs, double period, double gap, Py_ssize_t most_bins, double now, double level
):
    """For readings `gap` apart, of which one came `now`."""
    cdef Profile profile = Profile.__new__(Profile)
    profile.knobs, profile.pace = knobs, gap / period
    profile.n_bins = <Py_ssize_t>max(2.0, min(<double>most_bins, period / gap + 0.5))
    profile.fit.period, profile.fit.origin = period, level
    # Bins begin at round times, but half a gap before a reading, so that jitter moves none across.
    profile.fit.start = now - gap * floor(now / gap) - gap / 2
    return profile


cdef Profile restore_profile(const Knobs* knobs, fields):
    cdef Profile profile = Profile.__new__(Profile)
    cdef Py_ssize_t i
    visits = fields.array("visits", range(2, MOST_BINS + 1), dtype=np.uint8)
    profile.knobs, profile.n_bins = knobs, len(visits)
    profile.fit = read_numbers(fields, profile.fit)
    profile.pace = fields.number("pace", 0)
    profile.visited = fields.integer("bin", 0, len(visits) - 1)
    read_singles(profile.means, profile.n_bins, fields, "means")
    read_halves(profile.spreads, profile.n_bins, fields, "spreads")
    for i in range(profile.n_bins):
        profile.visits[i] = visits[i]
    return profile
