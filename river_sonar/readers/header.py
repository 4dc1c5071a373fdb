"""Finding the header among the opening lines of a delimited file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .dialect import (
    SEPARATOR_LINE,
    Dialect,
    find_delimiter,
    fits_width,
    is_value,
    name_the_clock,
    usual_width,
)
from .errors import InputError, check_column_count, excerpt
from .lines import is_comment, is_content
from .names import distinct_names, words
from .names_line import Rows, choose_names_line, is_units, lines_under
from .options import ReadOptions

_END_OF_PREAMBLE = re.compile(r"\W*(end.of.(the.)?header|\[data\])\W*", re.IGNORECASE)
_REMARKS = words("comment comments note notes remark remarks")


class Header(NamedTuple):
    dialect: Dialect
    body_start: int
    warnings: list[str]


def find_header(lines: Sequence[str], options: ReadOptions, name: str) -> Header:
    tab = "\t" if options.input_format == "tsv" else None
    ends = [index for index, line in enumerate(lines) if _END_OF_PREAMBLE.fullmatch(line[:80])]
    start = options.header_line - 1 if options.header_line else max(ends, default=-1) + 1
    if not any(map(is_content, lines[start:])):
        raise InputError(f"{name} has no rows from line {start + 1} on. Check --header-line.")
    dialect = Dialect(options.delimiter or tab or find_delimiter(lines[start:], name))
    rows = _split_rows(lines, dialect, start)
    if not rows:
        raise InputError(f"{name} has no rows. Check that the export finished.")
    width = usual_width(list(rows.values()))
    check_column_count(width, name)
    for index, row in rows.items():
        if len(row) > width and dialect.delimiter == " ":
            rows[index] = dialect.split_to_width(lines[index], width)
    place: int | None = None
    for index, row in rows.items():
        if not any(map(is_value, row[1:])):
            rows[index] = name_the_clock(row)
        if len(row) == width + 1 and row[-1].strip().lower() in _REMARKS and not dialect.optional:
            dialect.optional = 1  # rows have this column only if there is something to say
    width += dialect.optional
    rows = {i: row + [""] * dialect.optional * (len(row) == width - 1) for i, row in rows.items()}
    if options.header_line:
        place = start
    elif not options.no_header:
        place = choose_names_line(rows, width)
        if place is None:
            place = _commented_header(lines, dialect, rows, width)
        if place is None:
            place = _header_of_other_width(rows, width, dialect, name)
        if place is None and _ends_in_header(rows):
            raise InputError(
                f"{name} has a header but no rows. Check the export, or pass --header-line."
            )
    if place is None:
        dialect.names, dialect.has_header = distinct_names([""] * width), False
        warning = (
            "No header was found, so the columns are named column_1, column_2 and so on. "
            "Pass --header-line N if there is one, or --no-header to confirm."
        )
        return Header(dialect, min(rows), [] if options.no_header else [warning])

    cells = rows.get(place) or _uncomment(lines[place], dialect, width)
    dialect.commented = place not in rows
    body = [row for index, row in rows.items() if index > place]
    dialect.names = distinct_names(_fit_to_rows(cells, body, width))
    check_column_count(len(dialect.names), name)
    under = lines_under(rows, place, width)
    around = [index for index in range(place) if is_content(lines[index])] + under
    around = [index for index in around if index in rows or index < start]
    dialect.trimmings = [lines[index] for index in around]
    warnings = []
    if around and not options.header_line:
        skipped = ", ".join(str(index + 1) for index in around[:8]) + ", ..." * (len(around) > 8)
        warnings.append(
            f"Names come from line {place + 1}. Skipped as titles or units: line {skipped}. "
            "Pass --header-line N if the names are elsewhere."
        )
    if dialect.delimiter == "" and any("," in row[0] for row in body) and not options.decimal:
        warnings.append(
            "There is one name, so commas are read as part of the numbers. "
            "Pass --decimal to confirm, or --delimiter , if they separate columns."
        )
    # A quoted name may run over several lines.
    end = max([place, *under])
    return Header(dialect, end + 1 + sum(cell.count("\n") for cell in rows.get(end, [])), warnings)


def _split_rows(lines: Sequence[str], dialect: Dialect, index: int) -> Rows:
    rows: Rows = {}
    while index < len(lines):
        line, span = lines[index], 1
        if is_content(line) and not SEPARATOR_LINE.fullmatch(line.strip(" ")):
            cells = dialect.split(line)
            if cells[-1].endswith("\n"):
                joined, span = dialect.split_across(lines, index, 0)
                cells = joined if span > 1 else [cell.replace("\n", "") for cell in cells]
            if any(cell.strip() for cell in cells):
                rows[index] = cells
        index += span or 1
    return rows


def _ends_in_header(rows: Rows) -> bool:
    """A logger's first line may hold a serial number, with only names and units after it."""
    later = list(rows.values())[1:]
    return len(later) > 1 and not any(is_value(cell) for row in later for cell in row)


def _uncomment(line: str, dialect: Dialect, width: int) -> list[str]:
    cells = dialect.split(re.sub(r"^(#+|//) *", "", line))
    return cells if cells and (cells[0] or len(cells) != width) else ["#", *cells[1:]]


def _commented_header(lines: Sequence[str], dialect: Dialect, rows: Rows, width: int) -> int | None:
    """NumPy and many loggers write the names as a comment."""
    first = next((i for i, row in rows.items() if not lines[i].startswith("#")), min(rows))
    for index in reversed(range(first)):
        if is_comment(lines[index]) and not lines[index].startswith("`"):
            cells = _uncomment(lines[index], dialect, width)
            if len(cells) == width and not any(map(is_value, cells)) and not is_units(cells):
                return index
    return None


def _header_of_other_width(rows: Rows, width: int, dialect: Dialect, name: str) -> int | None:
    """A line of names just above the rows, with more or fewer cells than they have."""
    above = []
    for index, row in rows.items():
        if any(map(is_value, row)):
            break
        if sum(bool(cell.strip()) for cell in row) > 1:
            above.append(index)
    if not above:
        return None
    place = max(above, key=lambda index: (not is_units(rows[index]), index))
    count = len(rows[place])
    body = [row for index, row in rows.items() if index > place and len(row) == width]
    if count < width and (
        2 * sum(fits_width(row, count) for row in body) > len(body)
        or _has_row_names(count, body)
        or (body and len(dialect.split_to_width(" ".join(body[0]), count)) == count > 1)
    ):
        return place
    if any(len(row) == count for index, row in rows.items() if index > place):
        return place
    if dialect.delimiter == " ":
        return None  # a title has as many words as it likes
    raise InputError(
        f"{name}, line {place + 1}: {count} names, starting with {excerpt(rows[place][0])}, but "
        f"the rows have {width} fields. If numbers hold commas, save the file with semicolons or "
        "quotes. Otherwise pass --delimiter, --header-line or --no-header."
    )


def _has_row_names(count: int, body: Sequence[Sequence[str]]) -> bool:
    """R writes a name for every column but the first, which numbers the rows."""
    firsts = [row[0] for row in body if len(row) == count + 1 and row[0].isdigit()]
    numbers = [int(first[:18]) for first in firsts if first.isascii()]
    return len(numbers) == len(body) > 1 and numbers == list(range(1, len(body) + 1))


def _fit_to_rows(cells: list[str], body: Sequence[Sequence[str]], width: int) -> list[str]:
    if _has_row_names(len(cells), body):
        return ["", *cells]
    # A delimiter at the end of each line makes no column.
    count = len(cells)
    while count > 1 and not cells[count - 1].strip():
        if any(len(row) == width >= count and row[count - 1].strip() for row in body):
            break
        count -= 1
    return cells[:count]
