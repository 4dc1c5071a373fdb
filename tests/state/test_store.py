"""The SQLite file: what a checkpoint writes, and what damage, crashes and full disks leave."""

import contextlib
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time

import numpy as np
import pytest

from river_sonar import Fleet, Monitor, load, save
from river_sonar.state import StateError, from_bytes, store, to_bytes
from river_sonar.state.store import Store
from tests.state.stored import FIXTURES


def feed(fleet, keys, seed=0):
    values = np.random.default_rng(seed).normal(size=(len(keys), 2))
    return fleet.monitor_many(list(keys), values).scores.tolist()


def contents(fleet):
    data = to_bytes([fleet.shared_record(), [fleet.key_record(key) for key in sorted(fleet)]])
    return to_bytes(from_bytes(data))  # loading works out some fields afresh


def sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def keep(writer, fleet):
    checkpoint = writer.prepare({"model": fleet})
    writer.write(checkpoint)
    return checkpoint.changed


@pytest.fixture
def fleet():
    fleet = Fleet(Monitor(seed=1), max_keys=3, drop_idle=True)
    feed(fleet, "abc" * 40)
    return fleet


@pytest.fixture
def path(tmp_path, fleet):
    save(fleet, tmp_path / "state")
    return tmp_path / "state"


@pytest.fixture
def writer(path, fleet):
    writer = Store(path)
    keep(writer, fleet)
    return writer


def test_a_checkpoint_writes_only_the_keys_that_changed(writer, fleet, path):
    feed(fleet, "b")
    assert keep(writer, fleet) == ["b"]
    feed(fleet, "d")
    assert keep(writer, fleet) == ["d"]
    copy = load(shutil.copy(path, path.with_name("copy")))
    assert list(copy) == ["c", "b", "d"] and contents(copy) == contents(fleet)
    assert feed(copy, "abcd" * 9) == feed(fleet, "abcd" * 9)


def test_the_file_does_not_grow_with_its_checkpoints(writer, fleet, path):
    sizes = []
    for key in range(30):
        feed(fleet, [key])
        keep(writer, fleet)
        sizes.append(path.stat().st_size)
    assert sizes[-1] <= sizes[3]


def test_a_checkpoint_that_is_cut_short_leaves_the_last_and_loses_no_change(
    writer, fleet, path, monkeypatch
):
    def two_rows(rows):
        yield next(rows)
        yield next(rows)
        assert contents(load(path)) == before  # one has been written by now
        raise OSError("no room")

    monkeypatch.setattr(store, "TRANSACTION_BYTES", 1)
    before, on_disk = contents(fleet), path.read_bytes()
    feed(fleet, "abc")
    checkpoint = writer.prepare({"model": fleet})
    checkpoint.rows = two_rows(checkpoint.rows)
    with pytest.raises(OSError, match="no room"):
        writer.write(checkpoint)
    assert path.read_bytes() != on_disk and contents(load(path)) == before
    keep(writer, fleet)
    assert contents(load(path)) == contents(fleet)


def test_a_reader_that_is_overtaken_by_checkpoints_reads_the_newest(
    writer, fleet, path, monkeypatch
):
    def overtaken(shared, records):
        monkeypatch.undo()
        for _ in range(2):
            feed(fleet, "abc")
            keep(writer, fleet)
        return Fleet.from_records(shared, records)

    monkeypatch.setattr(Fleet, "from_records", overtaken)
    assert contents(load(path)) == contents(fleet)


@pytest.mark.parametrize("mishap", [os.unlink, lambda path: save(Monitor(), path)])
def test_a_file_that_was_deleted_or_replaced_is_written_whole(writer, fleet, path, mishap):
    mishap(path)
    assert sorted(keep(writer, fleet)) == ["a", "b", "c"]
    assert contents(load(path)) == contents(fleet)


def test_a_changed_byte_is_found_or_changes_nothing(path, fleet):
    whole, right, n_found = path.read_bytes(), contents(fleet), 0
    page_starts = [start + at for start in range(0, len(whole), 8192) for at in range(0, 14, 3)]
    schema = range(8192 - 600, 8192, 11)
    for at in [*range(100), *page_starts, *schema, *random.Random(0).sample(range(len(whole)), 99)]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :])
        try:
            assert contents(load(path)) == right, at
        except StateError as error:
            assert str(path) in str(error)
            n_found += 1
    assert n_found > 50


def test_a_truncated_file_is_named_for_that(path):
    whole = path.read_bytes()
    for size in (5, 20, 99, 8192, len(whole) // 2, len(whole) - 8192, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(StateError, match="truncated"):
            load(path)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TRIGGER t AFTER INSERT ON journal BEGIN DELETE FROM keys; END", "a trigger"),
        ("DROP TABLE keys; CREATE VIEW keys AS SELECT 0 AS number, 1 AS data", "a view"),
        ("DELETE FROM keys WHERE number = 1", "a key is missing"),
        ("UPDATE keys SET data = (SELECT data FROM keys WHERE number = 0)", "another checkpoint"),
        ("DELETE FROM checkpoint", "corrupt"),
        ("PRAGMA user_version = 9", "version 9, which is newer"),
        ("PRAGMA application_id = 0", "not a river-sonar state"),
    ],
)
def test_a_database_that_is_not_as_we_wrote_it_is_refused(path, script, message):
    sql(path, script)
    with pytest.raises(StateError, match=message):
        load(path)


def kill_in_mid_transaction(path):
    code = """import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute("PRAGMA cache_size = 1")
db.execute("UPDATE keys SET data = zeroblob(99999)")
os._exit(0)"""
    whole = path.read_bytes()
    subprocess.run([sys.executable, "-c", code, path], check=True)
    assert path.read_bytes() != whole


def test_after_a_kill_in_mid_write_load_changes_no_file_and_a_writer_mends_it(path, fleet):
    kill_in_mid_transaction(path)
    files = {file: file.read_bytes() for file in path.parent.iterdir()}
    assert contents(load(path)) == contents(fleet)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == files
    assert contents(Store(path).read(to_write=True)["model"]) == contents(fleet)
    assert os.listdir(path.parent) == [path.name]


def test_what_a_kill_left_beside_a_file_does_not_harm_the_next_one(path):
    kill_in_mid_transaction(path)
    save(Monitor(name="next"), path)
    assert load(path).name == "next"


def test_an_old_journal_and_its_requests_move_into_the_state(tmp_path):
    path = shutil.copy(FIXTURES / "format2" / "young.state", tmp_path / "s")
    shutil.copy(FIXTURES / "format2" / "watch.journal", tmp_path / "s.journal")
    (tmp_path / "s.requests").mkdir()
    for name, expires in ("expired", 0), ("waiting", time.time() + 99):
        (tmp_path / "s.requests" / f"{name}.request").write_text(
            json.dumps(["accept", name, expires])
        )
    old = Store(path)
    old.write(old.prepare(old.read(to_write=True)))
    assert old.old_requests == [("accept", "waiting")] and os.listdir(tmp_path) == ["s"]

    new = Store(path)
    new.read(to_write=True)
    assert new.journal.n_waiting() == {"stdout": 0, "webhook-1": 2}
    assert [entry.body["id"] for entry in new.journal.firing()] == ["b"]
    _, ended = new.journal.waiting("webhook-1", 9)
    assert (ended.body["event"], ended.opening["summary"]) == ("recovered", "a opened")
