"""The threshold: a rank among recent scores, corrected for alarms owed or overspent."""

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING
from libc.math cimport INFINITY, atanh, ceil, fabs, isfinite, isnan, tanh
from libc.string cimport memcpy

import numpy as np

cdef double SHORTEST_WINDOW = 2000, LONGEST_WINDOW = 3_000_000
cdef Py_ssize_t LONGEST_STEP = 256  # scores between two updates of the threshold
cdef double HEADROOM = 0.75  # share of the way from the threshold to 1 that caution may ask for
cdef Py_ssize_t LONGEST_WARM_UP = 600  # rows for which a score of 0 may mean "not begun"
cdef double ROUNDING = 1e-9  # scores this close, relatively, are tied


cdef inline double lifted(double score, double amount, double certain) noexcept:
    return max(0.0, min(certain, tanh(atanh(score) + amount))) if 0 < score <= certain else score


@cython.final
cdef class Window:
    """Recent scores in order of size, which also remember their order of arrival."""

    def __init__(self):
        self.ordered, self.arrivals = Floats(), bytearray()

    cdef int drop_oldest(self, Py_ssize_t count) except -1:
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

    cdef int add(self, object scores) except -1:
        """Merge in an array of finite scores, from the top down."""
        cdef const Py_ssize_t[::1] order = scores.argsort()
        cdef const double[::1] new = scores
        cdef Py_ssize_t k, place, n_old = self.size, size = n_old + new.shape[0]
        cdef bytearray longer
        if size > self.ordered.size:
            self.ordered.resize(size)
            longer = bytearray(size * sizeof(int))
            memcpy(PyByteArray_AS_STRING(longer), self._arrivals(), n_old * sizeof(int))
            self.arrivals = longer
        cdef double* ordered = self.ordered.at
        cdef int* arrivals = self._arrivals()
        cdef double score
        place = n_old
        for k in reversed(range(new.shape[0])):
            score = new[order[k]]
            while place and ordered[place - 1] > score:
                ordered[place + k], arrivals[place + k] = ordered[place - 1], arrivals[place - 1]
                place -= 1
            ordered[place + k], arrivals[place + k] = score, n_old + order[k]
        self.size = size
        return 0

    cdef void count_below(self, double* levels, Py_ssize_t n) noexcept:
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

    cdef double crossings(self, double level) except -1:
        """The share of scores that are on the other side of a level from the one before."""
        cdef bytearray flags = bytearray(self.size)
        cdef unsigned char* is_high = flags
        cdef const int* arrivals = self._arrivals()
        cdef const double* ordered = self.ordered.at
        cdef Py_ssize_t i = self.size - 1
        cdef unsigned int count = 0
        while i >= 0 and ordered[i] > level:
            is_high[arrivals[i]] = 1
            i -= 1
        for i in range(1, self.size):
            count += is_high[i] ^ is_high[i - 1]
        return <double>count / self.size

    cdef int* _arrivals(self) noexcept:
        return <int*>PyByteArray_AS_STRING(self.arrivals)

    def by_arrival(self):
        scores = np.empty(self.size)
        arrivals = np.frombuffer(self.arrivals, np.intc, self.size)
        scores[arrivals] = self.ordered.to_array()[: self.size]
        return scores


@cython.final
cdef class Calibration:
    """Scores wait, and enter the window a block at a time, so that most rows cost nothing."""

    def __init__(self, double alpha, double certain, bint is_calibrated, tuning):
        self.tuning, self.certain, self.is_calibrated = tuning, certain, is_calibrated
        self.window, self.waiting = Window(), Floats()
        self.threshold = self.release = self.convincing = self.extreme = INFINITY
        self.set_alpha(alpha)

    cpdef double p_value(self, double score) noexcept:
        self.ask(&score)
        self.answer()
        return score

    cdef void ask(self, double* cell) noexcept:
        """Turn a score into its p-value, by the next `answer`, which must come while it lasts."""
        if not self.is_ready or isnan(cell[0]):
            cell[0] = 1.0
            return
        self.asked[self.n_asked] = cell
        self.n_asked += 1
        if self.n_asked == SEARCHES:
            self.answer()

    cdef void answer(self) noexcept:
        cdef double levels[SEARCHES]
        cdef Py_ssize_t i, size = self.window.size
        for i in range(self.n_asked):
            levels[i] = self.asked[i][0] - ROUNDING * min(fabs(self.asked[i][0]), 1e300)
        self.window.count_below(levels, self.n_asked)
        for i in range(self.n_asked):
            self.asked[i][0] = (size - levels[i] + 1) / (size + 1)
        self.n_asked = 0

    cdef int add(self, double score) except -1:
        if self.n_waiting == self.waiting.size:
            self.waiting.resize(self.n_waiting + max(32, self.n_waiting // 2))
        self.waiting.at[self.n_waiting] = score
        self.n_waiting += 1
        return 0

    cdef int update(self) except -1:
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

        cdef double wanted = min(LONGEST_WINDOW, <double>self.tuning.window_alarms / self.alpha)
        cdef long long capacity = max(self.needed, <long long>(max(SHORTEST_WINDOW, wanted) + 0.5))
        # A young detector scores high, and its first scores would prop the threshold up for long.
        cdef long long young = max(1, self.tuning.young_alarms) * self.needed
        cdef long long room = min(capacity, max(young, self.n_seen // 2))
        self.window.drop_oldest(min(self.window.size, self.window.size + n_kept - room))
        self.window.add(self.waiting.to_array()[:n_kept])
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

    cdef int lift(self, double amount) except -1:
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

    cdef int _set_threshold(self) except -1:
        cdef Py_ssize_t n = self.window.size, longest_step = max(LONGEST_STEP, n // 32)
        self.is_ready = self.is_ready or n >= self.needed
        if not self.is_ready:
            self.step = min(self.needed - n, longest_step)
            return 0
        tuning = self.tuning
        self.step = max(8, min(n // 16, longest_step))
        cdef double rate = self.alpha * max(0.25, 1 + self.balance / <double>tuning.repayment)
        cdef Py_ssize_t rank = <Py_ssize_t>max(1.0, min(<double>n, rate * (n + 1) + ROUNDING))
        cdef const double* ordered = self.window.ordered.at
        cdef double level = ordered[n - rank], median = ordered[n // 2], top = ordered[n - 1]
        cdef double certain = self.certain
        if self.is_calibrated and self.alpha < 0.5:
            level = max(level, median + <double>tuning.tied * (1 - 2 * self.alpha))
        self.threshold = min(level + ROUNDING * fabs(level), certain)

        cdef double unit = level - median, clearance = self._caution(median) * unit
        if top <= 1:  # most detectors' scores stop at 1, and a fault must be able to count
            clearance = min(clearance, max(0.0, HEADROOM * (1 - self.threshold)))
        self.release = self.threshold - <double>tuning.release * unit
        self.convincing = min(self.threshold + clearance, certain)
        self.extreme = min(max(top, self.threshold + <double>tuning.extreme * unit), certain)
        if self.is_calibrated:
            self.release = max(self.release, min(median + <double>tuning.wobble, certain))
            self.convincing = max(self.convincing, self.release)
        elif n < LONGEST_WARM_UP and level == 0:
            # River's detectors score 0 until they have warmed up. Their first scores are no fault.
            self.convincing = self.extreme = INFINITY
            self.step = 4
        return 0

    cdef double _caution(self, double median) except -1:
        """On a slow stream even chance alarms come in runs, so a run that barely alarms is learned.

        Otherwise its tail would never reach the window, and the threshold would sink ever lower.
        """
        # 0 if scores cross their median as often as independent ones, and 2 if they never do.
        cdef double slowness = max(0.0, 2 - 4 * self.window.crossings(median))
        cdef double young = <double>self.tuning.young_caution / self.n_seen * min(1.0, slowness)
        return young + <double>self.tuning.lasting_caution * max(0.0, slowness - 1)

    @property
    def scores(self):
        """The window's, oldest first."""
        return self.window.by_arrival()

    @scores.setter
    def scores(self, scores):
        self.window = Window()
        self.window.add(scores)

    @property
    def waiting_scores(self):
        return self.waiting.to_array()[: self.n_waiting]

    @waiting_scores.setter
    def waiting_scores(self, scores):
        self.waiting.assign(scores)
        self.n_waiting = self.waiting.size

    def restored(self, fields):
        if not self.is_ready <= self.window.size <= self.n_seen:
            fields.refuse("window", "no more scores than were seen, and some once it is ready")
        self._set_threshold()
