"""Which keys of a fleet are overdue."""

cimport cython
from libc.math cimport INFINITY, NAN, fmin

from ..engine.health.health cimport SILENT_SPACINGS, Cadence, Health, Scan

import heapq
from collections import deque

cdef long long MIN_QUORUM = 16  # rows that must agree before the clock leaps, or twice the keys
RETURNS_KEPT = 256


@cython.final
cdef class Attendance:
    """One key's attendance. Moments are on the fleet's clock."""

    def __cinit__(self, key, Health health not None):
        self.key, self.health = key, health
        self.serial, self.seen, self.due, self.turn_start = -1, -INFINITY, INFINITY, NAN
        self.joined = -INFINITY


@cython.final
cdef class RollCall:
    """A queue of deadlines on the fleet's clock, which reads time if rows have times, else rows.

    A key's row does not touch the queue. Its deadline is worked out afresh when the old one passes,
    which for a healthy key is once in many of its rows.
    """

    def __cinit__(self):
        self.members, self.queue, self.returns = {}, [], deque(maxlen=RETURNS_KEPT)
        self.clock = self.ticked = self.led_until = -INFINITY
        self.next_due = self.earliest_ahead = INFINITY
        self.last_time = NAN

    def advance(self, Scan scan not None, list members not None):
        """Feed each row to its member, up to the next position to look at. None at the end."""
        cdef Attendance member
        cdef bint found
        if len(members) != scan.size:
            raise ValueError("Each row needs a member.")
        while scan.position < scan.size:
            member = <Attendance?>members[scan.position]
            self.expect(member)
            found = scan.feed(member.health)
            if self.arrive(member) or found:
                return scan.position - 1

    cpdef bint lead(self, double time) except -1:
        """Move the clock towards `time`, as rows of keys that are judged elsewhere have moved it.

        It stops one step past each deadline, and returns True there: `call`, and then lead it on.
        It is never led beyond `led_until`, so not at all in a fleet that has all the keys.
        """
        if not self.clock < time <= self.led_until:
            return False
        if self.next_due < time:
            step = (<Attendance>self.queue[0][3]).health.cadence.spacing()
            time = fmin(time, self.next_due + step)
        self.clock = self.ticked = time
        return self.next_due < time

    cpdef void expect(self, Attendance member) noexcept:
        """Before a member's row. Rows that were only late, as in an upload, show no gap."""
        member.health.row_offset = self.n_rows - member.health.n_rows
        if member.health.is_overdue:
            member.health.absence = self.absence(member) if self.clock > self.ticked else 0.0

    cpdef double absence(self, Attendance member) noexcept:
        return self.clock - member.seen - member.health.cadence.outage_time(member.seen, self.clock)

    cpdef bint arrive(self, Attendance member) except -1:
        """Note the row that a member's `Health` just took, and say whether to `call`."""
        cdef Health health = member.health
        if member.serial < 0:
            member.serial = self.n_joined
            self.n_joined += 1
        self.n_present += not member.is_present
        member.is_present = True
        if self.is_timed:
            self.arrive_at(member, health.cadence.last)
        else:
            # Only others' rows count as a gap, so keys that come in long turns are judged by turns.
            health.cadence.add_gap(self.n_rows - member.seen - 1)
            member.seen = self.clock = self.n_rows
        self.last_time, self.last_row = health.cadence.last, health.n_rows - 1 + health.row_offset
        self.last_serial = member.serial
        self.n_rows += 1
        if member.due == INFINITY or health.was_overdue:
            self.enqueue(member, self.clock + health.cadence.limit())
        return self.next_due < self.clock

    cdef int arrive_at(self, Attendance member, double time) except -1:
        cdef Health health = member.health
        cdef Cadence cadence = health.cadence
        cdef double near = SILENT_SPACINGS * cadence.spacing() if cadence.n_gaps else 0
        if cadence.gap > near > 0:
            self.returns.append((time - cadence.gap, time))
            member.longest_turn = max(member.longest_turn, time - member.turn_start)
            member.turn_start = time
        elif member.turn_start != member.turn_start:
            member.turn_start = time
        if member.due < INFINITY and member.due > self.clock + near and cadence.gap > near:
            self.enqueue(member, self.clock + near)  # back from its rest, so due sooner
        self.set_clock(member, time, near)
        # A key whose own clock is off is neither late nor early for that.
        member.seen = time if self.clock < time <= self.clock + near else self.clock
        return 0

    cdef int set_clock(self, Attendance member, double time, double near) except -1:
        """Two rows move the clock a little. It takes many to make it leap, or go back."""
        cdef long long quorum = max(MIN_QUORUM, 2 * self.n_present)
        if time > self.clock + near:
            self.n_ahead += 1
            self.earliest_ahead = min(self.earliest_ahead, time)
            if self.n_ahead < quorum:
                return 0
            self.leap(max(self.clock, self.earliest_ahead), time)
        elif time < self.clock - near and self.clock > self.ticked:
            # Only keys that interleave: a file sorted by key goes back in time with each key.
            self.n_behind += member.serial != self.last_serial
            if self.n_behind < quorum:
                return 0
            self.go_back(max(time, self.ticked))
        elif time != time:
            return 0
        elif time > self.clock and self.last_time > self.clock:
            self.clock = min(time, self.last_time)
        self.n_ahead, self.n_behind, self.earliest_ahead = 0, 0, INFINITY
        return 0

    cdef int leap(self, double time, double latest) except -1:
        cdef Attendance member
        self.clock = time
        for member in self.members.values():
            if member.health.cadence.last >= time:
                member.seen = max(time, min(member.health.cadence.last, latest))
                member.health.is_changed = True
        return 0

    cdef int go_back(self, double time) except -1:
        cdef Attendance member
        self.clock = time
        for member in self.members.values():
            member.seen, member.health.is_changed = min(member.seen, time), True
            if member.due < INFINITY:
                member.due = time
        return self.requeue()

    def overhear(self, double time):
        """The time of a row whose key is no member. Enough of them move the clock on."""
        if time > self.clock:
            self.n_ahead += 1
            self.earliest_ahead = min(self.earliest_ahead, time)
            if self.n_ahead >= max(MIN_QUORUM, 2 * self.n_present):
                self.leap(max(self.clock, self.earliest_ahead), time)
                self.n_ahead, self.earliest_ahead = 0, INFINITY

    def tick(self, double now):
        self.clock, self.ticked = max(self.clock, now), now

    def call(self):
        """The members that have just become overdue, or still are. Each has a finding."""
        cdef Attendance member
        overdue = []
        while self.next_due < self.clock:
            due, serial, _, member = heapq.heappop(self.queue)
            self.next_due = self.queue[0][0] if self.queue else INFINITY
            if member.serial != serial or member.due != due:
                continue  # forgotten, or queued anew
            member.health.is_changed = True
            member.due, due = INFINITY, self.deadline(member)
            if due < self.clock:
                self.n_present -= member.is_present
                member.is_present = member.health.is_excused = False
                is_new = member.health.note_absence(member.seen, self.absence(member))
                member.health.findings.append(("silent", None, is_new))
                overdue.append(member)
            else:
                self.enqueue(member, due)
        return overdue

    def call_again(self, Attendance member not None, double absence):
        """When an overdue member has been away for this long."""
        absence += member.health.cadence.outage_time(member.seen, self.clock)
        self.enqueue(member, max(self.clock, member.seen + absence))

    cdef double deadline(self, Attendance member) except? -1:
        cdef Cadence cadence = member.health.cadence
        if cadence.is_flagged:
            return INFINITY  # no row is due until one says that the work is over
        if member.seen < cadence.last <= self.clock + cadence.limit():
            member.seen = cadence.last  # it was ahead of the clock, which has since caught up
        cdef double start = member.seen + cadence.outage_time(member.seen, self.clock)
        cdef double due = start + cadence.limit()
        if due < self.clock and (member.health.is_excused or self.is_relieved(member)):
            member.health.is_excused = True
            turn = max(member.longest_turn, cadence.last - member.turn_start)
            return start + SILENT_SPACINGS * turn
        return due

    cdef bint is_relieved(self, Attendance member) except -1:
        """Whether a key that was away for all this one's turn came back just as it stopped."""
        cdef Cadence cadence = member.health.cadence
        cdef double left, came, near = SILENT_SPACINGS * cadence.spacing()
        if not cadence.last - member.turn_start > near:
            return False  # as when all keys come back from one pause
        for left, came in self.returns:
            if left <= member.turn_start and cadence.last <= came <= cadence.last + near:
                return True
        return False

    cdef int enqueue(self, Attendance member, double due) except -1:
        member.due = INFINITY
        if due < INFINITY:
            member.due = due
            heapq.heappush(self.queue, (due, member.serial, id(member), member))
            self.next_due = min(self.next_due, due)
        return 0

    cdef int requeue(self) except -1:
        cdef Attendance member
        self.queue, self.next_due = [], INFINITY
        for member in self.members.values():
            self.enqueue(member, member.due)
        return 0

    def forget(self, key):
        cdef Attendance member = self.members.pop(key)
        self.n_present -= member.is_present
        member.serial = -1
        if len(self.queue) > 2 * len(self.members):
            self.requeue()

    def restored(self, fields):
        """Once its members have been."""
        self.n_present = sum([(<Attendance>member).is_present for member in self.members.values()])
        self.requeue()
