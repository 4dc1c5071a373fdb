"""How a delimited file is written: its delimiter, and how a line splits into cells."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...times.written import time_shape
from ..errors import check_column_count
from ..numerals import TRUTH, is_missing, parse_number
from .lines import is_content

# In order of trust: a comma is the likeliest to be there for another reason.
_DELIMITERS = "\t;|,"
# Enough lines and cells to tell delimiters apart, however large the table.
_LINES_COMPARED = 40
_CELLS_COMPARED = 50
_MAX_ROW_LINES = 50  # through line ends inside quotes
_TIME_OR_WORD = re.compile(
    r"(?:(?:\d+[-/.]\d\S*|[A-Z][a-z]{2} +\d+) )?\d+:\d\S*(?: [AaPp][Mm]\b)?|\S+"
)
_UP_TO_CLOSING_QUOTE = re.compile(r'(?:[^"]|"")*+" *')
_DIGITS = re.compile(r"[\d. ]* [\d. ]*")
HALF_DAYS = ("AM", "PM")
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)


@dataclass
class Dialect:
    """A delimiter of " " stands for runs of blanks, and "" for a single column."""

    delimiter: str
    names: list[str] = field(default_factory=list)
    has_header: bool = True
    zeek: bool = False
    spaces_as_tabs: bool = False  # IoT-23 joined its labels to Zeek's logs with three spaces
    # Titles and units around the header, which come again with it when a log rotates.
    trimmings: list[str] = field(default_factory=list)
    commented: bool = False  # the header is written as a comment
    stamped: bool = False  # the header starts with the time at which it was written, as sar's does
    optional: int = 0  # how many of the last columns a row may leave off
    types: dict[str, str] = field(default_factory=dict)  # Zeek's
    unset: str = ""  # Zeek's mark for no value, unless it is the usual dash

    def split(self, line: str) -> list[str]:
        """A line's cells. If a quote is left open, the last one ends in a line end."""
        if self.spaces_as_tabs:
            line = line.replace("   ", "\t")
        if '"' in line and not self.zeek:
            text = line.strip().expandtabs(1) if self.delimiter == " " else line
            mark = self.delimiter or "\x1f"
            try:
                return next(csv.reader([text + "\n"], delimiter=mark, skipinitialspace=True))
            except csv.Error:  # a field past the csv module's size limit
                return ["\n"]
        if self.delimiter == " ":
            return line.split()
        return line.split(self.delimiter) if self.delimiter else [line]

    def split_to_width(self, line: str, width: int) -> list[str]:
        """As `split`, but where blanks separate cells, a name or a time may hold one too."""
        cells = self.split(line)
        if self.delimiter == " " and len(cells) > width and '"' not in line:
            aligned = re.split(r"\s{2,}", line.strip())
            return aligned if len(aligned) == width else _TIME_OR_WORD.findall(line)
        return cells

    def split_across(self, lines: Sequence[str], start: int, width: int) -> tuple[list[str], int]:
        """The cells of a row that leaves a quote open, and its lines: 0 if more must come first.

        A stray quote takes one line, as no later quote ends both its cell and a whole row.
        """
        for end in range(start + 1, start + _MAX_ROW_LINES):
            if end == len(lines):
                return ["\n"], 0
            if closing := _UP_TO_CLOSING_QUOTE.match(lines[end]):
                if lines[end][closing.end() :][:1] not in self.delimiter and self.delimiter != " ":
                    break
                cells = self.split("\n".join(lines[start : end + 1]))
                if not cells[-1].endswith("\n"):
                    fits = not width or fits_width(cells, width)
                    return (cells, end + 1 - start) if fits else (["\n"], 1)
        return ["\n"], 1


def fits_width(row: Sequence[str], width: int) -> bool:
    return len(row) >= width and not any(cell.strip() for cell in row[width:])


def name_the_clock(cells: list[str]) -> list[str]:
    """A line of words that starts with a clock time, with that time replaced by a name."""
    is_stamped = cells[2:] and re.fullmatch(r"\d\d:\d\d:\d\d", cells[0])
    if not is_stamped or any(kind_of(cell) != "text" for cell in cells[1:]):
        return cells
    return ["time", "AM/PM" if cells[1] in HALF_DAYS else cells[1], *cells[2:]]


def kind_of(cell: str) -> str:
    if is_missing(cell):
        return "missing"
    if parse_number(cell) is not None:
        return "number"
    return "time" if time_shape(cell) else "text"


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a time. "No" and "T" are as likely to be names."""
    return kind_of(cell) in ("number", "time") and cell.strip().lower() not in TRUTH


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest number of cells among the rows that hold values, later ones counting more."""
    votes: Counter[int] = Counter()
    for place, row in enumerate(rows):
        weight = 1000 if any(map(is_value, row[:_CELLS_COMPARED])) else 1
        votes[len(row)] += (len(rows) + 4 * place) * weight
    return votes.most_common(1)[0][0]


def find_delimiter(lines: Sequence[str], name: str) -> str:
    """The delimiter that gives a header as wide as the rows and, after that, the most values."""
    content = [line for line in lines if is_content(line)]
    if declared := SEPARATOR_LINE.fullmatch(content[0].strip(" ")):
        return declared[1]
    for mark in _DELIMITERS + " " * all(set(_DELIMITERS).isdisjoint(x) for x in content[-3:]):
        widths = sorted(len(Dialect(mark).split(line)) for line in content[-3:])
        check_column_count(widths[len(widths) // 2], name)  # before any work on each cell
    merits = {delimiter: _merit(content, delimiter) for delimiter in _DELIMITERS}
    best = max(merits, key=merits.__getitem__)
    has_header, values = merits[best]
    compared = content[-_LINES_COMPARED:]
    # "14 03 2025" alone on a line is three readings.
    alone = [x for x in compared if is_value(x) and not (time_shape(x) and _DIGITS.fullmatch(x))]
    if 2 * len(alone) >= len(compared):
        # "12,5" under one name is a decimal comma, and under two names or none is two cells.
        one_name = not has_header and not is_value(content[0])
        if best != "," or not values or one_name:
            return ""
    if not has_header and _merit(content, " ")[1] > 2 * values:
        return " "
    if values:
        return best
    return max(_DELIMITERS, key=content[0].count) if set(content[0]) & set(_DELIMITERS) else ""


def _merit(lines: Sequence[str], delimiter: str) -> tuple[bool, int]:
    """Whether a line of names fits the rows, and how many values the rows hold."""
    rows = [Dialect(delimiter).split(line) for line in lines]
    width = usual_width(rows[-_LINES_COMPARED:])
    usual = [row[:_CELLS_COMPARED] for row in rows if len(row) == width > 1]
    if delimiter == " ":
        # Pieces of "1, 2, 3" or "1 ; 2" are no evidence for blanks.
        usual = [row for row in usual if not any(cell[-1:] in ",;|" for cell in row)]
    values = sum(sum(map(is_value, row)) for row in usual[-_LINES_COMPARED:])
    return values > 0 and any(not any(map(is_value, row)) for row in usual), values
