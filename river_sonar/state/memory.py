"""After a fork, the child copies the memory piece by piece, and the parent claims each piece.

Otherwise a step that touches every key stops to copy nearly every page.
"""

import contextlib
import ctypes
import errno
import itertools
import mmap
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from .pages import copy_pages

_MADV_POPULATE_WRITE = 23
_AT_ONCE = 64 * 2**20  # no other thread can map memory meanwhile, and then we need the GIL
_RESERVED_AT_ONCE = 4 * 2**20  # which is slower, and in no hurry
_HUGE_PAGE = 2 * 2**20
_LIMITS = ("/sys/fs/cgroup/{}/memory.max", "/sys/fs/cgroup/memory/{}/memory.limit_in_bytes")
_PIECE = struct.Struct("NN")  # its address and its size
_PRIVATE_MEMORY = re.compile(
    r"^(\w+)-(\w+) rw-p \w+ 00:00 0 *(?:\[heap\])?\n(?:.*\n)+?Rss: +(\d+) kB", re.MULTILINE
)


def reserve_memory(*, at_once: bool = True) -> mmap.mmap:
    """Room for the child's copy. The parent closes it as soon as it has forked.

    A virtual machine lends its free memory to its host, and takes seconds to get it back.
    Raises `OSError` if there is too little, as the system would sooner kill us than refuse it.
    """
    size = sum(size for _, size in _in_use()) + 2 * _AT_ONCE
    if size > _spare_bytes(size):
        raise OSError(errno.ENOMEM, "There is no room for a copy of the memory")
    room = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    first = _address(room)
    _advise(first, size, mmap.MADV_HUGEPAGE)
    for start in range(0, size if at_once else 0, _RESERVED_AT_ONCE):
        _advise(first + start, min(_RESERVED_AT_ONCE, size - start), _MADV_POPULATE_WRITE)
    return room


def copy_memory(room: mmap.mmap) -> Iterator[bytes]:
    """In the child, which has one thread and so can move its memory. Names each piece when done."""
    first = free = _address(room)
    end = first + len(room)
    for start, size in list(_in_use()):
        to = free + (start - free) % _HUGE_PAGE * (size == _AT_ONCE)
        if to + size <= end and not first - size < start < end:
            copy_pages(start, size, to)
            free = to + size
            yield _PIECE.pack(start, size)


def claim(piece: bytes) -> None:
    """In the parent, whose pages are still protected from writing."""
    start, size = _PIECE.unpack(piece)
    _advise(start, size, _MADV_POPULATE_WRITE)


def _spare_bytes(in_use: int) -> int:
    """What the machine has left, or the limit of a container or a service leaves."""
    available = re.findall(r"MemAvailable: +(\d+)", Path("/proc/meminfo").read_text())
    spare = [1024 * int(kilobytes) for kilobytes in available]
    for own in re.findall(r"^\d+:(?:memory)?:/(.*)", Path("/proc/self/cgroup").read_text(), re.M):
        for group, limit in itertools.product([own, *Path(own).parents], _LIMITS):
            with contextlib.suppress(OSError, ValueError):  # it has none, or "max"
                spare.append(int(Path(limit.format(group)).read_text()) - in_use)
    return min(spare, default=0)


def _address(room: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(room))


def _in_use() -> Iterator[tuple[int, int]]:
    for first, last, kilobytes in _PRIVATE_MEMORY.findall(Path("/proc/self/smaps").read_text()):
        start, stop = int(first, 16), int(last, 16)
        if 2 * 1024 * int(kilobytes) > stop - start:  # not a stack, which is mostly unused
            yield from _pieces(start, stop)


def _pieces(start: int, stop: int) -> list[tuple[int, int]]:
    """Aligned, so that huge pages can move whole."""
    ends = [start, *range(start + _AT_ONCE - start % _AT_ONCE, stop, _AT_ONCE), stop]
    return [(first, last - first) for first, last in itertools.pairwise(ends)]


def _advise(start: int, size: int, advice: int) -> None:
    """Without the GIL. Advice that the system does not take only costs time."""
    ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), advice)
