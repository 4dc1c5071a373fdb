"""Bytes to lines of text, in any encoding and with any line end."""

import codecs
import re
from collections.abc import Iterator

from .errors import MAX_LINE_LENGTH, InputError

# Some lines, and whether they are a last line that has no line end.
LineChunk = tuple[list[str], bool]

_SIGNATURES = (
    (rb"\xff\xfe\0\0", "utf-32-le"),
    (rb"\0\0\xfe\xff", "utf-32-be"),
    (rb"\xff\xfe|([^\0]\0){2}", "utf-16-le"),
    (rb"\xfe\xff|(\0[^\0]){2}", "utf-16-be"),
)
# "#N/A" and "#3" are cells, not comments.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]|#+[,;\t]|\d{1,3}(?![\d.:/-]))|//|```")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # from a tool that took the pipe for a terminal
_NULS = re.compile("\0+")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# Falling back byte by byte needs no guess from the opening rows, which may be all ASCII.
_FALLBACK = "river_sonar.windows_1252"
codecs.register_error(_FALLBACK, _as_windows_1252)


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def is_content(line: str) -> bool:
    return bool(line.strip()) and not is_comment(line)


def split_lines(
    head: bytes, chunks: Iterator[bytes], encoding: str | None, name: str
) -> Iterator[LineChunk]:
    """Each line as soon as its end arrives, the same wherever the chunks are cut."""
    unfinished = ""
    after_return = False
    count = 0
    for text in _decode(chunks, _decoder(head, encoding)):
        if not text:
            continue
        if after_return:
            text = text.removeprefix("\n")
        after_return = text.endswith("\r")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        # Byte-order marks turn up mid-stream when a log rotates. Ctrl-Z ends old DOS files.
        text = unfinished + text.replace("\ufeff", "").replace("\x1a", "")
        if "\0" in text:
            # A crash leaves NULs after a cut line. Those ahead of a line did it no harm.
            text = _NULS.sub("\0", text).replace("\n\0", "\n").removeprefix("\0")
        lines = text.split("\n")
        # No chunk is as long as the limit, so only a line carried over can pass it.
        if len(lines[0]) > MAX_LINE_LENGTH:
            raise InputError(
                f"{name}, line {count + 1}: longer than {MAX_LINE_LENGTH:,} characters, which is "
                "the limit. Write one row to a line (for a JSON array: jq -c '.[]')."
            )
        unfinished = lines.pop()
        if "\x1b" in text:
            lines = [_COLOUR.sub("", line) for line in lines]
        if lines:
            count += len(lines)
            yield lines, False
    if unfinished:
        yield [_COLOUR.sub("", unfinished)], True


def _decoder(head: bytes, encoding: str | None) -> codecs.IncrementalDecoder:
    detected = next((name for mark, name in _SIGNATURES if re.match(mark, head)), None)
    if encoding is not None:
        encoding = codecs.lookup(encoding).name
    if encoding in ("utf-16", "utf-32"):
        # Python's own decoders for these two refuse text that has no byte-order mark.
        encoding += "-be" if detected and detected.endswith("be") else "-le"
    if chosen := encoding or detected:
        return codecs.getincrementaldecoder(chosen)("replace")
    return codecs.getincrementaldecoder("utf-8")(_FALLBACK)


def _decode(chunks: Iterator[bytes], decoder: codecs.IncrementalDecoder) -> Iterator[str]:
    yield from map(decoder.decode, chunks)
    yield decoder.decode(b"", final=True)
