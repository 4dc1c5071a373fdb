"""Finding the header among the opening lines of a delimited file."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from .dialect import SEPARATOR_LINE, Dialect, find_delimiter, is_value, kind_of, usual_width
from .errors import InputError, check_column_count, excerpt
from .lines import is_comment, is_content
from .names import TIME_WORDS, distinct_names, fold, name_words
from .numerals import is_missing
from .options import ReadOptions
from .units import looks_like_unit

_COLUMNS_COMPARED = 200
_MAX_LINES_UNDER_HEADER = 4
# After this many rows of values in a run, the table has begun.
_RUN_OF_ROWS = 3

Rows = dict[int, list[str]]  # cells, by the index of their line


class Header(NamedTuple):
    dialect: Dialect
    body_start: int
    warnings: list[str]


def repeats_header(cells: Sequence[str], known: Collection[str]) -> bool:
    """Whether a line is a header again, perhaps changed, given the folded names known so far."""
    filled = [cell for cell in cells if cell.strip()]
    new = [cell for cell in filled if fold(cell) not in known]
    if len(new) == len(filled) or len(filled) < min(2, len(known)):
        return False
    if all(map(is_value, filled)):  # numbered columns: only the very same line will do
        return not new and len(filled) == len(set(filled)) == len(known) and _is_numbering(filled)
    return not any(is_value(cell) or is_missing(cell) for cell in new) and len(set(new)) == len(new)


def find_header(lines: Sequence[str], options: ReadOptions, name: str) -> Header:
    tab = "\t" if options.input_format == "tsv" else None
    start = (options.header_line or 1) - 1
    if not any(map(is_content, lines[start:])):
        raise InputError(f"{name} has no rows from line {start + 1} on. Check --header-line.")
    dialect = Dialect(options.delimiter or tab or find_delimiter(lines[start:]))
    rows = _split_rows(lines, dialect)
    if not rows:
        raise InputError(f"{name} has no rows. Check that the export finished.")
    width = usual_width(list(rows.values()))
    check_column_count(width, name)
    place: int | None = None
    if options.header_line:
        place = start
    elif not options.no_header:
        place = _choose_line(rows, width)
        if place is None:
            place = _commented_header(lines, dialect, min(rows), width)
        if place is None:
            place = _header_of_other_width(rows, width, dialect, name)
    if place is None:
        dialect.names, dialect.has_header = distinct_names([""] * width), False
        warning = (
            "No header was found, so the columns are named column_1, column_2 and so on. "
            "Pass --header-line N if there is one, or --no-header to confirm."
        )
        return Header(dialect, min(rows), [] if options.no_header else [warning])

    cells = rows.get(place) or _uncomment(lines[place], dialect, width)
    body = [row for index, row in rows.items() if index > place]
    dialect.names = distinct_names(_fit_to_rows(cells, body, width))
    check_column_count(len(dialect.names), name)
    under = _lines_under(rows, place)
    around = [index for index in rows if index < place] + under
    dialect.trimmings = [lines[index] for index in around]
    warnings = []
    if around and not options.header_line:
        skipped = ", ".join(str(index + 1) for index in around[:8]) + ", ..." * (len(around) > 8)
        warnings.append(
            f"Names come from line {place + 1}. Skipped as titles or units: line {skipped}. "
            "Pass --header-line N if the names are elsewhere."
        )
    # A quoted name may run over several lines.
    end = max([place, *under])
    return Header(dialect, end + 1 + sum(cell.count("\n") for cell in rows.get(end, [])), warnings)


def _split_rows(lines: Sequence[str], dialect: Dialect) -> Rows:
    rows: Rows = {}
    resume_at = 0
    for index, line in enumerate(lines):
        if index < resume_at or not is_content(line) or SEPARATOR_LINE.fullmatch(line.strip(" ")):
            continue
        cells = dialect.split(line)
        if cells[-1].endswith("\n"):
            for end in range(index + 2, min(index + 20, len(lines)) + 1):
                joined = dialect.split("\n".join(lines[index:end]))
                if not joined[-1].endswith("\n"):
                    if not any(is_value(piece) for piece in dialect.split(lines[index + 1])[1:]):
                        cells, resume_at = joined, end
                    break
            else:
                cells[-1] = cells[-1].replace("\n", "")
        if any(cell.strip() for cell in cells):
            rows[index] = cells
    return rows


def _choose_line(rows: Rows, width: int) -> int | None:
    """Of the lines that have words where the table has values, the one most like names."""
    fitting = {index: row for index, row in rows.items() if _fits(row, width)}
    later = [row for row in fitting.values() if len(row) >= width][len(fitting) // 2 :]
    usual = {}
    for column in range(min(width, _COLUMNS_COMPARED)):
        kinds = Counter(kind_of(row[column]) for row in later)
        if kinds["number"] + kinds["time"] > kinds["text"]:
            usual[column] = "time" if kinds["time"] > kinds["number"] else "number"
    first = min(rows)
    if first in fitting and _is_numbering(rows[first]) and rows[first] not in later:
        return first
    if not usual:
        return min(fitting, default=None)

    ranks: dict[int, tuple[bool, bool, int, bool, int]] = {}
    run = 0
    for index, row in fitting.items():
        filled = [cell.strip() for cell in row if cell.strip()]
        compared = {column: row[column] for column in usual if not is_missing(row[column])}
        named = [column for column, cell in compared.items() if _is_name(cell, row)]
        values = len(compared) - len(named)
        names_a_time = any(usual[column] == "time" for column in named)
        run = run + 1 if not named and 2 * values > len(usual) else 0
        if run == _RUN_OF_ROWS:
            break
        if (len(named) > values or names_a_time) and 2 * len(filled) >= width:
            has_time_word = any(
                TIME_WORDS.intersection(name_words(cell)) and cell != "TS"  # Campbell's unit
                for cell in filled
            )
            is_names = has_time_word or not _is_units(row)
            # Words that come after a row of values are a broken row, unless they are clearly names.
            if not (ranks and _values_between(fitting, max(ranks), index) and not has_time_word):
                ranks[index] = (not values, is_names, len(set(filled)), has_time_word, index)
    if not ranks:
        return None
    best = max(ranks, key=ranks.__getitem__)
    # A log that rotated within the opening lines has an earlier header, with rows under it.
    known = {fold(cell) for cell in rows[best] if cell.strip()}
    for index, row in rows.items():
        if index < best and repeats_header(row, known) and _values_between(rows, index, best):
            return index
    return best


def _is_name(cell: str, row: Sequence[str]) -> bool:
    if is_value(cell):
        return False
    # "T" and "No" are names only in a line that has no values.
    return kind_of(cell) == "text" or (
        not any(map(is_value, row)) and any(kind_of(other) == "text" for other in row)
    )


def _values_between(rows: Rows, above: int, below: int) -> bool:
    """Whether a row that is mostly values lies between two lines."""
    return any(
        len(row) == len(rows[above]) and 2 * sum(map(is_value, row)) > len(row)
        for index, row in rows.items()
        if above < index < below
    )


def _fits(row: Sequence[str], width: int) -> bool:
    return len(row) >= width and not any(cell.strip() for cell in row[width:])


def _is_numbering(row: Sequence[str]) -> bool:
    """pandas names columns 0, 1, 2 when it is given no names."""
    filled = [cell for cell in row if cell]
    return len(filled) >= 3 and filled == [str(number) for number in range(len(filled))]


def _is_units(row: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in row if cell.strip()]
    return 2 * sum(map(looks_like_unit, filled)) > len(filled)


def _uncomment(line: str, dialect: Dialect, width: int) -> list[str]:
    cells = dialect.split(re.sub(r"^(#+|//) *", "", line))
    return cells if cells and (cells[0] or len(cells) != width) else ["#", *cells[1:]]


def _commented_header(lines: Sequence[str], dialect: Dialect, first: int, width: int) -> int | None:
    """NumPy and many loggers write the names as a comment."""
    for index in reversed(range(first)):
        if is_comment(lines[index]) and not lines[index].startswith("`"):
            cells = _uncomment(lines[index], dialect, width)
            if len(cells) == width and not any(map(is_value, cells)) and not _is_units(cells):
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
    place = max(above, key=lambda index: (not _is_units(rows[index]), index))
    count = len(rows[place])
    body = [row for index, row in rows.items() if index > place and len(row) == width]
    if count < width and (
        2 * sum(_fits(row, count) for row in body) > len(body)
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


def _lines_under(rows: Rows, place: int) -> list[int]:
    """Units, types and rules drawn between the header and the first row."""
    under = []
    following = [(index, row) for index, row in rows.items() if index > place]
    known = {fold(cell) for cell in rows.get(place, [])}
    for index, row in following[:_MAX_LINES_UNDER_HEADER]:
        kinds = Counter(kind_of(cell) for cell in row if not looks_like_unit(cell.strip() or "-"))
        is_rule = all(re.fullmatch(r"[-=:+ ]*", cell) for cell in row)
        has_words = kinds["text"] or (_is_units(row) and not all(map(is_missing, row)))
        # A unit of "1" among real units is not a reading.
        has_values = kinds["time"] or kinds["number"] > (row.count("1") if _is_units(row) else 0)
        if not is_rule and (has_values or not has_words or _has_gaps_only(row)):
            break
        if not repeats_header(row, known):
            under.append(index)
    # In a table with no values at all, nothing sets such lines apart.
    return under if any(any(map(is_value, row)) for _, row in following) else []


def _has_gaps_only(row: Sequence[str]) -> bool:
    """A row such as "pump 1,NaN,NaN" has no values, yet is data."""
    return any(cell.strip().lower() in ("nan", "na", "n/a", "null") for cell in row)
