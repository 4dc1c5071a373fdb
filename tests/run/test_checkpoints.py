"""A checkpoint that a child finishes while the run goes on."""

import os
import signal
import sys

import numpy as np
import pytest

from river_sonar import Fleet, load
from river_sonar.run import checkpoints as checkpoints_module
from river_sonar.run.checkpoints import Checkpoints
from river_sonar.run.rows import plain_batch
from river_sonar.run.run import Run
from river_sonar.run.settings import Settings
from river_sonar.run.state_file import StateFile
from tests.state.test_store import contents

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def step(run):
    values = np.random.default_rng(run.n_rows).normal(size=(20, 2))
    list(run.judge(plain_batch(["x", "y"], values, keys=[(f"{key}",) for key in range(20)])))


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """A run, its checkpoints, and what they told: each position saved, and each failure."""
    monkeypatch.setattr(checkpoints_module, "INLINE_SECONDS", 0.0)
    run, told = Run.new(Settings(), time=None, keyed=True), []
    with StateFile(str(tmp_path / "s")) as file:
        hooks = (lambda: {"rows": run.n_rows}), print, told.append, told.append
        with Checkpoints(file, run, *hooks) as checkpoints:
            step(run)
            checkpoints.hurry(at_any_cost=True)
            yield run, checkpoints, told


def finish(checkpoints, told):
    while not told:
        checkpoints.attend()


def test_rows_go_on_during_a_checkpoint_which_holds_the_moment_that_it_began(kept):
    run, checkpoints, told = kept
    then = contents(run.model)
    with checkpoints.file.store.journal.lock:  # as if the disk were slow
        checkpoints.file.store.journal.send_to(["pager"])
        checkpoints.attend()
        for _ in range(3):
            step(run)
            checkpoints.attend()
        assert not told and run.n_rows == 80
    finish(checkpoints, told)
    assert told == [{"rows": 20}] and contents(load(checkpoints.file.path)) == then
    checkpoints.save()
    assert contents(load(checkpoints.file.path)) == contents(run.model) != then


def test_a_child_that_is_killed_fails_its_checkpoint_and_the_next_makes_up_for_it(
    kept, monkeypatch
):
    run, checkpoints, told = kept
    parent, key_record = os.getpid(), Fleet.key_record

    def fatal(fleet, key):
        if os.getpid() != parent and key == "9":
            os.kill(os.getpid(), signal.SIGKILL)
        return key_record(fleet, key)

    monkeypatch.setattr(Fleet, "key_record", fatal)
    finish(checkpoints, told)
    assert "cannot be saved" in told[0] and not os.path.exists(checkpoints.file.path)
    checkpoints.save()
    assert contents(load(checkpoints.file.path)) == contents(run.model)


def test_where_there_is_no_fork_the_run_waits_for_the_same_checkpoint(kept, monkeypatch):
    run, checkpoints, told = kept
    monkeypatch.setattr(sys, "platform", "win32")
    checkpoints.attend()
    assert told == [{"rows": 20}] and contents(load(checkpoints.file.path)) == contents(run.model)
