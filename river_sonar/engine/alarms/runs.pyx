"""Runs of alarms count towards `alpha` too, though they are kept out of the threshold's window.

On smooth or recurring readings, chance alarms come in runs, and no one run can be told from a
fault. So each is owed for once it is over, and later rows pay. Faults are few, and are paid for
unnoticed. While too many runs are unpaid, the lowest of their peaks is a floor under the threshold.
Rows under the floor are learned, so what keeps coming back becomes normal.
"""

cimport cython
from libc.math cimport INFINITY, isfinite, sqrt

# Unpaid runs that are too many to be faults. One that begins with a jump is the likelier fault.
cdef Py_ssize_t GRADUAL_RUNS = 8, SUDDEN_RUNS = 24
# Of `alpha`, what a row pays while there is no floor, and lone alarms have their full share.
cdef double SPARE = 0.5


@cython.final
cdef class Debts:
    """The highest unpaid runs. The lowest of them also owes for any below it, and is paid first."""

    def __init__(self, Py_ssize_t most):
        self.most, self.peaks, self.alarms = most, Floats(most), Floats(most)

    cdef void add(self, double peak, double alarms) noexcept nogil:
        cdef double* peaks = self.peaks.at
        cdef double* owed = self.alarms.at
        cdef Py_ssize_t i
        for i in range(self.n_runs):
            if peak > peaks[i]:
                peak, alarms, peaks[i], owed[i] = peaks[i], owed[i], peak, alarms
        if self.n_runs == self.most:
            owed[self.most - 1] += alarms
        else:
            peaks[self.n_runs], owed[self.n_runs] = peak, alarms
            self.n_runs += 1

    cdef void pay(self, double alarms) noexcept nogil:
        cdef double* owed = self.alarms.at
        if self.n_runs:
            owed[self.n_runs - 1] -= alarms
            self.n_runs -= owed[self.n_runs - 1] <= 0

    cdef double floor(self) noexcept nogil:
        return self.peaks.at[self.most - 1] if self.n_runs == self.most else -INFINITY

    def restored(self, fields):
        if self.n_runs > self.most:
            fields.refuse("runs", f"at most {self.most}")


@cython.final
cdef class Runs:
    def __init__(self, Policy policy not None):
        self.policy, self.gradual, self.sudden = policy, Debts(GRADUAL_RUNS), Debts(SUDDEN_RUNS)
        self._set_floor()

    cdef int note(self, double score, bint alarm, bint is_accepted) except -1 nogil:
        """Follow the row that the policy has just judged."""
        if alarm:
            self.last_alarm = self.policy.row
        if alarm and isfinite(score):
            if not self.n_alarms:
                self.peak, self.is_sudden = score, self._was_calm()
            self.peak, self.n_alarms = max(self.peak, score), self.n_alarms + 1
        self.last_score = score
        if self.n_alarms:
            if not is_accepted and self.policy.row - self.last_alarm < self.policy.quiet_rows:
                return 0
            self._end_run()
        cdef double alpha = self.policy.calibration.alpha
        if self.sudden.floor() > self.gradual.floor():
            self.sudden.pay(alpha)
        elif self.gradual.floor() > -INFINITY:
            self.gradual.pay(alpha)
        else:
            self.sudden.pay(SPARE * alpha)
            self.gradual.pay(SPARE * alpha)
        return self._set_floor()

    cdef bint _was_calm(self) noexcept nogil:
        """Whether the last row's score was far from an alarm: at 1%, not in the highest tenth."""
        cdef double p_value = self.last_score
        self.policy.calibration.ask(&p_value)
        self.policy.calibration.answer()
        return p_value > sqrt(self.policy.calibration.alpha)

    cdef void _end_run(self) noexcept nogil:
        cdef double alarms = self.n_alarms
        self.n_alarms = 0
        if alarms < self.policy.run_alarms:
            return
        if self.peak > self.policy.calibration.certain:
            # A floor this high hides nearly every fault, so it lasts only for one window.
            alarms = min(alarms, self.policy.calibration.tuning.window_alarms)
        if self.is_sudden:
            self.sudden.add(self.peak, alarms)
        else:
            self.gradual.add(self.peak, alarms)

    cdef int _set_floor(self) except -1 nogil:
        return self.policy.calibration.set_floor(max(self.gradual.floor(), self.sudden.floor()))

    def restored(self, fields):
        self._set_floor()
