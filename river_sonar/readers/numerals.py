"""Cells to numbers, however people spell them."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np

from ..arrays import FloatArray
from . import units
from .names import words

MISSING = words(
    "nan -nan +nan nan(ind) -nan(ind) na n/a n.a. n.a n/d nd n.d. <na> nat null (null) <null> "
    "none nil <nil> \\n undefined missing unknown (empty) (blank) - -- --- – — ? . "
    "#n/a #na #nv #div/0! #value! #ref! #num! #name? #null! #wert! 1.#qnan -1.#qnan 1.#ind -1.#ind "
    "bad err error invalid offline unavailable nodata"
) | {"", "no data", "not available", "bad input", "i/o timeout", "comm fail"}
TRUTH = dict.fromkeys(words("true t yes on wahr vrai"), 1.0)
TRUTH |= dict.fromkeys(words("false f no off falsch faux"), 0.0)
_INFINITE = re.compile(r"([-+]?)(?:inf|infinity|∞|1\.#inf0*)")
_NUMBER = re.compile(
    r"(?P<sign>[-+]?)(?:(?P<currency>[$€£¥]) ?(?P<late_sign>-?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,]|[ '’](?=[0-9]{3}))*)(?:[eEdD](?P<exponent>[-+]?[0-9]+))?"
    r"(?: ?(?P<unit>(?:[^\W\d_]|[%‰°$€£¥])(?:[\w/°%·^⁄]| (?=[CF]$)){0,11})|(?P<last_sign>-))?"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([., '’])(?:\d{2,3}\1)*\d{3}")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_ADDRESS = re.compile(r"\d{1,3}(\.\d{1,3}){3}")


class Exact(str):
    """The text of a number from a typed format, where a point is always a decimal point."""

    __slots__ = ()


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING or not cell.strip().strip("#")


def parse_number(cell: str, decimal: str = ".") -> tuple[float, str] | None:
    """A cell's value and unit, or None if it holds no number.

    `decimal` settles only what could be read both ways, such as 1,234. When it is empty, 1.234
    is a fraction and 1,234 is refused.
    """
    if decimal != "," or isinstance(cell, Exact):
        try:
            if "_" not in cell:
                return float(cell), ""
        except ValueError:
            pass
    text = _tidy(cell)
    match = _NUMBER.fullmatch(text)
    if match is None:
        if (lower := text.lower()) in TRUTH:
            return TRUTH[lower], ""
        infinite = _INFINITE.fullmatch(lower)
        return (float(infinite[1] + "inf"), "") if infinite else None
    digits = _plain_digits(match["digits"], decimal)
    if digits is None or text.startswith("0x"):
        return None
    sign = "-" if "-" in (match["sign"], match["late_sign"], match["last_sign"]) else ""
    value = float(f"{sign}{digits}e{match['exponent'] or 0}")
    return value, match["unit"] or match["currency"] or ""


def decimal_mark(cell: str) -> str:
    """What a cell shows the decimal mark to be: ".", "," or "" (nothing).

    A cell that could be read both ways gives ".?" or ",?".
    """
    match = None if isinstance(cell, Exact) else _NUMBER.fullmatch(_tidy(cell))
    if match is None:
        return ""
    digits = match["digits"]
    marks = [character for character in digits if character in ".,"]
    if not marks or _plain_digits(digits, ".") is None:
        return ""
    if _AMBIGUOUS.fullmatch(digits):
        return "." if match["exponent"] and marks == ["."] else marks[0] + "?"
    if marks.count(marks[-1]) > 1:
        return "," if marks[-1] == "." else "."
    return marks[-1]


def parse_column(
    cells: Sequence[str], decimal: str = ".", unit: str = "", missing: Collection[str] = ()
) -> tuple[FloatArray, list[int]]:
    """The cells as numbers in `unit`, and the places of those neither numbers nor missing."""
    values: list[float] = []
    unreadable: list[int] = []
    # float would take the wrong point for the decimal one, and 1_5 for 15.
    remaining = iter(cells)
    if decimal == "," or "_" in "".join(cells):
        wrong = re.compile("[_.]" if decimal == "," else "[_,]").search
        remaining = iter(["" if wrong(cell) else cell.replace(",", ".") for cell in cells])
    seen: dict[tuple[str, type], float | None] = {}
    while True:
        # float runs in C over each stretch of plain cells, and extend keeps what it has done.
        try:
            values.extend(map(float, remaining))
            return np.array(values, dtype=np.float64), unreadable
        except ValueError:
            cell = cells[len(values)]
        if (key := (cell, type(cell))) not in seen:
            seen[key] = _in_unit(cell, decimal, unit, missing)
        if (value := seen[key]) is None:
            unreadable.append(len(values))
        values.append(math.nan if value is None else value)


def code_values(codes: Collection[str], decimal: str) -> list[float]:
    """The numbers among codes for no reading, also as single precision stores them."""
    values = [number[0] for code in codes if (number := parse_number(code, decimal or "."))]
    return values + [float(np.float32(value)) for value in values if abs(value) < 3.40283e38]


def _in_unit(cell: str, decimal: str, unit: str, missing: Collection[str]) -> float | None:
    if is_missing(cell) or cell.strip() in missing:
        return math.nan
    number = parse_number(cell, decimal)
    ratio = number and units.ratio(number[1], unit)
    return number[0] * ratio[0] / ratio[1] if number and ratio else None


def _tidy(cell: str) -> str:
    text = cell.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if text.startswith("(") and text.endswith(")"):  # an accountant's negative
        return "-" + text[1:-1]
    if text.startswith('="'):  # the two ways in which spreadsheets keep a number as text
        return text[2:].removesuffix('"')
    return text.removeprefix("'")


def _plain_digits(digits: str, decimal: str) -> str | None:
    """Digits with no thousands separators and a decimal point, or None if they make no sense."""
    if digits.isdigit():
        return digits
    if _AMBIGUOUS.fullmatch(digits):
        mark = digits[-4]
        if mark == (decimal or "."):
            return digits.replace(mark, ".")
        return digits.replace(mark, "") if decimal else None
    place = max(digits.rfind("."), digits.rfind(","))
    whole, fraction = digits, ""
    if place >= 0 and digits.count(digits[place]) == 1:
        whole, fraction = digits[:place], digits[place + 1 :]
    if whole and not whole.isdigit():
        if not _GROUPED.fullmatch(whole) or _ADDRESS.fullmatch(digits):
            return None
        whole = re.sub(r"\D", "", whole)
    return f"{whole}.{re.sub('[ ’]', '', fraction)}" if "'" not in fraction else None
