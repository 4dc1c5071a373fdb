"""A place in a stream of lines: look ahead, move on, or skip what an earlier run has read."""

import itertools
import json
import tempfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO

from .lines import LineChunk, is_content
from .results import Position

# Bounds on looking ahead, so that endless comments or huge lines cannot fill memory.
_MAX_PEEK_LINES = 100_000
_MAX_PEEK_CHARACTERS = 32_000_000


class Cursor:
    """`waiting` holds the lines that have arrived and lie beyond `position`."""

    def __init__(self, chunks: Iterator[LineChunk]) -> None:
        self._aside: IO[str] | None = None
        self._start(chunks)

    def _start(self, chunks: Iterator[LineChunk]) -> None:
        self._chunks = chunks
        self.position = Position()
        self.waiting: list[str] = []
        self.unterminated = False  # of the last waiting line

    def fill(self) -> bool:
        """Wait for more lines. False at the end of the input."""
        chunk = next(self._chunks, None)
        if chunk is None:
            return False
        self.waiting += chunk[0]
        self.unterminated = chunk[1]
        return True

    def peek(self, count: int, start: int = 0) -> list[str]:
        """The waiting lines, up to the `count`th from `start` that is not blank or a comment."""
        end = characters = 0
        while count and end < _MAX_PEEK_LINES and characters < _MAX_PEEK_CHARACTERS:
            if end == len(self.waiting) and not self.fill():
                break
            line = self.waiting[end]
            count -= end >= start and is_content(line)
            characters += len(line)
            end += 1
        return self.waiting[:end]

    def advance(self, count: int) -> None:
        passed = self.waiting[:count]
        del self.waiting[:count]
        last = None
        if passed and self.unterminated and not self.waiting:
            last = _checksum([passed.pop()])
        lines, checksum = self.position.lines, self.position.checksum
        milestones = self.position.milestones
        while passed:
            step = 2 ** len(milestones) - lines
            stretch, passed = passed[:step], passed[step:]
            lines += len(stretch)
            checksum = _checksum(stretch, checksum)
            if len(stretch) == step:
                milestones += (checksum,)
        self.position = Position(lines, checksum, milestones, last)

    def skip_known(self, known: Position, reread: Callable[[], Iterator[LineChunk]] | None) -> bool:
        """Move past `known` if the input starts with those very lines, else stay at the start.

        A pipe has no `reread`, so its lines are set aside on disk until the answer is in.
        """
        if reread is not None:
            same = self._follow(known)
            if not same:
                self._start(reread())
        else:
            rest = self._chunks
            aside = self._aside = tempfile.SpooledTemporaryFile(1 << 22, "w+")  # noqa: SIM115
            self._chunks = _record(rest, aside)
            same = self._follow(known)
            if same:
                aside.close()
                self._chunks = rest
            else:
                self._start(itertools.chain(_replay(aside), rest))
        return same

    def skip_unterminated(self, known: Position) -> bool:
        """Move past the line that had no line end, unless it has grown since."""
        if not (self.waiting or self.fill()):
            return True
        if _checksum(self.waiting[:1]) != known.unterminated_checksum:
            return False
        self.advance(1)
        return True

    def _follow(self, known: Position) -> bool:
        stops = [(2**power, checksum) for power, checksum in enumerate(known.milestones)]
        for lines, checksum in [*stops, (known.lines, known.checksum)]:
            while self.position.lines < lines:
                if not (self.waiting or self.fill()):
                    return False
                self.advance(min(len(self.waiting), lines - self.position.lines))
            if self.position.checksum != checksum:
                return False
        if known.lines == 0:  # nothing to know it by but the unterminated line
            first = self.waiting[:1] if self.waiting or self.fill() else []
            return _checksum(first) == known.unterminated_checksum
        return True

    def close(self) -> None:
        if self._aside is not None:
            self._aside.close()


def _checksum(lines: list[str], start: int = 0) -> int:
    return zlib.crc32(b"\n", zlib.crc32("\n".join(lines).encode(errors="replace"), start))


def _record(chunks: Iterator[LineChunk], aside: IO[str]) -> Iterator[LineChunk]:
    for chunk in chunks:
        aside.write(json.dumps(chunk) + "\n")
        yield chunk


def _replay(aside: IO[str]) -> Iterator[LineChunk]:
    with aside:
        aside.seek(0)
        for record in aside:
            lines, unterminated = json.loads(record)
            yield lines, unterminated
