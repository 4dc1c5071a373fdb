"""Deciding from the opening rows what each column is."""

import difflib
import itertools
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from . import units
from .errors import InputError, excerpt
from .jsonl import LIST_CELL
from .labels import choose_normal_number
from .lookalikes import judge_numbers, label_column, names_a_label
from .names import fold, name_words, original_name, words
from .numerals import TRUTH, decimal_mark, is_missing, parse_number
from .options import ReadOptions
from .plan import Column, Plan
from .results import Block
from .time_column import choose_time, time_format_of
from .times import TimeFormat

_SENSOR_WORDS = words("sensor tag metric field variable parameter channel signal measurement name")
_DEVICE_WORDS = words("device machine host station node asset unit pump meter id")
_VALUE_WORDS = words("value val reading measurement result")

Sample = dict[str, list[str]]


def decide(
    blocks: Sequence[Block],
    options: ReadOptions,
    name: str,
    declared_text: Collection[str] = (),
    open_ended: bool = False,
) -> Plan:
    """`open_ended` says that any row may bring new columns, as in JSON."""
    sample = _gather(blocks)
    lines = [line for block in blocks for line in block.lines.tolist()]
    plan = Plan()
    options = _match_names(options, sample, name, plan.warnings if open_ended else None)
    given = _given_roles(options)
    for column, cells in sample.items():
        if column not in given and options.missing:
            cells[:] = ["" if _is_code(cell, options.missing) else cell for cell in cells]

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
    plan.decimal = options.decimal or _shown_decimal(sum((marks[c] for c in numeric), Counter()))

    for column, cells in sample.items():
        original = original_name(column)
        if column in plan.time:
            decided = Column("time")
        elif column in given:
            decided = given[column]
        elif column in formats:
            decided = Column("left out", "another time")
        elif column not in options.use and original != column and sample.get(original) == cells:
            decided = Column("left out", f"a copy of {excerpt(original)}")
        elif column in declared_text and column not in options.use and not names_a_label(column):
            decided = Column("left out", "text")
        else:
            decimal = options.decimal or _shown_decimal(marks[column]) or plan.decimal
            decided = judge_column(column, cells, decimal, column in options.use, sample)
            if decided.role == "reading" and not decimal:
                _check_decimal(decided, column, cells, lines, name)
        plan.columns[column] = decided

    plan.keys, plan.label = list(options.keys), options.label
    if plan.label:
        plan.normal_label, doubt = choose_normal_number(plan.label, sample.get(plan.label, []))
        plan.warnings += [doubt] if doubt else []
    plan.warnings += _mixed_sensors(plan, sample)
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
    if not forced and not _holds_numbers(filled):
        if names_a_label(name):
            return label_column(name)
        example = next((cell for cell in filled if not parse_number(cell)), filled[0]).strip()
        why = "lists" if example == LIST_CELL else f"text, such as {excerpt(example)}"
        return Column("left out", why)
    numbers = [number for cell in filled if (number := parse_number(cell, decimal or "."))]
    unit = units.common_unit(unit for _, unit in numbers)
    if not forced and not unit:
        values = [value for value, _ in numbers if math.isfinite(value)]
        if values and (lookalike := judge_numbers(name, values, others)):
            return lookalike
    plain = decimal != "," and not unit and 2 * sum(map(_is_float, filled)) > len(filled)
    return Column("reading", decimal=decimal, unit=unit, plain=plain)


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


def _is_float(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _is_code(cell: str, codes: Collection[str]) -> bool:
    number = parse_number(cell)
    return cell.strip() in codes or (number is not None and number in map(parse_number, codes))


def _gather(blocks: Sequence[Block]) -> Sample:
    sample: Sample = {name: [] for block in blocks for name in block.cells}
    for block, (name, cells) in itertools.product(blocks, sample.items()):
        cells += block.cells.get(name) or [""] * len(block.lines)
    return sample


def _match_names(
    options: ReadOptions, names: Collection[str], where: str, warnings: list[str] | None
) -> ReadOptions:
    """The options with each column spelt as in the input.

    Given `warnings`, a field that may yet appear draws a warning in place of an error.
    """

    def match(flag: str, wanted: str) -> str:
        found = [wanted] if wanted in names else [n for n in names if fold(n) == fold(wanted)]
        if found:
            return found[0]
        message = f"{where} has no column {excerpt(wanted)}"
        if warnings is not None and flag in ("--ignore", "--use"):
            warnings.append(f"{message} in its opening rows. {flag} applies if it appears later.")
            return wanted
        close = difflib.get_close_matches(wanted, names, 1)
        listed = ", ".join(map(excerpt, itertools.islice(names, 20))) + ", ..." * (len(names) > 20)
        hint = f" Did you mean {excerpt(close[0])}?" if close else ""
        raise InputError(f"{message} for {flag}.{hint} Its columns are {listed}.")

    time = options.time
    if time and time not in names:
        # A date and a clock column go by both their names, as the layout shows them.
        time = next((n for n in names if time.removeprefix(f"{n} ") in names), time)
    return replace(
        options,
        time=time and match("--time", time),
        label=options.label and match("--label", options.label),
        keys=[match("--key", key) for key in options.keys],
        ignore=[match("--ignore", column) for column in options.ignore],
        use=[match("--use", column) for column in options.use],
    )


def _given_roles(options: ReadOptions) -> dict[str, Column]:
    claims = [
        ("--time", [options.time], Column("time")),
        ("--label", [options.label], Column("label")),
        ("--key", options.keys, Column("key")),
        ("--ignore", options.ignore, Column("left out", "named by --ignore")),
        ("--use", options.use, Column("reading")),
    ]
    flags: dict[str, str] = {}
    roles = {}
    for flag, names, column in claims:
        for name in filter(None, names):
            if flags.setdefault(name, flag) != flag:
                raise InputError(
                    f"Column {excerpt(name)} is named by both {flags[name]} and {flag}. Pass one."
                )
            if flag != "--use":
                roles[name] = replace(column)
    return roles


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
    if plan.time:
        plan.time_format = formats[plan.time[0]]
    if plan.time_format.guessed:
        example = next(cell for cell in sample[plan.time[0]] if not is_missing(cell))
        first = "day" if plan.time_format.order == "dmy" else "month"
        plan.warnings.append(
            f"{excerpt(example.strip())} in column {excerpt(plan.time[0])} could have the day or "
            f"the month first, and is read {first} first. Pass --date-order dmy or mdy."
        )


def _shown_decimal(marks: Mapping[str, int]) -> str:
    return "," if marks[","] > marks["."] else "." if marks["."] else ""


def _check_decimal(
    column: Column, name: str, cells: Sequence[str], lines: Sequence[int], where: str
) -> None:
    """Nothing in the file shows the decimal mark: stop if a number depends on it."""
    for cell, line in zip(cells, lines, strict=True):
        if decimal_mark(cell) == ",?":
            text = cell.strip()
            raise InputError(
                f"{where}, line {line}: {excerpt(text)} in column {excerpt(name)} could be "
                f"{text.replace(',', '.')} or {text.replace(',', '')}. "
                "Pass --decimal , or --decimal ."
            )
    # 980 beside 1.020 may be a thousands point; 1.020 beside 0.980 or 1.000 need not be.
    doubtful = [cell.strip() for cell in cells if decimal_mark(cell) == ".?"]
    if doubtful and any(cell.strip().isdigit() and len(cell.strip()) == 3 for cell in cells):
        column.warning = (
            f"{excerpt(doubtful[0])} in column {excerpt(name)} is read with a decimal point. "
            "If the point separates thousands, pass --decimal ,"
        )


def _mixed_sensors(plan: Plan, sample: Sample) -> list[str]:
    """A warning if a column of names seems to say which sensor or device each row is from."""
    readings = plan.named("reading")
    one_value = len(readings) == 1 and _VALUE_WORDS.intersection(name_words(readings[0]))
    times = list(zip(*(sample[name] for name in plan.time + plan.keys), strict=True))
    times_repeat = bool(plan.time) and len(set(times)) <= 0.6 * len(times)
    suspects = []
    for name, column in plan.columns.items():
        if column.role != "left out" or not column.why.startswith(("text", "looks like an id")):
            continue
        cells, parts = sample[name], set(name_words(name))
        count = len(set(cells) - {""})
        tells_apart = times_repeat and len(set(zip(times, cells, strict=True))) == len(cells)
        names_sensors = bool(one_value and parts & _SENSOR_WORDS and not plan.keys)
        names_devices = bool(parts and parts <= _DEVICE_WORDS | _SENSOR_WORDS and not plan.keys)
        repeats = 1 < count <= len(cells) / 2
        # An export sorted by sensor opens with one name only.
        if (repeats and (tells_apart or names_devices)) or (names_sensors and count):
            suspects.append((repeats, names_sensors, name))
    if not suspects:
        return []
    name = max(suspects, key=lambda suspect: suspect[:2])[2]
    return [
        f"Column {excerpt(name)} seems to say which sensor or device each row is from, and one "
        f"model would mix them. Pass --key {excerpt(name)} for a model each, or export a column "
        "for each sensor."
    ]
