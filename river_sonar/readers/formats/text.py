"""Drives a text format: picks its parser, shows the opening rows, then feeds it every line."""

import copy
import math
import zlib
from collections.abc import Collection, Iterator

from ...migrations.old_positions import known_lines
from ..bookmark import Bookmark
from ..columns.plan import ColumnPlan
from ..columns.time_column import join_times, read_times
from ..history import LineHistory, Numbered
from ..options import OPENING_ROWS, ReadOptions
from ..results import Block, Position
from . import jsonl, zeek
from .delimited import DelimitedParser
from .dialect import Dialect, is_value
from .header import find_header
from .lines import Cursor, is_content
from .refusals import check_layout
from .stream import ByteStream

_MOST_BLOCK_LINES = 50_000
# How long a pipe may take to show that it repeats old lines, and that if its times are old.
_BACKLOG_SECONDS, _OLD_BACKLOG_SECONDS = 1.0, 60.0


class TextReader:
    """`format` and `dialect` are known once `start` or `resume` has been called."""

    def __init__(self, source: ByteStream, options: ReadOptions, plain: Collection[str]) -> None:
        self._source, self._options, self._plain = source, options, plain
        self._history = LineHistory()
        self.format = "csv"
        self.dialect: Dialect | None = None
        self.warnings: list[str] = []

    def start(self) -> list[Block]:
        """Work out how the input is written, and return its opening rows without moving on."""
        self._rewind(for_good=True)
        self._find_format()
        lines, first_line = self._cursor.peek(OPENING_ROWS), self._cursor.passed + 1
        parser, blocks = self._parser(copy.deepcopy(self.dialect)), []
        while lines:
            block, used = parser.parse(lines, first_line, (), final=True)
            blocks.append(block)
            lines, first_line = lines[used:], first_line + used
        return blocks

    def resume(self, saved: Bookmark) -> int:
        """Go on from an earlier run. Returns the number of lines skipped as already handled."""
        self.format, self.dialect, known = saved.format, saved.dialect, saved.position
        self._rewind()
        if not self._goes_on_alike():
            self._find_format()
            old, new = saved.dialect, self.dialect
            if old and new and not new.has_header:
                is_alike = new.delimiter in ("", old.delimiter) or len(new.names) == len(old.names)
                self.format, self.dialect = (saved.format, old) if is_alike else ("csv", new)
        above = self._cursor.passed
        if known.history:
            start, last = self._find_in(known.history, saved.plan)
            self._history = known.history.before(start)
        else:
            self._rewind()
            cursor = self._cursor
            lines = (x for _ in iter(cursor.fill, False) for x in cursor.take(len(cursor.waiting)))
            last = known_lines(lines, known)
        self._rewind(for_good=True)
        self._cursor.peek(above)
        self._cursor.take(above)
        for _ in self.blocks(until=last):
            pass
        if last and last == known.lines and known.unterminated_checksum is not None:
            again = "this line was unfinished when it was last read, so it is read again."
            self._source.notices.about_line("again", last + 1, again)
        return last

    def blocks(self, until: float = math.inf) -> Iterator[tuple[Block, Position]]:
        """Each block, and the position after it."""
        for block, lines, end in self._parse(self.dialect, until):
            rows = [line for _, line in _numbered(block, lines, end)] if block.passed else lines
            self._history = self._history.add(rows)
            is_open = self._cursor.unterminated and not self._cursor.waiting
            last = zlib.crc32(f"{lines[-1]}\n".encode()) if is_open else None
            header = tuple(self.dialect.names if self.dialect else ())
            yield block, Position(end - is_open, last, header, self._history)

    def _parse(
        self, dialect: Dialect | None, until: float = math.inf
    ) -> Iterator[tuple[Block, list[str], int]]:
        """Each block, its lines and the last one's number. A line with no end comes alone."""
        cursor, parser = self._cursor, self._parser(dialect)
        while cursor.passed < until and (cursor.waiting or cursor.fill()):
            lines = cursor.waiting[: int(min(until - cursor.passed, _MOST_BLOCK_LINES))]
            whole = lines[:-1] if cursor.unterminated and len(lines) > 1 else lines
            block, used = parser.parse(whole, cursor.passed + 1, self._plain, final=False)
            if not used:
                if cursor.passed + len(lines) < until and cursor.fill():
                    continue
                block, used = parser.parse(lines, cursor.passed + 1, self._plain, final=True)
            yield block, cursor.take(used), cursor.passed

    def _parser(self, dialect: Dialect | None) -> DelimitedParser | jsonl.JsonParser:
        name = self._source.name
        return jsonl.JsonParser(name) if dialect is None else DelimitedParser(dialect, name)

    def _rewind(self, for_good: bool = False) -> None:
        _, chunks = self._source.read_from_start(for_good)
        self._cursor = Cursor(chunks, self._options.encoding, self._source.notices)

    def _find_in(self, history: LineHistory, plan: ColumnPlan) -> tuple[int, int]:
        latest: list[Block] = []

        def rows() -> Iterator[list[Numbered]]:
            for block, lines, end in self._parse(copy.deepcopy(self.dialect)):
                latest[:] = [block]
                yield _numbered(block, lines, end)

        def more_is_coming() -> bool:
            times = join_times(plan, lambda name: [*latest[0].cells.get(name, [""])[-1:]])
            walls, last = read_times(times, plan.time_format)[0], plan.time_format.last
            is_old = last is not None and (walls < last).any()
            patience = _OLD_BACKLOG_SECONDS if is_old else _BACKLOG_SECONDS
            if self._cursor.waiting or self._source.has_backlog(patience):
                return True
            if last is None or is_old:
                self._source.notices.once(
                    "paused",
                    f"Warning: {self._source.name} paused before it could be compared with the "
                    "state, so it is taken as new. If it repeats old rows, they are learned twice: "
                    "pass those as a file.",
                )
            return False

        return history.find(rows(), bool(plan.time), more_is_coming)

    def _goes_on_alike(self) -> bool:
        """Whether the first line fits what was saved, so that a pipe need not wait for more."""
        dialect, count = self.dialect, 1
        while (lines := self._cursor.peek(count)) and dialect and lines[-1] in dialect.trimmings:
            if (count := count + 1) > len(dialect.trimmings) + 1:
                return True
        if not lines or not is_content(lines[-1]):
            return True
        if self.format == "parquet" or jsonl.is_json(lines) != (self.format == "jsonl"):
            return False
        if dialect is None or zeek.is_zeek(lines):
            return dialect is None or dialect.zeek
        cells = dialect.split_to_width(lines[-1], len(dialect.names))
        is_row = len(cells) >= len(dialect.names) - dialect.optional and any(map(is_value, cells))
        return is_row or DelimitedParser(dialect, self._source.name).is_header(cells)

    def _find_format(self) -> None:
        name, options = self._source.name, self._options
        lines = self._cursor.peek(OPENING_ROWS, start=(options.header_line or 1) - 1)
        wanted = options.input_format or ("jsonl" if jsonl.is_json(lines) else None)
        check_layout(lines, options, wanted == "jsonl", name)
        if wanted == "jsonl":
            self.format, self.dialect = "jsonl", None
            return
        if wanted == "zeek" or (wanted is None and zeek.is_zeek(lines)):
            self.format, header = "zeek", zeek.find_zeek_header(lines, name)
        else:
            self.format, header = "csv", find_header(lines, options, name)
        self.dialect, body_start, self.warnings = header
        self._cursor.take(body_start)


def _numbered(block: Block, lines: list[str], end: int) -> list[Numbered]:
    return [pair for pair in enumerate(lines, end - len(lines) + 1) if pair[0] not in block.passed]
