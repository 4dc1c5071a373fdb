"""The file beside the state that lets charts outlast a restart. Losing it loses nothing else."""

import contextlib
import math
import shutil
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from ..records import MALFORMED, StateError
from ..servers.problems import Say
from ..state.envelope import from_bytes, to_bytes
from ..state.files import replacing, require_regular
from .traces import Traces

LOOK_SECONDS = 1.0
QUIET_SECONDS = 300.0  # between two writes, while no incident opens or ends
_RESTING_PER_WRITING = 100
_MOST_CELLS_WHILE_RUNNING = 500_000  # a larger fleet's latest rows are written only at a stop


class ChartFile:
    def __init__(self, state: str, traces: Traces, warn: Say) -> None:
        self._state, self._path = state, Path(f"{state}.charts")
        self._traces, self._warn = traces, warn
        self._n_changes = self._n_events = 0
        self._is_failing = False

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        """Read it, write it now and then from a thread, and write it whole at the end."""
        self._read()
        is_over = threading.Event()
        writer = threading.Thread(target=self._write_until, args=[is_over], daemon=True)
        writer.start()
        try:
            yield
        finally:
            is_over.set()
            writer.join()
            if self._traces.n_changes:
                self._write(math.inf)

    def _read(self) -> None:
        try:
            require_regular(self._path)
            self._traces.restore(from_bytes(self._path.read_bytes(), "it"))
        except FileNotFoundError:
            pass
        except (OSError, *MALFORMED):
            self._warn(f"{self._path} cannot be read, so the page's charts start afresh.")

    def _write_until(self, is_over: threading.Event) -> None:
        traces, wait, written_at = self._traces, LOOK_SECONDS, time.monotonic()
        while not is_over.wait(wait):
            began, wait = time.monotonic(), LOOK_SECONDS
            is_due = began > written_at + QUIET_SECONDS and traces.n_changes != self._n_changes
            if is_due or traces.n_events != self._n_events:
                self._n_changes, self._n_events = traces.n_changes, traces.n_events
                self._write(_MOST_CELLS_WHILE_RUNNING)
                written_at = time.monotonic()
                wait = max(wait, _RESTING_PER_WRITING * (written_at - began))

    def _write(self, most_cells: float) -> None:
        try:
            with replacing(self._path) as draft, open(draft, "wb") as stream:
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(self._state, draft)  # the readings are as private as the state
                stream.write(to_bytes(self._traces.record(most_cells)))
        except (OSError, StateError) as error:
            if not self._is_failing:
                cause = getattr(error, "strerror", error)
                self._warn(f"The page's charts cannot be saved as {self._path}: {cause}.")
            self._is_failing = True
        else:
            self._is_failing = False
