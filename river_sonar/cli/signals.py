"""Stopping, and doing chores, only between batches: there the model and the output agree."""

import signal
import threading
from collections.abc import Callable
from typing import Any, Self, TypeVar

_TICK_SECONDS = 1.0

Result = TypeVar("Result")


class Stopped(BaseException):
    """Ctrl-C or SIGTERM, at a moment when every row that was learned has been answered."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


class Signals:
    """Holds back Ctrl-C and SIGTERM until the next `wait_for`. A second one acts at once."""

    def __init__(self) -> None:
        self._received: int | None = None
        self._is_waiting = False
        self._chore: Callable[[], None] | None = None
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM):
            self._handle(number, self._on_stop)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._chore is not None:
            signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def while_waiting(self, chore: Callable[[], None]) -> None:
        """Call `chore` about once a second during `wait_for`, where the system has timers."""
        if hasattr(signal, "setitimer") and self._handle(signal.SIGALRM, self._on_tick):
            self._chore = chore
            signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)

    def hangups(self) -> list[int]:
        """A list that grows at each SIGHUP, where the system has that signal."""
        received: list[int] = []
        if hasattr(signal, "SIGHUP"):
            self._handle(signal.SIGHUP, lambda number, frame: received.append(number))
        return received

    def wait_for(self, read: Callable[[], Result]) -> Result:
        """Call `read`, which may block for ever, and raise `Stopped` if asked to stop."""
        try:
            self._start_waiting()
            return read()
        finally:
            self._is_waiting = False

    def _start_waiting(self) -> None:
        self._is_waiting = True
        if self._received is not None:
            raise Stopped(self._received)

    def _handle(self, number: int, handler: Callable[[int, object], None]) -> bool:
        if threading.current_thread() is not threading.main_thread():
            return False
        self._previous.setdefault(number, signal.signal(number, handler))
        return True

    def _on_stop(self, number: int, frame: object) -> None:
        is_repeat, self._received = self._received is not None, number
        if self._is_waiting:
            self._is_waiting = False
            raise Stopped(number)
        if is_repeat:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    def _on_tick(self, number: int, frame: object) -> None:
        if self._is_waiting and self._chore is not None:
            self._is_waiting = False
            self._chore()
            self._start_waiting()
