"""Deciding from the opening rows what each column is."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from .. import units
from ..errors import InputError, excerpt
from ..formats.dialect import Dialect
from ..names import original_name
from ..numerals import TRUTH, code_values, decimal_mark, is_missing, parse_column, parse_number
from ..options import ReadOptions
from ..results import Block
from . import lookalikes
from .codes import opening_codes
from .date_parts import date_parts_warning, find_date_parts, find_parts_of_the_time, join_date_parts
from .hints import mixed_sensors
from .labels import choose_normal_number
from .plan import IGNORED, Column, ColumnPlan
from .time_column import plan_time, time_format_of

_BARE = re.compile(r" *[-+]?[\d.]+([eE][-+]?\d+)? *")


def decide(
    blocks: list[Block], options: ReadOptions, where: str, dialect: Dialect | None
) -> ColumnPlan:
    sample: dict[str, list[str]] = {name: [] for block in blocks for name in block.cells}
    for block, (name, cells) in itertools.product(blocks, sample.items()):
        cells += block.cells.get(name) or [""] * len(block.lines)
    lines = [line for block in blocks for line in block.lines.tolist()]
    plan = ColumnPlan()
    options = options.matched(sample, where, plan.warnings if blocks[0].open_ended else None)
    plan.keys, plan.label = list(options.keys), options.label
    given = {name: Column("left out", IGNORED) for name in options.ignore}
    given |= {name: Column("key") for name in plan.keys} | {plan.label or "": Column("label")}
    given |= {name: Column("category") for name in options.categories}
    free = {name: cells for name, cells in sample.items() if name not in given}
    for cells in free.values() if options.missing else ():
        coded = np.isin(parse_column(cells)[0], code_values(options.missing, "."))
        pairs = zip(cells, coded, strict=True)
        cells[:] = ["" if code or c.strip() in options.missing else c for c, code in pairs]
    parts = find_date_parts(
        {n: free[n] for n in free if n != options.time and not options.forces(n)}
    )
    # 20250314 is a time by itself, where its name says so.
    parts = [
        n for n in parts if not ((f := time_format_of(n, free[n], options)) and f.kind == "text")
    ]
    given |= plan_time(plan, {n: free[n] for n in free if n not in parts}, options)
    join_date_parts(plan, parts, free)
    parts = [name for name in parts if name not in plan.time]
    given |= {name: Column("time") for name in plan.time}
    given |= {name: Column("left out", "part of a date") for name in parts}
    marks = {n: Counter(map(decimal_mark, cells)) for n, cells in free.items() if n not in given}
    numeric = (marks[name] for name in marks if _holds_numbers(sample[name]))
    plan.decimal = options.decimal or _shown_decimal(sum(numeric, Counter()))

    for name, cells in sample.items():
        original, forced, column = original_name(name), options.forces(name), given.get(name)
        if not (column or forced) and original != name and _is_copy(cells, sample.get(original)):
            column = Column("left out", f"a copy of {excerpt(original)}")
        if not (column or forced):
            column = lookalikes.judge_type(name, blocks[0].types.get(name), cells)
        if not column:
            decimal = options.decimal or _shown_decimal(marks[name]) or plan.decimal
            column = judge_column(name, cells, decimal, forced, sample)
            if column.role == "reading" and not decimal:
                semicolons = dialect is not None and dialect.delimiter == ";"
                column.warning = _doubt_decimal(name, cells, lines, where, semicolons)
        plan.columns[name] = column
    plan.set_categories(options.categories)
    for name, is_sure in find_parts_of_the_time(plan, sample).items():
        if is_sure and not options.forces(name):
            parts.append(name)
            plan.columns[name] = Column("left out", "part of a date")
        elif not options.forces(name):
            plan.columns[name].warning = (
                f"Column {excerpt(name)} is taken as a reading. Pass --use to confirm, or --ignore "
                "if it holds the milliseconds of the time."
            )
    if parts:
        n_times = len(set(zip(*(sample[name] for name in plan.time), strict=True)))
        plan.warnings.append(date_parts_warning(parts, has_time=2 * n_times > len(lines)))
    if plan.label:
        plan.normal_label, doubts = choose_normal_number(plan.label, sample[plan.label])
        plan.warnings += doubts
    plan.warnings += mixed_sensors(plan, sample)
    return plan


def judge_column(
    name: str, cells: Sequence[str], decimal: str, forced: bool, others: Collection[str]
) -> Column:
    """A reading, or why not. Also judges a column that joins late, from its first number."""
    filled = [cell for cell in cells if not is_missing(cell)]
    if not (filled or forced):
        return Column("waiting", "empty so far; it joins in when numbers arrive", decimal=decimal)
    if not forced and (lookalikes.is_hexadecimal(filled) or not _holds_numbers(filled)):
        return lookalikes.judge_text(name, filled)
    numbers = [number for cell in filled if (number := parse_number(cell, decimal or "."))]
    unit = units.common_unit(unit for _, unit in numbers)
    values = [value for value, own in numbers if math.isfinite(value) and own in (unit, "")]
    if values and not (forced or unit) and (why := lookalikes.judge_numbers(name, values, others)):
        return why
    bare = sum(_BARE.fullmatch(cell) is not None for cell in filled)
    plain = decimal != "," and not unit and 2 * bare > len(filled)
    bounds, codes = opening_codes(values)
    return Column("reading", decimal=decimal, unit=unit, plain=plain, bounds=bounds, codes=codes)


def _holds_numbers(cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in cells if not is_missing(cell)]
    truths = sum(cell.lower() in TRUTH for cell in filled)
    numbers = {cell: parse_number(cell) for cell in filled if cell.lower() not in TRUTH}
    unit = units.common_unit(number[1] for cell in filled if (number := numbers.get(cell)))
    readable = {cell for cell, n in numbers.items() if n and units.ratio(n[1], unit)}
    count = sum(cell in readable for cell in filled)
    # A sensor may open with a status word or two, such as "warming up", for most of the rows.
    few_words = len(readable) >= 5 and len(numbers) - len(readable) <= 2
    return 2 * count > len(filled) or few_words or count + truths > 0.9 * len(filled)


def _is_copy(cells: Sequence[str], original: Sequence[str] | None) -> bool:
    """Whether a column repeats its namesake. Two that are merely both constant may yet part."""
    if original is None or len(set(cells)) < 2:
        return False
    ours, theirs = parse_column(cells)[0], parse_column(original)[0]
    gaps = ~(np.isfinite(ours) & np.isfinite(theirs))
    unlike = gaps & [a != b for a, b in zip(cells, original, strict=True)]
    return bool(unlike.mean() <= 0.1 and (ours == theirs)[~gaps].all())


def _shown_decimal(marks: Counter[str]) -> str:
    """The mark that most cells show, from a count of `decimal_mark`; empty if none does."""
    return "," if marks[","] > marks["."] else "." if marks["."] else ""


def _doubt_decimal(
    name: str, cells: Sequence[str], lines: Sequence[int], where: str, semicolons: bool
) -> str:
    """For a file that never shows its decimal mark: stop, or warn, if a number depends on it."""
    cells = [cell.strip() for cell in cells]
    for cell, line in zip(cells, lines, strict=True):
        if decimal_mark(cell) == ",?":
            raise InputError(
                f"{where}, line {line}: {excerpt(cell)} in column {excerpt(name)} could be "
                f"{cell.replace(',', '.')} or {cell.replace(',', '')}. "
                "Pass --decimal , or --decimal ."
            )
    # Three decimals are too common to doubt, except with semicolons, or as 1.020 beside 980.
    doubtful = [cell for cell in cells if decimal_mark(cell) == ".?"]
    if not doubtful or not (semicolons or any(c.isdigit() and len(c) == 3 for c in cells)):
        return ""
    return (
        f"{excerpt(doubtful[0])} in column {excerpt(name)} is read with a decimal point. "
        "Pass --decimal . to confirm, or --decimal , if the point separates thousands."
    )
