"""JSON Lines to columns of cells, with nested objects flattened to dotted names."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from ..errors import MAX_JSON_DEPTH, InputError, check_column_count
from ..numerals import Exact
from ..results import Block, BrokenRow
from .lines import is_content

# Each row gets a cell for every field in its block, so sparse rows need small blocks.
_MAX_BLOCK_CELLS = 50_000
_OBJECT = re.compile(r"""\s*\{\s*(["'}]|$)""")
_ARRAY = re.compile(r"\s*\[\s*([{\[]|\]?\s*$|[-\d.,\s]+\],?\s*$)")
_WORDS = {None: "", True: "true", False: "false"}


def is_json(lines: Sequence[str]) -> bool:
    content = [line for line in lines if is_content(line)]
    if content and (_OBJECT.match(content[0]) or _ARRAY.match(content[0])):
        return True
    return 2 * sum(bool(_OBJECT.match(line)) for line in content) > len(content)


class JsonParser:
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
        rows: dict[int, dict[str, str]] = {}
        passed: set[int] = set()
        broken: list[BrokenRow] = []
        names: dict[str, str] = {}
        for number, line in enumerate(lines, first_line):
            if not line.startswith("{") and (not is_content(line) or line.strip() in ("[", "]")):
                passed.add(number)
                continue
            try:
                record = self._decode(line.strip().removesuffix(","))
                row = dict(_flatten(record, "", 1)) if isinstance(record, dict) else None
            except RecursionError:
                raise InputError(
                    f"{self._name}, line {number}: JSON nested more than {MAX_JSON_DEPTH} deep, "
                    "which is the limit. Pick out the fields to watch first, with jq for example."
                ) from None
            except json.JSONDecodeError as error:
                broken.append(BrokenRow(number, f"it is not valid JSON at character {error.colno}"))
                continue
            if row is None:
                broken.append(BrokenRow(number, "it is not a JSON object"))
                continue
            if "\\u" in line:  # half a surrogate pair could not be printed later
                row = {_printable(name): _printable(cell) for name, cell in row.items()}
            names.update(row)
            rows[number] = row
            if len(names) * len(rows) > _MAX_BLOCK_CELLS:
                break
        check_column_count(len(names), f"{self._name}, line {number}")
        cells: dict[str, Sequence[str]] = {n: [r.get(n, "") for r in rows.values()] for n in names}
        block = Block(np.array([*rows], np.int64), cells, {}, broken, passed, open_ended=True)
        return block, number + 1 - first_line


def _flatten(record: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > MAX_JSON_DEPTH:
        raise RecursionError
    for key, value in record.items():
        if isinstance(value, str):
            yield prefix + key, value
        elif isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.", depth + 1)
        else:  # a list is text, so that it can be a key
            yield prefix + key, str(value) if isinstance(value, list) else _WORDS[value]


def _printable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()
