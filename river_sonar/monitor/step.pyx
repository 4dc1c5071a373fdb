"""`Monitor`'s one step. A row is read, judged and learned, and its faults go to the incidents."""

cimport cython
from libc.math cimport INFINITY, NAN, isnan, log
from libc.stdint cimport uint64_t

import numpy as np

from ..engine.baseline.rhythm cimport Moment
from ..engine.calibration cimport Calibration
from ..engine.columns cimport Source
from ..engine.health cimport Health
from ..engine.judge cimport Judge
from ..engine.lock cimport Lock, acquire, release
from ..engine.policy cimport Policy
from ..engine.score.category cimport Category
from ..engine.score.features cimport Inputs, Summary
from ..engine.score.network cimport Network
from ..engine.score.reading cimport Reading
from ..engine.scorer cimport Learner, heed_signals
from ..engine.verdicts cimport Verdicts
from ..times.clock cimport Clock

from ..engine.readings import require_row
from ..engine.schema import judge_record, restore_judge

cdef double USUAL_RATE = 4e-4  # the budget that the weights were fitted for


@cython.final
cdef class Sheet:
    """A batch's rows, and what is found of them. Several monitors may fill in their own rows."""

    cdef readonly Source source
    cdef const unsigned char[:] learn
    cdef const double[:] times, walls
    cdef const long long[:] rows
    cdef const uint64_t[:] digests
    cdef dict labels  # by category
    cdef double[:, :, ::1] ends
    cdef dict places  # of each reading among the ends
    cdef float[:, ::1] features, summaries  # for the fit: each row's, for paging and for ranking
    cdef double[:] evidence
    cdef readonly Verdicts verdicts
    cdef readonly dict causes, expected
    cdef readonly list events  # each with its position

    def __init__(
        self, Source source not None, learn, times, walls, dict labels not None, bint expected
    ):
        if {len(column) for column in (learn, times, walls, *labels.values())} != {source.size}:
            raise ValueError(f"each category needs a value for each of {source.size:,} rows")
        self.source, self.learn, self.times, self.walls = source, learn.view(np.uint8), times, walls
        self.labels, self.verdicts, self.causes, self.events = labels, Verdicts(source.size), {}, []
        self.features = self.rows = self.digests = self.evidence = None
        if expected:
            ends = np.full((len(source.names), source.size, 2), NAN)
            self.ends, self.expected = ends, dict(zip(source.names, ends))
            self.places = {name: j for j, name in enumerate(source.names)}

    def keep_features(self):
        """For the fit: arrays that will hold each row's inputs, summary and evidence."""
        features = np.zeros((self.source.size, sizeof(Inputs) // sizeof(float)), np.float32)
        summaries = np.full((self.source.size, sizeof(Summary) // sizeof(float)), NAN, np.float32)
        evidence = np.zeros(self.source.size)
        self.features, self.summaries, self.evidence = features, summaries, evidence
        return features, summaries, evidence

    def number(self, rows, digests):
        """Say how events are to report each row, and give the digests that their ids come from."""
        if not len(rows) == len(digests) == self.source.size:
            raise ValueError(f"there must be a number and a digest for {self.source.size:,} rows")
        self.rows, self.digests = rows, digests


@cython.final
cdef class Step:
    cdef readonly Lock lock
    cdef readonly Judge judge
    cdef readonly Policy policy
    cdef object tracker
    cdef Health health
    cdef Clock clock
    cdef Moment now
    cdef bint has_time
    cdef object time_field
    cdef tuple category_fields
    cdef double per_row, per_second, rate  # the budget, and what it comes to for each row
    cdef double last_time, gap, n_gaps
    cdef double wake_row, wake_time  # when the incidents want to look at the faults again
    cdef readonly bint drift_detected

    def __init__(self, Learner learner not None, Network network not None, logs):
        self.lock, self.judge = learner.lock, Judge(learner, network, logs)
        self.policy = Policy(0.01, 0, INFINITY, True, learner.model.settings.tuning)
        self.category_fields, self.clock, self.last_time = (), Clock(None), NAN

    cdef int read(self, x, bint learn) except -1:
        """Take a dict apart and look at it. A bad row is refused before anything changes."""
        cdef Category category
        cdef Judge judge = self.judge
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
        judge.columns.read(readings)
        for category in judge.holds.categories:
            value = x.get(category.name) if category.name in self.category_fields else None
            category.look(value, self.rate)
        if learn and judge.columns.new:
            judge.admit()
        return judge.look(&self.now)

    cdef int read_at(self, Sheet sheet, Py_ssize_t position, bint learn) except -1:
        cdef Category category
        cdef Judge judge = self.judge
        judge.columns.read(sheet.source.row(position))
        self.now.time, self.now.wall = sheet.times[position], sheet.walls[position]
        for category in judge.holds.categories:
            labels = sheet.labels.get(category.name)
            category.look(None if labels is None else labels[position], self.rate)
        if learn and judge.columns.new:
            judge.admit()
        return judge.look(&self.now)

    cdef list step(self, bint learn, long long row, uint64_t digest):
        """Learn the row that has been looked at. Returns its events, or None."""
        cdef Judge judge = self.judge
        cdef list events = None
        cdef bint is_held = judge.holds.is_any()
        cdef list suspects = judge.take(learn)
        if learn and (judge.has_readings or judge.has_labels):  # others would spend the alarms
            is_held = judge.holds_out and (is_held or suspects is not None)
            if not (is_held and judge.score > self.policy.threshold()):
                self.policy.judge(judge.score, self.now.time)
            if judge.sonarc.lift:
                self.policy.calibration.lift(judge.lift())
        self.follow_budget()
        if (
            suspects
            or judge.has_news
            or self.now.row >= self.wake_row
            or self.now.time >= self.wake_time
        ):
            events, self.wake_row, self.wake_time = self.tracker.settle_anomalies(
                suspects or (), learn, self.now.row, row, self.now.time, digest
            )
        if learn:
            self.drift_detected = judge.has_restarted or (
                events is not None and any([event.event == "accepted" for event in events])
            )
        self.now.row += 1
        return events

    cdef void follow_budget(self) noexcept:
        """A budget by the clock comes to a rate for each row, by the mean gap between rows."""
        cdef double gap = self.now.time - self.last_time
        if gap >= 0:
            self.n_gaps = min(self.n_gaps + 1, 1000)
            self.gap += ((min(gap, 100 * self.gap) if self.gap else gap) - self.gap) / self.n_gaps
        if not isnan(self.now.time):
            self.last_time = self.now.time
        if not self.now.row % 16:
            self.set_bar()

    cdef void set_bar(self) noexcept:
        """The evidence is a logarithm of odds, so twice the budget pages at half the odds."""
        self.rate = self.per_row or self.per_second * self.gap or USUAL_RATE
        self.judge.bar = log(USUAL_RATE / self.rate)

    cdef int note(self, Sheet sheet, Py_ssize_t position) except -1:
        cdef Judge judge = self.judge
        cdef Reading reading
        cdef Py_ssize_t j
        if sheet.verdicts.note(position, judge.score, self.policy, True):
            judge.assign_blame()
            causes = tuple([judge.holds.cause(None, name) for name in judge.most_blamed()])
            sheet.causes[position] = causes
            ranges = {name: (low, high) for name, _, low, high, note in causes if not note}
            sheet.verdicts.note_reasons(position, judge.explanation(), ranges)
        if sheet.expected is not None:
            for reading in judge.readings:
                if not isnan(reading.value) and reading.peaks.past.n_blocks:
                    j = sheet.places[reading.name]
                    low, high = reading.baseline.range()
                    sheet.ends[j, position, 0], sheet.ends[j, position, 1] = low, high
        if sheet.evidence is not None:
            sheet.evidence[position] = INFINITY if judge.is_plain else judge.evidence
        return 0

    def score_one(self, x):
        with self.lock:
            self.read(x, False)
            return self.judge.score

    def explain_one(self, x):
        with self.lock:
            self.read(x, False)
            self.judge.assign_blame()
            return self.judge.explanation()

    def watch_one(self, x, bint learn):
        cdef Judge judge = self.judge
        cdef Health health = self.health
        cdef bint is_found
        acquire(self.lock)
        try:
            self.read(x, learn)
            if judge.columns.new:
                names = judge.names + tuple(judge.columns.new)
                values = [*judge.values.to_array(), *judge.columns.new.values()]
                is_found = self.tracker.health.take(names, values, self.now.time)
            else:
                is_found = health.step(judge.names, judge.values.at, self.now.time)
            events = self.tracker.settle_health() if is_found else []
            own = self.step(learn, health.n_rows - 1 + health.row_offset, health.digest)
            return events + own if own else events
        finally:
            release(self.lock)

    def run(self, Sheet sheet not None, positions):
        """Take some rows of a batch, or with None all, once their health has been checked."""
        if sheet.rows is None:
            raise ValueError("the batch's rows have not been numbered")
        with self.lock:
            try:
                self._run(sheet, positions)
            finally:
                self.policy.calibration.answer()
                self.judge.page_features, self.judge.row_features = NULL, NULL

    cdef int _run(self, Sheet sheet, positions) except -1:
        cdef Py_ssize_t i, position
        cdef bint learn
        for i in range(sheet.source.size if positions is None else len(positions)):
            position = i if positions is None else positions[i]
            learn = sheet.learn[position]
            if sheet.features is not None:
                self.judge.page_features = <Inputs*>&sheet.features[position, 0]
                self.judge.row_features = <Summary*>&sheet.summaries[position, 0]
            self.read_at(sheet, position, learn)
            self.note(sheet, position)
            events = self.step(learn, sheet.rows[position], sheet.digests[position])
            if events:
                sheet.events += [(position, event) for event in events]
            if learn and self.drift_detected:
                sheet.verdicts.note_restart(position)
            heed_signals(i + 1)
        return 0

    def score_many(self, Sheet sheet not None):
        """Each row's score if it came next."""
        cdef Py_ssize_t position
        scores = np.empty(sheet.source.size)
        with self.lock:
            for position in range(sheet.source.size):
                self.read_at(sheet, position, False)
                scores[position] = self.judge.score
                heed_signals(position + 1)
        return scores

    def check(self, Sheet sheet not None, positions):
        with self.lock:
            self.judge.columns.check(sheet.source, positions)

    def attend(self, tracker):
        """Report to this tracker, from the next row on."""
        self.tracker, self.health, self.wake_row = tracker, tracker.health, 0

    def wake(self, bint has_restarted=False):
        """A person has answered, so the incidents are to be looked at again at the next row."""
        self.wake_row = 0
        self.drift_detected |= has_restarted

    @property
    def is_holding(self):
        return self.judge.holds_out and self.judge.holds.is_any()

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

    def set_holds_out(self, bint holds_out):
        self.judge.holds_out = holds_out

    def set_budget(self, double per_row, double per_second):
        self.per_row, self.per_second = per_row, per_second
        self.set_bar()

    def set_least_change(self, dict sizes not None):
        self.judge.set_limits(sizes, self.judge.direction)

    def set_direction(self, dict ways not None):
        self.judge.set_limits(self.judge.least_change, ways)

    def set_categories(self, tuple names not None):
        self.category_fields = names
        self.judge.set_categories(names)

    def record(self):
        with self.lock:
            return {
                "judge": judge_record(self.judge),
                "alarms": self.policy.record(),
                "rows": self.now.row,
                "drift_detected": self.drift_detected,
                "budget": {
                    "last_time": self.last_time, "gap": self.gap, "gaps": self.n_gaps,
                    "rate": self.rate, "bar": self.judge.bar,
                },
            }

    def restore(self, fields):
        """Into a new `Step` whose options have been set."""
        restore_judge(self.judge, fields.part("judge"))
        self.judge.set_categories(self.category_fields)
        self.policy.restore(fields.part("alarms"))
        self.now.row, self.drift_detected = fields.integer("rows"), fields.flag("drift_detected")
        budget = fields.part("budget")
        self.last_time, self.judge.bar = budget.number("last_time", nan=True), budget.number("bar")
        self.gap, self.n_gaps, self.rate = [
            budget.number(name, 0) for name in ("gap", "gaps", "rate")
        ]
