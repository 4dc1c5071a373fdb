"""Columns of numbers that are not readings: labels, ports, identifiers and row counters."""

import itertools
import re
import shlex
import statistics
from collections import Counter
from collections.abc import Collection, Sequence

from .errors import excerpt
from .names import name_words, words
from .plan import Column

_LABEL_WORDS = words("label labels")
# These name a label only if the values agree: a "target" may be a set point.
_FLAG_WORDS = words("anomaly anomalous attack outlier malicious changepoint class target truth")
_PORT_WORDS = words("port sport dport dsport srcport dstport spt dpt")
_ID_WORDS = words("id uid uuid guid pid serial sn identifier imei")
DEVICE_WORDS = words("device machine unit station node sensor asset channel host site meter pump")
_CODE_WORDS = words("protocol proto service code status flags type qtype qclass rcode opcode vlan")
_MOST_CODES = 12
_NUMBER_WORDS = words("no nr num number")
_INDEX_NAMES = words("index idx row rownum record recno seq sequence line sample step table")
_CALENDAR_NAMES = words("year month day hour minute second weekday")
# Fewer rows than this may count up by chance.
_ROWS_TO_TELL_A_COUNTER = 10


def names_a_label(name: str) -> bool:
    parts = name_words(name)
    return bool(parts) and (
        parts[-1] in _LABEL_WORDS or _FLAG_WORDS.issuperset(set(parts) - {"is", "ground", "gt"})
    )


def suspect(name: str, what: str, advice: str = "") -> Column:
    warning = (
        f"Column {excerpt(name)} looks like {what}, so it is left out. Pass {advice}--ignore to "
        "confirm, or --use if it is a reading."
    )
    return Column("left out", f"looks like {what}", warning)


def label_column(name: str) -> Column:
    return suspect(name, "a label", "--label to evaluate against it, ")


def judge_type(name: str, declared: str | None, cells: Sequence[str]) -> Column | None:
    """Why a column of one of Zeek's types is no reading, or None if it may be one."""
    if declared in (None, "interval", "count", "int", "double", "bool") or names_a_label(name):
        return None
    if declared == "port":
        return suspect(name, "a port")
    return Column("left out", "another time") if declared == "time" else text_column(name, cells)


def is_hexadecimal(cells: Sequence[str]) -> bool:
    """00, 13 and 1b are codes, where 72F and 73F have a unit and 1e5 an exponent."""
    lettered = [cell for cell in cells if not re.fullmatch(r"\d+([eE]\d+)?", cell)]
    has_unit = len({cell[-1] for cell in lettered}) == 1 and len(lettered) > 0.9 * len(cells)
    is_hex = all(re.fullmatch(r"[\da-fA-F]*\d[\da-fA-F]*|[a-fA-F]{2}", cell) for cell in cells)
    return is_hex and not has_unit and len(lettered) > (len(set(map(len, cells))) > 1)


def text_column(name: str, cells: Sequence[str], why: str = "text") -> Column:
    few = 1 < len(set(cells)) <= min(_MOST_CODES, len(cells) / 4)
    if few or _CODE_WORDS.intersection(name_words(name)[-1:]):
        why += f"; --category {shlex.quote(name)} would watch it"
    return Column("left out", why)


def judge_numbers(name: str, values: Sequence[float], others: Collection[str]) -> Column | None:
    """Why a column of numbers is no reading, or None if it is one. `others` are all the names."""
    if not all(value.is_integer() for value in values):
        return None
    parts = name_words(name) or [""]
    is_flag = set(values) <= {-1, 0, 1}
    lone_y = name.lower() == "y" and not {"x", "X", "z", "Z"}.intersection(others)
    if parts[-1] in _LABEL_WORDS or (is_flag and (lone_y or names_a_label(name))):
        return label_column(name)
    stem = [part for part in parts if part not in _NUMBER_WORDS]
    is_port = _PORT_WORDS.intersection(stem[-1:]) or parts[-2:] in (["orig", "p"], ["resp", "p"])
    if is_port and all(0 <= value < 65536 for value in values):
        return suspect(name, "a port")
    if _counts_rows(values):
        return Column("left out", "a row counter")
    if stem and stem[-1] in _CODE_WORDS and not is_flag:
        return suspect(name, "a code", f"--category {shlex.quote(name)} to watch for rare values, ")
    if _names_an_index(name, stem, others) and _mostly_rises(values, name):
        return Column("left out", "an index")
    is_id = parts[-1] in _ID_WORDS or (len(stem) == 1 and stem[0] in DEVICE_WORDS | _ID_WORDS)
    # One short word may mean anything: vmstat's id, beside us and sy, is the idle share.
    if is_id and not (len(parts) == 1 and ({"us", "sy"} <= {*others} or _clusters(values))):
        return suspect(name, "an identifier", "--key for a model for each of its values, ")
    if name.lower() in _CALENDAR_NAMES and sum(o.lower() in _CALENDAR_NAMES for o in others) > 1:
        return Column("left out", "part of a date")
    return None


def _counts_rows(values: Sequence[float]) -> bool:
    """Up by one in nearly every row, which allows for a reset or a lost row."""
    ones = sum(after - before == 1 for before, after in itertools.pairwise(values))
    return len(values) >= _ROWS_TO_TELL_A_COUNTER and ones >= 0.85 * (len(values) - 1)


def _clusters(values: Sequence[float]) -> bool:
    """Up and down about a usual level, where identifiers come in order or about equally often."""
    counts, middle = Counter(values).values(), statistics.median(values)
    spread = statistics.fmean(abs(value - middle) for value in values)
    is_uneven = len(counts) > 2 and max(counts) >= 3 * min(counts) and middle > 9
    wanders = {after > before for before, after in itertools.pairwise(values) if after != before}
    return is_uneven and len(wanders) == 2 and spread < 0.22 * (max(values) - min(values))


def _is_unnamed_first(name: str, others: Collection[str]) -> bool:
    return name == "column_1" and "column_2" not in others and len(others) > 1


def _names_an_index(name: str, stem: Sequence[str], others: Collection[str]) -> bool:
    return (
        not stem
        or name == "#"
        or (len(stem) == 1 and stem[0] in _INDEX_NAMES)
        or _is_unnamed_first(name, others)
        or _from_pandas(name)
    )


def _from_pandas(name: str) -> bool:
    return re.fullmatch(r"Unnamed: 0(\.\d+)?|__index_level_\d+__", name) is not None


def _mostly_rises(values: Sequence[float], name: str) -> bool:
    if name == "column_1" or _from_pandas(name):  # a shuffled frame keeps its old index
        return True
    return sum(after < before for before, after in itertools.pairwise(values)) <= len(values) / 10
