"""What becomes of each scored row: it is learned, held out, or accepted as the new normal."""

cimport cython
from libc.math cimport INFINITY, NAN, isnan, lgamma, log, log1p

import datetime as dt

cdef double RUN_CHANCE = 1e-4  # chance that a row of a stationary stream starts a run


@cython.final
cdef class Policy:
    def __init__(self, double alpha, patience, double certain, bint is_calibrated, tuning):
        self.tuning = tuning
        self.calibration = Calibration(alpha, certain, is_calibrated, tuning)
        self.last_alarm, self.held_since, self.recent_alarms = -INFINITY, NAN, []
        self._fit_runs_to(alpha)
        self.set_patience(patience)

    cpdef double threshold(self) noexcept:
        """Lower during a run, so that the alarm does not flicker while a fault lasts."""
        return self.calibration.release if self.n_held else self.calibration.threshold

    cdef int judge(self, double score, double time, bint may_hold=True) except -1:
        """The row's `Fate`. Its time is in seconds, or NaN."""
        cdef Calibration calibration = self.calibration
        cdef bint alarm = score > (calibration.release if self.n_held else calibration.convincing)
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
        calibration.add(score)
        if calibration.n_waiting >= calibration.step:
            # The first alarms of a run must not lift the threshold over the rest of it.
            is_settled = self.row - self.last_alarm > self.run_gaps
            if is_settled or calibration.n_waiting >= 2 * calibration.step:
                calibration.update()
        return LEARN

    cdef int start_over(self, list scores) except -1:
        self.n_held, self.recent_alarms = 0, []
        return self.calibration.start_over(scores)

    cdef bint _is_in_run(self, bint alarm) except -1:
        if not alarm:
            if self.row - self.last_alarm >= self.quiet_rows:
                self.n_held = 0
            return self.n_held > 0
        if not self.patience_rows and not self.n_held:
            return False
        self.last_alarm = self.row
        recent = self.recent_alarms
        recent.append(self.row)
        del recent[: max(0, len(recent) - self.run_alarms)]
        return self.n_held > 0 or (
            len(recent) == self.run_alarms and self.row - recent[0] < len(recent) + self.run_gaps
        )

    def set_alpha(self, double alpha):
        if alpha != self.calibration.alpha:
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

    def record(self):
        return {
            "threshold": self.calibration.record(),
            "rows": self.row,
            "last_alarm": self.last_alarm,
            "recent_alarms": list(self.recent_alarms),
            "rows_held": self.n_held,
            "held_since": self.held_since,
        }

    def restore(self, fields):
        self.calibration.restore(fields.part("threshold"))
        self.row, self.last_alarm = fields.integer("rows"), fields.number("last_alarm")
        self.n_held = fields.integer("rows_held")
        self.held_since = fields.number("held_since", nan=True)
        self.recent_alarms = list(fields.value("recent_alarms", list))
        if not all([type(row) is int and 0 <= row <= self.row for row in self.recent_alarms]):
            fields.refuse("recent_alarms", "a list of rows")
