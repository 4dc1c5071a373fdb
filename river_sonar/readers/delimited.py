"""Lines of CSV, TSV or a Zeek log to columns of cells."""

import csv
import re
from collections.abc import Collection, Sequence

import numpy as np

from . import zeek
from .dialect import SEPARATOR_LINE, Dialect, is_value
from .errors import check_column_count
from .lines import is_comment
from .names import distinct_names, fold
from .names_line import repeats_header
from .results import Block, BrokenRow

# How many lines one row may span, through line ends inside quotes.
MAX_ROW_LINES = 50
# Below this, setting up the fast path costs more than it saves.
_MIN_FAST_LINES = 8
_PERHAPS_COMMENT = ("#", "/", "`")


class DelimitedParser:
    """Follows the header as it changes, in `dialect.names`."""

    def __init__(self, dialect: Dialect, name: str) -> None:
        self.dialect = dialect
        self._name = name
        self._known: dict[str, str] = {}
        self._adopt(dialect.names)
        # A row nearly always has a cell that starts with a digit, and a header nearly never.
        self._has_digit_cell = re.compile(
            rf'(?:^|{re.escape(dialect.delimiter or ",")})[ "]*[-+]?[.,]?\d[\d.,:/ TZ+eE"-]*'
            rf"(?:$|{re.escape(dialect.delimiter or ',')})"
        ).search

    @property
    def header(self) -> tuple[str, ...]:
        return tuple(self.dialect.names)

    def parse(
        self, lines: list[str], first_line: int, plain: Collection[str], final: bool
    ) -> tuple[Block, int]:
        """Rows from the start of `lines`, and how many lines they took.

        It stops after a changed header, and before a row whose quotes need lines yet to come,
        unless `final` says that none will. Columns named in `plain` may come back as numbers.
        """
        block = self._parse_plain(lines, first_line, plain)
        return (block, len(lines)) if block else self._parse_with_care(lines, first_line, final)

    def is_header(self, cells: Sequence[str]) -> bool:
        return self.dialect.has_header and repeats_header(cells, self._known)

    def _adopt(self, names: Sequence[str]) -> None:
        # A name that only changed its case is the same column, unless the header has both.
        folded = [fold(name) for name in names]
        clash = len(set(folded)) < len(folded)
        respelt = [self._known.setdefault(*pair) for pair in zip(folded, names, strict=True)]
        self.dialect.names = list(names) if clash else respelt
        self._numbered = any(map(is_value, names))
        check_column_count(len(self._known), self._name)

    def _parse_plain(
        self, lines: list[str], first_line: int, plain: Collection[str]
    ) -> Block | None:
        """All the lines in one call to C, or None if any of them needs care."""
        dialect, names = self.dialect, self.dialect.names
        # A header or a line of words is caught below by its failing to be a number.
        if len(lines) < _MIN_FAST_LINES or self._numbered or not any(n in plain for n in names):
            return None
        if dialect.spaces_as_tabs or not lines[0].strip():
            return None
        text = "\n" + "\n".join(lines)
        if "\0" in text or any(mark in text and "\n" + mark in text for mark in _PERHAPS_COMMENT):
            return None
        if dialect.trimmings and not set(dialect.trimmings).isdisjoint(lines):
            return None
        quoted = '"' in text and not dialect.zeek
        if quoted and (
            dialect.delimiter == " "
            or ' "' in text
            or dialect.split(lines[-1])[-1].endswith("\n")
            or max(map(len, lines)) > csv.field_size_limit()
        ):
            return None
        try:
            table = np.loadtxt(
                lines,
                dtype=[(f"f{i}", "f8" if name in plain else "O") for i, name in enumerate(names)],
                delimiter=None if dialect.delimiter == " " else dialect.delimiter or "\x1f",
                quotechar='"' if quoted else None,
                comments=None,
                ndmin=1,
            )
        except ValueError:
            return None
        if len(table) != len(lines):
            return None
        block = Block(np.arange(first_line, first_line + len(lines)), {})
        for place, name in enumerate(names):
            if name in plain:
                block.numbers[name] = table[f"f{place}"]
            else:
                block.cells[name] = table[f"f{place}"].tolist()
        return block

    def _parse_with_care(self, lines: list[str], first_line: int, final: bool) -> tuple[Block, int]:
        dialect, names = self.dialect, self.dialect.names
        width, trimmings = len(names), set(dialect.trimmings)
        rows: list[list[str]] = []
        numbers: list[int] = []
        broken: list[BrokenRow] = []
        used = 0
        while used < len(lines) and dialect.names == names:
            line, number = lines[used], first_line + used
            used += 1
            if line in trimmings:
                continue
            if line.startswith(_PERHAPS_COMMENT) and is_comment(line):
                self._read_comment(line)
                continue
            cells = dialect.split_to_width(line, width)
            if cells and cells[-1].endswith("\n"):
                span = self._span(lines, used - 1, final)
                if span is None:
                    used -= 1
                    break
                if span == 1:
                    broken.append(BrokenRow(number, "a quote is never closed"))
                    continue
                line = "\n".join(lines[used - 1 : used - 1 + span])
                cells = dialect.split(line)
                used += span - 1
            if self._numbered or not self._has_digit_cell(line):
                if not "".join(cells).strip() or SEPARATOR_LINE.fullmatch(line):
                    continue
                if self.is_header(cells):
                    self._adopt_cells(cells)
                    continue
            if "\0" in line:
                cells = [_unpadded(cell) for cell in cells]
                line = "".join(cells)
            if "\0" in line:
                broken.append(BrokenRow(number, "it is cut off by NUL bytes"))
            elif len(cells) == width or (len(cells) > width and not "".join(cells[width:]).strip()):
                rows.append(cells)
                numbers.append(number)
            else:
                fields = "1 field" if len(cells) == 1 else f"{len(cells)} fields"
                broken.append(BrokenRow(number, f"it has {fields} where the table has {width}"))
        columns = zip(*rows, strict=False) if rows else [()] * width
        cells_by_name: dict[str, Sequence[str]] = dict(zip(names, columns, strict=False))
        return Block(np.array(numbers, np.int64), cells_by_name, broken=broken), used

    def _read_comment(self, line: str) -> None:
        if self.dialect.zeek:
            if line.startswith(zeek.FIELDS + self.dialect.delimiter):
                self._adopt(zeek.read_fields(line, self.dialect))
            return
        cells = self.dialect.split(line if "#" in self._known else line.lstrip("#/ "))
        # Prose may mention a column, so a commented header must be mostly known names.
        if self.is_header(cells) and 2 * sum(fold(c) in self._known for c in cells) > len(cells):
            self._adopt_cells(cells)

    def _adopt_cells(self, cells: list[str]) -> None:
        while not cells[-1].strip() and f"column_{len(cells)}" not in self.dialect.names:
            cells.pop()
        if self.dialect.names[0] == "column_1" and distinct_names(cells) == self.dialect.names[1:]:
            return  # R's header, which skips the first column
        self._adopt(distinct_names(cells))

    def _span(self, lines: list[str], start: int, final: bool) -> int | None:
        """The lines taken by a row with an open quote: 1 if it is broken, None if unknown yet."""
        width = len(self.dialect.names)
        for end in range(start + 1, start + MAX_ROW_LINES):
            if end == len(lines):
                return 1 if final else None
            alone = self.dialect.split(lines[end])
            # A stray quote must not swallow the whole rows that follow it.
            if len(alone) == width and lines[end].count('"') % 2 == 0 and any(map(is_value, alone)):
                return 1
            cells = self.dialect.split("\n".join(lines[start : end + 1]))
            if not cells[-1].endswith("\n"):
                return end + 1 - start if len(cells) == width else 1
        return 1


def _unpadded(cell: str) -> str:
    """Fixed-width exports pad words with NULs. After a number, they mean that it was cut."""
    word = cell.removesuffix("\0")
    return word if word[-1:].isalpha() and not is_value(word) else cell
