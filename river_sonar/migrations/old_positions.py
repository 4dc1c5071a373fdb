"""A bookmark from before there was a history of lines knows its input by one running checksum.

Only the input itself can turn that into a history, so a reader calls these as it resumes.
"""

import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any


def known_lines(lines: Iterator[str], known: Any) -> int:
    """How many of the first lines the `Position` has seen: all that it counted, or none."""
    sums = {2**power: value for power, value in enumerate(known.milestones)}
    sums[known.lines] = known.checksum
    running = number = 0
    for number, line in enumerate(islice(lines, known.lines), 1):
        if sums.get(number, running := _checksum(line, running)) != running:
            return 0
    last = known.unterminated_checksum
    is_unchanged = last is not None and _checksum(next(lines, "")) == last
    return number + is_unchanged if number == known.lines else 0


def known_rows(tables: Iterable[list[Any]], known: Any) -> int:
    """The same for Parquet. Each column of a table is an array of doubles, or a list of text."""
    sums: dict[int, int] = {}
    for columns in tables:
        for place, cells in enumerate(columns):
            data = ("\n".join(cells) + "\n").encode() if type(cells) is list else cells.tobytes()
            sums[place] = zlib.crc32(data, sums.get(place, 0))
    return known.lines if zlib.crc32(repr([*sums.values()]).encode()) == known.checksum else 0


def _checksum(line: str, start: int = 0) -> int:
    return zlib.crc32(f"{line}\n".encode(), start)
