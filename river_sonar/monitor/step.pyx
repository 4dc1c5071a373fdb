"""`Monitor`'s one step. A row is read, judged and learned, and its faults go to the incidents."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, copysign, fabs, floor, fmax, isnan, log
from libc.stdint cimport uint64_t

import warnings
from datetime import timedelta

import numpy as np

from ..engine.alarms.calibration cimport Calibration
from ..engine.alarms.policy cimport Policy, Verdicts
from ..engine.borrowed cimport item_of, length_of, size_of
from ..engine.causes cimport RawCause, as_cause, raw_cause_of
from ..engine.columns cimport InputRows
from ..engine.floats cimport Floats
from ..engine.health.health cimport Health
from ..engine.judge cimport Judge
from ..engine.lock cimport acquire, release
from ..engine.score.category cimport Category
from ..engine.score.features cimport Inputs, Summary
from ..engine.score.network cimport Network
from ..engine.score.reading cimport Reading
from ..engine.scorer cimport SHORTEST_STRETCH, Learner, heed_signals
from ..times.clock cimport Clock

from ..engine.readings import to_number

include "batch.pxi"

CHECK_ROWS = 100  # by which every field that an option names should have come
cdef Py_ssize_t STRETCH_CELLS = 2**17  # judged without the GIL, and so without heeding Ctrl-C
cdef Py_ssize_t MOST_UNTOLD = 2**18  # cells
cdef double DAY = 86_400
cdef double USUAL_RATE = 4e-4  # the budget that the weights were fitted for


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

    cdef int read_at(self, MonitorBatch batch, Py_ssize_t position, bint learn) except -1 nogil:
        self.judge.columns.read_cells(batch.source, position)
        self.now.time, self.now.wall = batch.times[position], batch.walls[position]
        if length_of(self.judge.holds.categories):
            self.read_labels(batch, position)
        return self.look(learn)

    cdef int read_labels(self, MonitorBatch batch, Py_ssize_t position) except -1 with gil:
        cdef Category category
        for category in self.judge.holds.categories:
            labels = batch.labels.get(category.name)
            category.look(None if labels is None else labels[position], self.rate)
        return 0

    cdef int look(self, bint learn) except -1 nogil:
        if self.calendar is not None and floor(self.now.wall / DAY) != self.day:
            self.look_up_day()
        if learn and (size_of(self.judge.columns.new) or self.transfer is not None):
            self.make_ready()
        return self.judge.look(&self.now)

    cdef int look_up_day(self) except -1 with gil:
        self.day = floor(self.now.wall / DAY)
        self.now.is_holiday = fabs(self.day) < 1e9 and self.calendar(<long long>self.day)
        return 0

    cdef int make_ready(self) except -1 with gil:
        if self.judge.columns.new:
            self.judge.admit()
        return 0 if self.transfer is None else self.transfer.prepare(self.judge, &self.now)

    cdef void pass_over(self) noexcept with gil:
        """A row of planned work takes its place in time, and leaves all else as it was."""
        self.judge.holds.note(&self.now)
        self.follow_budget()
        self.now.row += 1
        self.far_readings, self.drift_detected = None, False

    cdef bint step(self, bint learn) except -1 nogil:
        """Learn the row that has been looked at. Returns whether `settle` must follow."""
        cdef bint is_held = self.judge.holds.is_any()
        self.judge.take(learn)
        # Rows with nothing in them would spend the alarms.
        if learn and (self.judge.has_readings or self.judge.has_labels):
            self.calibrate(self.judge.holds_out and (is_held or self.judge.has_suspects))
        self.follow_budget()
        if learn:
            self.drift_detected = self.judge.has_restarted
        self.now.row += 1
        return (
            self.has_news() or self.judge.features.beyond > 1 or self.far_readings is not None
            or self.transfer is not None or self.now.row == self.check_row
        )

    cdef int calibrate(self, bint is_held) except -1 nogil:
        """An incident's alarms stay out of the ranks, which alone would sink the threshold."""
        cdef double score = self.judge.score
        if is_held and self.policy.calibration.is_ready:
            self.policy.expected = max(self.policy.expected, self.policy.calibration.threshold)
        else:
            self.policy.expected = -INFINITY
        if is_held and self.judge.holds.only_wander():  # then only a new high alarms
            self.policy.excused = max(self.policy.excused, score)
        else:
            self.policy.excused = -INFINITY
        if not (is_held and score > self.policy.threshold()):
            self.policy.judge(score, self.now.time)
        return self.policy.calibration.lift(self.judge.lift()) if self.judge.sonarc.lift else 0

    cdef inline bint has_news(self) noexcept nogil:
        """For the incidents, of the row just learned."""
        return (
            self.judge.has_suspects or self.judge.has_news or self.now.row > self.wake_row
            or self.now.time >= self.wake_time
        )

    cdef list settle(self, bint learn, long long row, uint64_t digest):
        """The part of a step that needs Python, which few rows do. Returns its events, or None."""
        cdef list events = None
        self.far_readings = self.find_far_readings() if self.judge.features.beyond > 1 else None
        if learn and self.transfer is not None and not self.transfer.adjust(self.judge):
            self.transfer = None
        if self.has_news():
            suspects, self.judge.suspects = self.judge.suspects, []
            events, self.wake_row, self.wake_time = self.tracker.settle_anomalies(
                suspects, learn, self.now.row - 1, row, self.now.time, digest
            )
            self.drift_detected |= learn and any([event.event == "accepted" for event in events])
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

    cdef void follow_budget(self) noexcept nogil:
        """A budget by the clock comes to a rate for each row, by the mean gap between rows."""
        cdef double gap = self.now.time - self.last_time
        if gap >= 0:
            self.n_gaps = min(self.n_gaps + 1, 1000)
            self.gap += ((min(gap, 100 * self.gap) if self.gap else gap) - self.gap) / self.n_gaps
        if not isnan(self.now.time):
            self.last_time = self.now.time
        if not self.now.row % 16:
            self.set_bar()

    cdef void set_bar(self) noexcept nogil:
        """The evidence is a logarithm of odds, so twice the budget pages at half the odds."""
        self.rate = self.per_row or self.per_second * self.gap or USUAL_RATE
        self.judge.bar = log(USUAL_RATE / self.rate)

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
            return self.judge.explanation(self.judge.blame.at, self.judge.blame.size)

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
            if not self.step(learn):
                return events
            own = self.settle(learn, health.n_rows - 1 + health.row_offset, health.digest)
            return events + own if own else events
        finally:
            release(self.lock)

    def run(self, MonitorBatch batch not None):
        """Take every row of a batch."""
        with self.lock, self.tracker.lock:
            self.judge.columns.check(batch.source)
            try:
                self.take_rows(batch, 0, batch.size, NULL)
            finally:
                self.end_batch()

    cdef int take_rows(
        self, MonitorBatch batch, Py_ssize_t position, Py_ssize_t n, const Py_ssize_t* following
    ) except -1:
        """The one loop over a monitor's rows: `n` of them, from this one. `end_batch` must follow.

        A fleet gives the position `following` each, and has already checked their health.
        """
        cdef Py_ssize_t n_after
        while n:
            if n >= SHORTEST_STRETCH and self.is_calm():
                n_after = max(0, n - 1 - STRETCH_CELLS // (8 + len(batch.names)))
                with nogil:
                    while n > n_after and self.is_calm() and batch.untold.size < MOST_UNTOLD:
                        position, n = self.take_row(batch, position, following), n - 1
                batch.tell_reasons(self.judge)
                PyErr_CheckSignals()
            else:
                heed_signals(position + 1)
                position, n = self.take_row(batch, position, following), n - 1
                if batch.untold.size:
                    batch.tell_reasons(self.judge)
        return 0

    cdef bint is_calm(self) noexcept nogil:
        """Whether rows now seldom need Python. If most did, they would queue for the GIL."""
        return not (
            size_of(self.judge.holds.departures) or length_of(self.judge.holds.categories)
            or self.transfer is not None or self.health.limits is not None
            or self.health.cadence.has_spans() or self.health.is_planned
            or self.now.row >= self.wake_row or self.health.n_rows >= self.health.wake_at
            or self.now.row < SHORTEST_STRETCH
        )

    cdef Py_ssize_t take_row(
        self, MonitorBatch batch, Py_ssize_t position, const Py_ssize_t* following
    ) except -2 nogil:
        """Returns the position of the next."""
        if following == NULL:
            self.health.row_offset = (batch.rows[position] - self.health.n_rows) * batch.is_numbered
            if batch.check_health(self.health, position):
                self.settle_health(batch, position)
        cdef bint learn = batch.learn[position] and not batch.planned[position]
        if batch.is_for_fit:
            self.judge.page_features = <Inputs*>&batch.features[position, 0]
            self.judge.row_features = <Summary*>&batch.summaries[position, 0]
        self.has_planned |= batch.has_planned
        self.read_at(batch, position, learn)
        batch.note(position, self.judge, self.policy)
        if batch.planned[position]:
            self.pass_over()
        elif self.step(learn):
            self.settle_row(batch, position, learn)
        if learn and self.drift_detected:
            batch.verdicts.note_restart(position)
        return position + 1 if following == NULL else following[position]

    cdef int settle_health(self, MonitorBatch batch, Py_ssize_t position) except -1 with gil:
        return batch.add_events(position, self.tracker.settle_health())

    cdef int settle_row(
        self, MonitorBatch batch, Py_ssize_t position, bint learn
    ) except -1 with gil:
        events = self.settle(learn, batch.rows[position], batch.digests[position])
        if events:
            batch.add_events(position, events)
        if self.far_readings is not None:
            batch.far_readings[position] = self.far_readings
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
            "budget": self.per_second > 0,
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
        self.policy.lower_to_rank()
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
