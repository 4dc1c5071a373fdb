"""Deciding from the opening rows what each column is."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from . import units
from .clock import TimeFormat
from .decimals import check_unshown_decimal, shown_decimal
from .dialect import HALF_DAYS, Dialect
from .errors import excerpt
from .given import given_roles, match_names, set_categories
from .hints import code_bounds, mixed_sensors
from .labels import choose_normal_number
from .lookalikes import (
    is_hexadecimal,
    judge_numbers,
    judge_type,
    label_column,
    names_a_label,
    text_column,
)
from .names import original_name
from .numerals import TRUTH, code_values, decimal_mark, is_missing, parse_column, parse_number
from .options import ReadOptions
from .plan import Column, Plan
from .results import Block
from .time_column import choose_time, time_format_of

Sample = dict[str, list[str]]
_BARE = re.compile(r" *[-+]?[\d.]+([eE][-+]?\d+)? *")


def decide(
    blocks: Sequence[Block],
    options: ReadOptions,
    name: str,
    dialect: Dialect | None,
    open_ended: bool,
) -> Plan:
    """`open_ended` says that any row may bring new columns, as in JSON."""
    sample = _gather(blocks)
    lines = [line for block in blocks for line in block.lines.tolist()]
    types = dialect.types if dialect else {}
    semicolons = dialect is not None and dialect.delimiter == ";"
    plan = Plan()
    options = match_names(options, sample, name, plan.warnings if open_ended else None)
    given = given_roles(options)
    for column, cells in sample.items():
        if column not in given and options.missing:
            coded = np.isin(parse_column(cells)[0], code_values(options.missing, "."))
            pairs = zip(cells, coded, strict=True)
            cells[:] = ["" if code or c.strip() in options.missing else c for c, code in pairs]

    formats = {
        column: written
        for column, cells in sample.items()
        if (column == options.time or (column not in given and column not in options.use))
        and (written := time_format_of(column, cells, options))
    }
    _plan_time(plan, formats, sample, options, name)
    candidates = [column for column in sample if column not in given and column not in formats]
    marks = {column: Counter(map(decimal_mark, sample[column])) for column in candidates}
    numeric = [column for column in candidates if _holds_numbers(sample[column])]
    plan.decimal = options.decimal or shown_decimal(sum((marks[c] for c in numeric), Counter()))

    for column, cells in sample.items():
        original = original_name(column)
        if column in plan.time:
            decided = Column("time")
        elif column in given:
            decided = given[column]
        elif column in formats:
            decided = Column("left out", "another time")
        elif (
            column not in options.use
            and original != column
            and _is_copy(cells, sample.get(original))
        ):
            decided = Column("left out", f"a copy of {excerpt(original)}")
        elif column not in options.use and (typed := judge_type(column, types.get(column), cells)):
            decided = typed
        else:
            decimal = options.decimal or shown_decimal(marks[column]) or plan.decimal
            decided = judge_column(column, cells, decimal, column in options.use, sample)
            if decided.role == "reading" and not decimal:
                decided.warning = check_unshown_decimal(column, cells, lines, name, semicolons)
        plan.columns[column] = decided

    set_categories(plan, options, name, open_ended)
    plan.keys, plan.label = list(options.keys), options.label
    if plan.label:
        plan.normal_label, doubt = choose_normal_number(plan.label, sample.get(plan.label, []))
        plan.warnings += [doubt] if doubt else []
    plan.warnings += mixed_sensors(plan, sample)
    return plan


def judge_column(
    name: str, cells: Sequence[str], decimal: str, forced: bool, others: Collection[str]
) -> Column:
    """A reading, or why not. Also judges a column that joins late, from its first number."""
    filled = [cell for cell in cells if not is_missing(cell)]
    if not filled:
        if forced:
            return Column("reading", decimal=decimal)
        return Column("waiting", "empty so far; it joins in when numbers arrive", decimal=decimal)
    if not forced and (is_hexadecimal(filled) or not _holds_numbers(filled)):
        if names_a_label(name):
            return label_column(name)
        example = next((cell for cell in filled if not parse_number(cell)), filled[0]).strip()
        why = "lists" if example[0] + example[-1] == "[]" else f"text, such as {excerpt(example)}"
        return text_column(name, filled, why)
    numbers = [number for cell in filled if (number := parse_number(cell, decimal or "."))]
    unit = units.common_unit(unit for _, unit in numbers)
    values = [value for value, own in numbers if math.isfinite(value) and own in (unit, "")]
    if values and not (forced or unit) and (lookalike := judge_numbers(name, values, others)):
        return lookalike
    bare = sum(_BARE.fullmatch(cell) is not None for cell in filled)
    plain = decimal != "," and not unit and 2 * bare > len(filled)
    return Column("reading", decimal=decimal, unit=unit, plain=plain, bounds=code_bounds(values))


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
    pairs = [
        (parse_number(a), parse_number(b)) for a, b in zip(cells, original, strict=True) if a != b
    ]
    gaps = [
        pair for pair in pairs if not all(number and math.isfinite(number[0]) for number in pair)
    ]
    return len(gaps) <= len(cells) / 10 and all(a == b for a, b in pairs if (a, b) not in gaps)


def _gather(blocks: Sequence[Block]) -> Sample:
    sample: Sample = {name: [] for block in blocks for name in block.cells}
    for block, (name, cells) in itertools.product(blocks, sample.items()):
        cells += block.cells.get(name) or [""] * len(block.lines)
    return sample


def _plan_time(
    plan: Plan, formats: Mapping[str, TimeFormat], sample: Sample, options: ReadOptions, where: str
) -> None:
    if options.time and options.time not in formats:
        plan.time = [options.time]
        plan.warnings.append(
            f"Column {excerpt(options.time)} of {where} does not open with dates or times that "
            "can be read, so it is only passed through. Check --time."
        )
        return
    plan.time = choose_time(formats, sample, options.time)
    for before, name in itertools.pairwise(sample):
        if [before] == plan.time[-1:] and {c.strip().upper() for c in sample[name]} & {*HALF_DAYS}:
            plan.time.append(name)
            break
    if plan.time:
        plan.time_format = formats[plan.time[0]]
    if plan.time_format.guessed:
        example = next(cell for cell in sample[plan.time[0]] if not is_missing(cell))
        first = "day" if plan.time_format.order == "dmy" else "month"
        plan.warnings.append(
            f"{excerpt(example.strip())} in column {excerpt(plan.time[0])} could have the day or "
            f"the month first, and is read {first} first. Pass --date-order dmy or mdy."
        )
