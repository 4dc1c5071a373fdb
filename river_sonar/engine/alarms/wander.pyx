"""Smooth readings reach new extremes by chance, and stay there for many rows. That is no fault.

A high row is laid on the line from the centre of the past rows to itself, and so are those rows.
If along that line the stream is smooth, and has got here no faster and no further than its past
makes likely, the row is wandering. It is learned, and alarms only while `alpha` has alarms to
spare. After that the threshold moves along just above it, so that a step still shows.
"""

cimport cython
from libc.math cimport INFINITY, atanh, fabs, isnan, sqrt, tanh
from libc.stdlib cimport calloc, free

from ..loops cimport add_rows, add_scaled, dot, multiply

cdef enum:
    LATELY = 16  # rows, whose mean gives the line
    RECENT = 64
    PAST = 128  # rows, of which half must be there

cpdef enum:
    LONGEST_STRIDE = 32

cdef double ROUGH = 1.2  # a usual step of this many deviations is noise, whose steps are √2
cdef double SMOOTH = 1.7  # usual steps that the stream moves in LONG_MOVE rows, or it is noise
cdef long long LONG_MOVE = 256
cdef double GAUSSIAN_QUARTILE = 0.32  # of |z|
cdef double STEP_LIMIT = 5.0, MOVE_LIMIT = 4.5  # in usual moves over one row, and over more
# In deviations, the limit is √width + RANGE + RANGE_DOUBT/√(independent rows seen).
cdef double RANGE = 2.5, RANGE_DOUBT = 11.0
# A cycle has no tail to wander into. Its score may clear the threshold by the distance from the
# median to that, and by this many more over the number of swings seen.
cdef double SWING_DOUBT = 40.0
cdef double RIDGE = 0.002  # variance that every direction is taken to have, in z-scores
cdef double LEAD = 3.0  # usual steps of the score by which the threshold stays above it
cdef double MOST_CREDIT = 6.0


@cython.final
cdef class Wander:
    def __init__(self, Policy policy not None, Model model):
        self.policy, self.model, self.stride = policy, model, 1
        self.width = 0

    cdef int look(self, double score) except -1 nogil:
        """Set `is_wandering` for the row that the model has just scored."""
        self.is_wandering = False
        if self.model is None:
            return 0
        if not self.policy.row % LONGEST_STRIDE or self.recent.width != self.model.width:
            self._check_smoothness()
        if not self.is_smooth:
            return 0
        self.is_high = score > self.policy.ranked_threshold()
        if self.is_high and not self._is_chance(score):
            self.n_odd, self.last_odd = self.n_odd + 1, self.policy.row
            return 0
        if self.policy.row - self.last_odd >= self.policy.quiet_rows:
            self.n_odd = 0
        # A spike is passed over, but a fault is not excused for looking harmless in a row or two.
        self.is_wandering = self.is_high and self.n_odd < self.policy.run_alarms
        return 0

    cdef int follow(self, double score, bint alarm) except -1 nogil:
        """After the policy has judged that row."""
        if self.model is None or not self.is_smooth:
            return 0
        cdef bint is_trusted = self.is_wandering or not self.is_high
        cdef double level = atanh(min(score, 1 - 1e-12))  # scores crowd together under 1
        if is_trusted:
            self.level_step += (fabs(level - self.last_level) - self.level_step) / 8
            self.last_level = level
        if not self.policy.n_held:
            self.credit += self.policy.calibration.alpha - alarm
            self.credit = max(-MOST_CREDIT, min(MOST_CREDIT, self.credit))
            if is_trusted and self.n_odd < self.policy.run_alarms:
                self._keep_row()
        cdef double lead = tanh(level + LEAD * self.level_step)
        if self.is_wandering and (self.credit < 0 or self.policy.n_held):
            self.policy.excused = min(lead, self.policy.calibration.certain)
        elif self.is_high or lead < self.policy.ranked_threshold():
            self.policy.excused = -INFINITY
        return 0

    cdef int _check_smoothness(self) except -1 nogil:
        """Independent rows cost neither time nor memory."""
        cdef const double* steps = self.model.space.scale.step.at
        cdef const double* deviations = self.model.space.scale.deviation.at
        cdef Py_ssize_t j
        self.is_smooth = False
        for j in range(self.model.space.scale.width):
            self.is_smooth |= steps[j] < ROUGH * deviations[j]
        if self.recent.width != self.model.width or (self.n_rows and not self.is_smooth):
            self._forget()
        return 0

    cdef int _forget(self) except -1 with gil:
        self.width = self.model.width
        self.stride, self.n_rows, self.n_odd, self.policy.excused = 1, 0, 0, -INFINITY
        return 0

    cdef int _keep_row(self) except -1 nogil:
        """A missing reading keeps its last value."""
        cdef Py_ssize_t j, n
        self.recent.append(self.model.looked.at)
        n = self.recent.count
        cdef double* row = self.recent.row(n - 1)
        for j in range(self.recent.width if n > 1 else 0):
            if isnan(row[j]):
                row[j] = self.recent.row(n - 2)[j]
        self.n_rows += 1
        if not self.n_rows % self.stride:
            self.past.append(row)
            if self.past.count == PAST and self.stride < LONGEST_STRIDE:
                self._thin_past()
        return 0

    cdef int _thin_past(self) except -1 with gil:
        cdef Rows every = self.past
        self.past, self.stride = Rows(PAST, every.width), min(2 * self.stride, LONGEST_STRIDE)
        for i in range(1, PAST, 2):
            self.past.append(every.row(i))
        return 0

    cdef bint _is_chance(self, double score) except -1 nogil:
        cdef Py_ssize_t lag = 1, n = self.past.count
        if n < PAST // 2 or self.recent.count < RECENT or score > self.policy.calibration.certain:
            return False
        if self._has_jumped():
            return False
        cdef double now
        cdef double recent[RECENT]
        cdef double past[PAST]
        self._project(&now, recent, past)

        cdef double step = usual_move(recent, RECENT, 1)
        if not fabs(now - recent[RECENT - 1]) < STEP_LIMIT * step:
            return False
        while lag <= 16:
            if fabs(now - past[n - lag]) > MOVE_LIMIT * max(step, usual_move(past, n, lag)):
                return False
            lag *= 4
        if not is_smooth(past, n, min(n // 4, LONG_MOVE // self.stride), step):
            return False

        n = n * 3 // 4  # a slow ramp must not widen its own range
        cdef double deviation
        cdef double mean = mean_of(past, n, &deviation)
        # A first-order autoregression has one independent row in every (2·deviation/step)².
        step = min(step, usual_move(past, n, 1) / sqrt(self.stride))  # without its noise
        cdef double doubt = 2 * deviation / step / sqrt(n * self.stride)
        if fabs(now - mean) > deviation * (sqrt(self.past.width) + RANGE + RANGE_DOUBT * doubt):
            return False
        cdef double clearance = 1 + SWING_DOUBT / swings(past, n, mean, deviation)
        return score - self.policy.calibration.threshold <= clearance * self.policy.calibration.unit

    cdef bint _has_jumped(self) noexcept nogil:
        """Whether any one reading has taken a step far larger than its usual ones."""
        cdef double values[RECENT]
        cdef Py_ssize_t i, j
        cdef double step
        for j in range(self.recent.width):
            for i in range(RECENT):
                values[i] = self.recent.row(i)[j]
            step = usual_move(values, RECENT, 1)
            if fabs(self.model.looked.at[j] - values[RECENT - 1]) > STEP_LIMIT * step:
                return True
        return False

    cdef int _project(self, double* now, double* recent, double* past) except -1 nogil:
        """Place rows on the line C⁻¹(z − mean), for the latest z and the past's covariance C.

        A broken relation between smooth readings so gives a line along which the past is noise.
        """
        cdef Py_ssize_t i, j, n = self.past.count, width = self.past.width
        cdef double* table = <double*>calloc((n + 7) * width, sizeof(double))  # by reading
        if table == NULL:
            raise MemoryError()
        cdef double* means = table + n * width
        cdef double* z = means + width
        cdef double* lately = z + width
        cdef double* line = lately + width
        cdef const double* row = self.model.looked.at
        cdef double deviation
        for i in range(n):
            self._standardize(self.past.row(i), table + i, n)
        # A line through the new row alone would point along its own noise.
        for i in range(1, LATELY + 1):
            self._standardize(row if i == LATELY else self.recent.row(RECENT - i), z, 1)
            add_scaled(lately, z, 1.0 / LATELY, width)
        for j in range(width):
            means[j] = mean_of(table + j * n, n, &deviation)
            z[j], lately[j] = z[j] - means[j], lately[j] - means[j]
            for i in range(j * n, (j + 1) * n):
                table[i] -= means[j]
            if isnan(row[j]):
                lately[j] = 0.0
                multiply(table + j * n, 0.0, n)
        solve(table, n, width, lately, line, line + width)
        now[0] = dot(z, line, width)
        for i in range(n):
            past[i] = 0.0
        add_rows(past, table, line, width, n, n)
        for i in range(self.recent.count):
            self._standardize(self.recent.row(i), z, 1)
            recent[i] = dot(z, line, width) - dot(means, line, width)
        free(table)
        return 0

    cdef void _standardize(self, const double* row, double* z, Py_ssize_t stride) noexcept nogil:
        """Z-scores that keep linear relations, as the model's own do not."""
        cdef const double* means = self.model.space.scale.mean.at
        cdef const double* deviations = self.model.space.scale.deviation.at
        cdef Py_ssize_t j
        cdef double value
        for j in range(self.model.space.scale.width):
            value = (row[j] - means[j]) / max(deviations[j], 1e-300)
            z[j * stride] = 0.0 if isnan(value) else max(-1e3, min(1e3, value))

    @property
    def width(self):
        return self.recent.width

    @width.setter
    def width(self, Py_ssize_t width):
        self.recent, self.past = Rows(RECENT, width), Rows(PAST, width)

    @property
    def excused(self):
        return self.policy.excused

    @excused.setter
    def excused(self, double score):
        self.policy.excused = score


cdef void solve(
    const double* table, Py_ssize_t n, Py_ssize_t width, const double* z, double* out, double* room
) noexcept nogil:
    """Add (table·tableᵀ/n + RIDGE)⁻¹z to `out`, roughly, by a few conjugate gradients.

    `room` has 3·width zeros.
    """
    cdef double* left = room
    cdef double* way = room + width
    cdef double* image = way + width
    cdef double along[PAST]
    cdef double size = dot(z, z, width), length, before
    cdef Py_ssize_t i, _
    add_scaled(left, z, 1.0, width)
    add_scaled(way, z, 1.0, width)
    for _ in range(min(width, 8)):
        if not size > 1e-18:
            return
        for i in range(n):
            along[i] = 0.0
        add_rows(along, table, way, width, n, n)
        for i in range(width):
            image[i] = dot(table + i * n, along, n) / n + RIDGE * way[i]
        length = size / dot(way, image, width)
        add_scaled(out, way, length, width)
        add_scaled(left, image, -length, width)
        before, size = size, dot(left, left, width)
        multiply(way, size / before, width)
        add_scaled(way, left, 1.0, width)


cdef double mean_of(const double* values, Py_ssize_t n, double* deviation) noexcept nogil:
    cdef double mean = 0.0
    cdef Py_ssize_t i
    for i in range(n):
        mean += values[i]
    mean /= n
    deviation[0] = sqrt(max(0.0, dot(values, values, n) / n - mean * mean))
    return mean


cdef double usual_move(const double* values, Py_ssize_t n, Py_ssize_t lag) noexcept nogil:
    """The standard deviation of the moves, if they are Gaussian. A few large ones count little."""
    cdef double total = 0.0
    cdef Py_ssize_t i
    for i in range(lag, n):
        total += fabs(values[i] - values[i - lag])
    return 1.25 * total / (n - lag)


cdef bint is_smooth(
    const double* values, Py_ssize_t n, Py_ssize_t lag, double step
) noexcept nogil:
    """Whether even the lower quartile of long moves is large. Changes of mode add nothing to it."""
    cdef Py_ssize_t i, n_small = 0
    for i in range(lag, n):
        n_small += fabs(values[i] - values[i - lag]) <= GAUSSIAN_QUARTILE * SMOOTH * step
    return n_small <= (n - lag) // 4


cdef double swings(
    const double* values, Py_ssize_t n, double mean, double deviation
) noexcept nogil:
    """How often the values went from well under their mean to well over it, or back. At least 1."""
    cdef Py_ssize_t i, count = -1
    cdef int side, last_side = 0
    for i in range(n):
        side = (values[i] > mean + 0.7 * deviation) - (values[i] < mean - 0.7 * deviation)
        if side and side != last_side:
            count, last_side = count + 1, side
    return max(1, count)
