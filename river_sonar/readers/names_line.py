"""Telling a line of names from titles, units and rows of values."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from .dialect import fits_width, is_value, kind_of
from .names import TIME_WORDS, fold, name_words
from .numerals import is_missing
from .units import looks_like_unit

_COLUMNS_COMPARED = 200
_MAX_LINES_UNDER_HEADER = 4
# After this many rows of values in a run, the table has begun.
_RUN_OF_ROWS = 3

Rows = dict[int, list[str]]  # cells, by the index of their line


def repeats_header(cells: Sequence[str], known: Collection[str]) -> bool:
    """Whether a line is a header again, perhaps changed, given the folded names known so far."""
    filled = [cell for cell in cells if cell.strip()]
    new = [cell for cell in filled if fold(cell) not in known]
    if len(new) == len(filled) or len(filled) < min(2, len(known)):
        return False
    if all(map(is_value, filled)):  # numbered columns: only the very same line will do
        return not new and len(filled) == len(set(filled)) == len(known) and _is_numbering(filled)
    return not any(is_value(cell) or is_missing(cell) for cell in new) and len(set(new)) == len(new)


def choose_names_line(rows: Rows, width: int) -> int | None:
    """Of the lines that have words where the table has values, the one most like names."""
    fitting = {index: row for index, row in rows.items() if fits_width(row, width)}
    later = _later_rows(rows, width)
    usual = _value_columns(later)
    first = min(rows)
    if first in fitting and _is_numbering(rows[first]) and rows[first] not in later:
        return first
    if not usual:
        return min(fitting, default=None)

    ranks: dict[int, tuple[bool, bool, int, bool, int]] = {}
    run, rows_began = 0, False
    for index, row in fitting.items():
        filled = [cell.strip() for cell in row if cell.strip()]
        compared = {column: row[column] for column in usual if not is_missing(row[column])}
        named = [column for column, cell in compared.items() if _is_name(cell, row)]
        values = len(compared) - len(named)
        run = run + 1 if not named and 2 * values > len(usual) else 0
        if run == _RUN_OF_ROWS:
            break
        rows_began = rows_began or bool(run and ranks)
        names_a_time = any(usual[column] == "time" for column in named)
        if not (len(named) > values or names_a_time) or 2 * len(filled) < width:
            continue
        has_time_word = any(
            TIME_WORDS.intersection(name_words(cell)) and cell != "TS"  # Campbell's unit
            for cell in filled
        )
        # Words among the rows, or beside a device that later rows name too, are a bad row.
        if ranks and not has_time_word and (rows_began or _shares_text(row, later)):
            continue
        # Between equals: two-column tables have settings above the names, others units below.
        nearness = index if width <= 2 else -index
        is_names = has_time_word or not is_units(row)
        ranks[index] = (not values, is_names, len(set(filled)), has_time_word, nearness)
    if not ranks:
        return None
    best = max(ranks, key=ranks.__getitem__)
    # A log that rotated within the opening lines has an earlier header, with rows under it.
    known = {fold(cell) for cell in rows[best] if cell.strip()}
    for index, row in rows.items():
        if index < best and repeats_header(row, known) and _values_between(rows, index, best):
            return index
    return best


def lines_under(rows: Rows, place: int, width: int) -> list[int]:
    """Units, types and rules drawn between the header and the first row."""
    later = _later_rows(rows, width)
    usual = _value_columns(later)
    known = {fold(cell) for cell in rows.get(place, [])}
    under = []
    for index in [index for index in rows if index > place][:_MAX_LINES_UNDER_HEADER]:
        row = rows[index]
        is_rule = all(re.fullmatch(r"[-=:+ ]*", cell) for cell in row)
        cells = [row[column].strip() for column in usual if column < len(row)]
        # A unit of "1" among real units is not a reading.
        has_values = any(is_value(c) for c in cells if not (c == "1" and is_units(row)))
        has_words = any(kind_of(cell) == "text" for cell in cells)
        fits = fits_width(row, width) or is_units(row)
        if not is_rule and (has_values or not has_words or not fits or _shares_text(row, later)):
            break
        if not repeats_header(row, known):
            under.append(index)
    return under


def is_units(row: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in row if cell.strip()]
    return 2 * sum(map(looks_like_unit, filled)) > len(filled)


def _later_rows(rows: Rows, width: int) -> list[list[str]]:
    """The second half of the lines as wide as the table, which is clear of any header."""
    fitting = [row for row in rows.values() if fits_width(row, width)]
    return [row[:width] for row in fitting[len(fitting) // 2 :]]


def _value_columns(rows: Sequence[Sequence[str]]) -> dict[int, str]:
    """The places of the columns of values, each with its kind: "time" or "number"."""
    usual = {}
    for place, cells in zip(range(_COLUMNS_COMPARED), zip(*rows, strict=True), strict=False):
        kinds = Counter(map(kind_of, cells))
        if kinds["number"] + kinds["time"] > kinds["text"]:
            usual[place] = "time" if kinds["time"] > kinds["number"] else "number"
    return usual


def _shares_text(row: Sequence[str], later: Sequence[Sequence[str]]) -> bool:
    return any(
        cell == other and kind_of(cell) == "text"
        for below in later
        if below != row
        for cell, other in zip(row, below, strict=False)
    )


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


def _is_numbering(row: Sequence[str]) -> bool:
    """pandas names columns 0, 1, 2 when it is given no names."""
    filled = [cell for cell in row if cell]
    return len(filled) >= 3 and filled == [str(number) for number in range(len(filled))]
