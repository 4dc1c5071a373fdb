"""Bytes to lines of text, and a place among those lines."""

import codecs
import math
import re
from collections.abc import Iterator
from functools import lru_cache

from charset_normalizer import from_bytes

from ..errors import MAX_LINE_LENGTH, InputError

_WIDE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
_NARROW = ["utf_8", "cp1252"]
# Read in the wrong width or byte order, text has no two plain characters in a row, or has NULs.
_TABLE_TEXT = re.compile(r"[^\0]*[\t-~]{2}[^\0]*").fullmatch
_NOT_ASCII = re.compile("[\x80-\xff]+")
# "#N/A" and "#998" are cells, and so is "#hall" with a number in a later cell.
is_comment = re.compile(
    r"```|(?:#|//)(?!N/A|[A-Z/0]+[!?]|#+[,;\t]|\d{1,8}(?![\d.:/-])"
    r'|(?![-+."]?\d+[-.:/,;\t|])\S.*?[,;\t|] *"?-?\d[\d.]*"?(?:[,;\t|]|$))'
).match
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # from a tool that took the pipe for a terminal
_NULS = re.compile("\0+")
# Bounds on looking ahead, so that endless comments or huge lines cannot fill memory.
_MAX_PEEK_LINES = 100_000
_MAX_PEEK_CHARACTERS = 32_000_000


def is_content(line: str) -> bool:
    return bool(line.strip()) and not is_comment(line)


class Cursor:
    """`waiting` holds the lines that have arrived, and follow the `passed` ones."""

    def __init__(self, head: bytes, chunks: Iterator[bytes], encoding: str | None, name: str):
        self._arriving = _split_lines(head, chunks, encoding, name)
        self.passed = 0
        self.waiting: list[str] = []
        self.unterminated = False  # of the input's last line, once that has arrived

    def fill(self) -> bool:
        """Wait for more lines. False at the end of the input."""
        lines, self.unterminated = next(self._arriving, ([], self.unterminated))
        self.waiting += lines
        return bool(lines)

    def peek(self, count: int, start: int = 0) -> list[str]:
        """The waiting lines, up to the `count`th from `start` that is not blank or a comment."""
        end = characters = 0
        while count and end < _MAX_PEEK_LINES and characters < _MAX_PEEK_CHARACTERS:
            if end == len(self.waiting) and not self.fill():
                break
            count -= end >= start and is_content(self.waiting[end])
            characters += len(self.waiting[end])
            end += 1
        return self.waiting[:end]

    def take(self, count: int) -> list[str]:
        lines, self.waiting = self.waiting[:count], self.waiting[count:]
        self.passed += len(lines)
        return lines


def _split_lines(
    head: bytes, chunks: Iterator[bytes], encoding: str | None, name: str
) -> Iterator[tuple[list[str], bool]]:
    """Lines as their ends arrive, wherever the chunks are cut, and whether the end is missing."""
    if encoding is None or codecs.lookup(encoding).name in ("utf-16", "utf-32"):
        fitting = from_bytes(head[: len(head) // 4 * 4], cp_isolation=_WIDE, threshold=math.inf)
        wide = (match.encoding for match in fitting if match.bom or _TABLE_TEXT(str(match)))
        encoding = next(wide, encoding and f"{encoding}-le")

    def tidy(text: str) -> list[str]:
        if not (encoding or text.isascii()):
            text = _NOT_ASCII.sub(lambda stretch: _decode(stretch[0]), text)
        # Byte-order marks turn up mid-stream when a log rotates. Ctrl-Z ends old DOS files.
        text = text.replace("\ufeff", "").replace("\x1a", "")
        if "\0" in text:
            # A crash leaves NULs after a cut line. Those ahead of a line did it no harm.
            text = _NULS.sub("\0", text).replace("\n\0", "\n").removeprefix("\0")
        return (_COLOUR.sub("", text) if "\x1b" in text else text).split("\n")

    unfinished, after_return, count = "", False, 0
    for text in codecs.iterdecode(chunks, encoding or "latin-1", "replace"):
        text, after_return = text.removeprefix("\n" * after_return), text.endswith("\r")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        text = _NULS.sub("\0", text) if "\0" in text else text
        # No chunk is as long as the limit, so only a line carried over can pass it.
        if len(unfinished) + len(text.partition("\n")[0]) > MAX_LINE_LENGTH:
            raise InputError(
                f"{name}, line {count + 1}: longer than {MAX_LINE_LENGTH:,} characters, which is "
                "the limit. Write one row to a line (for a JSON array: jq -c '.[]')."
            )
        whole, end, unfinished = (unfinished + text).rpartition("\n")
        if end:
            count += len(lines := tidy(whole))
            yield lines, False
    if any(last := tidy(unfinished)):
        yield last, True


@lru_cache(maxsize=1 << 14)
def _decode(stretch: str) -> str:
    """Bytes between ASCII ones, on their own: a stray byte then garbles no other row's key."""
    fitting = from_bytes(stretch.encode("latin-1"), cp_isolation=_NARROW, threshold=math.inf)
    return str(min(fitting, key=lambda match: _NARROW.index(match.encoding), default="\ufffd"))
