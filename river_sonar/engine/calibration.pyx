"""The threshold: a rank among recent scores, corrected for alarms owed or overspent."""

cimport cython
from libc.math cimport INFINITY, atanh, ceil, fabs, isfinite, isnan, tanh

import numpy as np

cdef double SHORTEST_WINDOW = 2000, LONGEST_WINDOW = 3_000_000
cdef Py_ssize_t LONGEST_STEP = 256  # scores between two updates of the threshold
cdef double HEADROOM = 0.75  # share of the way from the threshold to 1 that caution may ask for
cdef Py_ssize_t LONGEST_WARM_UP = 600  # rows for which a score of 0 may mean "not begun"
cdef double ROUNDING = 1e-9  # scores this close, relatively, are tied


cdef inline double lifted(double score, double amount, double certain) noexcept:
    return max(0.0, min(certain, tanh(atanh(score) + amount))) if 0 < score <= certain else score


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

    def record(self):
        window = self.window.by_arrival()
        with np.errstate(all="ignore"):
            singles = window.astype(np.float32)
        return {
            "scores_seen": self.n_seen,
            "window": singles if np.array_equal(singles, window) else window,
            "waiting": self.waiting.to_array()[: self.n_waiting],
            "alarms_owed": self.balance,
            "is_ready": self.is_ready,
        }

    def restore(self, fields):
        self.is_ready = fields.flag("is_ready")
        kind = np.float32 if fields.value("window", np.ndarray).dtype == np.float32 else np.float64
        window = fields.array("window", range(self.is_ready, 2**31), dtype=kind)
        self.window.add(window.astype(np.float64))
        self.n_seen = fields.integer("scores_seen", self.window.size)
        self.waiting.assign(fields.array("waiting", None, finite=False))
        self.n_waiting = self.waiting.size
        self.balance = fields.number("alarms_owed", -1e12, 1e12)
        self._set_threshold()
