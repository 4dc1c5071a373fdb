"""Events on their way out. They are held in memory, so that pages go out even if the disk is full.

The store copies the journal into the state, so that a crash loses no page.
"""

import itertools
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

# Besides these, the opening of each incident that has not ended is kept.
MOST_EVENTS = 10_000

Body = dict[str, Any]

_CURSORS, _ADDRESSES = 0, -1  # the numbers of the rows that hold them


class Entry(NamedTuple):
    """An event and when it was written, and the same of the event that opened its incident."""

    number: int
    body: Body
    written: float
    opening: Body
    opened: float

    @property
    def is_end(self) -> bool:
        return bool(self.body["event"] != "opened")


class Journal:
    """A queue with a cursor for each destination. No sender reads it while `lock` is held."""

    def __init__(self, rows: Mapping[int, Any] | None = None) -> None:
        rows = rows or {}
        self.lock = threading.RLock()
        self.n_changes = 0
        self.n_dropped: dict[str, int] = {}
        self._cursors: dict[str, int] = dict(rows.get(_CURSORS, {}))
        self._addresses: dict[str, str] = dict(rows.get(_ADDRESSES, {}))
        self._entries = {n: Entry(*rows[n]) for n in sorted(rows) if n > 0}
        self._latest = {entry.body["id"]: entry for entry in self._entries.values()}
        self._last = max([0, *self._entries, *self._cursors.values()])

    def rows(self) -> dict[int, Any]:
        """Plain data, from which the journal can be made again."""
        with self.lock:
            entries = {number: tuple(entry) for number, entry in self._entries.items()}
            others: dict[int, Mapping[str, object]] = {
                _CURSORS: self._cursors,
                _ADDRESSES: self._addresses,
            }
            return entries | {number: dict(row) for number, row in others.items() if row}

    def known_names(self, addresses: Mapping[str, str]) -> dict[str, str]:
        """For destinations that are named `KIND-PLACE`, the names that they had before.

        A new address takes over from one of its kind that is gone, as when a URL is mended.
        """
        with self.lock:
            free, names = list(self._cursors), {}
            for name, address in addresses.items():
                if old := next((one for one in free if self._addresses.get(one) == address), None):
                    names[name] = old
                    free.remove(old)
            for name in sorted(addresses.keys() - names.keys(), key=lambda n: (n not in free, n)):
                kind = name.partition("-")[0]
                gone = [one for one in free if one.partition("-")[0] == kind]
                unused = (f"{kind}-{place}" for place in itertools.count(1))
                choices = itertools.chain([name] if name in free else gone, [name], unused)
                names[name] = next(one for one in choices if one not in names.values())
            self._addresses = {names[name]: address for name, address in addresses.items()}
            return names

    def send_to(self, destinations: Sequence[str]) -> None:
        """A new destination gets only the events to come."""
        with self.lock:
            self._cursors = {name: self._cursors.get(name, self._last) for name in destinations}
            self.n_dropped = {name: self.n_dropped.get(name, 0) for name in destinations}
            self.n_changes += 1

    def add(self, events: Iterable[Body], *, again: bool = False) -> list[Body]:
        """Returns the events taken: not a replay's, nor the end of an incident that paged nobody.

        With `again`, an incident that had ended here opens anew.
        """
        now, taken = time.time(), []
        with self.lock:
            for body in events:
                before, number = self._latest.get(body["id"]), self._last + 1
                if body["event"] != "opened" and before and not before.is_end:
                    entry = Entry(number, body, now, before.body, before.written)
                elif body["event"] == "opened" and (not before or (again and before.is_end)):
                    entry = Entry(number, body, now, body, now)
                else:
                    continue
                self._entries[number] = self._latest[body["id"]] = entry
                self._last = number
                self.n_changes += 1
                taken.append(body)
            self._prune()
        return taken

    def waiting(self, destination: str, most: int) -> list[Entry]:
        with self.lock:
            sent = self._cursors.get(destination, self._last)  # it may just have been removed
            return [entry for number, entry in self._entries.items() if number > sent][:most]

    def firing(self) -> list[Entry]:
        with self.lock:
            return sorted(entry for entry in self._latest.values() if not entry.is_end)

    def ended(self, since: float) -> list[Entry]:
        with self.lock:
            return sorted(e for e in self._latest.values() if e.is_end and e.written >= since)

    def mark_sent(self, destination: str, number: int) -> None:
        with self.lock:
            if destination in self._cursors:
                self._cursors[destination] = number
                self.n_changes += 1

    def n_waiting(self) -> dict[str, int]:
        with self.lock:
            cursors = self._cursors.items()
            return {name: sum(number > sent for number in self._entries) for name, sent in cursors}

    def _prune(self) -> None:
        last_old = self._last - MOST_EVENTS
        for number in list(itertools.takewhile(last_old.__ge__, self._entries)):
            entry = self._entries[number]
            is_latest = self._latest[entry.body["id"]] is entry
            if is_latest and not entry.is_end:
                continue
            del self._entries[number]
            if is_latest:
                del self._latest[entry.body["id"]]
            for destination, sent in self._cursors.items():
                self.n_dropped[destination] += number > sent
