"""Serialising in a forked child, which sees this moment's memory however the parent goes on."""

import errno
import gc
import os
import signal
import socket
import sys
from collections.abc import Iterator

_LENGTH_BYTES = 8
_STALLED_SECONDS = 120  # on one row, after which the child ends and the checkpoint fails


def in_a_child(rows: Iterator[bytes]) -> Iterator[bytes]:
    """Fork now, and return the rows as the child makes them. Raises `OSError` if it cannot fork.

    The child writes no file, takes no lock that another thread can hold while the run is paused,
    and ends when it finds its parent gone.
    """
    if sys.platform != "linux":  # Windows has no fork, and macOS's own libraries do not allow it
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
            for data in rows:
                signal.alarm(_STALLED_SECONDS)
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
            yield exactly(size)
    finally:
        link.close()
        os.waitpid(child, 0)
