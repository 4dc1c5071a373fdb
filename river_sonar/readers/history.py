"""A bounded record of the rows handled, by which a later run knows them again."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

_MOST_RECENT = 4096
_MOST_MARKS = 2048
_ROWS_TO_FIND_A_PLACE = 64
# Lines that occur once in the record, needed to rule out chance: for a run that stops short, and
# for one that reaches the end of the record or the input, without and with a time in each line.
_PROOF_ANYWHERE, _PROOF_AT_END, _PROOF_WITH_TIMES = 8, 3, 1

Numbered = tuple[int, str]  # a line, after its number


def _marks(lines: Iterable[str]) -> list[int]:
    return list(map(zlib.crc32, map(str.encode, lines)))


@dataclass(frozen=True)
class LineHistory:
    """Checksums of the `recent` ones of `count` lines, and `marks` of every `stride`th of all.

    The latest input began at line `start` of these, with a line whose checksum is `first`.
    """

    count: int = 0
    start: int = 0
    first: int = 0
    stride: int = 1
    marks: Sequence[int] = ()
    recent: Sequence[int] = ()

    def add(self, lines: Sequence[str]) -> "LineHistory":
        stride, marked = self.stride, self.marks
        while self.count + len(lines) > stride * _MOST_MARKS:
            stride, marked = 2 * stride, marked[::2]
        marks = (*marked, *_marks(lines[-self.count % stride :: stride]))
        recent = (*self.recent, *_marks(lines[-_MOST_RECENT:]))[-_MOST_RECENT:]
        first = _marks(lines[:1])[0] if lines and self.count == self.start else self.first
        return LineHistory(self.count + len(lines), self.start, first, stride, marks, recent)

    def before(self, start: int) -> "LineHistory":
        """The record for an input that begins at line `start` of it."""
        recent = self.recent[: max(0, len(self.recent) - self.count + start)]
        return LineHistory(
            start, start, 0, self.stride, self.marks[: -(-start // self.stride)], recent
        )

    def find(
        self, blocks: Iterator[list[Numbered]], timed: bool, more_is_coming: Callable[[], bool]
    ) -> tuple[int, int]:
        """Where in the record an input begins, and the number of its last known line, or 0."""
        known = {place * self.stride: mark for place, mark in enumerate(self.marks)}
        known |= enumerate(self.recent, self.count - len(self.recent))
        repeats = Counter(known.values())
        single = {mark: place for place, mark in known.items() if repeats[mark] == 1}
        reach = self.stride + _ROWS_TO_FIND_A_PLACE
        opening: list[Numbered] = []
        starts: list[int] = []
        for block in blocks:
            marks = _marks(line for _, line in block[: reach - len(opening)])
            starts += [self.start] if not opening and marks[:1] == [self.first] else []
            starts += [single[m] - row for row, m in enumerate(marks, len(opening)) if m in single]
            opening += block
            # An unknown line may lie between marks. A backlog comes at once, and new rows slowly.
            is_new = len(opening) >= reach or (len(known) == self.count and {*marks} - {*repeats})
            if starts or is_new or (opening and not more_is_coming()):
                break
        if not starts or starts[0] < 0:
            return self.count, 0
        start, last, left, proof = starts[0], 0, self.count, 0
        for place, (number, line) in enumerate(chain(opening, chain.from_iterable(blocks)), start):
            if place in known:
                if [known[place]] != _marks([line]):
                    break
                last, left, proof = number, self.count - place - 1, proof + (known[place] in single)
                if not left:
                    break
        else:
            left = min(left, 1) if proof >= _PROOF_AT_END else left  # the input ended first
        # The last line may have been lost, or have grown.
        needed = _PROOF_ANYWHERE if left > 1 else _PROOF_WITH_TIMES if timed else _PROOF_AT_END
        is_known = proof >= needed or (start == self.start and left <= 1)
        return (start, last) if is_known and last else (self.count, 0)
