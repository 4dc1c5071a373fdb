"""The `--state` file: one process at a time, and saved often enough."""

import os
import time
from pathlib import Path
from typing import Any, Self

from .. import state
from ..cli.console import CommandError

_VERSION = 1  # of what the command line keeps beside the model
CHECKPOINT_SECONDS = 5.0
_RUNNING_PER_SAVING = 20  # a large fleet is saved less often, so that saving stays a small cost


class StateInUse(CommandError):
    """Another process holds the state's lock."""


class StateFile:
    """Holds the lock while it is entered."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._real_path = Path(os.path.realpath(path))
        self._due = time.monotonic() + CHECKPOINT_SECONDS
        self._rested = 0.0

    def __enter__(self) -> Self:
        if self._real_path.is_dir():
            raise CommandError(f"{self.path} is a folder. Name a file for the state.")
        import filelock  # slow to import, and only a run with a state needs it

        if not self._real_path.parent.is_dir():  # filelock would make the folder
            raise CommandError(f"The state cannot be saved as {self.path}: no such folder.")
        # The state itself is replaced at each save, so a lock on it would not last. The system
        # releases a native lock however the process ends, which a soft one cannot promise.
        self._lock = filelock.FileLock(
            f"{self._real_path}.lock", blocking=False, thread_local=False, fallback_to_soft=False
        )
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise StateInUse(
                f"{self.path} is in use by another process. Stop that one first, "
                "or give this one a state file of its own."
            ) from None
        except OSError as error:
            raise self._unwritable(error) from None
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    @property
    def is_rested(self) -> bool:
        """Whether a save before it is due would still leave saving a small cost."""
        return time.monotonic() >= self._rested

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

    def read_existing(self) -> dict[str, Any]:
        if (saved := self.read()) is None:
            raise CommandError(f"{self.path} does not exist. Pass the --state of detect or watch.")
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
        self._rested = now + _RUNNING_PER_SAVING * (now - started)
        self._due = max(now + CHECKPOINT_SECONDS, self._rested)

    def _unwritable(self, error: OSError) -> CommandError:
        return CommandError(f"The state cannot be saved as {self.path}: {error.strerror}.")
