"""Lines of CSV, TSV or a Zeek log to columns of cells."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ..errors import MAX_COLUMNS, check_column_count
from ..names import distinct_names, fold
from ..numerals import MISSING
from ..results import Block, BrokenRow
from ..units import is_units
from . import zeek
from .dialect import SEPARATOR_LINE, Dialect, is_value, name_the_clock
from .header import repeats_header
from .lines import is_comment
from .plain import split_plain

# Each block has a cost of its own, so the two paths take turns in stretches of lines.
_LEAST_PLAIN_LINES, _MOST_CAREFUL_LINES = 200, 1000
_PERHAPS_COMMENT = ("#", "/", "`")
_MISSING = MISSING | {word.upper() for word in MISSING} | {"NaN", "None"}


class DelimitedParser:
    """Follows the header as it changes, in `dialect.names`."""

    def __init__(self, dialect: Dialect, name: str) -> None:
        self.dialect, self._name = dialect, name
        self._known: dict[str, str] = {}
        self._adopt(dialect.names)
        # A row nearly always has a cell that starts with a digit, and a header nearly never.
        mark = re.escape(dialect.delimiter or ",")
        self._has_digit_cell = re.compile(
            rf'(?:^|{mark})[ "]*[-+]?[.,]?\d[\d.,:/ TZ+eE"-]*(?:$|{mark})'
        ).search

    def parse(
        self, lines: list[str], first_line: int, plain: Collection[str], final: bool
    ) -> tuple[Block, int]:
        """Rows from the start of `lines`, and how many lines they took.

        It stops after a changed header, and before a row whose quotes need lines yet to come,
        unless `final` says that none will. Columns named in `plain` may come back as numbers.
        """
        most = _LEAST_PLAIN_LINES * MAX_COLUMNS // len(self.dialect.names)  # bounds the memory
        block = self._parse_plain(lines[:most], first_line, plain)
        if len(block.lines) >= min(len(lines), _LEAST_PLAIN_LINES):
            return block, len(block.lines)
        return self._parse_with_care(lines, first_line, final)

    def is_header(self, cells: Sequence[str]) -> bool:
        is_same = self._numbered and distinct_names(cells) == self.dialect.names
        return self.dialect.has_header and (is_same or repeats_header(cells, self._known))

    def _adopt(self, names: Sequence[str]) -> None:
        # A name that only changed its case is the same column, unless the header has both.
        folded = [fold(name) for name in names]
        clash = len(set(folded)) < len(folded)
        respelt = [self._known.setdefault(*pair) for pair in zip(folded, names, strict=True)]
        self.dialect.names = list(names) if clash else respelt
        self._numbered = any(map(is_value, names))
        check_column_count(len(self._known), self._name)

    def _parse_plain(self, lines: list[str], first_line: int, plain: Collection[str]) -> Block:
        dialect, names, count = self.dialect, self.dialect.names, 0
        texts: list[list[str] | None] = [None if name in plain else [] for name in names]
        numbers = np.empty((len(names), len(lines)))
        delimiter = ord(dialect.delimiter or "\x1f")
        needs_care = dialect.spaces_as_tabs or dialect.unset or dialect.delimiter in (".", "+", "-")
        if delimiter < 128 and not (self._numbered or needs_care):
            count = split_plain(lines, delimiter, texts, numbers, _MISSING)
            count = min([count, *map(lines.index, filter(lines.__contains__, dialect.trimmings))])
        block = Block(np.arange(first_line, first_line + count), {}, types=dialect.types)
        for name, cells, values in zip(names, texts, numbers, strict=True):
            if cells is None:
                block.numbers[name] = values[:count]
            else:
                block.cells[name] = cells[:count]
        return block

    def _parse_with_care(self, lines: list[str], first_line: int, final: bool) -> tuple[Block, int]:
        dialect, names = self.dialect, self.dialect.names
        width, trimmings = len(names), set(dialect.trimmings)
        rows: dict[int, list[str]] = {}
        broken: list[BrokenRow] = []
        passed: set[int] = set()
        used = 0
        while used < min(len(lines), _MOST_CAREFUL_LINES) and dialect.names == names:
            line, number = lines[used], first_line + used
            cells, span = dialect.split_to_width(line, width), 1
            is_remark = line.startswith(_PERHAPS_COMMENT) and (dialect.zeek or is_comment(line))
            if cells and cells[-1].endswith("\n") and not is_remark:
                cells, span = dialect.split_across(lines, used, width)
                if not span and not final:
                    break
                line = "\n".join(lines[used : used + (span := span or 1)])
            used += span
            if line in trimmings or is_remark or self._holds_no_row(line, cells):
                passed.update(range(number, number + span))
                if is_remark:
                    self._read_comment(line)
                continue
            if "\0" in line:
                cells = [_unpadded(cell) for cell in cells]
            if cells[-1].endswith("\n"):
                broken.append(BrokenRow(number, "a quote is never closed"))
            elif "\0" in line and "\0" in "".join(cells):
                broken.append(BrokenRow(number, "it is cut off by NUL bytes"))
            elif len(cells) >= width - dialect.optional and not "".join(cells[width:]).strip():
                if dialect.unset:
                    cells = ["-" if cell == dialect.unset else cell for cell in cells]
                rows[number] = cells + [""] * dialect.optional
            else:
                fields = "1 field" if len(cells) == 1 else f"{len(cells)} fields"
                broken.append(BrokenRow(number, f"it has {fields} where the table has {width}"))
        columns = zip(*rows.values(), strict=False) if rows else [()] * width
        by_name: dict[str, Sequence[str]] = dict(zip(names, columns, strict=False))
        return Block(np.array([*rows], np.int64), by_name, {}, broken, passed, dialect.types), used

    def _holds_no_row(self, line: str, cells: list[str]) -> bool:
        """Whether a line is blank or a header, which is then adopted."""
        if not (self._numbered or self.dialect.stamped) and self._has_digit_cell(line):
            return False
        if not "".join(cells).strip() or SEPARATOR_LINE.fullmatch(line):
            return True
        cells = name_the_clock(cells) if self.dialect.stamped else cells
        if is_header := self.is_header(cells):
            self._adopt_cells(cells)
        return is_header

    def _read_comment(self, line: str) -> None:
        dialect = self.dialect
        cells = dialect.split(line if "#" in self._known else line.lstrip("#/ "))
        known = sum(fold(cell) in self._known for cell in cells)
        # Prose may mention a column, but has blanks after its commas.
        is_terse = dialect.delimiter.strip(" ") and f"{dialect.delimiter} " not in line
        is_alike = dialect.commented and len(cells) == len(dialect.names) > 1 and is_terse
        is_new = is_alike and not (any(map(is_value, cells)) or is_units(cells))
        if dialect.zeek:
            self._adopt(zeek.read_directive(line, dialect))
        elif is_new or (self.is_header(cells) and (2 * known > len(cells) or is_terse)):
            self._adopt_cells(cells)

    def _adopt_cells(self, cells: list[str]) -> None:
        while cells and not cells[-1].strip() and f"column_{len(cells)}" not in self.dialect.names:
            cells.pop()
        if self.dialect.names[0] == "column_1" and distinct_names(cells) == self.dialect.names[1:]:
            return  # R's header, which skips the first column
        self._adopt(distinct_names(cells) or self.dialect.names)


def _unpadded(cell: str) -> str:
    """Fixed-width exports pad words with NULs. After a number, they mean that it was cut."""
    word = cell.removesuffix("\0")
    return word if word[-1:].isalpha() and not is_value(word) else cell
