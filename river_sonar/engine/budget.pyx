"""The strength that a page needs, given the false pages that the user will bear."""

cimport cython
from libc.math cimport NAN, isnan, pow

cdef double USUAL_RATE = 4e-4  # the budget at which a strength of 1 pages
cdef double LOWEST_BAR = 0.7  # below which even plain noise would spend a large budget
cdef double SPARE_PAGES = 3  # a few early faults are no overspending
cdef Py_ssize_t COUNTED_PAGES = 24, KEPT_PAGES = 64
cdef long long REVIEW_ROWS = 64


@cython.final
cdef class Budget:
    cdef double bar(self) noexcept:
        cdef double young = self.knobs.young_rows + self.knobs.smooth_rows * self.order
        young = self.calm_bar * (1 + young / (self.n_rows + 1))
        return max(young, min(self.knobs.strong, max(self.spent_bar, self.knobs.echo * self.echo)))

    cdef int tick(self, double time, double order, bint learn) except -1:
        """Count a row that has readings."""
        cdef double gap = time - self.last_time
        self.echo = self.echo * (1 - 1 / self.knobs.echo_rows) if self.echo > 0.1 else 0.0
        if gap >= 0:
            self.n_gaps = min(self.n_gaps + 1, 1000)
            self.gap += ((min(gap, 100 * self.gap) if self.gap else gap) - self.gap) / self.n_gaps
        if not isnan(time):
            self.last_time = time
        self.n_rows, self.order = self.n_rows + learn, max(0.0, order)
        if learn and not <long long>self.n_rows % REVIEW_ROWS:
            self._set_bars()
        return 0

    cdef int spend(self, double peak) except -1:
        self.pages = self.pages[1 - KEPT_PAGES :] + [[self.n_rows, peak]]
        return self._set_bars()

    cdef int set(self, double per_row, double per_second) except -1:
        self.per_row, self.per_second = per_row, per_second
        return self._set_bars()

    cdef int _set_bars(self) except -1:
        cdef const Knobs* knobs = self.knobs
        self.rate = self.per_row or self.per_second * self.gap or USUAL_RATE
        cdef double bar = pow(USUAL_RATE / self.rate, knobs.budget_power)
        self.calm_bar = max(LOWEST_BAR, min(knobs.strong, bar))
        cdef double rate = knobs.overspend * self.rate
        cdef double span = min(self.n_rows, COUNTED_PAGES / rate)
        cdef double allowed = SPARE_PAGES + rate * span
        self.spent_bar = 0.0
        if len(self.pages) > allowed:
            peaks = sorted([peak for row, peak in self.pages if row >= self.n_rows - span])
            if len(peaks) > allowed:
                self.spent_bar = peaks[len(peaks) - 1 - <Py_ssize_t>allowed]
        return 0

    cdef dict record(self):
        return {
            "rows": self.n_rows,
            "last_time": self.last_time,
            "gap": self.gap,
            "gaps": self.n_gaps,
            "echo": self.echo,
            "order": self.order,
            "pages": [{"row": row, "peak": peak} for row, peak in self.pages],
            "rate": self.rate,
            "calm_bar": self.calm_bar,
            "spent_bar": self.spent_bar,
        }

    cdef int restore(self, fields) except -1:
        self.n_rows = fields.number("rows", 0, 2**62)
        self.last_time = fields.number("last_time", nan=True)
        self.gap, self.n_gaps, self.echo, self.rate, self.calm_bar, self.spent_bar = [
            fields.number(name, 0)
            for name in ("gap", "gaps", "echo", "rate", "calm_bar", "spent_bar")
        ]
        self.order = fields.number("order", 0)
        self.pages = [[page.number("row"), page.number("peak")] for page in fields.parts("pages")]
        return 0


cdef Budget new_budget(const Knobs* knobs):
    cdef Budget budget = Budget.__new__(Budget)
    budget.knobs, budget.last_time, budget.pages = knobs, NAN, []
    return budget
