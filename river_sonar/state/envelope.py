"""One value as bytes that say their format, and show damage."""

from __future__ import annotations

import io
import struct
from typing import Any, BinaryIO

from zlib_ng import zlib_ng

from ..migrations import old_file
from ..records import FORMAT, StateError
from . import codec, registry

# As in PNG, the first and last bytes show a transfer that took the data for text.
MAGIC = b"\x89SONAR\r\n"
HEADER = struct.Struct("<8sIQI")  # magic, version, and the length and the CRC-32 of what follows


def to_bytes(value: Any) -> bytes:
    """Any nest of plain data and of the models that `save` takes."""
    data = codec.encode(value)
    return HEADER.pack(MAGIC, FORMAT, len(data), zlib_ng.crc32(data)) + data


def from_bytes(data: bytes | bytearray, name: str = "the state") -> Any:
    """The value that `to_bytes` was given, in this release or an earlier one."""
    return from_stream(io.BytesIO(data), name, memoryview(data)[HEADER.size :])


def checksum_of(data: bytes) -> int:
    return int(HEADER.unpack_from(data)[-1])


def from_stream(stream: BinaryIO, name: str, body: memoryview | None = None) -> Any:
    """A caller that has all that follows the header gives it as `body`, which saves a copy."""
    header = stream.read(HEADER.size)
    if not header:
        raise StateError(f"{name} is empty, so it holds no river-sonar state")
    if not header.startswith(MAGIC[: len(header)]):
        hint = ". It looks like a pickle, which is never loaded" if header[0] == 0x80 else ""
        raise StateError(f"{name} is not a river-sonar state file{hint}")
    if len(header) < HEADER.size:
        raise StateError(f"{name} is truncated within its header. Restore it from a copy")
    _, version, size, checksum = HEADER.unpack(header)
    require_known(version, name)
    try:
        if version in old_file.VERSIONS:
            return old_file.read(stream, registry.rebuild, codec.make_array)
        data = stream.read() if body is None else body
        if len(data) < size:
            raise EOFError(f"it has {len(data):,} of {size:,} bytes")
        if (version, size, checksum) != (FORMAT, len(data), zlib_ng.crc32(data)):
            raise StateError("its checksum does not match")
        return codec.decode(data)
    except EOFError as error:
        raise truncated(name, error) from None
    except StateError as error:
        raise corrupt(name, error) from error


def require_known(version: int, name: str) -> None:
    if version > FORMAT:
        raise StateError(
            f"{name} has format version {version}, which is newer than this river-sonar reads "
            f"(up to {FORMAT}). Upgrade river-sonar"
        )


def truncated(name: str, how: object) -> StateError:
    return StateError(f"{name} is truncated: {how}. Restore it from a copy")


def corrupt(name: str, why: object) -> StateError:
    return StateError(f"{name} is corrupt ({why}). Restore it from a copy")
