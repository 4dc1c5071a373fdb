"""Whether 1,234 and 1.234 are fractions or thousands."""

from collections import Counter
from collections.abc import Sequence

from .errors import InputError, excerpt
from .numerals import decimal_mark


def shown_decimal(marks: Counter[str]) -> str:
    """The mark that most cells show, from a count of `decimal_mark`; empty if none does."""
    return "," if marks[","] > marks["."] else "." if marks["."] else ""


def check_unshown_decimal(
    name: str, cells: Sequence[str], lines: Sequence[int], where: str, semicolons: bool
) -> str:
    """For a file that never shows its decimal mark: stop, or warn, if a number depends on it."""
    for cell, line in zip(cells, lines, strict=True):
        if decimal_mark(cell) == ",?":
            text = cell.strip()
            raise InputError(
                f"{where}, line {line}: {excerpt(text)} in column {excerpt(name)} could be "
                f"{text.replace(',', '.')} or {text.replace(',', '')}. "
                "Pass --decimal , or --decimal ."
            )
    # Three decimals are too common to doubt, except with semicolons, or as 1.020 beside 980.
    doubtful = [cell.strip() for cell in cells if decimal_mark(cell) == ".?"]
    hundreds = any(cell.strip().isdigit() and len(cell.strip()) == 3 for cell in cells)
    if not doubtful or not (semicolons or hundreds):
        return ""
    return (
        f"{excerpt(doubtful[0])} in column {excerpt(name)} is read with a decimal point. "
        "Pass --decimal . to confirm, or --decimal , if the point separates thousands."
    )
