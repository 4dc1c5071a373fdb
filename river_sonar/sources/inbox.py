"""MQTT messages on disk, from their arrival until a checkpoint holds their rows."""

import contextlib
import os
import struct
from pathlib import Path
from typing import NamedTuple

import msgspec
from zlib_ng import zlib_ng

from ..servers.problems import LiveError
from ..state.files import create_beside, replace_file

_HEADER = struct.Struct("<QQI")  # of a batch: its last message's number, its size, its checksum


class Message(NamedTuple):
    number: int  # it goes on from run to run
    topic: str  # empty if it is to be passed over
    payload: bytes
    arrived: float
    id: int  # 0 at QoS 0
    is_resent: bool
    is_queued: bool = False  # whether it may have waited at the broker


class Inbox:
    """A broker may wait for each write, so this is a file to append to, and no part of the state.

    A batch that a crash or a full disk cut off was never acknowledged, and is passed over.
    """

    def __init__(self, state: str) -> None:
        self.path = Path(f"{os.path.realpath(state)}.inbox")
        self._state = state
        self._batches: list[tuple[int, int]] = []  # each one's last message's number, and its size
        self._size = 0  # of them all

    def read(self) -> list[Message]:
        """Comes first, as it also finds where the next batch goes."""
        decode = msgspec.msgpack.Decoder(list[Message]).decode
        messages: list[Message] = []
        self._batches, self._size = [], 0
        try:
            data = self.path.read_bytes() if self.path.exists() else b""
            while (start := self._size + _HEADER.size) < len(data):
                last, size, checksum = _HEADER.unpack_from(data, self._size)
                if not size or zlib_ng.crc32(body := data[start : start + size]) != checksum:
                    break
                messages += decode(body)
                self._note(last, _HEADER.size + size)
        except (OSError, msgspec.DecodeError) as error:
            raise LiveError(
                f"{self.path} cannot be read: {getattr(error, 'strerror', error)}. It has the "
                "messages that came after the last checkpoint."
            ) from None
        return messages

    def add(self, messages: list[Message], n_saved: int) -> None:
        """They are on disk unless it raises `OSError`. Those before `n_saved` may go."""
        body = msgspec.msgpack.encode(messages)
        batch = _HEADER.pack(messages[-1].number, len(body), zlib_ng.crc32(body)) + body
        if not self.path.exists():
            self._batches, self._size = [], 0
        if not self._batches or self._batches[0][0] < n_saved:
            self._write_anew(batch, n_saved)
        else:
            with self.path.open("r+b") as stream:
                stream.seek(self._size)
                stream.write(batch)
                stream.flush()
                os.fsync(stream.fileno())
        self._note(messages[-1].number, len(batch))

    def remove_if_saved(self, n_saved: int) -> None:
        if all(last < n_saved for last, _ in self._batches):
            with contextlib.suppress(OSError):
                self.path.unlink()

    def _write_anew(self, batch: bytes, n_saved: int) -> None:
        unsaved = [(last, size) for last, size in self._batches if last >= n_saved]
        size = sum(size for _, size in unsaved)
        create_beside(self._state, self.path, 0o600)  # the state may be private
        with self.path.open("rb") as stream:
            stream.seek(self._size - size)
            tail = stream.read(size)
        replace_file(self.path, [tail, batch])
        self._batches, self._size = unsaved, size

    def _note(self, last: int, size: int) -> None:
        self._batches.append((last, size))
        self._size += size
