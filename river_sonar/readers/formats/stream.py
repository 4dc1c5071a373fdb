"""Bytes from a file or a pipe, unpacked if they are gzip, handed over as they arrive."""

import contextlib
import io
import itertools
import os
import select
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from typing import IO, BinaryIO

from ..errors import InputError
from ..notices import Notices
from .refusals import check_signature

CHUNK_SIZE = 1 << 20
_HEAD_SIZE = 64
_GZIP = 16 + zlib.MAX_WBITS


class ByteStream:
    """An open input. A stream that the caller passed in is left open."""

    def __init__(
        self, origin: str | os.PathLike[str] | BinaryIO, notify: Callable[[str], None]
    ) -> None:
        self.bytes_read = 0
        self.size: int | None = None
        self.packed = self.is_folder = False
        self._owned: list[IO[bytes]] = []
        name = getattr(origin, "name", None)
        self.name = name if isinstance(name, str) and name != "<stdin>" else "the input"
        if isinstance(origin, str | os.PathLike):
            self.name, self.is_folder = os.fspath(origin), os.path.isdir(origin)
            try:
                origin = io.BytesIO() if self.is_folder else open(origin, "rb")  # noqa: SIM115
            except OSError as error:
                raise InputError(f"{self.name}: {error.strerror}. Check the path.") from None
            self._owned.append(origin)
        self.stream, self.notices = origin, Notices(self.name, notify)
        # A terminal claims to be seekable on some systems.
        if origin.seekable() and not origin.isatty():
            self._start = origin.tell()
            self.size = origin.seek(0, io.SEEK_END) - self._start
        self._aside, self._first_asked = self.store(iter([])), 0.0

    def read_from_start(self, for_good: bool = False) -> tuple[bytes, Iterator[bytes]]:
        """The first few bytes, and all of them in chunks. Until `for_good`, a pipe's are kept."""
        if self.size is not None:
            self.stream.seek(self._start)
        head, chunks = _peek(self._raw_chunks(for_good))
        if head.startswith(b"\x1f\x8b"):
            self.packed = True
            head, chunks = _peek(self._unpack(chunks))
        check_signature(head, self.name)
        return head, chunks

    def has_backlog(self, patience: float) -> bool:
        """Whether more bytes are at hand, or come within these seconds of first asking."""
        self._first_asked = self._first_asked or time.monotonic()
        with contextlib.suppress(OSError, AttributeError):  # only some streams can be asked
            wait = max(0.0, self._first_asked + patience - time.monotonic())
            return bool(select.select([self.stream.fileno()], [], [], wait)[0])
        return True

    def store(self, chunks: Iterator[bytes], file: IO[bytes] | None = None) -> IO[bytes]:
        """Add chunks to a temporary file, or to a new one."""
        if file is None:
            self._owned.append(file := tempfile.SpooledTemporaryFile(4 * CHUNK_SIZE))  # noqa: SIM115
        try:
            for chunk in chunks:
                file.write(chunk)
            file.flush()
        except OSError as error:
            raise InputError(
                f"{self.name} cannot be kept in a temporary file: {error.strerror}. Make room, "
                "set TMPDIR to another folder, or pass a file in place of the pipe."
            ) from None
        return file

    def close(self) -> None:
        for file in self._owned:
            with contextlib.suppress(OSError):  # a full disk fails once more here
                file.close()

    def _raw_chunks(self, for_good: bool) -> Iterator[bytes]:
        self.bytes_read = self._aside.seek(0)
        # read1 returns what has arrived, where read would wait for a whole chunk.
        for read in (self._aside.read, getattr(self.stream, "read1", self.stream.read)):
            try:
                while chunk := read(CHUNK_SIZE):
                    if not (for_good or self.size is not None or read == self._aside.read):
                        self.store(iter([chunk]), self._aside)
                    self.bytes_read += len(chunk)
                    yield chunk
            except OSError as error:
                raise InputError(f"{self.name} cannot be read: {error}.") from None
            if for_good:
                self._aside.close()

    def _unpack(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """`gzip.open` would wait for a full buffer, and so hold up the rows of a pipe."""
        member = zlib.decompressobj(_GZIP)
        for packed in chunks:
            while packed := packed.lstrip(b"\0") if member.eof else packed:
                member = zlib.decompressobj(_GZIP) if member.eof else member
                try:
                    yield member.decompress(packed, CHUNK_SIZE)
                except zlib.error as error:
                    raise InputError(f"{self.name}: the gzip data is damaged ({error}).") from None
                packed = member.unused_data if member.eof else member.unconsumed_tail
        if not member.eof:
            cut = f"{self.name}: the gzip data is cut short, so rows may be missing."
            self.notices.once("cut", cut)
            yield member.flush() + b"\0"  # marks a line that the cut fell in as broken


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= _HEAD_SIZE or (head.endswith(b"\n") and b"\0" not in head):
            break
    return head[:_HEAD_SIZE], itertools.chain([head], chunks)
