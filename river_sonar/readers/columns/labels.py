"""Label cells to "anomalous or not"."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...arrays import Flags
from ..errors import excerpt
from ..names import words
from ..numerals import is_missing, parse_number

_NORMAL = words(
    "benign normal ok good healthy nominal inlier background legitimate clean negative pass n"
)
_ANOMALOUS = words("malicious anomaly anomalous abnormal attack outlier fault faulty bad error y")


def choose_normal_number(name: str, cells: Sequence[str]) -> tuple[float, list[str]]:
    """The number that marks a normal row, and a warning if the labels are open to doubt."""
    meanings = Counter(_meaning(cell) for cell in cells)
    del meanings[None]
    if meanings[-1.0] and not meanings[0.0]:
        # Both signs are in use for "normal", and normal rows are the many.
        normal = 1.0 if meanings[1.0] > meanings[-1.0] else -1.0
        return normal, [
            f"In label column {excerpt(name)}, {normal:g} is the commoner of 1 and -1 and is taken "
            "for normal. If that is wrong, write the labels as 0 (normal) and 1."
        ]
    if meanings and not meanings.keys() & {0.0, 1.0, "normal", "anomalous"}:
        example = next(cell for cell in cells if _meaning(cell) is not None)
        return 0.0, [
            f"Label column {excerpt(name)} opens with values such as {excerpt(example)}. All but "
            "0, false, normal, benign and ok count as anomalous. Check --label."
        ]
    return 0.0, []


def parse_labels(cells: Sequence[str], normal_number: float) -> tuple[Flags, Flags]:
    """Which rows are anomalous, and which have a label at all."""
    normal = ("normal", 0.0, normal_number)
    meanings = {cell: _meaning(cell) for cell in set(cells)}
    codes = {cell: -1 if said is None else said not in normal for cell, said in meanings.items()}
    coded = np.fromiter(map(codes.__getitem__, cells), np.int8, len(cells))
    return coded == 1, coded >= 0


def _meaning(cell: str) -> float | str | None:
    word = cell.strip(" .'\t").lower()
    if word in _NORMAL or word == "none":
        return "normal"
    if word in _ANOMALOUS:
        return "anomalous"
    if is_missing(cell):
        return None
    number = parse_number(cell)
    # Sets of attacks name each kind, so any other word is an anomaly.
    return "other" if number is None or math.isnan(number[0]) else number[0]
