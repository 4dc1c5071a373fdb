"""A state file: a checkpoint, a row for each key of its fleet, the journal, and requests.

A checkpoint's index says which rows of `keys` belong to it. A key that has changed goes to a row
that the last checkpoint does not use, a few keys in each transaction, so that the journal never
waits long. The last transaction writes the index, and so changes to the new checkpoint at once.
"""

from __future__ import annotations

import contextlib
import gc
import itertools
import os
import shutil
import tempfile
from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..fleet import Fleet
from ..migrations import side_files
from ..records import MALFORMED, Record, StateError
from .database import SIGNATURE, CutOff, Database, RowChanges, TableName
from .envelope import checksum_of, corrupt, from_bytes, from_stream, to_bytes
from .files import FilePath, replacing, require_regular
from .journal import Journal

TRANSACTION_BYTES = 4 * 2**20
_HEAD, _INDEX = 0, 1  # the rows of `checkpoint`
_ANY_NUMBER = range(2**63)


@dataclass
class Checkpoint:
    """One moment. Its model must not change until `rows` has been used up."""

    head: bytes
    kept: dict[Hashable, tuple[int, int]]  # the row and the checksum of each unchanged key
    changed: list[Hashable]
    rows: Iterator[bytes]  # of the changed keys, in turn


class Store:
    """Any number of processes may `read`, `put` and `take`. One at a time may write the rest."""

    def __init__(self, path: FilePath) -> None:
        self.journal = Journal()
        self.old_requests: list[tuple[str, str | None]] = []
        self._name, self._path = os.fspath(path), os.path.realpath(path)
        self._is_old = False
        # What the file holds. Without an index it is not ours to add to, and is to be replaced.
        self._index: bytes | None = None
        self._keys: dict[Hashable, tuple[int, int]] = {}
        self._journal_rows: dict[int, Any] = {}
        self._unwritten: set[Hashable] = set()

    @property
    def is_attached(self) -> bool:
        """Whether the file is of this format, and has been read or written here."""
        return self._index is not None

    def read(self, *, to_write: bool = False) -> Any:
        """The last checkpoint. A writer also gets the journal, and mends what a crash left."""
        require_regular(self._name)
        with open(self._name, "rb") as stream, _collector_paused():
            if stream.read(len(SIGNATURE)) != SIGNATURE:
                stream.seek(0)
                value = from_stream(stream, self._name)
                if to_write:
                    self._is_old = True
                    self.journal = Journal(side_files.old_journal(self._path))
                    self.old_requests = side_files.take_old_requests(self._path)
                return value
            try:
                return self._read(self._path, "rw" if to_write else "ro", to_write)
            except CutOff:
                with tempfile.TemporaryDirectory() as folder:
                    for end in ("-journal", ""):
                        copy = shutil.copyfile(self._path + end, os.path.join(folder, f"copy{end}"))
                    return self._read(copy, "rw", to_write)

    def _read(self, path: str, mode: Literal["ro", "rw"], has_journal: bool) -> Record:
        with Database.open(path, self._name, mode) as db:
            while True:  # each key is read by itself, so that a writer is not kept waiting
                checkpoint = db.all("checkpoint")
                try:
                    value = self._assemble(db, checkpoint)
                    if has_journal:
                        self.journal = Journal(self._values(db, "journal"))
                    break
                except MALFORMED as error:
                    if db.all("checkpoint") == checkpoint:
                        is_named = str(error).startswith(self._name)
                        raise error if is_named else corrupt(self._name, error) from None
        self._index, self._journal_rows = checkpoint[_INDEX], self.journal.rows()
        return value

    def _assemble(self, db: Database, checkpoint: dict[int, bytes]) -> Record:
        head_checksum, index = from_bytes(checkpoint[_INDEX], self._name)
        value, shared = from_bytes(checkpoint[_HEAD], self._name)
        if head_checksum != checksum_of(checkpoint[_HEAD]):
            raise StateError("its index is that of another checkpoint")
        self._keys = {}

        def records() -> Iterator[Record]:
            for number, checksum in index.tolist():
                if not (data := db.get("keys", number)):
                    raise StateError("a key is missing")
                key, record = from_bytes(data, self._name)
                if checksum_of(data) != checksum:
                    raise StateError(f"the key {key!r} is from another checkpoint")
                self._keys[key] = number, checksum
                yield record

        if shared is not None:
            value["model"] = Fleet.from_records(shared, records())
        return dict(value)

    def prepare(self, value: Record) -> Checkpoint:
        """A fleet under the name `model` is stored by its keys."""
        try:
            with self._open() as db:  # which also rolls back a write that was cut off
                is_ours = db.get("checkpoint", _INDEX) == self._index
        except (OSError, StateError):
            is_ours = False
        if not is_ours:
            self._index, self._keys = None, {}
        fleet = value.get("model")
        if type(fleet) is not Fleet:
            return Checkpoint(to_bytes([value, None]), {}, [], iter(()))
        self._unwritten |= fleet.take_changed()
        keys, known = list(fleet.stored_keys()), self._keys
        kept = {key: known[key] for key in keys if key in known and key not in self._unwritten}
        changed = [key for key in keys if key not in kept]
        head = to_bytes([value | {"model": None}, fleet.shared_record()])
        rows = (to_bytes([key, fleet.key_record(key)]) for key in changed)
        return Checkpoint(head, kept, changed, rows)

    def write(self, checkpoint: Checkpoint) -> None:
        """Any thread may call it. If it fails, the checkpoint before it stands."""
        if self.is_attached:
            with self._open() as db:
                keys, last = self._stage(db, checkpoint)
                with self.journal.lock:
                    self._journal_rows = self._commit(db, last, self._journal_rows)
        else:
            with replacing(self._name) as draft, Database.open(draft, self._name, "new") as db:
                keys, last = self._stage(db, checkpoint)
                self._journal_rows = self._commit(db, last, {})
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(f"{self._path}-journal")  # SQLite would apply it to the new file
        self._index, self._keys, self._unwritten = last["checkpoint"][_INDEX], keys, set()
        if self._is_old:
            self._is_old = False
            side_files.remove_side_files(self._path)

    def _stage(
        self, db: Database, checkpoint: Checkpoint
    ) -> tuple[dict[Hashable, tuple[int, int]], dict[TableName, RowChanges]]:
        """Write all but the last few keys. Returns where each key is, and what is left to write."""
        in_use = {number for number, _ in self._keys.values()}
        free = (number for number in itertools.count() if number not in in_use)
        keys, size = dict(checkpoint.kept), 0
        rows: dict[int, bytes] = {}
        for key, data in zip(checkpoint.changed, checkpoint.rows, strict=True):
            if size > TRANSACTION_BYTES:
                with self.journal.lock:
                    db.write({"keys": rows})
                rows, size = {}, 0
            number = next(free)
            rows[number], keys[key], size = data, (number, checksum_of(data)), size + len(data)
        index = to_bytes([checksum_of(checkpoint.head), np.array(list(keys.values()), np.uint32)])
        return keys, {"keys": rows, "checkpoint": {_HEAD: checkpoint.head, _INDEX: index}}

    def _commit(
        self, db: Database, changes: dict[TableName, RowChanges], on_disk: dict[int, Any]
    ) -> dict[int, Any]:
        """Write these changes and the journal's. Returns the journal's rows that are on disk."""
        rows = self.journal.rows()
        news = {n: to_bytes(row) for n, row in rows.items() if row != on_disk.get(n)}
        db.write(changes | {"journal": dict.fromkeys(on_disk.keys() - rows.keys()) | news})
        return rows

    def write_journal(self) -> None:
        """Before the first checkpoint there is no file, and that checkpoint will write it."""
        with self.journal.lock:
            if self.is_attached:
                with self._open() as db:
                    self._journal_rows = self._commit(db, {}, self._journal_rows)

    def put(self, table: TableName, number: int, value: Any) -> None:
        with self.journal.lock, self._open() as db:
            db.write({table: {number: to_bytes(value)}})

    def take(self, table: TableName, numbers: Container[int] = _ANY_NUMBER) -> dict[int, Any]:
        """Remove rows, and return their values. Of two processes that try, only one gets each."""
        with self.journal.lock, self._open() as db:
            rows = self._values(db, table).items()
            return {n: row for n, row in rows if n in numbers and db.write({table: {n: None}})}

    def _values(self, db: Database, table: TableName) -> dict[int, Any]:
        return {number: from_bytes(data, self._name) for number, data in db.all(table).items()}

    @contextlib.contextmanager
    def _open(self) -> Iterator[Database]:
        try:
            require_regular(self._path)
            with Database.open(self._path, self._name, "rw") as db:
                yield db
        except StateError:
            self._index = None  # damaged under us, so the next checkpoint writes all anew
            raise


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """It would look through all the keys loaded so far, again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
