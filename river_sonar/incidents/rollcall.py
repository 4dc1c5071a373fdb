"""Which keys of a fleet are overdue."""

from __future__ import annotations

import heapq
import math
from collections.abc import Hashable, Iterator

from .cadence import Cadence


class Member:
    """One key's attendance."""

    def __init__(self, serial: int) -> None:
        self.serial = serial
        self.cadence = Cadence()
        self.n_rows = 0
        self.seen = -math.inf  # on the fleet's clock
        self.is_queued = False
        self.is_overdue = False


class RollCall:
    """A queue of deadlines on the fleet's clock, which reads time if rows have times, else rows.

    A key's row does not touch the queue. Its deadline is worked out afresh when the old one passes,
    which for a healthy key is once in many of its rows.
    """

    def __init__(self) -> None:
        self.members: dict[Hashable, Member] = {}
        self.queue: list[tuple[float, int, Hashable]] = []
        self.clock = -math.inf
        self.last_time = math.nan
        self.n_rows = 0
        self.n_joined = 0

    def arrive(self, key: Hashable, time: float | None) -> tuple[Member, bool]:
        """Note a row. Returns its member, and whether the row ends a silence not yet called."""
        member = self.members.get(key)
        if member is None:
            member = self.members[key] = Member(self.n_joined)
            self.n_joined += 1

        if time is None:
            # Only others' rows count as a gap, so keys that come in long turns are judged by turns.
            if member.n_rows:
                member.cadence.add_gap(self.n_rows - member.seen - 1)
            member.seen = self.clock = self.n_rows
            uncalled = False
        else:
            # Two rows must agree before the clock moves, or one stray time would silence every key.
            if time > self.clock and self.last_time > self.clock:
                self.clock = min(time, self.last_time)
            self.last_time = time
            was_silent = member.cadence.step(time)
            uncalled = was_silent and not member.is_overdue
            if member.is_overdue and not was_silent and self.clock > member.seen:
                # The rows were only late, as from a device that uploads in bursts.
                member.cadence.add_delay(self.clock - member.seen)
            # A key whose own clock lags behind the fleet's is not late for that.
            member.seen = time if time > self.clock else self.clock

        self.n_rows += 1
        member.n_rows += 1
        member.is_overdue = False
        if not member.is_queued and (limit := member.cadence.limit()) < math.inf:
            # From the clock and not from `seen`, which a stray time may have put far ahead.
            heapq.heappush(self.queue, (self.clock + limit, member.serial, key))
            member.is_queued = True
        return member, uncalled

    def anyone_due(self) -> bool:
        return bool(self.queue) and self.queue[0][0] < self.clock

    def call(self) -> Iterator[tuple[Hashable, Member]]:
        """The keys that have just become overdue."""
        while self.anyone_due():
            _, serial, key = heapq.heappop(self.queue)
            member = self.members.get(key)
            if member is None or member.serial != serial:
                continue  # forgotten
            deadline = min(member.seen, self.clock) + member.cadence.limit()
            if deadline < self.clock:
                member.is_queued, member.is_overdue = False, True
                yield key, member
            else:
                heapq.heappush(self.queue, (deadline, serial, key))

    def forget(self, key: Hashable) -> Member:
        member = self.members.pop(key)
        if len(self.queue) > 2 * len(self.members):
            present = {other.serial for other in self.members.values()}
            self.queue = sorted(entry for entry in self.queue if entry[1] in present)
        return member
