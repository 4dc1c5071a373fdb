"""Bytes from a file or a pipe, unpacked if they are gzip, handed over as they arrive."""

import io
import itertools
import os
import re
import zlib
from collections.abc import Callable, Iterator
from typing import BinaryIO

from .errors import InputError

CHUNK_SIZE = 1 << 19

_GZIP = b"\x1f\x8b"
_WORKBOOK = "Save the sheet as CSV, or unpack the archive, and pass that file."
_UNREADABLE = {
    rb"PK\x03\x04": f"an Excel or OpenDocument workbook, or a zip archive. {_WORKBOOK}",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV, and pass that file.",
    rb"BZh\d1AY": "packed with bzip2. Unpack it with bzcat, and pipe that in.",
    rb"\xfd7zXZ": "packed with xz. Unpack it with xzcat, and pipe that in.",
    rb"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it with zstdcat, and pipe that in.",
    rb"SQLite f": "an SQLite database. Export a table as CSV with sqlite3 -csv -header.",
    rb"%PDF-": "a PDF document. Export the readings as CSV.",
    rb"\xd4\xc3\xb2\xa1|\xa1\xb2\xc3\xd4|\n\r\r\n.\0\0\0": (
        "a packet capture. Turn it into a log with zeek -r, and pass that."
    ),
}


class Source:
    """An open input. A stream that the caller passed in is left open."""

    def __init__(
        self, origin: str | os.PathLike[str] | BinaryIO, notify: Callable[[str], None]
    ) -> None:
        self._notify = notify
        self._owned = isinstance(origin, str | os.PathLike)
        self.stream: BinaryIO
        if isinstance(origin, str | os.PathLike):
            self.name = os.fspath(origin)
            try:
                self.stream = open(origin, "rb")  # noqa: SIM115 - closed by close()
            except OSError as error:
                raise InputError(f"{self.name}: {error.strerror}. Check the path.") from None
        else:
            name = getattr(origin, "name", None)
            self.name = name if isinstance(name, str) and name != "<stdin>" else "the input"
            self.stream = origin
        self.bytes_read = 0
        self.packed = False
        self.size: int | None = None
        self._start = 0
        # A terminal claims to be seekable on some systems.
        if self.stream.seekable() and not self.stream.isatty():
            self._start = self.stream.tell()
            self.size = self.stream.seek(0, io.SEEK_END) - self._start

    def read_from_start(self) -> tuple[bytes, Iterator[bytes]]:
        """The first few bytes, and all the bytes in chunks. A pipe allows this only once."""
        if self.size is not None:
            self.stream.seek(self._start)
        self.bytes_read = 0
        head, chunks = _peek(self._raw_chunks())
        if head.startswith(_GZIP):
            self.packed = True
            head, chunks = _peek(self._unpack(chunks))
        for signature, advice in _UNREADABLE.items():
            if re.match(signature, head, re.DOTALL):
                raise InputError(f"{self.name} is {advice}")
        return head, chunks

    def close(self) -> None:
        if self._owned:
            self.stream.close()

    def _raw_chunks(self) -> Iterator[bytes]:
        # read1 returns what has arrived, where read would wait for a whole chunk.
        read = getattr(self.stream, "read1", self.stream.read)
        while True:
            try:
                chunk = read(CHUNK_SIZE)
            except OSError as error:
                raise InputError(f"{self.name} cannot be read: {error}.") from None
            if not chunk:
                return
            self.bytes_read += len(chunk)
            yield chunk

    def _unpack(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        # GzipFile would wait on a pipe for a full buffer.
        member = None
        for packed in chunks:
            more = True
            while more:
                if member is None:
                    packed = packed.lstrip(b"\0")  # padding between or after members
                    if not packed:
                        break
                    member = zlib.decompressobj(zlib.MAX_WBITS | 16)
                try:
                    unpacked = member.decompress(packed, CHUNK_SIZE)
                except zlib.error as error:
                    raise InputError(
                        f"{self.name}: the gzip data is damaged ({error}). Copy the file again."
                    ) from None
                if unpacked:
                    yield unpacked
                if member.eof:
                    packed, member = member.unused_data, None
                else:
                    packed = member.unconsumed_tail
                    more = bool(packed) or len(unpacked) == CHUNK_SIZE
        if member is not None:
            self._notify(f"{self.name}: the gzip data is cut short, so rows may be missing.")
            # A NUL marks a line that the cut fell in as broken.
            yield b"\0"


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= 8 or (head.endswith(b"\n") and head.isascii()):
            break
    return head[:8], itertools.chain([head], chunks)
