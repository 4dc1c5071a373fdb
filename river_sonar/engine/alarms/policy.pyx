"""What becomes of each scored row: it is learned, held out, or accepted as the new normal."""

cimport cython
from libc.math cimport INFINITY, NAN, isnan, lgamma, log, log1p
from libc.string cimport memmove

import datetime as dt

import numpy as np

cdef enum:
    SCORE, P_VALUE, THRESHOLD

cdef enum:
    ALARM, RESTART, EXTREME

cdef double RUN_CHANCE = 1e-4  # chance that a row of a stationary stream starts a run


@cython.final
cdef class Policy:
    def __init__(self, double alpha, patience, double certain, bint is_calibrated, tuning):
        self.tuning = tuning
        self.calibration = Calibration(alpha, certain, is_calibrated, tuning)
        self.last_alarm, self.held_since, self.alarm_rows = -INFINITY, NAN, Floats()
        self.lower_to_rank()
        self._fit_runs_to(alpha)
        self.set_patience(patience)

    cpdef double threshold(self) noexcept nogil:
        return max(self.ranked_threshold(), self.excused, self.expected)

    cdef double ranked_threshold(self) noexcept nogil:
        """Lower during a run, so that the alarm does not flicker while a fault lasts."""
        return self.calibration.release if self.n_held else self.calibration.threshold

    cdef int judge(self, double score, double time, bint may_hold=True) except -1 nogil:
        """The row's `Fate`. Its time is in seconds, or NaN."""
        cdef double level = self.calibration.release if self.n_held else self.calibration.convincing
        cdef bint alarm = score > max(level, self.excused)
        cdef bint is_due, is_settled
        self.row += 1
        if may_hold and (alarm or self.n_held) and self._is_in_run(alarm):
            if not self.n_held or isnan(self.held_since):
                self.held_since = time
            self.n_held += 1
            is_due = (
                self.n_held >= self.patience_rows or time - self.held_since >= self.patience_seconds
            )
            return ACCEPT if alarm and is_due else HOLD
        if self.calibration.threshold < score <= self.excused:
            return LEARN  # among the ranks, it would hide faults long after the reading is back
        self.calibration.add(score)
        if self.calibration.n_waiting >= self.calibration.step:
            # The first alarms of a run must not lift the threshold over the rest of it.
            is_settled = self.row - self.last_alarm > self.run_gaps
            if is_settled or self.calibration.n_waiting >= 2 * self.calibration.step:
                self.calibration.update()
        return LEARN

    cdef void lower_to_rank(self) noexcept nogil:
        self.excused = self.expected = -INFINITY

    cdef void hold(self) noexcept:
        """Begin a run with the row that was judged last."""
        self.n_held, self.last_alarm, self.held_since = 1, self.row, NAN

    cdef int start_over(self, list scores) except -1:
        self.n_held = 0
        self.lower_to_rank()
        self.alarm_rows.resize(0)
        return self.calibration.start_over(scores)

    cdef bint _is_in_run(self, bint alarm) except -1 nogil:
        if not alarm:
            if self.row - self.last_alarm >= self.quiet_rows:
                self.n_held = 0
            return self.n_held > 0
        if not self.patience_rows and not self.n_held:
            return False
        self.last_alarm = self.row
        cdef Py_ssize_t n = min(self.alarm_rows.size + 1, self.run_alarms)
        cdef double* rows = self.alarm_rows.at
        memmove(rows, rows + self.alarm_rows.size - (n - 1), (n - 1) * sizeof(double))
        self.alarm_rows.resize(n)
        self.alarm_rows.at[n - 1] = self.row
        return self.n_held > 0 or (
            n == self.run_alarms and self.row - self.alarm_rows.at[0] < n + self.run_gaps
        )

    @property
    def recent_alarms(self):
        return [int(self.alarm_rows.at[i]) for i in range(self.alarm_rows.size)]

    @recent_alarms.setter
    def recent_alarms(self, rows):
        self.alarm_rows.assign(rows)

    def set_alpha(self, double alpha):
        if alpha != self.calibration.alpha:
            self.lower_to_rank()
            self.calibration.set_alpha(alpha)
            self._fit_runs_to(alpha)

    def set_patience(self, patience):
        """Rows, a `timedelta` by the rows' own clock, or None for never."""
        self.patience = patience
        self.patience_rows = self.patience_seconds = INFINITY
        if isinstance(patience, dt.timedelta) and patience:
            self.patience_seconds = patience.total_seconds()
        elif patience is not None:
            self.patience_rows = min(patience or 0, 2**62)

    cdef int _fit_runs_to(self, double alpha) except -1:
        cdef long long alarms = max(1, self.tuning.run_alarms), gaps = self.tuning.run_gaps
        # The chance of a run is about (alarms + gaps − 1 choose gaps)·alpha^alarms.
        while alarms < 2**40 and (
            lgamma(alarms + gaps) - lgamma(gaps + 1) - lgamma(alarms) + alarms * log(alpha)
            > log(RUN_CHANCE)
        ):
            alarms += max(1, alarms // 8)
        self.run_alarms, self.run_gaps = alarms, gaps
        cdef double likely_quiet = log(0.7) / log1p(-alpha)
        self.quiet_rows = <Py_ssize_t>max(1.0, min(<double>self.tuning.quiet_rows, likely_quiet))
        return 0

    def __reduce__(self):
        """The arguments alone. Its owner restores what it has learned."""
        cdef Calibration calibration = self.calibration
        return Policy, (
            calibration.alpha, self.patience, calibration.certain, calibration.is_calibrated,
            self.tuning,
        )

    def restored(self, fields):
        if max(self.recent_alarms, default=0) > self.row:
            fields.refuse("recent_alarms", "a list of rows")


@cython.final
cdef class Verdicts:
    """What was found of each row of a batch. Several models may fill in their own rows."""

    def __init__(self, Py_ssize_t size):
        self.numbers, self.flags = np.empty((3, size)), np.zeros((3, size), bool)
        self.number_cells, self.flag_cells = self.numbers, self.flags.view(np.uint8)
        self.explanations, self.usual_ranges = {}, {}

    cdef bint note(self, Py_ssize_t position, double score, Policy policy) except -1 nogil:
        """Returns whether the row alarms.

        P-values are quicker several at a time, so end a batch on `calibration.answer()`.
        """
        cdef double threshold = policy.threshold()
        if not 0 <= position < self.number_cells.shape[1]:
            raise IndexError("the batch has no such row")
        self.number_cells[<int>SCORE, position] = score
        self.number_cells[<int>P_VALUE, position] = score
        policy.calibration.ask(&self.number_cells[<int>P_VALUE, position])
        self.number_cells[<int>THRESHOLD, position] = threshold
        self.flag_cells[<int>ALARM, position] = score > threshold
        self.flag_cells[<int>EXTREME, position] = score > policy.calibration.extreme
        return score > threshold

    cdef int note_reasons(self, Py_ssize_t position, dict explanation, dict ranges) except -1:
        if len(ranges) > MAIN_FEATURES:
            main = list(explanation)[:MAIN_FEATURES]
            ranges = {name: ranges[name] for name in main if name in ranges}
        self.explanations[position], self.usual_ranges[position] = explanation, ranges
        return 0

    cdef bint is_alarm(self, Py_ssize_t position) noexcept:
        return self.flag_cells[<int>ALARM, position]

    cdef void note_restart(self, Py_ssize_t position) noexcept nogil:
        self.flag_cells[<int>RESTART, position] = True
