"""Takes a fleet's rows to their keys' models.

Health and the roll call see the rows in order. The models see them key by key, which is several
times quicker, because a model that has just judged a row is still in the processor's cache.
"""

cimport cython

import numpy as np

from ..engine.lock cimport acquire, release
from ..engine.scorer cimport heed_signals
from ..incidents.rollcall cimport Attendance, RollCall
from ..monitor.step cimport MonitorBatch, MonitorStep

cdef Py_ssize_t NONE = -1


@cython.final
cdef class Member:
    """A key's place in a fleet."""

    cdef readonly object model
    cdef public long long order  # the lowest is the first to be dropped
    cdef MonitorStep step  # None unless the model is a `Monitor`
    cdef Attendance attendance  # None if the key's health is not watched
    cdef Py_ssize_t first, last  # of its rows that are waiting to be judged

    def __init__(self, model, MonitorStep step, Attendance attendance, long long order):
        self.model, self.step, self.attendance, self.order = model, step, attendance, order
        self.first = NONE

    def watch_one(self, x, tracker):
        """Take a row to a `Monitor`, in a fleet that has this tracker."""
        cdef RollCall roll = tracker.roll
        roll.expect(self.attendance)
        events = self.model.watch_one(x)
        return tracker.with_silences(events) if roll.arrive(self.attendance) else events


@cython.final
cdef class Dispatch:
    """One batch on its way through a fleet."""

    cdef object members, batch
    cdef list keys
    cdef const unsigned char[:] learn
    cdef list waiting  # the members that have rows to judge
    cdef Py_ssize_t[::1] following  # for each such row, the position of its key's next

    def __init__(self, members, list keys not None, learn, batch):
        if len(keys) != batch.size:
            raise ValueError(f"there are {len(keys):,} keys for {batch.size:,} rows")
        self.members, self.keys, self.batch, self.waiting = members, keys, batch, []
        self.learn, self.following = learn.view(np.uint8), np.empty(len(keys), np.intp)

    def check(self):
        """Let each known key's model refuse its rows. Returns the positions of other keys' rows."""
        cdef Py_ssize_t position
        cdef Member member
        unknown, find = [], self.members.get
        try:
            for position in range(len(self.keys)):
                member = find(self.keys[position])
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

    def run(self, tracker, admit, settle, uses):
        """Take every row.

        `admit(key, position)` gives the member for a key that has none. `settle(key, position)` is
        called at a row that may open or end a sensor's incident. If members are kept in order of
        use, `uses` counts them.
        """
        cdef Py_ssize_t position
        cdef Member member
        cdef bint is_found
        cdef RollCall roll = None if tracker is None else tracker.roll
        cdef MonitorBatch batch = None if tracker is None else self.batch
        find = self.members.get
        try:
            for position in range(len(self.keys)):
                key = self.keys[position]
                member = find(key)
                if member is None:
                    member = admit(key, position)
                elif uses is not None and self.learn[position]:
                    member.order = next(uses)
                    self.members.move_to_end(key)
                if member.attendance is not None:
                    roll.expect(member.attendance)
                    is_found = batch.check_health(member.attendance.health, position)
                    if roll.arrive(member.attendance) or is_found:
                        batch.add_events(position, settle(key, position))
                self.queue(member, position)
        finally:
            self.catch_up()

    def catch_up(self):
        """Have the models judge all rows so far, as they must before a key leaves."""
        cdef Member member
        try:
            for member in self.waiting:
                if member.step is None:
                    member.model.judge_rows(self.batch, self.positions(member))
                else:
                    self.judge(member.step, member.first)
        finally:
            self.clear()

    cdef int judge(self, MonitorStep step, Py_ssize_t position) except -1:
        cdef MonitorBatch batch = self.batch
        acquire(step.lock)
        try:
            while position != NONE:
                step.judge_row(batch, position)
                heed_signals(position + 1)
                position = self.following[position]
        finally:
            step.end_batch()
            release(step.lock)
        return 0

    cdef int queue(self, Member member, Py_ssize_t position) except -1:
        if member.first == NONE:
            member.first = position
            self.waiting.append(member)
        else:
            self.following[member.last] = position
        member.last, self.following[position] = position, NONE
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
