"""Telling the line of names from titles, units and rows, among a file's opening lines."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from ..errors import InputError, check_column_count, excerpt
from ..names import TIME_WORDS, distinct_names, fold, name_words, words
from ..numerals import is_missing, parse_number
from ..options import ReadOptions
from ..units import is_units
from . import dialect as dialects
from .dialect import Dialect, fits_width, is_value, kind_of
from .lines import is_comment, is_content

_END_OF_PREAMBLE = re.compile(r"\W*(end.of.(the.)?header|\[data\])\W*", re.IGNORECASE)
_REMARKS = words("comment comments note notes remark remarks")
_MARKED = re.compile(r"(#|//)[^\W\d]")
_COLUMNS_COMPARED = 200
_MAX_LINES_UNDER_HEADER = 4
_RUN_OF_ROWS = 3  # after this many rows of values, the table has begun


def find_header(
    lines: Sequence[str], options: ReadOptions, name: str
) -> tuple[Dialect, int, list[str]]:
    """The dialect, the number of lines above the rows, and warnings."""
    ends = [index for index, line in enumerate(lines) if _END_OF_PREAMBLE.fullmatch(line[:80])]
    start = options.header_line - 1 if options.header_line else max(ends, default=-1) + 1
    if not any(map(is_content, lines[start:])):
        raise InputError(f"{name} has no rows from line {start + 1} on. Check --header-line.")
    delimiter = options.delimiter or "\t" * (options.input_format == "tsv")
    dialect = Dialect(delimiter or dialects.find_delimiter(lines[start:], name))
    opening = _Opening(lines, dialect, start, name)
    rows, place = opening.rows, start if options.header_line else None
    if place is None and not options.no_header:
        place = opening.names_line()
    if place is None:
        dialect.names, dialect.has_header = distinct_names([""] * opening.width), False
        warning = (
            "No header was found, so the columns are named column_1, column_2 and so on. "
            "Pass --header-line N if there is one, or --no-header to confirm."
        )
        return dialect, min(rows), [] if options.no_header else [warning]
    dialect.names, dialect.commented = opening.names_at(place), place not in rows
    dialect.stamped = dialect.names[0] == "time" and lines[place][:1].isdigit()
    check_column_count(len(dialect.names), name)
    under = opening.lines_under(place)
    around = [index for index in rows if index < place] + under
    dialect.trimmings = [*filter(is_content, lines[:place]), *(lines[index] for index in under)]
    warnings = []
    if around and not options.header_line:
        skipped = ", ".join(str(index + 1) for index in around[:8]) + ", ..." * (len(around) > 8)
        warnings.append(
            f"Names come from line {place + 1}. Skipped as titles or units: line {skipped}. "
            "Pass --header-line N if the names are elsewhere."
        )
    if not (dialect.delimiter or options.decimal) and any("," in x for x in lines[place + 1 :]):
        warnings.append(
            "There is one name, so commas are read as part of the numbers. "
            "Pass --decimal to confirm, or --delimiter , if they separate columns."
        )
    end = max([place, *under])  # a quoted name may run over several lines
    return dialect, end + 1 + "".join(rows.get(end, [])).count("\n"), warnings


def repeats_header(cells: Sequence[str], known: Collection[str]) -> bool:
    """Whether a line is a header again, perhaps changed, given the folded names known so far."""
    filled = [cell for cell in cells if cell.strip()]
    new = [cell for cell in filled if fold(cell) not in known]
    if len(new) == len(filled) or len(filled) < min(2, len(known)) or all(map(is_value, filled)):
        return False
    return not any(is_value(cell) or is_missing(cell) for cell in new) and len(set(new)) == len(new)


def _is_time_name(cell: str) -> bool:
    return cell != "TS" and not TIME_WORDS.isdisjoint(name_words(cell))  # Campbell's unit


def _used_width(row: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def _split_rows(lines: Sequence[str], dialect: Dialect, index: int) -> dict[int, list[str]]:
    """The cells of each line from `index` on that has any, by the index of the line."""
    rows = {}
    while index < len(lines):
        cells, span = dialect.split(lines[index]), 1
        if is_content(lines[index]) and not dialects.SEPARATOR_LINE.fullmatch(lines[index]):
            if cells[-1].endswith("\n"):
                joined, span = dialect.split_across(lines, index, 0)
                cells = joined if span > 1 else [cell.replace("\n", "") for cell in cells]
            if "".join(cells).strip():
                rows[index] = cells
        index += span or 1
    return rows


def _even_out(
    rows: dict[int, list[str]], width: int, lines: Sequence[str], dialect: Dialect
) -> None:
    """Bring the lines that belong to the table to one width."""
    # "#rate,100" is a setting, unless the rows are as wide and also start with text.
    has_keys = kind_of(rows[max(rows)][0]) == "text"
    for index in [i for i in rows if _MARKED.match(lines[i]) and not is_missing(rows[i][0])]:
        if len(rows) > 1 and not (has_keys and fits_width(rows[index], width)):
            del rows[index]
    # A last column of remarks is left off where there is nothing to say.
    extra = [row[-1].strip().lower() for row in rows.values() if len(row) == width + 1]
    dialect.optional = int(dialect.delimiter != " " and not _REMARKS.isdisjoint(extra[:1]))
    # A delimiter may end each row and not the header.
    used = max((_used_width(row) for row in rows.values() if len(row) == width), default=width)
    for index, row in rows.items():
        if dialect.delimiter == " " and "\n" not in "".join(row):
            rows[index] = dialects.name_the_clock(dialect.split_to_width(lines[index], width))
        elif len(row) == width or (used <= len(row) < width and not any(map(is_value, row))):
            row += [""] * (width + dialect.optional - len(row))


class _Opening:
    """The opening lines as cells.

    `_fitting` rows are as wide as the table. The second half of those, `_later`, is clear of any
    header, and so shows which columns hold values.
    """

    def __init__(self, lines: Sequence[str], dialect: Dialect, start: int, name: str) -> None:
        self._lines, self._dialect, self._name = lines, dialect, name
        if not (rows := _split_rows(lines, dialect, start)):
            raise InputError(f"{name} has no rows. Check that the export finished.")
        check_column_count(width := dialects.usual_width(list(rows.values())), name)
        _even_out(rows, width, lines, dialect)
        self.rows, self.width = rows, width + dialect.optional
        self._fitting = {index: row for index, row in rows.items() if fits_width(row, self.width)}
        self._later = [r[: self.width] for r in self._fitting.values()][len(self._fitting) // 2 :]
        self._usual = {}  # the places of the columns of values, each with its commonest kind
        for place, column in enumerate([*zip(*self._later, strict=True)][:_COLUMNS_COMPARED]):
            kinds = Counter(map(kind_of, column))
            if kinds["number"] + kinds["time"] > kinds["text"]:
                self._usual[place] = "time" if kinds["time"] > kinds["number"] else "number"

    def names_line(self) -> int | None:
        for find in (self._most_like_names, self._commented, self._of_other_width):
            if (place := find()) is not None:
                return place
        # A logger's first line may hold a serial number, with only names and units after it.
        rest = list(self.rows.values())[1:]
        if len(rest) > 1 and not any(is_value(cell) for row in rest for cell in row):
            raise InputError(f"{self._name} has a header but no rows. Check the export.")
        return None

    def names_at(self, place: int) -> list[str]:
        cells = list(self.rows.get(place) or self._uncommented(place))
        body = [row for index, row in self._fitting.items() if index > place]
        if self._has_row_names(place):
            cells.insert(0, "")
        # A delimiter at the end of each line makes no column.
        while cells[1:] and all(fits_width(row, len(cells) - 1) for row in [cells, *body]):
            cells.pop()
        return distinct_names(cells)

    def lines_under(self, place: int) -> list[int]:
        """Units, types and rules drawn between the header and the first row."""
        known, under = {fold(cell) for cell in self.rows.get(place, [])}, []
        for index in [index for index in self.rows if index > place][:_MAX_LINES_UNDER_HEADER]:
            row = self.rows[index]
            cells = [row[column].strip() for column in self._usual if column < len(row)]
            # A unit of "1" among real units is not a reading.
            has_values = any(is_value(c) for c in cells if not (c == "1" and is_units(row)))
            is_words = "text" in map(kind_of, cells) and not (has_values or self._shares_text(row))
            fits = index in self._fitting or is_units(row)
            if not (is_words and fits) and not re.fullmatch(r"[-=:+ ]*", "".join(row)):
                break
            under += [] if repeats_header(row, known) else [index]
        return under

    def _most_like_names(self) -> int | None:
        """Of the lines that have words where the table has values.

        The best has no value, is no line of units, has the most names, and names a time.
        """
        usual, first = self._usual, min(self._fitting, default=None)
        numbers = [cell for cell in self._fitting.get(first or 0, []) if cell]
        is_numbering = numbers[2:] and numbers == [*map(str, range(len(numbers)))]  # by pandas
        if not usual or (is_numbering and self.rows[min(self.rows)] not in self._later):
            return first
        ranks: dict[int, tuple[bool, bool, int, bool, int]] = {}
        run, rows_began = 0, False
        for index, row in self._fitting.items():
            filled = [cell.strip() for cell in row if cell.strip()]
            # "T" and "No" are names only in a line that has no values.
            is_words = not any(map(is_value, row)) and "text" in map(kind_of, row)
            compared = [column for column in usual if not is_missing(row[column])]
            named = [c for c in compared if is_words or self._is_name(row[c], c)]
            values = len(compared) - len(named)
            run = run + 1 if not named and 2 * values > len(usual) else 0
            if run == _RUN_OF_ROWS:
                break
            rows_began = rows_began or bool(run and ranks)
            # Other names may be numbers, as wavelengths and quantiles are.
            is_telling = any(usual[c] == "time" or _is_time_name(row[c]) for c in named)
            is_telling |= index == first and len(named) > 1 and len({*filled}) == len(filled)
            if not (len(named) > values or is_telling) or 2 * len(filled) < self.width:
                continue
            timed = any(map(_is_time_name, filled))
            # Words among the rows, or beside a device that later rows name too, are a bad row.
            if timed or not ranks or not (rows_began or self._shares_text(row)):
                # Between equals: two columns have settings above their names, more units below.
                near = index if self.width <= 2 else -index
                ranks[index] = (not values, timed or not is_units(row), len({*filled}), timed, near)
        return self._before_rotation(max(ranks, key=ranks.__getitem__)) if ranks else None

    def _before_rotation(self, best: int) -> int:
        """A log that rotated within the opening lines has an earlier header, with rows under it."""
        known = {fold(cell) for cell in self.rows[best] if cell.strip()}
        above = [(index, row) for index, row in self.rows.items() if index < best]
        last = {len(row): index for index, row in above if 2 * sum(map(is_value, row)) > len(row)}
        earlier = (
            i for i, row in above if i < last.get(len(row), 0) and repeats_header(row, known)
        )
        return next(earlier, best)

    def _is_name(self, cell: str, column: int) -> bool:
        """A word is, and so is "95%" or "5min" above bare numbers."""
        if (number := parse_number(cell)) is None or not number[1]:
            return kind_of(cell) == "text"
        return not any((below := parse_number(row[column])) and below[1] for row in self._later)

    def _commented(self) -> int | None:
        """NumPy and many loggers write the names as a comment."""
        for index in reversed(range(min(self.rows))):
            if is_comment(self._lines[index]) and not self._lines[index].startswith("`"):
                cells = self._uncommented(index)
                if len(cells) == self.width and not (any(map(is_value, cells)) or is_units(cells)):
                    return index
        return None

    def _uncommented(self, index: int) -> list[str]:
        cells = self._dialect.split(re.sub(r"^(#+|//) *", "", self._lines[index]))
        return cells if cells and (cells[0] or len(cells) != self.width) else ["#", *cells[1:]]

    def _of_other_width(self) -> int | None:
        """A line of names just above the rows, with more or fewer cells than they have."""
        rows, dialect = self.rows, self._dialect
        starts = (index for index, row in self._fitting.items() if any(map(is_value, row)))
        first = next(starts, len(self._lines))
        above = [i for i, row in rows.items() if i < first and sum(map(bool, row)) > 1]
        above = [index for index in above if not any(map(is_value, rows[index]))]
        if not above:
            return None
        place = max(above, key=lambda index: (not is_units(rows[index]), index))
        count = len(rows[place])
        body = [dialect.split_to_width(self._lines[i], count) for i in rows if i > place]
        fitting = sum(fits_width(row, count) for row in body)
        if count in map(len, body) or 2 * fitting > len(body) or self._has_row_names(place):
            return place
        if dialect.delimiter == " ":
            return None  # a title has as many words as it likes
        raise InputError(
            f"{self._name}, line {place + 1}: {count} names, starting with "
            f"{excerpt(rows[place][0])}, but the rows have {self.width} fields. If numbers hold "
            "commas, save the file with semicolons or quotes. Otherwise pass --delimiter, "
            "--header-line or --no-header."
        )

    def _has_row_names(self, place: int) -> bool:
        """R writes a name for every column but the first, which numbers the rows."""
        firsts = [row[0] for index, row in self._fitting.items() if index > place]
        is_short = len(self.rows.get(place, [])) == self.width - 1 and len(firsts) > 1
        return is_short and firsts == [*map(str, range(1, len(firsts) + 1))]

    def _shares_text(self, row: Sequence[str]) -> bool:
        pairs = (zip(row, below, strict=False) for below in self._later if below != row)
        return any(a == b and kind_of(a) == "text" for cells in pairs for a, b in cells)
