"""Columns that come after the opening rows, or have their first number only then."""

from collections.abc import Sequence

from ..errors import MAX_LATE_READINGS, InputError, check_column_count, excerpt
from ..names import fold
from ..notices import Notices
from ..numerals import code_values, decimal_mark, is_missing, parse_number
from ..options import ReadOptions
from ..results import Block
from .date_parts import date_parts_warning, find_date_parts
from .decide import judge_column
from .lookalikes import judge_type
from .plan import IGNORED, Column, ColumnPlan
from .time_column import time_format_of

# An empty column that gets this many words before any number is text.
_WORDS_TO_BE_TEXT = 20


def admit_late_columns(
    block: Block, plan: ColumnPlan, options: ReadOptions, notices: Notices
) -> None:
    """Add the block's new columns to the plan, and judge those that get their first number."""
    columns = plan.columns
    for name, cells in block.cells.items():
        if name not in columns:
            check_column_count(len(columns) + 1, notices.name)
            ignored = fold(name) in map(fold, options.ignore)
            known = Column("left out", IGNORED) if ignored else None
            known = known or judge_type(name, block.types.get(name), ())
            columns[name] = known or judge_column(name, (), plan.decimal, False, ())
        if columns[name].role != "waiting" or all(map(is_missing, set(cells))):
            continue
        if (row := _judge_first_number(name, cells, plan, options)) is None:
            continue
        line = block.lines[row]
        if columns[name].role == "reading":
            notices.n_joined += 1
            if notices.n_joined > MAX_LATE_READINGS:
                raise InputError(
                    f"{notices.name}, line {line}: more than {MAX_LATE_READINGS:,} readings joined "
                    "late, which is the limit. If names hold ids or times, move those to a field "
                    "for --key."
                )
            notices.about_line("joined", line, f"column {excerpt(name)} joins the readings.")
            block.cells[name] = [""] * row + list(cells[row:])
        elif columns[name].warning:
            notices.about_line("left out", line, columns[name].warning)


def _judge_first_number(
    name: str, cells: Sequence[str], plan: ColumnPlan, options: ReadOptions
) -> int | None:
    """The row that settles what a waiting column is, if there is one."""
    columns, forced = plan.columns, options.forces(name)
    codes = code_values(options.missing, plan.decimal)
    for row, cell in enumerate(cells):
        number = parse_number(cell)
        if is_missing(cell) or cell.strip() in options.missing or (number and number[0] in codes):
            continue
        if number is None:
            columns[name].words_seen += 1
            if forced or columns[name].words_seen < _WORDS_TO_BE_TEXT:
                continue
        shown = decimal_mark(cell)
        decimal = options.decimal or (shown if shown in (".", ",") else plan.decimal)
        if number and not forced and time_format_of(name, [cell], options):
            columns[name] = Column("left out", "another time")
        elif not forced and find_date_parts({name: [cell]}):
            warning = date_parts_warning([name], bool(plan.time))
            columns[name] = Column("left out", "part of a date", warning)
        else:
            columns[name] = judge_column(name, [cell], decimal, forced, columns)
        return row
    return None
