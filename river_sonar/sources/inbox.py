"""MQTT messages on disk, from their arrival until a checkpoint holds their rows."""

import contextlib
import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..servers.problems import LiveError
from ..state.files import replace_file

_HEADER = struct.Struct("<QQI")  # of a batch: its last message's number, its size, its checksum


class Message(NamedTuple):
    number: int  # it goes on from run to run
    topic: str  # empty if it is to be passed over
    payload: bytes
    arrived: float
    id: int  # 0 at QoS 0
    is_resent: bool


class Inbox:
    """A broker may wait for each write, so this is a file to append to, and no part of the state.

    A batch that a crash or a full disk cut off was never acknowledged, and is passed over.
    """

    def __init__(self, state: str) -> None:
        self.path = Path(f"{os.path.realpath(state)}.inbox")
        self._size = 0  # of the whole batches
        self._n_saved = -1  # when it was last written anew

    def read(self) -> list[Message]:
        decode = msgspec.msgpack.Decoder(list[Message]).decode
        try:
            return [one for _, batch in self._batches() for one in decode(batch[_HEADER.size :])]
        except (OSError, msgspec.DecodeError) as error:
            raise LiveError(
                f"{self.path} cannot be read: {getattr(error, 'strerror', error)}. It has the "
                "messages that came after the last checkpoint."
            ) from None

    def add(self, messages: list[Message], n_saved: int) -> None:
        """They are on disk unless it raises `OSError`. Those before `n_saved` may go."""
        body = msgspec.msgpack.encode(messages)
        batch = _HEADER.pack(messages[-1].number, len(body), zlib.crc32(body)) + body
        if n_saved > self._n_saved or not self.path.exists():
            batches = [*(old for last, old in self._batches() if last >= n_saved), batch]
            self.path.touch(0o600)  # the state may be private
            replace_file(self.path, batches)
            self._size, self._n_saved = sum(map(len, batches)), n_saved
            return
        with self.path.open("r+b") as stream:
            stream.seek(self._size)
            stream.write(batch)
            stream.flush()
            os.fsync(stream.fileno())
        self._size += len(batch)

    def remove_if_saved(self, n_saved: int) -> None:
        with contextlib.suppress(OSError):
            if all(last < n_saved for last, _ in self._batches()):
                self.path.unlink()

    def _batches(self) -> Iterator[tuple[int, bytes]]:
        data, start = self.path.read_bytes() if self.path.exists() else b"", 0
        while start + _HEADER.size < len(data):
            last, size, checksum = _HEADER.unpack_from(data, start)
            batch = data[start : start + _HEADER.size + size]
            if not size or zlib.crc32(batch[_HEADER.size :]) != checksum:
                return
            yield last, batch
            start += len(batch)
