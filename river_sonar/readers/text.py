"""Drives a text format: picks its parser, shows the opening rows, then feeds it every line."""

import copy
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from . import jsonl, zeek
from .cursor import Cursor
from .delimited import DelimitedParser
from .dialect import Dialect, is_value
from .errors import InputError
from .header import find_header
from .lines import LineChunk, is_content, split_lines
from .options import OPENING_ROWS, ReadOptions
from .results import Block, Position
from .source import Source

_CONTROL = re.compile("[\x01-\x08\x0e-\x19\ufffd]")


class TextReader:
    """`format` and `dialect` are known once `start` or `resume` has been called."""

    def __init__(
        self, source: Source, head: bytes, chunks: Iterator[bytes], options: ReadOptions
    ) -> None:
        self._source = source
        self._options = options
        self._cursor = Cursor(split_lines(head, chunks, options.encoding, source.name))
        self.format = "csv"
        self.dialect: Dialect | None = None
        self.warnings: list[str] = []

    def start(self) -> list[Block]:
        """Work out how the input is written, and return its opening rows without moving on."""
        self._find_format()
        lines = self._cursor.peek(OPENING_ROWS)
        parser = self._parser(copy.deepcopy(self.dialect))
        blocks = []
        first_line = self._cursor.position.lines + 1
        while lines:
            block, used = parser.parse(lines, first_line, (), final=True)
            blocks.append(block)
            lines, first_line = lines[used:], first_line + used
        return blocks

    def resume(
        self, format: str, dialect: Dialect | None, known: Position, notify: Callable[[str], None]
    ) -> int:
        """Go on from an earlier run. Returns the number of lines skipped as already read."""
        self.format, self.dialect = format, dialect
        cursor = self._cursor
        reread = None if self._source.size is None else self._reread
        if format != "parquet" and cursor.skip_known(known, reread):
            if known.unterminated_checksum is None:
                return known.lines
            if cursor.skip_unterminated(known):
                return known.lines + 1
            notify(
                f"{self._source.name}, line {known.lines + 1}: this line was unfinished when it "
                "was last read, so it is read again."
            )
            return known.lines
        if not self._goes_on_alike(cursor.peek(1)):
            self._find_format()
            found = self.dialect
            if dialect and found and not found.has_header:
                same_table = len(found.names) == len(dialect.names)
                if same_table or found.delimiter in ("", dialect.delimiter):
                    self.format, self.dialect = format, dialect
        return 0

    def blocks(self, plain: Collection[str]) -> Iterator[tuple[Block, Position, bool]]:
        """Each block, the position after it, and whether its last line has no line end."""
        cursor, parser = self._cursor, self._parser(self.dialect)
        while cursor.waiting or cursor.fill():
            lines, first_line = cursor.waiting, cursor.position.lines + 1
            whole = lines[:-1] if cursor.unterminated and len(lines) > 1 else lines
            block, used = parser.parse(whole, first_line, plain, final=False)
            if not used:
                if cursor.fill():
                    continue
                block, used = parser.parse(lines, first_line, plain, final=True)
            cursor.advance(used)
            position = replace(cursor.position, header=parser.header)
            yield block, position, position.unterminated_checksum is not None

    def close(self) -> None:
        self._cursor.close()

    def _parser(self, dialect: Dialect | None) -> DelimitedParser | jsonl.JsonParser:
        name = self._source.name
        return jsonl.JsonParser(name) if dialect is None else DelimitedParser(dialect, name)

    def _reread(self) -> Iterator[LineChunk]:
        head, chunks = self._source.read_from_start()
        return split_lines(head, chunks, self._options.encoding, self._source.name)

    def _goes_on_alike(self, lines: list[str]) -> bool:
        """Whether the first line fits what was saved, so that a pipe need not wait for more."""
        if not lines or not is_content(lines[-1]):
            return True
        if self.format == "parquet" or jsonl.is_json(lines) != (self.format == "jsonl"):
            return False
        if self.dialect is None or lines[-1] in self.dialect.trimmings:
            return True
        if zeek.is_zeek(lines):
            return self.dialect.zeek
        width = len(self.dialect.names)
        cells = self.dialect.split_to_width(lines[-1], width)
        is_row = len(cells) >= width and any(map(is_value, cells))
        return is_row or DelimitedParser(self.dialect, self._source.name).is_header(cells)

    def _find_format(self) -> None:
        name, options = self._source.name, self._options
        lines = self._cursor.peek(OPENING_ROWS, start=(options.header_line or 1) - 1)
        _check_is_text(lines, name)
        wanted = options.input_format
        if wanted == "jsonl" or (wanted is None and jsonl.is_json(lines)):
            jsonl.check_one_object_to_a_line(lines, name)
            self.format, self.dialect = "jsonl", None
            return
        if wanted == "zeek" or (wanted is None and zeek.is_zeek(lines)):
            self.format, header = "zeek", zeek.find_zeek_header(lines, name)
        else:
            self.format, header = "csv", find_header(lines, options, name)
        self.dialect, self.warnings = header.dialect, header.warnings
        self._cursor.advance(header.body_start)


def _check_is_text(lines: list[str], name: str) -> None:
    content = [line for line in lines if is_content(line)]
    if not content:
        found = "has no rows" if any(map(str.strip, lines)) else "is empty"
        raise InputError(f"{name} {found}. Check that the export finished.")
    text = "".join(line[:1000] for line in content)
    if len(_CONTROL.findall(text)) > len(text) / 25:
        raise InputError(
            f"{name} is not text in an encoding that could be recognised. Pass CSV, JSON Lines, "
            "a Zeek log or Parquet, or name the encoding with --encoding."
        )
    if re.match(r"\s*<(\?xml|!doctype|html|table)", content[0], re.IGNORECASE):
        raise InputError(f"{name} is HTML or XML, not a table of readings. Export it as CSV.")
