"""What reading hands back, and what the formats hand to the converter."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .history import History

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class BrokenRow(NamedTuple):
    """A line that is no row. Lines count from 1."""

    line: int
    why: str


@dataclass(frozen=True)
class Layout:
    """What each column is taken for.

    Attributes
    ----------
    format
        "csv" (any delimiter), "zeek", "jsonl" or "parquet".
    time
        The time column; or a date column and a clock column, their names joined by a space.
    left_out
        Column name to the reason, a short phrase.
    warnings
        Whole sentences, each with the flag that settles it.
    """

    format: str
    readings: tuple[str, ...]
    time: str | None
    keys: tuple[str, ...]
    label: str | None
    left_out: dict[str, str]
    warnings: tuple[str, ...]
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class Position:
    """How much of an input has been read, and checksums by which to know it again."""

    lines: int = 0
    # A last line with no line end is not among `lines`, as it may yet grow.
    unterminated_checksum: int | None = None
    header: Sequence[str] = ()
    history: History | None = None
    # Of all rows, in Parquet; and of text, in a bookmark from release 0.1.
    checksum: int = 0
    milestones: Sequence[int] = ()


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. There may be none, when only broken rows arrived.

    Attributes
    ----------
    names
        The readings. A later batch may have more, and not only at the end.
    values
        Rows by readings. NaN is "not observed"; an infinite value stays infinite.
    lines
        Each row's line number, from 1 (its row number, in Parquet).
    times, seconds, offsets
        Each row's time as written, in seconds since 1970 (NaN if unknown), and the seconds by
        which its wall clock is ahead of UTC. All are None without a time column.
    categories
        The cells of each `--category` column. An empty one is "not observed".
    keys
        Each row's values of the key columns, or None without any.
    labels, labelled
        True where a row is anomalous, and True where its label cell says anything at all.
        Both are None without a label column.
    broken
        Lines in this stretch of the input that are no rows.
    unterminated
        This is the input's last line and it has no line end, so it may be half written.
        Such a line comes in a batch of its own.
    position
        For `Table.bookmark`.
    """

    names: tuple[str, ...]
    values: Floats
    lines: NDArray[np.int64]
    times: list[str] | None
    seconds: Floats | None
    keys: list[tuple[str, ...]] | None
    labels: Flags | None
    labelled: Flags | None
    broken: list[BrokenRow]
    unterminated: bool
    position: Position
    offsets: Floats | None = None
    categories: dict[str, list[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)


@dataclass
class Block:
    """Rows split into named columns: of text, or of numbers where a format has parsed them."""

    lines: NDArray[np.int64]
    cells: dict[str, Sequence[str]]
    numbers: dict[str, Floats] = field(default_factory=dict)
    broken: list[BrokenRow] = field(default_factory=list)
    passed: Collection[int] = ()  # blank lines, comments and headers
    types: dict[str, str] = field(default_factory=dict)  # as the file declares them
