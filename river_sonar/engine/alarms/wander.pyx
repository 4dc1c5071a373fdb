"""Smooth readings reach new extremes by chance, and stay there for many rows. That is no fault.

A high row is laid on the line from the centre of the past rows to itself, and so are those rows.
If the stream is smooth along that line, and neither the line nor any one reading has got here
faster or further than its past makes likely, the row is wandering. It is learned, and alarms only
while `alpha` has alarms to spare. After that the threshold moves along just above it, so that a
step still shows.

A skewed reading moves faster near its peaks, so each track is first put on a scale on which its
moves have one size at every level.
"""

cimport cython
from libc.math cimport INFINITY, atanh, fabs, isnan, log, sqrt, tanh
from libc.stdlib cimport calloc, free

from ..loops cimport add_rows, add_scaled, dot, multiply

cpdef enum:
    LONGEST_STRIDE = 32

cdef double ROUGH = 1.2  # a usual step of this many deviations is noise, whose steps are √2
cdef double SMOOTH = 1.7  # usual steps that the stream moves in LONG_MOVE rows, or it is noise
cdef long long LONG_MOVE = 256
cdef double GAUSSIAN_QUARTILE = 0.32  # of |z|
cdef double STEP_LIMIT = 5.0, MOVE_LIMIT = 4.5  # in usual moves over one row, and over more
# In deviations, the range is RANGE + RANGE_DOUBT/√(independent rows seen).
cdef double RANGE = 3.5, RANGE_DOUBT = 11.0
# What more readings add to those limits: for each by itself, and for the line through all.
cdef double EACH_SPARE = 0.1, LINE_SPARE = 1.7
# A cycle has no tail to wander into. Its score may clear the threshold by the distance from the
# median to that, and by this many more over the number of swings seen.
cdef double SWING_DOUBT = 40.0
cdef double SKEW_EVIDENCE = 3.0  # standard errors by which the size of moves must follow the level
cdef double SLOWEST = 1.0 / 3  # of the usual move: the least that is expected at any level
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
        cdef Py_ssize_t j, width = self.past.width
        if self.past.count < PAST // 2 or self.recent.count < RECENT:
            return False
        if score > self.policy.calibration.certain:
            return False
        cdef Track track
        track.n, track.stride = self.past.count, self.stride
        for j in range(width):
            self._trace(j, &track)
            unskew(&track)
            if has_outrun(&track, EACH_SPARE * log(width)):
                return False
        self._project(&track)
        unskew(&track)
        # The line lies where this row is furthest out, and the past happens to be narrow.
        if has_outrun(&track, LINE_SPARE * (min(sqrt(width), 3.0) - 1)) or not is_smooth(&track):
            return False
        cdef double clearance = 1 + SWING_DOUBT / swings(&track)
        return score - self.policy.calibration.threshold <= clearance * self.policy.calibration.unit

    cdef void _trace(self, Py_ssize_t j, Track* track) noexcept nogil:
        """One reading by itself. If it is missing its track is NaN, which outruns nothing."""
        cdef Py_ssize_t i
        cdef double now = self.model.looked.at[j], gain = 1.0
        if j < self.model.space.scale.width:
            gain = 1 / max(self.model.space.scale.deviation.at[j], 1e-300)
        track.now = 0.0
        for i in range(RECENT):
            track.recent[i] = (self.recent.row(i)[j] - now) * gain
        for i in range(track.n):
            track.past[i] = (self.past.row(i)[j] - now) * gain

    cdef int _project(self, Track* track) except -1 nogil:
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
        track.now = dot(z, line, width)
        for i in range(n):
            track.past[i] = 0.0
        add_rows(track.past, table, line, width, n, n)
        for i in range(self.recent.count):
            self._standardize(self.recent.row(i), z, 1)
            track.recent[i] = dot(z, line, width) - dot(means, line, width)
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


cdef void unskew(Track* track) noexcept nogil:
    """If the size of the past's moves is a sloping line in their level, take logarithms."""
    cdef double levels[PAST]
    cdef double sizes[PAST]
    cdef double level_spread, size_spread
    cdef Py_ssize_t i, n = track.n - 1
    for i in range(n):
        levels[i] = (track.past[i + 1] + track.past[i]) / 2
        sizes[i] = fabs(track.past[i + 1] - track.past[i])
    cdef double centre = mean_of(levels, n, &level_spread), usual = mean_of(sizes, n, &size_spread)
    cdef double covariance = dot(levels, sizes, n) / n - centre * usual
    if not fabs(covariance) * sqrt(n) > SKEW_EVIDENCE * level_spread * size_spread > 0:
        return
    cdef double slope = covariance / (level_spread * level_spread * usual)
    track.now = log_pace(1 + slope * (track.now - centre))
    for i in range(RECENT):
        track.recent[i] = log_pace(1 + slope * (track.recent[i] - centre))
    for i in range(track.n):
        track.past[i] = log_pace(1 + slope * (track.past[i] - centre))


cdef inline double log_pace(double pace) noexcept nogil:
    """Of the move expected at some level, over the usual one. Under SLOWEST it goes on straight."""
    return log(pace / SLOWEST) if pace > SLOWEST else pace / SLOWEST - 1


cdef bint has_outrun(const Track* track, double spare) noexcept nogil:
    """Whether it has gone faster or further than chance would take it."""
    cdef Py_ssize_t lag = 1, n = track.n
    cdef double usual, step = usual_move(track.recent, RECENT, 1)
    if fabs(track.now - track.recent[RECENT - 1]) > STEP_LIMIT * step:
        return True
    while lag <= 16:
        usual = max(step, usual_move(track.past, n, lag))
        if fabs(track.now - track.past[n - lag]) > (MOVE_LIMIT + spare) * usual:
            return True
        lag *= 4
    n = older(track)
    cdef double deviation
    cdef double mean = mean_of(track.past, n, &deviation)
    step = min(step, usual_move(track.past, n, 1) / sqrt(track.stride))  # without its noise
    # A first-order autoregression has one independent row in every (2·deviation/step)².
    cdef double doubt = 2 * deviation / step / sqrt(n * track.stride)
    return fabs(track.now - mean) > deviation * (RANGE + RANGE_DOUBT * doubt) * (1 + spare / RANGE)


cdef inline Py_ssize_t older(const Track* track) noexcept nogil:
    """How many rows of the past give its range, which a slow ramp must not widen."""
    return track.n * 3 // 4


cdef bint is_smooth(const Track* track) noexcept nogil:
    """Whether even the lower quartile of long moves is large. Changes of mode add nothing to it."""
    cdef Py_ssize_t i, n_small = 0, lag = min(track.n // 4, LONG_MOVE // track.stride)
    cdef double small = GAUSSIAN_QUARTILE * SMOOTH * usual_move(track.recent, RECENT, 1)
    for i in range(lag, track.n):
        n_small += fabs(track.past[i] - track.past[i - lag]) <= small
    return n_small <= (track.n - lag) // 4


cdef double swings(const Track* track) noexcept nogil:
    """How often the past went from well under its mean to well over it, or back. At least 1."""
    cdef Py_ssize_t i, count = -1
    cdef int side, last_side = 0
    cdef double deviation
    cdef double mean = mean_of(track.past, older(track), &deviation)
    for i in range(older(track)):
        side = (track.past[i] > mean + 0.7 * deviation) - (track.past[i] < mean - 0.7 * deviation)
        if side and side != last_side:
            count, last_side = count + 1, side
    return max(1, count)
