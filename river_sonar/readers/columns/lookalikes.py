"""Columns that are not readings: text, labels, ports, codes, identifiers and row counters."""

import re
import shlex
from collections.abc import Collection, Sequence

import numpy as np

from ..errors import excerpt
from ..names import name_words, words
from ..numerals import parse_number
from .plan import Column

DEVICE_WORDS = words("device machine unit station node sensor asset channel host site meter pump")
_LABEL_WORDS = words("label labels")
# These name a label only if the values agree: a "target" may be a set point.
_FLAG_WORDS = words("anomaly anomalous attack outlier malicious changepoint class target truth")
_PORT_WORDS = words("port sport dport dsport srcport dstport spt dpt")
_ID_WORDS = words("id uid uuid guid pid serial sn identifier imei")
_CODE_WORDS = words("protocol proto service code status flags type qtype qclass rcode opcode vlan")
_NUMBER_WORDS = words("no nr num number")
_INDEX_NAMES = words("index idx row rownum record recno seq sequence line sample step table")
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")
_MOST_CODES = 12
_ROWS_TO_TELL_A_COUNTER = 10  # fewer may count up by chance


def judge_text(name: str, cells: Sequence[str]) -> Column:
    if _names_a_label(name):
        return _suspect(name, "a label", "--label to evaluate against it, ")
    example = min(cells, key=lambda cell: bool(parse_number(cell)), default="").strip()
    if example.startswith("[") and example.endswith("]"):
        return Column("left out", "lists")
    few = 1 < len(set(cells)) <= min(_MOST_CODES, len(cells) / 4)
    is_code = few or not _CODE_WORDS.isdisjoint(name_words(name)[-1:])
    advice = f"; --category {shlex.quote(name)} would watch it" * is_code
    return Column("left out", f"text, such as {excerpt(example)}{advice}" if example else "text")


def judge_type(name: str, declared: str | None, cells: Sequence[str]) -> Column | None:
    """Why a column of one of Zeek's types is no reading, or None if it may be one."""
    if declared in (None, "interval", "count", "int", "double", "bool"):
        return None
    if declared == "port":
        return _suspect(name, "a port")
    return Column("left out", "another time") if declared == "time" else judge_text(name, cells)


def is_hexadecimal(cells: Sequence[str]) -> bool:
    """00, 13 and 1b are codes, where 72F and 73F have a unit and 1e5 an exponent."""
    lettered = [cell for cell in cells if not re.fullmatch(r"\d+([eE]\d+)?", cell)]
    has_unit = len({cell[-1] for cell in lettered}) == 1 and len(lettered) > 0.9 * len(cells)
    is_hex = all(re.fullmatch(r"[a-fA-F]*\d[\da-fA-F]*|[a-fA-F]{2}", cell) for cell in cells)
    return is_hex and not has_unit and len(lettered) > (len(set(map(len, cells))) > 1)


def judge_numbers(name: str, values: Sequence[float], others: Collection[str]) -> Column | None:
    """Why a column of numbers is no reading, or None if it is one. `others` are all the names."""
    if not all(value.is_integer() and abs(value) < 1e30 for value in values):
        return None
    parts, steps = name_words(name) or [""], np.diff(values)
    stem = [part for part in parts if part not in _NUMBER_WORDS]
    last, alone = "".join(stem[-1:]), " ".join(stem)
    is_flag = set(values) <= {-1, 0, 1}
    lone_y = name.lower() == "y" and not {"x", "X", "z", "Z"}.intersection(others)
    if parts[-1] in _LABEL_WORDS or (is_flag and (lone_y or _names_a_label(name))):
        return _suspect(name, "a label", "--label to evaluate against it, ")
    is_port = last in _PORT_WORDS or parts[-2:] in (["orig", "p"], ["resp", "p"])
    if is_port and all(0 <= value < 65536 for value in values):
        return _suspect(name, "a port")
    # Up by one in nearly every row, which allows for a reset or a lost row.
    if len(values) >= _ROWS_TO_TELL_A_COUNTER and np.mean(steps == 1) >= 0.85:
        return Column("left out", "a row counter")
    if last in _CODE_WORDS and not is_flag:
        return _suspect(name, "a code")
    # A shuffled frame keeps its old index, which has no name or one from pandas.
    is_unnamed = name == "column_1" and "column_2" not in others and len(others) > 1
    seldom_falls = np.sum(steps < 0) <= len(values) / 10
    is_index = (not stem or name == "#" or alone in _INDEX_NAMES) and seldom_falls
    if is_index or is_unnamed or _PANDAS_INDEX.fullmatch(name):
        return Column("left out", "an index")
    is_id = parts[-1] in _ID_WORDS or alone in DEVICE_WORDS | _ID_WORDS
    # One short word may mean anything: vmstat's id, beside us and sy, is the idle share.
    if is_id and not (len(parts) == 1 and ({"us", "sy"} <= {*others} or _clusters(values))):
        return _suspect(name, "an identifier", "--key for a model for each of its values, ")
    return None


def _names_a_label(name: str) -> bool:
    parts = name_words(name) or [""]
    return parts[-1] in _LABEL_WORDS or set(parts) - {"is", "ground", "gt"} <= _FLAG_WORDS


def _suspect(name: str, what: str, advice: str = "") -> Column:
    advice = advice or f"--category {shlex.quote(name)} to watch for rare ones, "
    warning = (
        f"Column {excerpt(name)} looks like {what}, so it is left out. Pass {advice}--ignore to "
        "confirm, or --use if it is a reading."
    )
    return Column("left out", f"looks like {what}", warning)


def _clusters(values: Sequence[float]) -> bool:
    """Up and down about a usual level, where identifiers come in order or about equally often."""
    counts, middle = np.unique_counts(values).counts, np.median(values)
    is_uneven = len(counts) > 2 and counts.max() >= 3 * counts.min() and middle > 9
    spread = np.abs(np.subtract(values, middle)).mean()
    wanders = {-1, 1} <= set(np.sign(np.diff(values)))
    return bool(is_uneven and wanders and spread < 0.22 * np.ptp(values))
