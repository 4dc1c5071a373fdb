"""Bytes to text. Where nothing names their encoding, ftfy's `guess_bytes` does."""

import codecs
import itertools
import re
from collections.abc import Iterator

from .errors import MAX_LINE_LENGTH
from .notices import Notices

_BEYOND_ASCII = re.compile(rb"[\x80-\xff]+")


def text_of(data: bytes) -> str:
    """UTF-8, Windows-1252, or UTF-16 with its mark, which raises `UnicodeError` if it is broken."""
    return _guess(data)[0].removeprefix("\ufeff")


def texts_of(chunks: Iterator[bytes], encoding: str | None, notices: Notices) -> Iterator[str]:
    """A stream has one codec. Its first bytes beyond ASCII, a mark or an accent, tell which."""
    if encoding:
        yield from map(codecs.getincrementaldecoder(encoding)().decode, chunks)
        return
    head = b""
    for chunk in chunks:
        if (head := head + chunk).isascii():
            yield head.decode()
            head = b""
        elif head[-1:].isascii() or len(head) > MAX_LINE_LENGTH:  # so no character is cut in two
            break
    if first := _BEYOND_ASCII.search(head):
        codec = _guess(first[0] + b" " * (len(first[0]) % 2))[1]  # UTF-16 needs pairs of bytes
        decode = codecs.getincrementaldecoder(codec)("replace").decode
        for text in map(decode, itertools.chain([head], chunks)):
            if "\ufffd" in text or not codec.startswith("utf"):
                notices.once("encoding", _doubt(notices.name, codec))
            yield text


def _guess(data: bytes) -> tuple[str, str]:
    from ftfy import guess_bytes  # slow to import, and most runs meet only ASCII

    return guess_bytes(data)


def _doubt(name: str, codec: str) -> str:
    found = "has text that is not UTF-8, which is read as Windows-1252"
    if codec.startswith("utf"):
        found = "has bytes that do not fit the encoding that it began in, and are unreadable"
    return f"{name} {found}. If names or keys look wrong, pass --encoding."
