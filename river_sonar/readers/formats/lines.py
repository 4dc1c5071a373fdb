"""Bytes to lines of text, and a place among those lines."""

import re
from collections.abc import Iterator

from ..decoding import texts_of
from ..errors import MAX_LINE_LENGTH, InputError
from ..notices import Notices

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

    def __init__(self, chunks: Iterator[bytes], encoding: str | None, notices: Notices) -> None:
        self._arriving, self._name = _split_lines(chunks, encoding, notices), notices.name
        self.passed = 0
        self.waiting: list[str] = []
        self.unterminated = False  # of the input's last line, once that has arrived

    def fill(self) -> bool:
        """Wait for more lines. False at the end of the input."""
        try:
            lines, self.unterminated = next(self._arriving, ([], self.unterminated))
        except UnicodeError as error:
            raise InputError(
                f"{self._name}, line {self.passed + len(self.waiting) + 1} or later: this is not "
                f"text in the encoding that was tried ({error}). Name the right one, as in "
                "--encoding cp1251 or --encoding utf-16-le."
            ) from None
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
        lines = self.waiting[:count]
        del self.waiting[:count]
        self.passed += len(lines)
        return lines


def _split_lines(
    chunks: Iterator[bytes], encoding: str | None, notices: Notices
) -> Iterator[tuple[list[str], bool]]:
    """Lines as their ends arrive, wherever the bytes are cut, and whether the end is missing."""
    unfinished, after_return, count = "", False, 0
    for text in filter(None, texts_of(chunks, encoding, notices)):
        text, after_return = text.removeprefix("\n" * after_return), text.endswith("\r")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        # No chunk is as long as the limit, so only a line carried over can pass it.
        if len(unfinished) + (text.index("\n") if "\n" in text else len(text)) > MAX_LINE_LENGTH:
            raise InputError(
                f"{notices.name}, line {count + 1}: longer than {MAX_LINE_LENGTH:,} characters, "
                "which is the limit. Write one row to a line (for a JSON array: jq -c '.[]'), and "
                "take out any padding (tr -d '\\000')."
            )
        whole, end, unfinished = (unfinished + text).rpartition("\n")
        if end:
            count += len(lines := _tidy(whole))
            yield lines, False
    if any(last := _tidy(unfinished)):
        yield last, True


def _tidy(text: str) -> list[str]:
    # Byte-order marks turn up mid-stream when a log rotates. Ctrl-Z ends old DOS files.
    text = text.replace("\ufeff", "").replace("\x1a", "")
    if "\0" in text:
        # A crash leaves NULs after a cut line. Those ahead of a line did it no harm.
        text = _NULS.sub("\0", text).replace("\n\0", "\n").removeprefix("\0")
    return (_COLOUR.sub("", text) if "\x1b" in text else text).split("\n")
