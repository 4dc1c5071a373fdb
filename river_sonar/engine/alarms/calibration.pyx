"""The threshold: a rank among recent scores, corrected for alarms owed or overspent."""

cimport cython
from libc.math cimport INFINITY, atanh, ceil, fabs, isfinite, isnan, tanh
from libc.stdlib cimport calloc, free, qsort

cdef double SHORTEST_WINDOW = 2000, LONGEST_WINDOW = 3_000_000
cdef Py_ssize_t LONGEST_STEP = 256  # scores between two updates of the threshold
cdef double HEADROOM = 0.75  # share of the way from the threshold to 1 that caution may ask for
cdef Py_ssize_t LONGEST_WARM_UP = 600  # rows for which a score of 0 may mean "not begun"
cdef double ROUNDING = 1e-9  # scores this close, relatively, are tied
cdef Py_ssize_t FEW = 24  # scores, which are quickest sorted by insertion


cdef inline double lifted(double score, double amount, double certain) noexcept nogil:
    return max(0.0, min(certain, tanh(atanh(score) + amount))) if 0 < score <= certain else score


cdef struct Arrival:
    double score
    Py_ssize_t place


cdef void sort(const double* scores, Py_ssize_t n, Arrival* out, int* ends) noexcept nogil:
    """Into n buckets of equal width, and then each by itself. `ends` is room for n + 1 zeros."""
    cdef Py_ssize_t i, bucket, start = 0
    cdef double low = INFINITY, high = -INFINITY
    for i in range(n):
        low, high = min(low, scores[i]), max(high, scores[i])
    cdef double per_score = (n - 1) / (high - low) if 1e-290 < high - low < INFINITY else 0.0
    low = low if per_score else 0.0
    for i in range(n):
        ends[1 + <Py_ssize_t>((scores[i] - low) * per_score)] += 1
    for i in range(n):
        ends[i + 1] += ends[i]
    for i in range(n):
        bucket = <Py_ssize_t>((scores[i] - low) * per_score)
        out[ends[bucket]].score, out[ends[bucket]].place = scores[i], i
        ends[bucket] += 1
    for bucket in range(n):
        if ends[bucket] - start > FEW:
            qsort(out + start, ends[bucket] - start, sizeof(Arrival), lower_first)
        start = ends[bucket]
    for start in range(1, n):  # what is left out of order is close to its place
        i = start
        while i and out[i - 1].score > out[i].score:
            out[i - 1], out[i] = out[i], out[i - 1]
            i -= 1


cdef int lower_first(const void* first, const void* second) noexcept nogil:
    cdef double a = (<Arrival*>first).score, b = (<Arrival*>second).score
    return (a > b) - (a < b)


@cython.final
cdef class Window:
    """Recent scores in order of size, which also remember their order of arrival."""

    def __init__(self):
        self.ordered, self.arrivals = Floats(), Floats()

    cdef int drop_oldest(self, Py_ssize_t count) except -1 nogil:
        cdef double* ordered = self.ordered.at
        cdef int* arrivals = self._arrivals()
        cdef Py_ssize_t i, kept = 0
        cdef int arrival
        if count > 0:
            for i in range(self.size):
                arrival = arrivals[i] - count
                ordered[kept], arrivals[kept] = ordered[i], arrival
                kept += arrival >= 0
            self.size = kept
        return 0

    cdef int add(self, const double* scores, Py_ssize_t n) except -1 nogil:
        """Merge in finite scores, from the top down."""
        cdef Py_ssize_t k, place = self.size, size = self.size + n
        if size > self.ordered.size:
            self.ordered.resize(size)
            self.arrivals.resize((size + 1) // 2)
        cdef double* ordered = self.ordered.at
        cdef int* arrivals = self._arrivals()
        cdef Arrival* new = <Arrival*>calloc(n + 1, sizeof(Arrival) + sizeof(int))
        if new == NULL:
            raise MemoryError()
        sort(scores, n, new, <int*>(new + n))
        for k in reversed(range(n)):
            while place and ordered[place - 1] > new[k].score:
                ordered[place + k], arrivals[place + k] = ordered[place - 1], arrivals[place - 1]
                place -= 1
            ordered[place + k], arrivals[place + k] = new[k].score, self.size + new[k].place
        free(new)
        self.size = size
        return 0

    cdef void count_below(self, double* levels, Py_ssize_t n) noexcept nogil:
        """Replace up to SEARCHES levels by how many scores are below each.

        The searches go in step, so that the processor overlaps their waits.
        """
        cdef const double* ordered = self.ordered.at
        cdef Py_ssize_t starts[SEARCHES]
        cdef Py_ssize_t i, half, eighth, below, length = self.size
        for i in range(n):
            starts[i] = 0
        # A lone search, as for one of a fleet's keys, overlaps its own: it looks at seven places.
        while n == 1 and length >= 16:
            eighth, below = length >> 3, 0
            for i in range(1, 8):
                below += ordered[starts[0] + i * eighth] < levels[0]
            starts[0] += below * eighth
            length -= 7 * eighth
        while length > 1:
            half = length >> 1
            for i in range(n):
                starts[i] += half & -<Py_ssize_t>(ordered[starts[i] + half] < levels[i])
            length -= half
        for i in range(n):
            levels[i] = starts[i] + (length > 0 and ordered[starts[i]] < levels[i])

    cdef double crossings(self, double level) except -1 nogil:
        """The share of scores that are on the other side of a level from the one before."""
        cdef unsigned char* is_high = <unsigned char*>calloc(self.size + 1, 1)
        if is_high == NULL:
            raise MemoryError()
        cdef const int* arrivals = self._arrivals()
        cdef const double* ordered = self.ordered.at
        cdef Py_ssize_t i = self.size - 1
        cdef unsigned int count = 0
        while i >= 0 and ordered[i] > level:
            is_high[arrivals[i]] = 1
            i -= 1
        for i in range(1, self.size):
            count += is_high[i] ^ is_high[i - 1]
        free(is_high)
        return <double>count / self.size

    cdef int* _arrivals(self) noexcept nogil:
        return <int*>self.arrivals.at

    def by_arrival(self):
        cdef Floats scores = Floats(self.size)
        cdef Py_ssize_t i
        for i in range(self.size):
            scores.at[self._arrivals()[i]] = self.ordered.at[i]
        return scores


@cython.final
cdef class Calibration:
    """Scores wait, and enter the window a block at a time, so that most rows cost nothing."""

    def __init__(self, double alpha, double certain, bint is_calibrated, tuning):
        self.tuning, self.certain, self.is_calibrated = tuning._asdict(), certain, is_calibrated
        self.window, self.waiting = Window(), Floats()
        self.threshold = self.release = self.convincing = self.extreme = INFINITY
        self.floor = -INFINITY
        self.set_alpha(alpha)

    cpdef double p_value(self, double score) noexcept:
        self.ask(&score)
        self.answer()
        return score

    cdef void ask(self, double* cell) noexcept nogil:
        """Turn a score into its p-value, by the next `answer`, which must come while it lasts."""
        if not self.is_ready or isnan(cell[0]):
            cell[0] = 1.0
            return
        self.asked[self.n_asked] = cell
        self.n_asked += 1
        if self.n_asked == SEARCHES:
            self.answer()

    cdef void answer(self) noexcept nogil:
        cdef double levels[SEARCHES]
        cdef Py_ssize_t i, size = self.window.size
        for i in range(self.n_asked):
            levels[i] = self.asked[i][0] - ROUNDING * min(fabs(self.asked[i][0]), 1e300)
        self.window.count_below(levels, self.n_asked)
        for i in range(self.n_asked):
            self.asked[i][0] = (size - levels[i] + 1) / (size + 1)
        self.n_asked = 0

    cdef int add(self, double score) except -1 nogil:
        if self.n_waiting == self.waiting.size:
            self.waiting.resize(self.n_waiting + max(32, self.n_waiting // 2))
        self.waiting.at[self.n_waiting] = score
        self.n_waiting += 1
        return 0

    cdef int update(self) except -1 nogil:
        """Take in the waiting scores."""
        cdef Py_ssize_t i, n_kept = 0, n_alarms = 0
        cdef double score, debt = self.tuning.max_debt, credit = self.tuning.max_credit
        self.answer()
        for i in range(self.n_waiting):
            score = self.waiting.at[i]
            n_alarms += score > self.threshold
            # A row that is certainly no normal one would only raise the threshold.
            if isfinite(score) and score <= self.certain:
                self.waiting.at[n_kept] = score
                n_kept += 1
        if self.is_ready:
            self.balance += self.alpha * self.n_waiting - n_alarms
            self.balance = max(-debt, min(credit, self.balance))
        self.n_seen += self.n_waiting
        self.n_waiting = 0

        cdef double wanted = min(LONGEST_WINDOW, self.tuning.window_alarms / self.alpha)
        cdef long long capacity = max(self.needed, <long long>(max(SHORTEST_WINDOW, wanted) + 0.5))
        # A young detector scores high, and its first scores would prop the threshold up for long.
        cdef long long young = max(1, self.tuning.young_alarms) * self.needed
        cdef long long room = min(capacity, max(young, self.n_seen // 2))
        self.window.drop_oldest(min(self.window.size, self.window.size + n_kept - room))
        self.window.add(self.waiting.at, n_kept)
        return self._set_threshold()

    cdef int start_over(self, list scores) except -1:
        """After a change: keep just enough of the old scores not to go blind, and add these."""
        self.update()
        self.window.drop_oldest(self.window.size - 10 * self.needed)
        for score in scores:
            self.add(score)
        self.update()
        self.balance = 0.0
        return self._set_threshold()

    cdef int lift(self, double amount) except -1 nogil:
        """Move the scores so far as the detector has just moved its own."""
        cdef Py_ssize_t i
        cdef double* ordered = self.window.ordered.at
        self.answer()
        for i in range(self.window.size):
            ordered[i] = max(lifted(ordered[i], amount, self.certain), ordered[i - 1] if i else 0.0)
        for i in range(self.n_waiting):
            self.waiting.at[i] = lifted(self.waiting.at[i], amount, self.certain)
        return self._set_threshold()

    cdef int set_alpha(self, double alpha) except -1:
        """A threshold that is on stays on: with too few scores for alpha, it is their highest."""
        self.alpha, self.balance = alpha, 0.0
        self.needed = <long long>min(1e12, max(1.0, ceil(1 / alpha - ROUNDING)))
        return self._set_threshold()

    cdef int set_floor(self, double floor) except -1 nogil:
        if floor == self.floor:
            return 0
        self.floor = floor
        return self._set_threshold()

    cdef int _set_threshold(self) except -1 nogil:
        cdef Py_ssize_t n = self.window.size, longest_step = max(LONGEST_STEP, n // 32)
        self.is_ready = self.is_ready or n >= self.needed
        if not self.is_ready:
            self.step = min(self.needed - n, longest_step)
            return 0
        cdef const Constants* tuning = &self.tuning
        self.step = max(8, min(n // 16, longest_step))
        cdef double rate = self.alpha * max(0.25, 1 + self.balance / tuning.repayment)
        cdef Py_ssize_t rank = <Py_ssize_t>max(1.0, min(<double>n, rate * (n + 1) + ROUNDING))
        cdef const double* ordered = self.window.ordered.at
        cdef double level = ordered[n - rank], median = ordered[n // 2], top = ordered[n - 1]
        cdef double certain = self.certain
        if self.is_calibrated and self.alpha < 0.5:
            level = max(level, median + tuning.tied * (1 - 2 * self.alpha))
        level = max(level, self.floor)
        self.threshold = min(level + ROUNDING * fabs(level), certain)

        cdef double unit = level - median, clearance = self._caution(median) * unit
        self.unit = unit
        if top <= 1:  # most detectors' scores stop at 1, and a fault must be able to count
            clearance = min(clearance, max(0.0, HEADROOM * (1 - self.threshold)))
        self.release = self.threshold - tuning.release * unit
        self.convincing = max(self.floor, min(self.threshold + clearance, certain))
        self.extreme = min(max(top, self.threshold + tuning.extreme * unit), certain)
        if self.is_calibrated:
            self.release = max(self.release, min(median + tuning.wobble, certain))
            self.convincing = max(self.convincing, self.release)
        elif n < LONGEST_WARM_UP and level == 0:
            # River's detectors score 0 until they have warmed up. Their first scores are no fault.
            self.convincing = self.extreme = INFINITY
            self.step = 4
        return 0

    cdef double _caution(self, double median) except -1 nogil:
        """On a slow stream even chance alarms come in runs, so a run that barely alarms is learned.

        Otherwise its tail would never reach the window, and the threshold would sink ever lower.
        """
        # 0 if scores cross their median as often as independent ones, and 2 if they never do.
        cdef double slowness = max(0.0, 2 - 4 * self.window.crossings(median))
        cdef double young = self.tuning.young_caution / self.n_seen * min(1.0, slowness)
        return young + self.tuning.lasting_caution * max(0.0, slowness - 1)

    @property
    def scores(self):
        """The window's, oldest first."""
        return self.window.by_arrival()

    @scores.setter
    def scores(self, Floats cells not None):
        self.window = Window()
        self.window.add(cells.at, cells.size)

    @property
    def waiting_scores(self):
        cdef Floats scores = self.waiting.copy()
        scores.resize(self.n_waiting)
        return scores

    @waiting_scores.setter
    def waiting_scores(self, Floats scores not None):
        self.waiting, self.n_waiting = scores, scores.size

    def restored(self, fields):
        if not self.is_ready <= self.window.size <= self.n_seen:
            fields.refuse("window", "no more scores than were seen, and some once it is ready")
        self._set_threshold()
