"""`Monitor`'s one step: the panel weighs a row, the policy alarms and the pager pages."""

cimport cython
from libc.math cimport INFINITY, NAN

import numpy as np

from .calibration cimport Calibration
from .category cimport Category
from .clock cimport Clock
from .columns cimport Source
from .guard cimport Guard
from .health cimport Health
from .knobs cimport Knobs
from .lock cimport Lock, acquire, release
from .pager cimport Pager, causes_of, new_pager
from .panel cimport Panel, new_panel
from .policy cimport Policy
from .reading cimport Reading
from .rhythm cimport Moment
from .scorer cimport Learner, heed_signals
from .verdicts cimport Verdicts

from .readings import require_row

cdef double HOLD_OUT_ALPHA = 0.01  # SONARC's own, so that the user's alpha decides no page


@cython.final
cdef class Sheet:
    """A batch's rows, and what is found of them. Several monitors may fill in their own rows."""

    cdef readonly Source source
    cdef const unsigned char[:] learn
    cdef const double[:] times, walls
    cdef dict labels  # by category
    cdef double[:, :, ::1] ends
    cdef dict places  # of each reading among the ends
    cdef readonly Verdicts verdicts
    cdef readonly dict causes, expected
    cdef readonly list pages

    def __init__(
        self, Source source not None, learn, times, walls, dict labels not None, bint expected
    ):
        if {len(column) for column in (learn, times, walls, *labels.values())} != {source.size}:
            raise ValueError(f"each category needs a value for each of {source.size:,} rows")
        self.source, self.learn, self.times, self.walls = source, learn.view(np.uint8), times, walls
        self.labels, self.verdicts, self.causes, self.pages = labels, Verdicts(source.size), {}, []
        if expected:
            ends = np.full((len(source.names), source.size, 2), NAN)
            self.ends, self.expected = ends, dict(zip(source.names, ends))
            self.places = {name: j for j, name in enumerate(source.names)}


@cython.final
cdef class Watch:
    cdef Knobs knobs
    cdef readonly Lock lock
    cdef Panel panel
    cdef readonly Policy policy
    cdef Clock clock
    cdef Pager pager
    cdef Moment now
    cdef bint has_time
    cdef object time_field
    cdef tuple category_fields
    cdef readonly bint drift_detected

    def __init__(self, Learner learner not None, constants, logs):
        tuning = learner.model.settings.tuning
        self.knobs, self.lock = constants._asdict(), learner.lock
        hold_out = Policy(HOLD_OUT_ALPHA, None, learner.certain, True, tuning)
        self.panel = new_panel(&self.knobs, Guard(learner, hold_out), logs)
        self.policy = Policy(HOLD_OUT_ALPHA, 0, INFINITY, True, tuning)
        self.pager = new_pager(&self.knobs)
        self.category_fields, self.clock = (), Clock(None)

    cdef int read(self, x, bint learn) except -1:
        """Take a dict apart and look at it. A bad row is refused before anything changes."""
        cdef Category category
        cdef Panel panel = self.panel
        readings = x
        if self.has_time or self.category_fields:
            if type(x) is not dict:
                require_row(x)
            readings = dict(x)
            if self.has_time:
                self.clock.read(readings.pop(self.time_field, None))
            for name in self.category_fields:
                readings.pop(name, None)
        self.now.time, self.now.wall = self.clock.time, self.clock.wall
        panel.columns.read(readings)
        for category in panel.categories:
            value = x.get(category.name) if category.name in self.category_fields else None
            category.look(value, self.pager.budget.rate)
        if learn and panel.columns.new:
            panel.admit()
        return panel.look(&self.now)

    cdef int read_at(self, Sheet sheet, Py_ssize_t position) except -1:
        cdef Category category
        cdef Panel panel = self.panel
        panel.columns.read(sheet.source.row(position))
        self.now.time, self.now.wall = sheet.times[position], sheet.walls[position]
        for category in panel.categories:
            labels = sheet.labels.get(category.name)
            category.look(None if labels is None else labels[position], self.pager.budget.rate)
        return 0

    cdef int step(self, bint learn, Sheet sheet, Py_ssize_t position) except -1:
        """Deal with the row that has been looked at."""
        cdef Panel panel = self.panel
        cdef Pager pager = self.pager
        cdef bint alarm = panel.score > self.policy.threshold(), is_restart, is_overdue, is_accepted
        cdef double strength = panel.strength
        if pager.troubles and panel.is_lasting():
            strength = max(strength, pager.budget.calm_bar)  # keeps one open, and opens none
        if (alarm and sheet is not None) or pager.is_roused(strength):
            panel.assign_blame()
        if sheet is not None:
            self.note(sheet, position)
        pager.judge(panel.witnesses, strength, self.now.row)

        cdef Py_ssize_t n_open = len(pager.troubles)
        cdef long long held = panel.guard.policy.n_held
        cdef bint is_held = alarm and n_open and (
            panel.strength > self.knobs.held_strength or panel.has_wrong()
        )
        if panel.has_readings or panel.has_labels:  # any other row would spend the alarms
            pager.budget.tick(self.now.time, panel.evidence.course.order, learn)
            if learn and not (is_held and pager.may_hold()):
                self.policy.judge(panel.score, self.now.time)
        is_restart = panel.take(&self.now, learn, pager.may_hold(), n_open > 0)
        if panel.lift:
            self.policy.calibration.lift(panel.lift)
        is_overdue = is_restart and held > 0
        if n_open:
            is_accepted = pager.review(&self.now, learn, is_overdue)
            if learn and len(pager.troubles) < n_open:
                panel.evidence.note_end(is_accepted)
            if is_accepted:
                panel.take_as_normal()
                is_restart = True
        if learn:
            self.drift_detected = is_restart
        if is_restart and sheet is not None:
            sheet.verdicts.note_restart(position)
        self.now.row += 1
        return 0

    cdef int note(self, Sheet sheet, Py_ssize_t position) except -1:
        cdef Reading reading
        cdef Py_ssize_t j
        if sheet.verdicts.note(position, self.panel.score, self.policy, True):
            sheet.causes[position] = causes = causes_of(self.panel.witnesses)
            ranges = {name: (low, high) for name, _, low, high, note in causes if not note}
            sheet.verdicts.note_reasons(position, self.panel.explanation(), ranges)
        if sheet.expected is not None:
            for reading in self.panel.readings:
                if reading.is_observed:
                    j = sheet.places[reading.name]
                    sheet.ends[j, position, 0], sheet.ends[j, position, 1] = reading.expected()
        return 0

    def score_one(self, x):
        with self.lock:
            self.read(x, False)
            return self.panel.score

    def explain_one(self, x):
        with self.lock:
            self.read(x, False)
            self.panel.assign_blame()
            return self.panel.explanation()

    def watch_one(self, x, bint learn, tracker, settle):
        """One row's step and its health. `settle` turns the pager's news, if any, into events."""
        cdef Panel panel = self.panel
        cdef Health health = <Health?>tracker.health
        cdef bint is_found
        acquire(self.lock)
        try:
            self.read(x, learn)
            if panel.columns.new:
                names = panel.names + tuple(panel.columns.new)
                values = [*panel.values.to_array(), *panel.columns.new.values()]
                is_found = tracker.health.take(names, values, self.now.time)
            else:
                is_found = health.step(panel.names, panel.values.at, self.now.time)
            self.step(learn, None, 0)
            if not (is_found or self.pager.news):
                return []
            news, self.pager.news = self.pager.news, []
            return settle(tracker, news)
        finally:
            release(self.lock)

    def run(self, Sheet sheet not None, positions):
        """Take some rows of a batch, or with None all."""
        with self.lock:
            try:
                self._run(sheet, positions)
            finally:
                self.policy.calibration.answer()

    cdef int _run(self, Sheet sheet, positions) except -1:
        cdef Py_ssize_t i, position
        for i in range(sheet.source.size if positions is None else len(positions)):
            position = i if positions is None else positions[i]
            self.read_at(sheet, position)
            if sheet.learn[position] and self.panel.columns.new:
                self.panel.admit()
            self.panel.look(&self.now)
            self.step(sheet.learn[position], sheet, position)
            if self.pager.news:
                sheet.pages += [(position, *news) for news in self.pager.news]
                self.pager.news = []
            heed_signals(i + 1)
        return 0

    def score_many(self, Sheet sheet not None):
        """Each row's score if it came next."""
        cdef Py_ssize_t position
        scores = np.empty(sheet.source.size)
        with self.lock:
            for position in range(sheet.source.size):
                self.read_at(sheet, position)
                self.panel.look(&self.now)
                scores[position] = self.panel.score
                heed_signals(position + 1)
        return scores

    def check(self, Sheet sheet not None, positions):
        with self.lock:
            self.panel.columns.check(sheet.source, positions)

    def accept(self, serial):
        with self.lock:
            is_held = serial is None and self.panel.guard.policy.n_held
            if self.pager.accept(serial, self.now.row - 1) or is_held:
                self.panel.take_as_normal()
                self.drift_detected = True

    def dismiss(self, long long serial):
        with self.lock:
            self.pager.dismiss(serial, self.now.row - 1)

    @property
    def is_holding(self):
        is_open = self.pager.may_hold() and len(self.pager.troubles) > 0
        return is_open or self.panel.guard.policy.n_held > 0

    @property
    def warm_up(self):
        cdef Calibration calibration = self.policy.calibration
        cdef long long needed = calibration.needed
        seen = needed if calibration.is_ready else calibration.n_seen + calibration.n_waiting
        return seen, needed

    def set_time(self, field):
        self.has_time, self.time_field = field is not None, field
        self.clock.read(None)

    def set_zone(self, zone):
        self.clock = Clock(zone)

    def set_patience(self, patience):
        cdef Policy hold_out = self.panel.guard.policy
        self.panel.guard.policy.set_patience(patience)
        self.pager.patience_rows = hold_out.patience_rows
        self.pager.patience_seconds = hold_out.patience_seconds

    def set_budget(self, double per_row, double per_second):
        self.pager.budget.set(per_row, per_second)

    def set_least_change(self, dict sizes not None):
        self.panel.set_limits(sizes, self.panel.direction)

    def set_direction(self, dict ways not None):
        self.panel.set_limits(self.panel.least_change, ways)

    def set_categories(self, tuple names not None):
        self.category_fields = names
        self.panel.set_categories(names)

    def record(self):
        with self.lock:
            return self.panel.record() | {
                "alarms": self.policy.record(),
                "pager": self.pager.record(self.panel.witnesses),
                "rows": self.now.row,
                "drift_detected": self.drift_detected,
            }

    def restore(self, fields):
        """Into a new `Watch` whose options have been set."""
        self.panel.restore(fields)
        self.panel.set_categories(self.category_fields)
        self.policy.restore(fields.part("alarms"))
        self.pager.restore(fields.part("pager"), self.panel.witnesses)
        self.now.row, self.drift_detected = fields.integer("rows"), fields.flag("drift_detected")
