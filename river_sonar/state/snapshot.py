"""A fleet's keys as they were at one moment, serialised while the run goes on.

A thread serialises them for as long as the fleet stands still, as it does between two steps of
Prometheus. If the fleet must change before that is done, a forked child finishes the work, because
it keeps this moment's memory whatever its parent does.
"""

import ctypes
import errno
import gc
import itertools
import os
import re
import signal
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import msgpack

PAUSE_SECONDS = 0.1  # for which the run may be held up at a time
_LENGTH_BYTES = 8
_ROWS_AT_ONCE = 32  # as each call to receive them may end in a wait for the GIL
_STALLED_SECONDS = 120  # on so many rows, after which the child ends and the checkpoint fails
_MADV_POPULATE_WRITE = 23
_UNSHARED_AT_ONCE = 64 * 2**20  # no other thread can map memory meanwhile, and then we need the GIL
_PRIVATE_MEMORY = re.compile(
    r"^(\w+)-(\w+) rw-p \w+ 00:00 0 *(?:\[heap\])?\n(?:.*\n)+?Rss: +(\d+) kB", re.MULTILINE
)


class Snapshot(Iterator[bytes]):
    """One thread takes the rows. Another must call `detach` before it changes what they are of."""

    def __init__(self, rows: Iterator[bytes]) -> None:
        self.is_detached = False
        self._ready: deque[bytes] = deque()
        self._rest = rows
        self._lock = threading.Lock()
        self._work_a_little()
        self._n_in_a_pause = len(self._ready)

    def seconds_for(self, n_rows: int) -> float:
        """A guess, from the first ones."""
        return PAUSE_SECONDS * n_rows / max(1, self._n_in_a_pause)

    def __next__(self) -> bytes:
        with self._lock:
            return self._ready.popleft() if self._ready else next(self._rest)

    def detach(self) -> None:
        if self.is_detached:
            return
        with self._lock:
            self._work_a_little()
            if not self.is_detached:
                try:
                    self._rest = _in_a_child(self._rest)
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


def unshare_memory() -> None:
    """After a fork, copy the memory now, in one sweep that holds up no other thread.

    Otherwise a step that touches every key stops for a page fault at nearly every page.
    """
    madvise = ctypes.CDLL(None).madvise
    for first, last, kilobytes in _PRIVATE_MEMORY.findall(Path("/proc/self/smaps").read_text()):
        start, stop = int(first, 16), int(last, 16)
        if 2 * 1024 * int(kilobytes) > stop - start:  # not a stack, which is mostly unused
            for address in range(start, stop, _UNSHARED_AT_ONCE):
                size = ctypes.c_size_t(min(_UNSHARED_AT_ONCE, stop - address))
                madvise(ctypes.c_void_p(address), size, _MADV_POPULATE_WRITE)


def _in_a_child(rows: Iterator[bytes]) -> Iterator[bytes]:
    """Fork now, and return the rows as the child makes them. Raises `OSError` if it cannot fork.

    The child writes no file, takes no lock that another thread can hold while the run is paused,
    and ends when it finds its parent gone.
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
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(_STALLED_SECONDS)
            while bundle := list(itertools.islice(rows, _ROWS_AT_ONCE)):
                signal.alarm(_STALLED_SECONDS)
                data = msgpack.packb(bundle)
                theirs.sendall(len(data).to_bytes(_LENGTH_BYTES) + data)
            theirs.sendall(bytes(_LENGTH_BYTES))
        finally:
            os._exit(0)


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
        os.waitpid(child, 0)
