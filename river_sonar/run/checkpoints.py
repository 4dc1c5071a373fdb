"""Saving a run often enough without holding it up, and taking the requests that its state gets."""

import contextlib
import mmap
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from ..incidents import Event
from ..records import Record, StateError
from ..schema import record
from ..state.memory import reserve_memory
from ..state.snapshot import Snapshot, can_fork
from .messages import CommandError
from .requests import reply_to, take_requests
from .run import Run
from .state_file import StateFile

CHECKPOINT_SECONDS = 5.0
_RUNNING_PER_SAVING = 20  # a large fleet is saved less often, so that saving stays a small cost
_COPYING_SHARE = 0.25  # of a checkpoint's time, in which the memory is copied after a fork
_LOOK_SECONDS = 0.1


def _stop(problem: str) -> None:
    raise CommandError(problem)


class Checkpoints:
    """Call it only between batches, and from one thread at a time.

    `position` says where the input has got to, and `publish` hands on the events of a request.
    `on_saved` gets each position once it is on disk, and `on_failure` each reason why it is not.
    `step` is the seconds between batches, if they come regularly and each has every key.
    """

    def __init__(
        self,
        file: StateFile,
        run: Run,
        position: Callable[[], Record],
        publish: Callable[[list[Event]], None],
        on_saved: Callable[[Record], None] = lambda position: None,
        on_failure: Callable[[str], None] = _stop,
        step: float = 0.0,
    ) -> None:
        self.file, self._run, self._step = file, run, step
        self._position, self._publish = position, publish
        self._on_saved, self._on_failure = on_saved, on_failure
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._room: Future[mmap.mmap] | None = None
        self._began = self._rested = self._next_look = 0.0
        self._due = time.monotonic() + CHECKPOINT_SECONDS
        self._is_failing = self._is_wanted = False
        self._next_step = time.monotonic() + step
        self._needed = 0.0  # seconds for the last checkpoint, if it was too large for a pause
        self._n_journal_changes = 0
        # A reply waits for the checkpoint that holds what was done: the next, or the one under way.
        self._next_replies: dict[int, str] = {}
        self._replies: dict[int, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._writer.shutdown()

    def hurry(self, *, at_any_cost: bool = False) -> None:
        """Have the next checkpoint come as soon as saving has rested, or at once."""
        self._due = min(self._due, self._rested)
        self._is_wanted |= at_any_cost

    def attend(self, *, is_after_batch: bool = False) -> None:
        """Do whatever is due. It is cheap enough to call after each row.

        A large checkpoint that is merely due waits for a step, to be done before the next. One that
        is wanted waits only for a step that is too near to copy the memory before it.
        """
        if self._writing and self._writing.done():
            self._finish(self._writing.result)
        if (now := time.monotonic()) >= self._next_look:
            self._next_look = now + _LOOK_SECONDS
            self._take_requests()
        if is_after_batch:
            self._next_step = now + self._step
        may_wait = bool(self._needed and self._step) and not is_after_batch
        is_near = abs(self._next_step - now) < _COPYING_SHARE * self._needed
        is_due = now >= self._due and not may_wait
        is_due |= self._is_wanted and not self._is_failing and not (may_wait and is_near)
        is_busy = self._writing or (self._room and not self._room.done())
        if is_due and self._run.is_changed and not is_busy:
            self._begin(in_background=True)

    def save(self) -> None:
        """Return only when all is on disk, or has failed."""
        if self._writing:
            with contextlib.suppress(CommandError):  # there is another try below
                self._finish(self._writing.result)
        if self._run.is_changed:
            self._begin(in_background=False)

    def save_journal(self) -> None:
        """Pages cannot wait for a checkpoint."""
        store = self.file.store
        if (n_changes := store.journal.n_changes) != self._n_journal_changes:
            self._n_journal_changes = n_changes
            try:
                store.write_journal()
            except (OSError, StateError) as error:
                self._fail(error)

    def _begin(self, in_background: bool) -> None:
        run, store = self._run, self.file.store
        run.position = run.position | self._position()
        self._began = time.monotonic()
        checkpoint = store.prepare(record(run))
        checkpoint.rows = snapshot = Snapshot(checkpoint.rows)
        if in_background and not self._room:
            self._needed = 2 * snapshot.seconds_for(len(checkpoint.changed))  # with the writing
            if can_fork() and 0 < self._step < self._needed:
                self._room = self._writer.submit(reserve_memory)
                return  # and begin again once that is there
        reserved, self._room = self._room, None
        run.is_changed = self._is_wanted = False
        self._replies, self._next_replies = self._next_replies, {}
        if not in_background or snapshot.is_detached:
            self._finish(lambda: store.write(checkpoint))
            return
        run.before_change = snapshot.detach
        if can_fork() and self._step and self._next_step < self._began + self._needed:
            with (
                contextlib.suppress(OSError),  # with no room, the fork waits until it is needed
                reserved.result() if reserved else reserve_memory(at_once=False) as room,
            ):
                snapshot.detach(room)
        self._writing = self._writer.submit(store.write, checkpoint)

    def _finish(self, write: Callable[[], None]) -> None:
        self._writing, note = None, ""
        try:
            write()
        except (OSError, StateError) as error:
            note = f" {self.file.cannot_save(error)} A restart would undo this."
            self._fail(error)
        else:
            self._is_failing = False
            self._on_saved(self._run.position)
        finally:
            now, self._run.before_change = time.monotonic(), None
            self._rested = now + _RUNNING_PER_SAVING * (now - self._began)
            self._due = max(now + CHECKPOINT_SECONDS, self._rested)
            while self._replies:
                number, sentence = self._replies.popitem()
                reply_to(self.file.store, number, {"answer": sentence + note})

    def _fail(self, error: Exception) -> None:
        self._is_failing = self._run.is_changed = True
        self._due = min(self._due, time.monotonic() + CHECKPOINT_SECONDS)
        self._on_failure(self.file.cannot_save(error))

    def _take_requests(self) -> None:
        for number, command, about in take_requests(self.file.store):
            if command == "status":
                reply_to(self.file.store, number, {"answer": self._run.status()})
                continue
            try:
                sentence, events = self._run.answer(command, about)
            except CommandError as error:
                reply_to(self.file.store, number, {"error": str(error)})
                continue
            self._publish(events)
            self._next_replies[number], self._run.is_changed = sentence, True
            self.hurry(at_any_cost=True)
