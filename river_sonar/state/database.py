"""The SQLite file of format 3. Each of its tables holds numbered rows of bytes.

It has a rollback journal and no write-ahead log. So between transactions the one file is whole,
and it can be read on a full or read-only disk.
"""

from __future__ import annotations

import contextlib
import errno
import os
import sqlite3
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from ..records import FORMAT, StateError
from .envelope import corrupt, require_known, truncated

TableName = Literal["checkpoint", "keys", "journal", "requests", "replies"]
RowChanges = Mapping[int, bytes | None]  # None deletes the row

SIGNATURE = b"SQLite format 3\0"
APPLICATION_ID = int.from_bytes(b"SONR")
LOCKED_SECONDS = 2.0

_PAGE_BYTES = 8192
_CELLS_AT_ONCE = 800  # SQLite before 3.32 takes 999
_TABLES: tuple[TableName, ...] = ("checkpoint", "keys", "journal", "requests", "replies")
_SCHEMA = [f"CREATE TABLE {table} (number INTEGER PRIMARY KEY, data BLOB)" for table in _TABLES]
_CAUSES = {
    sqlite3.SQLITE_FULL: errno.ENOSPC,
    sqlite3.SQLITE_READONLY: errno.EACCES,
    sqlite3.SQLITE_BUSY: errno.EBUSY,
}


class CutOff(OSError):
    """A writer was killed in mid-transaction, and a reader may not roll that back."""


class Database:
    """One connection. It raises `OSError` for the disk's faults and `StateError` for the file's."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: str, name: str, mode: Literal["ro", "rw", "new"]) -> Iterator[Database]:
        """`new` is for an empty draft, which is thrown away if anything fails."""
        uri = f"{Path(path).as_uri()}?mode={'ro' if mode == 'ro' else 'rw'}"
        try:
            with contextlib.closing(
                sqlite3.connect(uri, LOCKED_SECONDS, isolation_level=None, uri=True)
            ) as connection:
                connection.text_factory = bytes
                connection.executescript("PRAGMA trusted_schema = 0; PRAGMA cell_size_check = 1;")
                _create(connection) if mode == "new" else _check(connection, path, name)
                connection.execute("PRAGMA secure_delete = 0")
                yield cls(connection)
        except sqlite3.Error as error:
            raise _explained(error, path, name) from None
        except UnicodeError:  # SQLite's message quotes a damaged schema
            raise corrupt(name, "its tables cannot be read") from None

    def get(self, table: TableName, number: int) -> bytes:
        """Empty if there is no such row."""
        query = f"SELECT CAST(data AS BLOB) FROM {table} WHERE number = ?"
        rows = self._connection.execute(query, [number]).fetchall()
        return bytes(rows and rows[0][0] or b"")

    def all(self, table: TableName) -> dict[int, bytes]:
        query = f"SELECT number, CAST(coalesce(data, '') AS BLOB) FROM {table}"
        return dict(self._connection.execute(query).fetchall())

    def write(self, changes: Mapping[TableName, RowChanges]) -> int:
        """In one transaction. Returns the number of rows that it changed."""
        connection, before = self._connection, self._connection.total_changes
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            for table, rows in changes.items():
                gone = [(number,) for number, data in rows.items() if data is None]
                kept = [cell for row in rows.items() if row[1] is not None for cell in row]
                connection.executemany(f"DELETE FROM {table} WHERE number = ?", gone)
                # `executemany` would wait for the GIL after each row, while a run is busy.
                for start in range(0, len(kept), _CELLS_AT_ONCE):
                    cells = kept[start : start + _CELLS_AT_ONCE]
                    pairs = ", ".join(["(?, ?)"] * (len(cells) // 2))
                    connection.execute(f"REPLACE INTO {table} VALUES {pairs}", cells)
        return connection.total_changes - before


def _create(connection: sqlite3.Connection) -> None:
    settings = {"page_size": _PAGE_BYTES, "journal_mode": "OFF", "synchronous": "OFF"}
    marks = {"application_id": APPLICATION_ID, "user_version": FORMAT}
    pragmas = [f"PRAGMA {name} = {value}" for name, value in (settings | marks).items()]
    connection.executescript(";".join([*pragmas, *_SCHEMA]))


def _check(connection: sqlite3.Connection, path: str, name: str) -> None:
    """Only our own tables are allowed, so that no trigger or view can run."""
    if connection.execute("PRAGMA application_id").fetchall() != [(APPLICATION_ID,)]:
        raise StateError(f"{name} is an SQLite database, but not a river-sonar state file")
    require_known(connection.execute("PRAGMA user_version").fetchall()[0][0], name)
    found = connection.execute("SELECT sql FROM sqlite_master").fetchall()
    if found != [(statement.encode(),) for statement in _SCHEMA]:
        raise corrupt(name, "its tables are not those of a state, or it has a trigger or a view")
    n_pages = connection.execute("PRAGMA page_count").fetchall()[0][0]
    if (size := os.path.getsize(path)) < n_pages * _PAGE_BYTES:  # SQLite would make up the rest
        raise truncated(name, f"it has only {size:,} bytes")


def _explained(error: sqlite3.Error, path: str, name: str) -> Exception:
    code = getattr(error, "sqlite_errorcode", 0)
    if code == sqlite3.SQLITE_READONLY_ROLLBACK:
        return CutOff(errno.EIO, "A write was cut off", name)
    if cause := _CAUSES.get(code & 0xFF):
        return OSError(cause, os.strerror(cause), name)
    if code & 0xFF in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
        return OSError(errno.EIO, f"{error} (the disk may be full, or the folder read-only)", name)
    with open(path, "rb") as stream:
        page_size, n_pages = struct.unpack(">16xH10xI", stream.read(32).ljust(32, b"\1"))
    if (size := os.path.getsize(path)) < page_size * n_pages:
        return truncated(name, f"it has only {size:,} bytes")
    return corrupt(name, error)
