"""Events on their way out. They are on disk before they are sent, so a crash loses no page."""

import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..servers.problems import LiveError

# Besides these, the opening of each incident that has not ended is kept.
MOST_EVENTS = 10_000

Body = dict[str, Any]

_VERSION = 1
_SCHEMA = f"""
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    is_end INTEGER NOT NULL,
    is_firing INTEGER NOT NULL,
    body TEXT NOT NULL,
    written REAL NOT NULL,
    opening TEXT,
    opened REAL,
    UNIQUE (id, is_end)
);
CREATE INDEX IF NOT EXISTS firing ON events (number) WHERE is_firing;
CREATE TABLE IF NOT EXISTS cursors (destination TEXT PRIMARY KEY, number INTEGER NOT NULL);
PRAGMA user_version = {_VERSION};
"""
_ENTRIES = """SELECT number, body, written, coalesce(opening, body), coalesce(opened, written)
FROM events"""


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
    """A queue with a cursor for each destination. Without a path it is only in memory."""

    def __init__(self, path: str | None, destinations: Sequence[str]) -> None:
        self.n_dropped = dict.fromkeys(destinations, 0)
        self._path = path
        self._lock = threading.Lock()
        with self._errors():
            self._db = sqlite3.connect(path or ":memory:", check_same_thread=False)
        with self._transaction() as db:
            if db.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                raise LiveError(f"{path} is from a newer release. Upgrade river-sonar.")
            db.executescript(_SCHEMA)
            known = dict(db.execute("SELECT * FROM cursors").fetchall())
            (last,) = db.execute("SELECT coalesce(max(number), 0) FROM events").fetchone()
            db.execute("DELETE FROM cursors")
            cursors = [(name, known.get(name, last)) for name in destinations]
            db.executemany("INSERT INTO cursors VALUES (?, ?)", cursors)

    def add(self, events: Iterable[Body], *, again: bool = False) -> None:
        """Write events, but for a replay's, and for the end of an incident that paged nobody.

        With `again`, an incident that had ended here opens anew.
        """
        now = time.time()
        with self._transaction() as db:
            for event in events:
                id, body = event["id"], json.dumps(event)
                if event["event"] == "opened":
                    if again:
                        db.execute("DELETE FROM events WHERE id = ?", [id])
                    db.execute(
                        "INSERT INTO events SELECT NULL, ?1, 0, 1, ?2, ?3, NULL, NULL "
                        "WHERE NOT EXISTS (SELECT 1 FROM events WHERE id = ?1)",
                        [id, body, now],
                    )
                else:
                    db.execute(
                        "INSERT INTO events SELECT NULL, id, 1, 0, ?, ?, body, written "
                        "FROM events WHERE id = ? AND is_firing",
                        [body, now, id],
                    )
                    db.execute("UPDATE events SET is_firing = 0 WHERE id = ?", [id])
            self._prune(db)

    def waiting(self, destination: str, most: int) -> list[Entry]:
        after = "number > (SELECT number FROM cursors WHERE destination = ?)"
        return self._entries(f"{after} ORDER BY number LIMIT ?", destination, most)

    def firing(self) -> list[Entry]:
        return self._entries("is_firing ORDER BY number")

    def ended(self, since: float) -> list[Entry]:
        return self._entries("is_end AND written >= ? ORDER BY number", since)

    def mark_sent(self, destination: str, number: int) -> None:
        with self._transaction() as db:
            db.execute("UPDATE cursors SET number = ? WHERE destination = ?", [number, destination])

    def n_waiting(self) -> dict[str, int]:
        with self._transaction() as db:
            return _count_unsent(db, "1")

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        with self._transaction() as db:
            rows = db.execute(f"{_ENTRIES} WHERE {condition}", values).fetchall()
        return [
            Entry(number, json.loads(body), written, json.loads(opening), opened)
            for number, body, written, opening, opened in rows
        ]

    def _prune(self, db: sqlite3.Connection) -> None:
        old = f"NOT is_firing AND events.number <= (SELECT max(number) FROM events) - {MOST_EVENTS}"
        for destination, count in _count_unsent(db, old).items():
            self.n_dropped[destination] += count
        db.execute(f"DELETE FROM events WHERE {old}")

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._errors(), self._db:
            yield self._db

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise LiveError(
                f"The journal {self._path} cannot be used: {error}. If it is damaged, delete it: "
                "the open incidents are then sent again."
            ) from None


def _count_unsent(db: sqlite3.Connection, condition: str) -> dict[str, int]:
    count = f"SELECT count(*) FROM events WHERE events.number > cursors.number AND {condition}"
    return dict(db.execute(f"SELECT destination, ({count}) FROM cursors").fetchall())
