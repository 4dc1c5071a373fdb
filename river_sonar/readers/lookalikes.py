"""Columns of numbers that are not readings: labels, ports, identifiers and row counters."""

import itertools
import re
import shlex
from collections.abc import Collection, Sequence

from .errors import excerpt
from .names import name_words, words
from .plan import Column

_LABEL_WORDS = words("label labels")
# These name a label only if the values agree: a "target" may be a set point.
_FLAG_WORDS = words("anomaly anomalous attack outlier malicious changepoint class target truth")
_PORT_WORDS = words("port sport dport dsport srcport dstport spt dpt")
_ID_WORDS = words("id uid uuid guid pid serial sn identifier imei")
_DEVICE_NAMES = words("device machine unit station node sensor asset channel host site meter pump")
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


def label_column(name: str) -> Column:
    warning = (
        f"Column {excerpt(name)} looks like a label, so it is left out. Name it with --label to "
        "evaluate against it, --ignore to confirm, or --use if it is a reading."
    )
    return Column("left out", "looks like a label", warning)


def text_column(name: str, cells: Sequence[str], why: str) -> Column:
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
    zeek_port = parts[-2:] in (["orig", "p"], ["resp", "p"])
    if (zeek_port or parts[-1] in _PORT_WORDS) and all(0 <= value < 65536 for value in values):
        warning = (
            f"Column {excerpt(name)} looks like a port number, so it is left out. "
            "Pass --ignore to confirm, or --use if it is a reading."
        )
        return Column("left out", "looks like a port", warning)
    if _counts_rows(values):
        return Column("left out", "a row counter")
    stem = [part for part in parts if part not in _NUMBER_WORDS]
    if stem and stem[-1] in _CODE_WORDS and not is_flag:
        warning = (
            f"Column {excerpt(name)} looks like a code, so it is left out. Pass --category "
            f"{shlex.quote(name)} to watch for rare values, --ignore to confirm, or --use if it "
            "is a reading."
        )
        return Column("left out", "looks like a code", warning)
    if _names_an_index(name, stem, others) and _mostly_rises(values, name):
        return Column("left out", "an index")
    if parts[-1] in _ID_WORDS or (len(stem) == 1 and stem[0] in _DEVICE_NAMES | _ID_WORDS):
        warning = (
            f"Column {excerpt(name)} looks like an identifier, so it is left out. Pass --key for "
            "a model for each of its values, --ignore to confirm, or --use if it is a reading."
        )
        return Column("left out", "looks like an identifier", warning)
    if name.lower() in _CALENDAR_NAMES and sum(o.lower() in _CALENDAR_NAMES for o in others) > 1:
        return Column("left out", "part of a date")
    return None


def _counts_rows(values: Sequence[float]) -> bool:
    """Up by one in nearly every row, which allows for a reset or a lost row."""
    ones = sum(after - before == 1 for before, after in itertools.pairwise(values))
    return len(values) >= _ROWS_TO_TELL_A_COUNTER and ones >= 0.85 * (len(values) - 1)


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
