"""A generator's work, done in a process of its own, where it shares no GIL with the model."""

import multiprocessing
import signal
from collections.abc import Generator
from multiprocessing.connection import Connection
from typing import TypeVar

from ..servers.problems import LiveError
from ..state.snapshot import can_fork

Item = TypeVar("Item")


def ahead(items: Generator[Item, None, None]) -> Generator[Item, None, None]:
    """The same items, and any `LiveError`. Close it to end the process.

    The generator must not have begun, and may change only what its items report.
    """
    if not can_fork():
        yield from items
        return
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=_send, args=(items, theirs, ours))
    with ours:
        with theirs:
            child.start()
        try:
            while (item := ours.recv()) is not None:
                if isinstance(item, LiveError):
                    raise item
                yield item
        except (EOFError, OSError):
            raise LiveError("The process that fetches the rows has died.") from None
        finally:
            child.kill()
            child.join()


def _send(items: Generator[Item, None, None], pipe: Connection, other_end: Connection) -> None:
    other_end.close()  # so that the death of the parent breaks the pipe
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # the parent decides when to stop
    try:
        try:
            for item in items:
                pipe.send(item)
            pipe.send(None)
        except LiveError as error:
            pipe.send(LiveError(str(error)))
    except ConnectionError:
        pass
