"""The `--state` file: one process at a time, and saved often enough."""

import contextlib
import os
import sys
import time
from pathlib import Path
from typing import Any, Self

from .. import state
from .console import CommandError

_VERSION = 1  # of what the command line keeps beside the model
CHECKPOINT_SECONDS = 5.0
_RUNNING_PER_SAVING = 20  # a large fleet is saved less often, so that saving stays a small cost


class StateFile:
    """Holds the lock while it is entered."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._real_path = Path(os.path.realpath(path))
        # The state itself is replaced at each save, so a lock on it would not last.
        self._lock_path = Path(f"{self._real_path}.lock")
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def __enter__(self) -> Self:
        if self._real_path.is_dir():
            raise CommandError(f"{self.path} is a folder. Name a file for the state.")
        while True:
            try:
                self._lock = os.open(self._lock_path, os.O_RDWR | os.O_CREAT, 0o666)
            except OSError as error:
                raise self._unwritable(error) from None
            if not _try_lock(self._lock):
                os.close(self._lock)
                raise CommandError(
                    f"{self.path} is in use by another process. Stop that one first, "
                    "or give this one a state file of its own."
                )
            if os.fstat(self._lock).st_nlink:
                return self
            os.close(self._lock)  # its last holder removed it just as we opened it

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(OSError):
            self._lock_path.unlink()
        os.close(self._lock)

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def read(self) -> dict[str, Any] | None:
        """What was saved, or None if there is no file yet."""
        if not self._real_path.exists():
            return None
        try:
            saved = state.read(self.path)
        except state.StateError as error:
            raise CommandError(str(error)) from None
        except OSError as error:
            raise CommandError(f"{self.path} cannot be read: {error.strerror}.") from None
        if not isinstance(saved, dict) or "detect_version" not in saved:
            raise CommandError(
                f"{self.path} was not saved by river-sonar detect, so it lacks the columns and "
                "options to go on with. Name another file."
            )
        if saved["detect_version"] != _VERSION:
            raise CommandError(f"{self.path} is from a newer release. Upgrade river-sonar.")
        return saved

    def write(self, data: dict[str, Any]) -> None:
        started = time.monotonic()
        try:
            state.write(data | {"detect_version": _VERSION}, self._real_path)
        except state.StateError as error:
            raise CommandError(str(error)) from None
        except OSError as error:
            raise self._unwritable(error) from None
        now = time.monotonic()
        self._due = now + max(CHECKPOINT_SECONDS, _RUNNING_PER_SAVING * (now - started))

    def _unwritable(self, error: OSError) -> CommandError:
        return CommandError(f"The state cannot be saved as {self.path}: {error.strerror}.")


def _try_lock(descriptor: int) -> bool:
    """Take a lock that the system releases when the process ends, however it ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        raise CommandError(
            f"The state cannot be locked: {error.strerror}. Keep it on a local disk."
        ) from None
    return True
