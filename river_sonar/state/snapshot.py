"""A fleet's keys as they were at one moment, serialised while the run goes on.

A thread serialises them for as long as the fleet stands still, as it does between two steps of
Prometheus. If the fleet must change before that is done, a forked child finishes the work, because
it keeps this moment's memory whatever its parent does.
"""

import contextlib
import errno
import gc
import itertools
import mmap
import os
import signal
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import msgpack

from .memory import claim, copy_memory

PAUSE_SECONDS = 0.1  # for which the run may be held up at a time
_LENGTH_BYTES = 8
_ROWS_AT_ONCE = 32  # as each call to receive them may end in a wait for the GIL
_STALLED_SECONDS = 120  # on so many rows, after which the child ends and the checkpoint fails


class Snapshot(Iterator[bytes]):
    """One thread takes the rows. Another must call `detach` before it changes what they are of."""

    def __init__(self, rows: Iterator[bytes]) -> None:
        self.is_detached = self._is_copying = False
        self._ready: deque[bytes] = deque()
        self._rest = rows
        self._lock = threading.Lock()

    def seconds_for(self, n_rows: int) -> float:
        """A guess, made by serialising the first ones. It is 0 if those were all."""
        self._work_a_little()
        return 0.0 if self.is_detached else PAUSE_SECONDS * n_rows / max(1, len(self._ready))

    def __next__(self) -> bytes:
        with self._lock:
            while self._is_copying and (piece := next(self._rest)):
                claim(piece)
            self._is_copying = False
            return self._ready.popleft() if self._ready else next(self._rest)

    def detach(self, room: mmap.mmap | None = None) -> None:
        """If all the keys will change, give it room in which to copy the memory."""
        if self.is_detached:
            return
        with self._lock:
            if room is None:
                self._work_a_little()
            if not self.is_detached:
                try:
                    self._rest = _in_a_child(self._rest, room)
                    self._is_copying = room is not None
                except OSError:  # then the run has to wait
                    self._ready.extend(self._rest)
                self.is_detached = True

    def _work_a_little(self) -> None:
        deadline = time.monotonic() + PAUSE_SECONDS
        while not self.is_detached and time.monotonic() < deadline:
            if (data := next(self._rest, None)) is None:
                self.is_detached = True
            else:
                self._ready.append(data)


def can_fork() -> bool:
    """Windows has no fork, and macOS's own libraries do not allow it."""
    return sys.platform == "linux"


def _in_a_child(rows: Iterator[bytes], room: mmap.mmap | None) -> Iterator[bytes]:
    """Fork now, and return the rows as the child makes them. Raises `OSError` if it cannot fork.

    The child writes no file, takes no lock that another thread can hold while the run is paused,
    and ends when it finds its parent gone. If it copies its memory, the rows begin with the pieces
    that it has copied, and then an empty one.
    """
    if not can_fork():
        raise OSError(errno.ENOSYS, "This system cannot fork")
    ours, theirs = socket.socketpair()
    with theirs:
        if child := os.fork():
            received = _receive(ours, child)
            next(received)  # from here on, dropping the iterator cleans up after the child
            return received
        try:
            gc.disable()  # it would touch every page, which the system must then copy
            # The state's lock, the page's port and the output must end with the parent.
            os.closerange(0, theirs.fileno())
            os.closerange(theirs.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
            with contextlib.suppress(OSError):  # if memory runs out, the child dies first
                Path("/proc/self/oom_score_adj").write_text("1000")
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(_STALLED_SECONDS)
            if room is not None:
                for piece in itertools.chain(copy_memory(room), [b""]):
                    _send(theirs, [piece])
            while bundle := list(itertools.islice(rows, _ROWS_AT_ONCE)):
                _send(theirs, bundle)
            theirs.sendall(bytes(_LENGTH_BYTES))
        finally:
            os._exit(0)


def _send(link: socket.socket, rows: list[bytes]) -> None:
    signal.alarm(_STALLED_SECONDS)
    data = msgpack.packb(rows)
    link.sendall(len(data).to_bytes(_LENGTH_BYTES) + data)


def _receive(link: socket.socket, child: int) -> Iterator[bytes]:
    def exactly(size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (part := link.recv(size - len(data), socket.MSG_WAITALL)):
                raise OSError(errno.EPIPE, "the process that made it was killed, maybe for memory")
            data += part
        return data

    try:
        yield b""
        while size := int.from_bytes(exactly(_LENGTH_BYTES)):
            yield from msgpack.unpackb(exactly(size))
    finally:
        link.close()
        with contextlib.suppress(ChildProcessError):  # whoever started us may ignore SIGCHLD
            os.waitpid(child, 0)
