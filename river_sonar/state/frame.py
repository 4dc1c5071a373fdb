"""The envelope: magic, version, sizes, tree, data and checksum."""

from __future__ import annotations

import hashlib
import io
import json
import struct
from typing import Any, BinaryIO

from ..migrations import upgrade_file
from ..records import FORMAT, StateError
from .decode import Decoder
from .encode import Encoder

# As in PNG, the first and last bytes show a transfer that took the file for text.
MAGIC = b"\x89SONAR\r\n"
HEADER = struct.Struct("<8sIQQ")  # magic, version, bytes of tree, bytes of data
# Nothing is compressed, so these bound the unpacked size too. Both hold 100,000 mature keys.
MAX_BYTES = 16 * 2**30
MAX_TREE_BYTES = 2 * 2**30

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_READ_BYTES = 2**20
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def to_bytes(value: Any) -> bytes:
    """What `write` would put in a file."""
    return b"".join(pack(value))


def from_bytes(data: bytes | bytearray) -> Any:
    """The value that `to_bytes` was given."""
    return unpack(io.BytesIO(data), "the state")


def pack(value: Any) -> list[Any]:
    """The file's bytes in pieces, so that a large fleet's arrays are not copied."""
    encoder = Encoder()
    tree = json.dumps(encoder.encode(value), separators=(",", ":"), check_circular=False).encode()
    n_data = sum(map(len, encoder.blocks))
    _check_size("the state", len(tree), n_data)
    pieces = [HEADER.pack(MAGIC, FORMAT, len(tree), n_data), tree, *encoder.blocks]
    checksum = hashlib.sha256()
    for piece in pieces:
        checksum.update(piece)
    return [*pieces, checksum.digest()]


def unpack(stream: BinaryIO, name: str) -> Any:
    """Check the whole of a seekable stream, and only then build its value."""
    version, n_tree, n_data = _read_header(stream, name)
    _verify(stream, name, HEADER.size + n_tree + n_data)
    stream.seek(HEADER.size)
    try:
        tree = json.loads(stream.read(n_tree).decode("ascii"))
        decoder = Decoder(stream, n_data, version)
        value = decoder.decode(tree)
        upgrade_file(value, version)
    except _MALFORMED as error:
        raise _corrupt(name, f"{type(error).__name__}: {error!s:.200}") from error
    if decoder.n_unread:
        raise _corrupt(name, "it holds data that nothing refers to")
    return value


def _read_header(stream: BinaryIO, name: str) -> tuple[int, int, int]:
    header = stream.read(HEADER.size)
    if not header:
        raise StateError(f"{name} is empty, so it holds no river-sonar state")
    if not header.startswith(MAGIC[: len(header)]):
        hint = ". It looks like a pickle, which is never loaded" if header[0] == 0x80 else ""
        raise StateError(f"{name} is not a river-sonar state file{hint}")
    if len(header) < HEADER.size:
        raise StateError(f"{name} is truncated within its header. Restore it from a copy")
    _, version, n_tree, n_data = HEADER.unpack(header)
    if version > FORMAT:
        raise StateError(
            f"{name} has format version {version}, which is newer than this river-sonar reads "
            f"(up to {FORMAT}). Upgrade river-sonar"
        )
    if version < 1:
        raise _corrupt(name, "there is no format version 0")
    _check_size(name, n_tree, n_data)
    return version, n_tree, n_data


def _check_size(name: str, n_tree: int, n_data: int) -> None:
    if n_tree > MAX_TREE_BYTES or n_tree + n_data > MAX_BYTES:
        raise StateError(
            f"{name} is too large: {n_tree + n_data:,} bytes, {n_tree:,} of them structure. The "
            f"limits are {MAX_BYTES:,} and {MAX_TREE_BYTES:,}. Split a fleet this large in parts"
        )


def _verify(stream: BinaryIO, name: str, n_covered: int) -> None:
    size, expected = stream.seek(0, io.SEEK_END), n_covered + _CHECKSUM_BYTES
    if size < expected:
        raise StateError(
            f"{name} is truncated: it has {size:,} of {expected:,} bytes. Restore it from a copy"
        )
    if size > expected:
        raise _corrupt(name, f"{size - expected:,} bytes follow its end")
    stream.seek(0)
    checksum = hashlib.sha256()
    for start in range(0, n_covered, _READ_BYTES):
        checksum.update(stream.read(min(_READ_BYTES, n_covered - start)))
    if stream.read() != checksum.digest():
        raise _corrupt(name, "its checksum does not match")


def _corrupt(name: str, why: str) -> StateError:
    return StateError(f"{name} is corrupt ({why}). Restore it from a copy")
