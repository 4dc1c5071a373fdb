"""A checkpoint that is finished in the background, while the run goes on."""

import os
import signal
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from river_sonar import Fleet, load
from river_sonar.run import checkpoints as checkpointing
from river_sonar.run.checkpoints import Checkpoints
from river_sonar.run.rows import plain_batch
from river_sonar.run.run import Run
from river_sonar.run.settings import Settings
from river_sonar.run.state_file import StateFile
from river_sonar.state import memory, snapshot
from tests.state.test_store import contents

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def step(run):
    values = np.random.default_rng(run.n_rows).normal(size=(20, 2))
    list(run.judge(plain_batch(["x", "y"], values, keys=[(f"{key}",) for key in range(20)])))


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """A run, its checkpoints, and what they told: each position saved, and each failure."""
    monkeypatch.setattr(snapshot, "PAUSE_SECONDS", 0.0)
    run, told = Run.new(Settings(), time=None, keyed=True), []
    with StateFile(str(tmp_path / "s")) as file:
        hooks = (lambda: {"rows": run.n_rows}), print, told.append, told.append
        with Checkpoints(file, run, *hooks) as checkpoints:
            step(run)
            checkpoints.hurry(at_any_cost=True)
            yield run, checkpoints, told


@pytest.fixture
def gate(kept, monkeypatch):
    """The background's writing starts only once this is set, as if the disk were slow."""
    gate, store = threading.Event(), kept[1].file.store
    write = store.write
    monkeypatch.setattr(store, "write", lambda checkpoint: gate.wait(30) and write(checkpoint))
    yield gate
    gate.set()


def finish(checkpoints, told):
    while not told:
        time.sleep(0.01)
        checkpoints.attend()


def test_a_checkpoint_that_is_done_before_the_next_row_needs_no_child(kept, monkeypatch):
    run, checkpoints, told = kept
    monkeypatch.setattr(os, "fork", pytest.fail)
    finish(checkpoints, told)
    assert told == [{"rows": 20}] and contents(load(checkpoints.file.path)) == contents(run.model)
    step(run)


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_rows_go_on_during_a_checkpoint_which_holds_the_moment_that_it_began(
    kept, gate, monkeypatch, platform
):
    run, checkpoints, told = kept
    then = contents(run.model)
    checkpoints.attend()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        for _ in range(3):
            step(run)
            checkpoints.attend()
    assert not told and run.n_rows == 80
    gate.set()
    finish(checkpoints, told)
    assert told == [{"rows": 20}] and contents(load(checkpoints.file.path)) == then
    checkpoints.save()
    assert contents(load(checkpoints.file.path)) == contents(run.model) != then


def test_a_child_that_is_killed_fails_its_checkpoint_and_the_next_makes_up_for_it(
    kept, gate, monkeypatch
):
    run, checkpoints, told = kept
    parent, key_record = os.getpid(), Fleet.key_record

    def fatal(fleet, key):
        if os.getpid() != parent and key == "9":
            os.kill(os.getpid(), signal.SIGKILL)
        return key_record(fleet, key)

    monkeypatch.setattr(Fleet, "key_record", fatal)
    checkpoints.attend()
    step(run)
    gate.set()
    finish(checkpoints, told)
    assert "cannot be saved" in told[0] and not os.path.exists(checkpoints.file.path)
    checkpoints.save()
    assert contents(load(checkpoints.file.path)) == contents(run.model)


def checkpoint_longer_than_a_step(kept, monkeypatch):
    run, checkpoints, told = kept
    monkeypatch.setattr(snapshot.Snapshot, "seconds_for", lambda *ignored: 9.0)
    with Checkpoints(checkpoints.file, run, dict, print, told.append, step=5.0) as quick:
        quick.hurry()
        while not told:
            time.sleep(0.01)
            quick.attend(is_after_batch=True)
    return quick


def test_with_steps_too_short_for_a_checkpoint_the_child_starts_before_the_next(kept, monkeypatch):
    run = kept[0]
    forks, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: forks.append(run.n_rows) or fork())
    quick = checkpoint_longer_than_a_step(kept, monkeypatch)
    assert forks == [20] and contents(load(quick.file.path)) == contents(run.model)


def test_a_child_that_has_copied_its_memory_still_has_the_moment_of_the_fork(monkeypatch):
    monkeypatch.setattr(snapshot, "PAUSE_SECONDS", 0.0)
    monkeypatch.setattr(snapshot, "claim", (claimed := []).append)
    cells = np.arange(2**24)  # several pieces
    rows = snapshot.Snapshot(cells[start :: 2**12].tobytes() for start in range(3))
    with memory.reserve_memory() as room:
        rows.detach(room)
    cells[:] = 0
    assert list(rows) == [np.arange(start, 2**24, 2**12).tobytes() for start in range(3)]
    assert len(claimed) > 2


def test_no_memory_is_set_aside_past_a_containers_limit(kept, tmp_path, monkeypatch):
    run = kept[0]
    (tmp_path / "limit").write_text(str(2**27))
    monkeypatch.setattr(memory, "_LIMITS", [str(tmp_path / "limit")])
    with pytest.raises(OSError, match="no room"):
        memory.reserve_memory()
    quick = checkpoint_longer_than_a_step(kept, monkeypatch)
    assert contents(load(quick.file.path)) == contents(run.model)


def test_the_child_is_the_first_to_be_killed_and_need_not_be_waited_for(monkeypatch):
    monkeypatch.setattr(snapshot, "PAUSE_SECONDS", 0.0)
    rows = snapshot.Snapshot(map(Path.read_bytes, [Path("/proc/self/oom_score_adj")]))
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        rows.detach()
        assert list(rows) == [b"1000\n"]
    finally:
        signal.signal(signal.SIGCHLD, before)


def test_a_checkpoint_that_is_asked_for_between_steps_keeps_out_of_the_next_ones_way(
    kept, monkeypatch
):
    run, checkpoints, told = kept
    forks, fork, clock = [], os.fork, SimpleNamespace(now=0.0)
    monkeypatch.setattr(os, "fork", lambda: forks.append(clock.now) or fork())
    monkeypatch.setattr(snapshot.Snapshot, "seconds_for", lambda *ignored: 9.0)
    monkeypatch.setattr(checkpointing, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with Checkpoints(checkpoints.file, run, dict, print, told.append, step=60.0) as minutely:

        def ask(stepped, asked):
            """Returns whether the checkpoint began at once."""
            told.clear()
            clock.now = stepped
            minutely.attend(is_after_batch=True)
            step(run)
            clock.now = asked
            minutely.hurry(at_any_cost=True)
            minutely.attend()
            return not run.is_changed

        run.is_changed = False
        assert ask(0, 10)
        finish(minutely, told)
        assert not forks  # there was time before the next step
        assert ask(60, 110)
        finish(minutely, told)
        assert forks == [110]
        assert not ask(120, 179)
        clock.now = 180
        minutely.attend(is_after_batch=True)
        finish(minutely, told)
        assert forks == [110] and contents(load(minutely.file.path)) == contents(run.model)
