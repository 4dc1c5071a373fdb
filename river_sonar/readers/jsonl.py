"""JSON Lines to columns of cells, with nested objects flattened to dotted names."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from .errors import MAX_JSON_DEPTH, InputError, check_column_count
from .lines import is_content
from .numerals import Exact
from .results import Block, BrokenRow

LIST_CELL = "[a list]"
# Each row gets a cell for every field in its block, so sparse rows need small blocks.
_MAX_BLOCK_LINES = 2000
_OBJECT = re.compile(r"""\s*\{\s*(["'}]|$)""")
_ARRAY = re.compile(r"\s*\[\s*([{\[]|\]?\s*$|[-\d.,\s]+\],?\s*$)")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_WORDS = {None: "", True: "true", False: "false"}


def is_json(lines: Sequence[str]) -> bool:
    content = [line for line in lines if is_content(line)]
    if content and (_OBJECT.match(content[0]) or _ARRAY.match(content[0])):
        return True
    return 2 * sum(bool(_OBJECT.match(line)) for line in content) > len(content)


def check_one_object_to_a_line(lines: Sequence[str], name: str) -> None:
    content = [line.strip() for line in lines if is_content(line)]
    # An array is read all the same if each object has a line to itself.
    one_to_a_line = content[0] == "[" and all(line.endswith(("}", "},")) for line in content[1:2])
    if content[0] == "{" or (content[0].startswith("[") and not one_to_a_line):
        program = "." if content[0] == "{" else ".[]"
        raise InputError(
            f"{name} is JSON, but not JSON Lines, which has one object to a line. "
            f"Convert it with: jq -c '{program}'"
        )


class JsonParser:
    header: tuple[str, ...] = ()

    def __init__(self, name: str) -> None:
        self._name = name
        # Numbers stay text, so that times and keys come out as they were written.
        self._decode = json.JSONDecoder(
            parse_float=Exact, parse_int=str, parse_constant=str, strict=False
        ).decode

    def parse(
        self, lines: list[str], first_line: int, plain: Collection[str], final: bool
    ) -> tuple[Block, int]:
        """Rows from the start of `lines`, and how many lines they took."""
        lines = lines[:_MAX_BLOCK_LINES]
        rows: list[dict[str, str]] = []
        numbers: list[int] = []
        broken: list[BrokenRow] = []
        names: dict[str, str] = {}
        for number, line in enumerate(lines, first_line):
            if not line.startswith("{") and (not is_content(line) or line.strip() in ("[", "]")):
                continue
            if line.count("{") + line.count("[") > MAX_JSON_DEPTH:
                self._check_depth(line, number)
            try:
                record = self._decode(line.strip().removesuffix(","))
            except json.JSONDecodeError as error:
                why = f"it is not valid JSON from character {error.pos + 1} on"
                broken.append(BrokenRow(number, why))
                continue
            if not isinstance(record, dict):
                broken.append(BrokenRow(number, "it is not a JSON object"))
                continue
            row: dict[str, str] = {}
            _flatten(record, "", row)
            if "\\u" in line:  # half a surrogate pair could not be printed later
                row = {_printable(name): _printable(cell) for name, cell in row.items()}
            count = len(names)
            names.update(row)
            if len(names) > count:
                check_column_count(len(names), f"{self._name}, line {number}")
            rows.append(row)
            numbers.append(number)
        cells: dict[str, Sequence[str]] = {n: [row.get(n, "") for row in rows] for n in names}
        return Block(np.array(numbers, np.int64), cells, broken=broken), len(lines)

    def _check_depth(self, line: str, number: int) -> None:
        depth = 0
        for bracket in re.findall(r"[][{}]", _STRING.sub("", line)):
            depth += 1 if bracket in "[{" else -1
            if depth > MAX_JSON_DEPTH:
                raise InputError(
                    f"{self._name}, line {number}: JSON nested more than {MAX_JSON_DEPTH} deep, "
                    "which is the limit. Pick out the fields to watch first, with jq for example."
                )


def _flatten(record: dict[str, Any], prefix: str, row: dict[str, str]) -> None:
    for key, value in record.items():
        if isinstance(value, str):
            row[prefix + key] = value
        elif isinstance(value, dict):
            _flatten(value, f"{prefix}{key}.", row)
        else:
            row[prefix + key] = LIST_CELL if isinstance(value, list) else _WORDS[value]


def _printable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()
