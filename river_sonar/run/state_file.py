"""The `--state` file, which one process at a time may write."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from ..records import Fields, StateError
from ..schema import restore
from ..state.files import create_beside
from ..state.store import Store
from .messages import CommandError
from .run import Run
from .settings import Settings

_LOCK_SECONDS = 0.2  # `status` holds the lock for a moment, to see whether anyone else does


class StateInUse(CommandError):
    """Another process holds the state's lock."""


class StateFile:
    """Holds the lock while it is entered. Outside, it can only be read."""

    def __init__(self, path: str) -> None:
        import filelock  # slow to import, and only a run with a state needs it

        self.path = path
        self.store = Store(path)
        self._real_path = Path(os.path.realpath(path))
        # The system releases a native lock however the process ends. A soft one cannot promise it.
        self._lock = filelock.FileLock(
            f"{self._real_path}.lock", _LOCK_SECONDS, thread_local=False, fallback_to_soft=False
        )

    def check_path(self) -> None:
        if self._real_path.is_dir():
            raise CommandError(f"{self.path} is a folder. Name a file for the state.")
        if not self._real_path.parent.is_dir():  # filelock would make the folder
            raise CommandError(f"The state cannot be saved as {self.path}: no such folder.")

    def __enter__(self) -> Self:
        self.check_path()
        try:
            create_beside(self._real_path, self._lock.lock_file)
            self._lock.acquire()
        except TimeoutError:
            raise StateInUse(
                f"{self.path} is in use by another process. Stop that one first, "
                "or give this one a state file of its own."
            ) from None
        except OSError as error:
            raise CommandError(self.cannot_save(error)) from None
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    @property
    def has_writer(self) -> bool:
        """False also where this user may not try the lock."""
        if os.path.exists(self._lock.lock_file):
            with contextlib.suppress(OSError):
                try:
                    with self._lock.acquire(blocking=False):
                        return False
                except TimeoutError:
                    return True
        return False

    def read(self) -> Run | None:
        """The run at its last checkpoint, or None if there is no file yet."""
        if not self._real_path.exists():
            return None
        with self._errors():
            saved = self.store.read(to_write=self._lock.is_locked)
        if not isinstance(saved, dict) or "run" not in saved:
            raise CommandError(
                f"{self.path} was not saved by river-sonar detect, so it lacks the columns and "
                "options to go on with. Name another file."
            )
        with self._errors(". Restore the state from a copy."):
            run = restore(Run(Settings(), None), Fields(saved, "the state"))
        run.is_changed = not self.store.is_attached  # it is of an older format
        return run

    def read_existing(self) -> Run:
        if (run := self.read()) is None:
            raise CommandError(f"{self.path} does not exist. Pass the --state of detect or watch.")
        return run

    def cannot_save(self, error: Exception) -> str:
        return f"The state cannot be saved as {self.path}: {getattr(error, 'strerror', error)}."

    @contextlib.contextmanager
    def _errors(self, advice: str = "") -> Iterator[None]:
        try:
            yield
        except StateError as error:
            raise CommandError(f"{error}{advice}") from None
        except OSError as error:
            raise CommandError(f"{self.path} cannot be read: {error.strerror}.") from None
