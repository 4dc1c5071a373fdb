"""What reading hands back, and what the formats hand to the converter."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, FloatArray
from .history import LineHistory


class BrokenRow(NamedTuple):
    line: int  # from 1
    why: str


@dataclass(frozen=True)
class Layout:
    """What each column is taken for."""

    format: str  # "csv" (any delimiter), "zeek", "jsonl" or "parquet"
    readings: tuple[str, ...]
    time: str | None  # the names of a date and a clock column are joined by a space
    keys: tuple[str, ...]
    label: str | None
    left_out: dict[str, str]  # a short reason, by name
    warnings: tuple[str, ...]  # whole sentences, each with the flag that settles it
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class Position:
    """How much of an input has been read, and checksums by which to know it again."""

    lines: int = 0
    unterminated_checksum: int | None = None  # such a line may yet grow, and is not among `lines`
    header: Sequence[str] = ()
    history: LineHistory | None = None
    checksum: int = 0  # of all lines or rows, from a release that kept no history of them
    milestones: Sequence[int] = ()


@dataclass(frozen=True)
class Batch:
    """Consecutive rows, or none. A field is None where the input has no such column."""

    names: tuple[str, ...]  # the readings; a later batch may have more, and not only at the end
    values: FloatArray  # rows by readings; NaN is "not observed"
    lines: NDArray[np.int64]  # from 1; row numbers, in Parquet
    times: list[str] | None = None  # as written
    seconds: FloatArray | None = None  # since 1970; NaN if unknown
    keys: list[tuple[str, ...]] | None = None
    labels: Flags | None = None  # True where a row is anomalous
    labelled: Flags | None = None  # True where its label cell says anything at all
    broken: list[BrokenRow] = field(default_factory=list)  # lines in this stretch that are no rows
    unterminated: bool = False  # a last line with no end, which comes alone and may be half written
    position: Position = Position()  # for `Table.bookmark`
    offsets: FloatArray | None = None  # the seconds by which each row's wall clock is ahead of UTC
    categories: dict[str, list[str]] = field(default_factory=dict)  # "" is "not observed"
    # For a row that is timed by its arrival, about how long a broker kept it. NaN for any other.
    waits: FloatArray | None = None

    def __len__(self) -> int:
        return len(self.values)


@dataclass
class Block:
    """Rows split into named columns: of text, or of numbers where a format has parsed them."""

    lines: NDArray[np.int64]
    cells: dict[str, Sequence[str]]
    numbers: dict[str, FloatArray] = field(default_factory=dict)
    broken: list[BrokenRow] = field(default_factory=list)
    passed: Collection[int] = ()  # blank lines, comments and headers
    types: dict[str, str] = field(default_factory=dict)  # as the file declares them
    open_ended: bool = False  # any row may bring new columns, as in JSON
