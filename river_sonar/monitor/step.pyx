"""`Monitor`'s one step. A row is read, judged and learned, and its faults go to the incidents."""

cimport cython
from libc.math cimport INFINITY, NAN, copysign, fabs, floor, isnan, log
from libc.stdint cimport uint64_t

import warnings
from datetime import timedelta

import numpy as np

from ..engine.alarms.calibration cimport Calibration
from ..engine.alarms.policy cimport Policy, Verdicts
from ..engine.columns cimport InputRows
from ..engine.floats cimport Floats
from ..engine.health.health cimport Health
from ..engine.judge cimport Judge
from ..engine.lock cimport acquire, release
from ..engine.score.category cimport Category
from ..engine.score.features cimport Inputs, Summary
from ..engine.score.network cimport Network
from ..engine.score.reading cimport Reading
from ..engine.scorer cimport Learner, heed_signals
from ..times.clock cimport Clock

from ..engine.readings import to_number

CHECK_ROWS = 100  # by which every field that an option names should have come
cdef Py_ssize_t MOST_CAUSES = 3
cdef double DAY = 86_400
cdef double USUAL_RATE = 4e-4  # the budget that the weights were fitted for


@cython.final
cdef class MonitorBatch:
    """A batch's rows, and what is found of them. Several monitors may fill in their own rows."""

    def __init__(self, names, readings, learn, times, dict labels not None, bint expected, planned):
        """`times` has epoch seconds and the wall clock's as two rows, or is None."""
        self.readings = np.ascontiguousarray(readings, np.float64)
        self.source, self.names = InputRows(names, self.readings), tuple(names)
        source, self.size, self.has_times = self.source, self.source.size, times is not None
        self.cells = self.readings if self.names else np.empty((self.size, 1))
        self.times, self.walls = np.full((2, self.size), NAN) if times is None else times
        if {len(column) for column in (learn, self.times, *labels.values())} != {self.size}:
            raise ValueError(f"each category needs a value for each of {self.size:,} rows")
        self.learn, self.labels = learn.view(np.uint8), labels
        self.has_planned = planned is not None
        self.planned = np.array(planned, np.uint8) if self.has_planned else np.zeros(self.size, "B")
        self.rows, self.digests = np.zeros(self.size, np.int64), np.zeros(self.size, np.uint64)
        self.verdicts, self.causes, self.events = Verdicts(self.size), {}, []
        self.far_readings = {}
        self.features = self.evidence = None
        if expected:
            ends = np.full((len(source.names), source.size, 2), NAN)
            self.ends, self.expected = ends, dict(zip(source.names, ends))
            self.places = {name: j for j, name in enumerate(source.names)}

    def learn_flags(self):
        """Whether each row is learned, as the batch's own array, in which a row can be vetoed."""
        flags = np.array(self.learn, bool)
        self.learn = flags.view(np.uint8)
        return flags

    def keep_features(self):
        """For the fit: arrays that will hold each row's inputs, summary and evidence."""
        features = np.zeros((self.size, sizeof(Inputs) // sizeof(float)), np.float32)
        summaries = np.full((self.size, sizeof(Summary) // sizeof(float)), NAN, np.float32)
        evidence = np.zeros(self.size)
        self.features, self.summaries, self.evidence = features, summaries, evidence
        return features, summaries, evidence

    cdef bint check_health(self, Health health, Py_ssize_t position) except -1:
        """Returns whether the stream's tracker must look at the row."""
        self.rows[position] = health.n_rows + health.row_offset
        health.flag = self.planned[position]
        cdef bint is_found = health.step(self.names, &self.cells[position, 0], self.times[position])
        self.digests[position], self.planned[position] = health.digest, health.is_planned
        return is_found

    cdef int add_events(self, Py_ssize_t position, list events) except -1:
        for event in events:
            self.events.append((position, event))
        return 0

    cdef int note_ranges(self, Py_ssize_t position, Judge judge) except -1:
        cdef Reading reading
        cdef Py_ssize_t j, place
        if judge.names is not self.placed_names:
            self.placed_names, self.placed = judge.names, Floats(len(judge.names))
            for j, name in enumerate(judge.names):
                self.placed.at[j] = self.places.get(name, -1)
        for j in range(self.placed.size):
            reading, place = <Reading>judge.readings[j], <Py_ssize_t>self.placed.at[j]
            if not isnan(reading.value) and reading.peaks.past.n_blocks:
                self.ends[place, position, 0], self.ends[place, position, 1] = (
                    reading.baseline.range()
                )
        return 0


@cython.final
cdef class MonitorStep:
    def __init__(self, Learner learner not None, Network network not None):
        self.lock, self.judge = learner.lock, Judge(learner, network, ())
        self.policy = Policy(0.01, 0, INFINITY, True, learner.model.settings.tuning)
        self.category_fields, self.clock, self.last_time = (), Clock(None), NAN
        self.check_row = CHECK_ROWS

    cdef int read(self, x) except -1:
        """Take a dict apart. A bad row is refused before anything changes."""
        cdef Category category
        cdef Judge judge = self.judge
        judge.columns.read(x)
        if self.time_field is not None:
            self.clock.read(x.get(self.time_field))
        self.now.time, self.now.wall = self.clock.time, self.clock.wall
        for category in judge.holds.categories:
            value = x.get(category.name) if category.name in self.category_fields else None
            category.look(value, self.rate)
        return 0

    cdef int read_at(self, MonitorBatch batch, Py_ssize_t position, bint learn) except -1:
        cdef Category category
        cdef Judge judge = self.judge
        judge.columns.read(batch.source.row(position))
        self.now.time, self.now.wall = batch.times[position], batch.walls[position]
        for category in judge.holds.categories:
            labels = batch.labels.get(category.name)
            category.look(None if labels is None else labels[position], self.rate)
        return self.look(learn)

    cdef int look(self, bint learn) except -1:
        if self.calendar is not None:
            self.look_up_day()
        if learn and self.judge.columns.new:
            self.judge.admit()
        if learn and self.transfer is not None:
            self.transfer.prepare(self.judge, &self.now)
        return self.judge.look(&self.now)

    cdef int look_up_day(self) except -1:
        cdef double day = floor(self.now.wall / DAY)
        if day != self.day:
            self.day, self.now.is_holiday = day, fabs(day) < 1e9 and self.calendar(<long long>day)
        return 0

    cdef void pass_over(self) noexcept:
        """A row of planned work takes its place in time, and leaves all else as it was."""
        self.judge.holds.note(&self.now)
        self.follow_budget()
        self.now.row += 1
        self.far_readings, self.drift_detected = None, False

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
        self.far_readings = self.find_far_readings() if judge.features.beyond > 1 else None
        if learn and self.transfer is not None and not self.transfer.adjust(judge):
            self.transfer = None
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
        if self.now.row == self.check_row:
            warn_of(self.absent_fields(), self.untimed_options())
        return events

    cdef dict find_far_readings(self):
        cdef Reading reading
        return {
            reading.name: copysign(reading.beyond, reading.baseline.error)
            for reading in self.judge.readings
            if reading.is_judged and reading.next.n_far and not reading.is_held
        } or None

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

    cdef int note(self, MonitorBatch batch, Py_ssize_t position) except -1:
        cdef Judge judge = self.judge
        if batch.verdicts.note(position, judge.score, self.policy, True):
            judge.assign_blame()
            shares = judge.explanation()
            names = list(shares)[:MOST_CAUSES]
            causes = tuple([
                judge.holds.cause(None, name) for name in names
                if shares[name] >= shares[names[0]] / 3
            ])
            batch.causes[position] = causes
            ranges = {name: (low, high) for name, _, low, high, note in causes if not note}
            batch.verdicts.note_reasons(position, shares, ranges)
        if batch.expected is not None:
            batch.note_ranges(position, judge)
        if batch.evidence is not None:
            batch.evidence[position] = INFINITY if judge.is_plain else judge.evidence
        return 0

    def score_one(self, x):
        with self.lock:
            self.read(x)
            self.look(False)
            return self.judge.score

    def explain_one(self, x):
        with self.lock:
            self.read(x)
            self.look(False)
            self.judge.assign_blame()
            return self.judge.explanation()

    def watch_one(self, x, bint learn):
        cdef Judge judge = self.judge
        cdef Health health = self.health
        cdef bint is_found
        acquire(self.lock)
        try:
            self.read(x)
            health.flag = False
            if self.planned_field is not None and self.planned_field in x:
                self.has_planned = True
                health.flag = fabs(to_number(self.planned_field, x[self.planned_field])) > 0
            self.look(learn and not health.has_plans(self.now.time))
            if judge.columns.new:
                names = judge.names + tuple(judge.columns.new)
                values = [*judge.values.to_array(), *judge.columns.new.values()]
                is_found = self.tracker.health.take(names, values, self.now.time)
            else:
                is_found = health.step(judge.names, judge.values.at, self.now.time)
            events = self.tracker.settle_health() if is_found else []
            if health.is_planned:
                self.pass_over()
                return events
            own = self.step(learn, health.n_rows - 1 + health.row_offset, health.digest)
            return events + own if own else events
        finally:
            release(self.lock)

    def run(self, MonitorBatch batch not None, const long long[:] rows):
        """Take every row of a batch. `rows` has the numbers by which to report them, or is None."""
        cdef Py_ssize_t position
        cdef Health health = self.health
        with self.lock, self.tracker.lock:
            self.judge.columns.check(batch.source)
            try:
                for position in range(batch.size):
                    health.row_offset = 0 if rows is None else rows[position] - health.n_rows
                    if batch.check_health(health, position):
                        batch.add_events(position, self.tracker.settle_health())
                    self.judge_row(batch, position)
                    heed_signals(position + 1)
            finally:
                self.end_batch()

    cdef int judge_row(self, MonitorBatch batch, Py_ssize_t position) except -1:
        """Take a row whose health has been checked. `end_batch` must follow the last."""
        cdef bint learn = batch.learn[position] and not batch.planned[position]
        if batch.features is not None:
            self.judge.page_features = <Inputs*>&batch.features[position, 0]
            self.judge.row_features = <Summary*>&batch.summaries[position, 0]
        self.has_planned |= batch.has_planned
        self.read_at(batch, position, learn)
        self.note(batch, position)
        if batch.planned[position]:
            self.pass_over()
            return 0
        events = self.step(learn, batch.rows[position], batch.digests[position])
        if events:
            batch.add_events(position, events)
        if self.far_readings is not None:
            batch.far_readings[position] = self.far_readings
        if learn and self.drift_detected:
            batch.verdicts.note_restart(position)
        return 0

    cdef int end_batch(self) except -1:
        self.policy.calibration.answer()
        self.judge.page_features, self.judge.row_features = NULL, NULL
        return 0

    def score_many(self, MonitorBatch batch not None):
        """Each row's score if it came next."""
        cdef Py_ssize_t position
        scores = np.empty(batch.size)
        with self.lock:
            self.judge.columns.check(batch.source)
            for position in range(batch.size):
                self.read_at(batch, position, False)
                scores[position] = self.judge.score
                heed_signals(position + 1)
        return scores

    def absent_fields(self):
        """Those that an option names and that no row has had."""
        cdef Category category
        cdef Judge judge = self.judge
        named = {*judge.logs, *judge.least_change, *judge.direction, *self.category_fields}
        if self.health.limits is not None:
            named.update(self.health.limits.names)
        if self.time_field is not None and isnan(self.last_time):
            named.add(self.time_field)
        if self.planned_field is not None and not self.has_planned:
            named.add(self.planned_field)
        seen = [category.name for category in judge.holds.categories if category.n_rows]
        return named.difference(judge.names, seen) if judge.names or seen else set()

    def untimed_options(self):
        """Those that go by the rows' times, if no row has had one."""
        is_set = {
            "holidays": self.calendar is not None,
            "min_duration": isinstance(self.tracker.machine.min_duration, timedelta),
            "mute": self.health.cadence.works is not None,
        }
        return {option for option in is_set if is_set[option] and isnan(self.last_time)}

    def check_options_again(self):
        if self.check_row >= 0:
            self.check_row = self.now.row + CHECK_ROWS

    def attend(self, tracker):
        """Report to this tracker, from the next row on."""
        self.tracker, self.health, self.wake_row = tracker, tracker.health, 0

    def start_as_peer(self):
        """A key's categories are its own, as one may well name the key."""
        self.transfer, self.last_time = Transfer(len(self.judge.readings)), NAN
        self.judge.holds.categories.clear()
        self.judge.set_categories(self.category_fields)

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
        self.time_field = field
        self.clock.read(None)
        self.set_categories(self.category_fields)

    def set_planned(self, field):
        self.has_planned &= field == self.planned_field
        self.planned_field = field
        self.set_categories(self.category_fields)

    def set_calendar(self, calendar):
        self.calendar, self.day, self.now.is_holiday = calendar, NAN, False

    def set_logs(self, tuple names not None):
        cdef Reading reading
        changed = [one for one in self.judge.readings if one.name in self.judge.logs ^ {*names}]
        for reading in changed:
            if reading.baseline.state.n_values:
                raise ValueError(
                    f"log cannot change for {reading.name!r}, which has been learned on another "
                    f"scale. Call forget([{reading.name!r}]) first"
                )
        self.judge.logs = frozenset(names)
        for reading in changed:  # not `forget`: in a monitor being restored, SONARC has learned
            place = self.judge.names.index(reading.name)
            self.judge.readings[place] = Reading(reading.name, reading.name in names)
        self.judge.set_limits(self.judge.least_change, self.judge.direction)

    def forget(self, names):
        """These readings, which no incident holds, keep their places and start from nothing."""
        cdef Judge judge = self.judge
        for j, name in enumerate(judge.names):
            if name in names:
                judge.readings[j] = Reading(name, name in judge.logs)
                judge.sonarc.forget(j)
                judge.pairs.forget(j)
        judge.set_limits(judge.least_change, judge.direction)

    def expected(self):
        cdef Reading reading
        return {
            reading.name: reading.baseline.range()
            for reading in self.judge.readings
            if reading.peaks.past.n_blocks and reading.baseline.unit
        }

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
        others = [field for field in (self.time_field, self.planned_field) if field is not None]
        self.judge.columns.set_apart((*names, *others))

    @property
    def n_rows(self):
        return self.now.row

    @n_rows.setter
    def n_rows(self, long long n_rows):
        self.now.row = n_rows

    @property
    def bar(self):
        return self.judge.bar

    @bar.setter
    def bar(self, double bar):
        self.judge.bar = bar

    def restored(self, fields):
        self.judge.set_categories(self.category_fields)


def warn_of(absent_fields, untimed_options):
    for option in sorted(untimed_options):
        warnings.warn(f"{option} goes by the rows' times, and no row has had one. Set time=")
    if absent_fields:
        names = ", ".join(sorted(map(repr, absent_fields)))
        warnings.warn(f"an option names {names}, which no row has had. Is it misspelt?")
