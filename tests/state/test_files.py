import errno
import os

import pytest
from river import anomaly, preprocessing

from river_sonar import SONAR, FalseAlarmFilter, load, save, state
from river_sonar.run.state_file import StateFile
from river_sonar.state import StateError


class Mine(SONAR):
    pass


@pytest.fixture
def path(tmp_path):
    save(SONAR(nu=0.25), tmp_path / "pump.sonar")
    return tmp_path / "pump.sonar"


def assert_untouched(path):
    assert load(path).nu == 0.25
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize(
    "model",
    [
        Mine(),
        anomaly.HalfSpaceTrees(),
        FalseAlarmFilter(preprocessing.RobustScaler() | SONAR()),
        {"model": SONAR()},
    ],
)
def test_a_foreign_model_is_pointed_to_pickle(path, model):
    with pytest.raises(StateError, match="Use pickle"):
        save(model, path)
    assert_untouched(path)


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_write_leaves_the_old_file(path, monkeypatch, step):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, step, fail)
    with pytest.raises(OSError, match="No space.*pump.sonar"):
        save(SONAR(), path)
    assert_untouched(path)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
def test_saving_follows_a_link_and_keeps_permissions(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o600)
    save(SONAR(nu=0.5), link)
    assert link.is_symlink() and load(path).nu == 0.5
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(os.name != "posix" or os.getuid(), reason="only root may give a file away")
def test_saving_keeps_the_owner(path):
    os.chown(path, 1234, 5678)
    save(SONAR(), path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.skipif(os.name != "posix" or os.getuid(), reason="only root may give a file away")
def test_root_leaves_no_lock_that_the_owner_of_a_state_cannot_take(path):
    os.chown(path, 1234, 5678)
    with StateFile(str(path)):
        lock = os.stat(f"{path}.lock")
    assert (lock.st_uid, lock.st_gid) == (1234, 5678)


def test_load_finds_the_model_in_a_command_line_state(path):
    state.write({"rows": 3, "model": SONAR(nu=0.5)}, path)
    assert load(path).nu == 0.5
    state.write({"rows": 3}, path)
    with pytest.raises(StateError, match="holds no model"):
        load(path)


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(StateError, match="folder"):
        save(SONAR(), tmp_path)
    with pytest.raises(FileNotFoundError, match="absent.pump'"):
        save(SONAR(), tmp_path / "absent" / "pump")
