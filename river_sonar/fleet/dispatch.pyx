"""Takes a fleet's rows to their keys' models.

Health and the roll call see the rows in order. The models see them key by key, which is several
times quicker, because a model that has just judged a row is still in the processor's cache.
"""

cimport cython

import numpy as np

from ..engine.judge cimport Judge
from ..engine.lock cimport acquire, release
from ..engine.peers cimport Peer
from ..incidents.rollcall cimport Attendance, RollCall
from ..monitor.step cimport MonitorBatch, MonitorStep

include "prefetch.pxi"

GUEST = -1  # the order of a member that stands in for one row
cdef Py_ssize_t NONE = -1
cdef Py_ssize_t LEAD = 6  # rows
cdef Py_ssize_t CACHED_KEYS = 32  # a batch of fewer keys finds their models in the cache
cdef long long SURVEY_BATCHES = 512  # after which a footprint is taken again; sooner while young


@cython.final
cdef class Member:
    """A key's place in a fleet."""

    cdef readonly object model
    cdef public long long order  # the lowest is the first to be dropped
    cdef readonly MonitorStep step  # None unless the model is a `Monitor`
    cdef Attendance attendance  # None if the key's health is not watched
    cdef Py_ssize_t first, last, n_rows  # of its rows that are waiting to be judged
    cdef public Peer peer  # None until its first row in a fleet with peers
    cdef bytes footprint
    cdef long long n_batches, survey_at

    def __init__(self, model, MonitorStep step, Attendance attendance, long long order):
        self.model, self.step, self.attendance, self.order = model, step, attendance, order
        self.first, self.footprint = NONE, b""

    def watch_one(self, x, tracker):
        """Take a row to a `Monitor`, in a fleet that has this tracker."""
        cdef RollCall roll = tracker.roll
        roll.expect(self.attendance)
        events = self.model.watch_one(x)
        return tracker.with_silences(events) if roll.arrive(self.attendance) else events

    def compare_one(self):
        """Take the same row to its peers. Returns those whose incidents must look, or None."""
        cdef Judge judge = self.step.judge
        if self.step.health.is_planned:
            return None
        return self.peer.peers.take(self.peer, judge.names, judge.values.at, True)


@cython.final
cdef class Dispatch:
    """One batch on its way through a fleet."""

    cdef object members, batch
    cdef list keys
    cdef const unsigned char[:] learn
    cdef list found  # each row's member when the batch was checked, or None
    cdef public object spacings  # at each row, its key's usual gap between rows
    cdef list waiting  # the members that have rows to judge
    cdef MonitorStep unfinished  # whose latest scores are not yet p-values
    cdef Py_ssize_t[::1] following  # for each such row, the position of its key's next

    def __init__(self, members, list keys not None, batch):
        if len(keys) != batch.size:
            raise ValueError(f"there are {len(keys):,} keys for {batch.size:,} rows")
        self.members, self.keys, self.batch, self.waiting = members, keys, batch, []
        self.learn, self.following = batch.learn, np.empty(len(keys), np.intp)
        self.spacings = np.zeros(len(keys))

    def check(self):
        """Let each known key's model refuse its rows. Returns the positions of other keys' rows."""
        cdef Py_ssize_t position
        cdef Member member
        unknown, self.found = [], list(map(self.members.get, self.keys))
        try:
            for position in range(len(self.keys)):
                member = self.found[position]
                if member is None:
                    unknown.append(position)
                else:
                    self.queue(member, position)
            for member in self.waiting:
                if member.step is None:
                    member.model.check_rows(self.batch, self.positions(member))
                else:
                    member.step.judge.columns.check((<MonitorBatch?>self.batch).source)
        finally:
            self.clear()
        return unknown

    def run(self, fleet, tracker, uses, bint has_peers, list labels):
        """Take every row. `fleet` is asked about what is rare, with a key and a row's position.

        If members are kept in order of use, `uses` counts them. `labels` names each row's peers.
        """
        cdef double[::1] spacings = self.spacings
        cdef Py_ssize_t position
        cdef Member member
        cdef bint is_found, is_due
        cdef RollCall roll = None if tracker is None else tracker.roll
        cdef MonitorBatch batch = None if tracker is None else self.batch
        cdef bint is_large = len(self.members) > CACHED_KEYS
        cdef (double, double) patience = (0, 0)
        if has_peers:
            patience = fleet.roster.blank.tracker.machine.patience_lengths()
        find = self.members.get
        try:
            for position in range(len(self.keys)):
                if is_large:
                    self.prefetch_ahead(position)
                key = self.keys[position]
                member = find(key)
                if member is None:
                    member = fleet.admit(key, position)
                elif uses is not None and self.learn[position]:
                    member.order = next(uses)
                    self.members.move_to_end(key)
                if member.attendance is not None:
                    while roll.lead(batch.times[position]):
                        batch.add_events(position, tracker.silences_at(roll.clock))
                    roll.expect(member.attendance)
                    is_found = batch.check_health(member.attendance.health, position)
                    is_due = roll.arrive(member.attendance)
                    if is_found:
                        batch.add_events(position, fleet.settle(key))
                    elif is_due:
                        batch.add_events(position, tracker.with_silences([]))
                    spacings[position] = member.attendance.health.cadence.spacing()
                self.queue(member, position)
                if has_peers and member.order >= 0:
                    label = None if labels is None else labels[position]
                    if member.peer is None or (label is not None and label != member.peer.label):
                        self.catch_up()
                        batch.add_events(position, fleet.roster.place(key, label))
                    if batch.planned[position]:
                        continue
                    if self.may_accept(member, patience):  # which its peers must know at once
                        self.judge(member, b"")
                    news = member.peer.peers.take(
                        member.peer, batch.names, &batch.cells[position, 0], self.learn[position]
                    )
                    if news:
                        self.catch_up()
                        batch.add_events(position, fleet.roster.peers.settle(news))
        finally:
            self.catch_up()

    def catch_up(self):
        """Have the models judge all rows so far, as they must before a key leaves."""
        cdef Member member
        cdef Py_ssize_t place
        try:
            for place, member in enumerate(self.waiting):
                if member.step is None:
                    member.model.judge_rows(self.batch, self.positions(member))
                else:
                    is_large = len(self.waiting) > CACHED_KEYS
                    self.judge(member, self.prefetch_models(place) if is_large else b"")
        finally:
            self.finish(None)
            self.clear()

    cdef bint may_accept(self, Member member, (double, double) patience) except -1:
        """Whether time may make a change normal in one of its rows that are waiting."""
        cdef MonitorBatch batch = self.batch
        return member.first != NONE and (
            member.step.judge.holds.is_any()
            or member.attendance.health.n_rows - member.step.now.row > patience[0]
            or batch.times[member.last] - batch.times[member.first] >= patience[1]
        )

    cdef int judge(self, Member member, bytes upcoming) except -1:
        """Meanwhile the memory of the `upcoming` footprint is fetched."""
        cdef MonitorStep step = member.step
        cdef Py_ssize_t first = member.first, n_rows = member.n_rows
        member.first, member.n_rows = NONE, 0
        acquire(step.lock)
        step.judge.upcoming = upcoming_of(upcoming)
        try:
            step.take_rows(<MonitorBatch>self.batch, first, n_rows, &self.following[0])
        finally:
            while step.judge.upcoming.pair != step.judge.upcoming.end:
                fetch_some(&step.judge.upcoming)
            prefetch_search(step.policy.calibration)
            release(step.lock)
            self.finish(step)
        return 0

    cdef int finish(self, MonitorStep following) except -1:
        """End the last model's part. It has waited for another's, while its scores were fetched."""
        cdef MonitorStep step = self.unfinished
        self.unfinished = following
        if step is not None:
            acquire(step.lock)
            step.end_batch()
            release(step.lock)
        return 0

    cdef bytes prefetch_models(self, Py_ssize_t place):
        """Returns the next member's footprint. Asks for the second's, and for the third itself."""
        cdef Member member = self.waiting[place]
        cdef PyObject** ahead = PySequence_Fast_ITEMS(self.waiting) + place
        if member.n_batches >= member.survey_at:
            member.footprint = Survey().footprint_of(member.step)
            member.survey_at += min(member.step.now.row // 2 + 8, SURVEY_BATCHES)
            member.survey_at += place % 16  # so that one batch does not pay for all
        member.n_batches += 1
        prefetch_slots(member.step)
        if place + 3 < len(self.waiting):
            prefetch_bytes(ahead[3], LINE)
            prefetch_bytes(<PyObject*>(<Member>ahead[2]).footprint, FOOTPRINT_BYTES)
            return (<Member>ahead[1]).footprint
        return b""

    cdef void prefetch_ahead(self, Py_ssize_t position) noexcept:
        """Each link of the chain from a member to its sensors, some rows before the next link."""
        cdef PyObject** ahead = PySequence_Fast_ITEMS(self.found) + position
        cdef Py_ssize_t i
        if position + 4 * LEAD >= len(self.found):
            return
        for i in range(LEAD, 5 * LEAD, LEAD):
            if <object>ahead[i] is None or (<Member>ahead[i]).attendance is None:
                return
        prefetch_bytes(<PyObject*>(<Member>ahead[4 * LEAD]).attendance, LINE)
        prefetch_bytes(<PyObject*>(<Member>ahead[3 * LEAD]).attendance.health, 3 * LINE)
        prefetch_health_parts((<Member>ahead[2 * LEAD]).attendance.health)
        prefetch_sensors((<Member>ahead[LEAD]).attendance.health)

    cdef int queue(self, Member member, Py_ssize_t position) except -1:
        if member.first == NONE:
            member.first, member.n_rows = position, 0
            self.waiting.append(member)
        else:
            self.following[member.last] = position
        member.last, self.following[position] = position, NONE
        member.n_rows += 1
        return 0

    cdef list positions(self, Member member):
        cdef Py_ssize_t position = member.first
        cdef list found = []
        while position != NONE:
            found.append(position)
            position = self.following[position]
        return found

    cdef int clear(self) except -1:
        cdef Member member
        for member in self.waiting:
            member.first = NONE
        self.waiting = []
        return 0
