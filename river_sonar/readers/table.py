"""An open input: its layout, its batches, and a bookmark for the next run."""

import importlib.util
import os
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from ..times.column import TimeFormat
from .bookmark import Bookmark
from .columns.convert import Converter
from .columns.decide import decide
from .columns.hints import check_order
from .errors import InputError, excerpt
from .formats.stream import ByteStream
from .formats.text import TextReader
from .options import OPENING_ROWS, ReadOptions
from .results import Batch, Block, Layout

if TYPE_CHECKING:
    from .formats.parquet import ParquetReader


def open_table(
    source: str | os.PathLike[str] | BinaryIO,
    options: ReadOptions | None = None,
    notify: Callable[[str], None] | None = None,
    *,
    resume: dict[str, Any] | None = None,
) -> "Table":
    """Open a path or a binary stream, which is left open, and decide its columns.

    `notify` is called with a sentence for each thing worth telling while rows are read, such as a
    cell that is no number, and with totals at the end. Broken rows and `Layout.warnings` do not go
    through it. `resume` is an earlier `Table.bookmark`.
    """
    opened = ByteStream(source, notify or (lambda message: None))
    try:
        return Table(opened, options or ReadOptions(), resume)
    except BaseException:
        opened.close()
        raise


class Table:
    """Made by `open_table`. Iterate over it once for its batches, and close it.

    `name` is the path, or "the input". `lines_skipped` counts the opening lines (rows, in Parquet)
    that the run in `resume` had handled, and `lines_without_rows` the blank lines, comments and
    headers met since.
    """

    def __init__(
        self, source: ByteStream, options: ReadOptions, resume: dict[str, Any] | None
    ) -> None:
        saved = None if resume is None else Bookmark.from_data(resume)
        options = self._options = saved.continue_with(options) if saved else options
        self._source, self.name = source, source.name
        self.lines_skipped = self.lines_without_rows = 0
        self._plain: set[str] = set()  # columns of bare numbers; the reader sees it grow
        reader = self._reader = _reader_for(source, options, self._plain)
        if saved:
            plan = self._plan = saved.plan
            plan.set_categories(options.matched(plan.columns, self.name, []).categories)
            plan.admit_forced(options.forces)
        else:
            self._decide(reader.start())
        converter = Converter(self._plan, options, source.notices)
        self._note_plain_columns()
        if saved:
            self.lines_skipped = reader.resume(saved)
            self._check_is_the_same_table(reader.dialect.names if reader.dialect else plan.columns)
        self._batches = self._read(converter, is_resumed=saved is not None)

    @property
    def layout(self) -> Layout:
        """The columns as they stand now: readings can join while rows are read."""
        plan = self._plan
        doubts = (column.warning for column in plan.columns.values() if column.warning)
        return Layout(
            format=self._reader.format,
            readings=tuple(plan.named("reading")),
            time=" ".join(plan.time) or None,
            keys=tuple(plan.keys),
            label=plan.label,
            left_out={name: column.why for name, column in plan.columns.items() if column.why},
            warnings=(*self._reader.warnings, *doubts, *plan.warnings),
            categories=tuple(plan.named("category")),
        )

    @property
    def time_format(self) -> TimeFormat:
        """How the times are written, as far as the rows so far have shown."""
        return self._plan.time_format

    @property
    def bytes_read(self) -> int:
        """Bytes taken from the input so far, counted before unpacking."""
        return self._source.bytes_read

    @property
    def bytes_total(self) -> int | None:
        """The input's size when it was opened, or None for a pipe."""
        return self._source.size

    def bookmark(self, batch: Batch) -> dict[str, Any]:
        """JSON-able data with which a later run goes on just after `batch`."""
        format, dialect = self._reader.format, self._reader.dialect
        return Bookmark(format, dialect, self._plan, self._options, batch.position).to_data()

    def close(self) -> None:
        self._source.close()
        self._source.notices.tell_totals()  # if the reading was stopped

    def __iter__(self) -> Iterator[Batch]:
        return self._batches

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _decide(self, opening: list[Block]) -> None:
        rows = sum(len(block.lines) for block in opening)
        broken = [row for block in opening for row in block.broken]
        if broken and not rows:
            raise InputError(
                f"{self.name} has no usable rows: line {broken[0].line} is broken, as "
                f"{broken[0].why}. Check --input-format, --delimiter and --header-line."
            )
        if not rows:
            raise InputError(f"{self.name} has a header but no rows. Check the export.")
        self._plan = decide(opening, self._options, self.name, self._reader.dialect)
        if len(broken) > rows + 10:
            self._plan.warnings.append(
                f"Most of the opening lines do not fit the table: line {broken[0].line} is broken, "
                f"as {broken[0].why}. Check --header-line and --delimiter."
            )
        may_join = opening[0].open_ended or self._plan.named("waiting")
        if not (may_join and rows + len(broken) >= OPENING_ROWS):
            self._check_has_readings()

    def _read(self, converter: Converter, is_resumed: bool) -> Iterator[Batch]:
        header = set(self._plan.columns if is_resumed else ())
        # A pipe that carries on may open with a device's backlog, which must not stop the monitor.
        must_check_order = not is_resumed or self._source.size is not None
        for block, position in self._reader.blocks():
            self.lines_without_rows += len(block.passed)
            if len(block.lines) and not block.open_ended:
                before, header = header, {*block.cells, *block.numbers}
                if is_resumed and self._reader.format == "parquet":
                    self._check_is_the_same_table(header)
                roles = {name: self._plan.columns[name].role for name in sorted(before - header)}
                if gone := [excerpt(n) for n in roles if roles[n] not in ("left out", "waiting")]:
                    self._source.notices.about_line(
                        "lost",
                        block.lines[0],
                        f"the header no longer has {', '.join(gone[:10])}, which counts as missing "
                        "from here on.",
                    )
            batch = converter.convert(block, position)
            if must_check_order and len(batch):
                check_order(batch, block, self._plan, self.name)
                must_check_order = False
            self._note_plain_columns()
            if len(batch) or batch.broken:
                yield batch
        self._source.notices.tell_totals()
        self._check_has_readings()

    def _note_plain_columns(self) -> None:
        self._plain.update(name for name, column in self._plan.columns.items() if column.plain)

    def _check_is_the_same_table(self, names: Collection[str]) -> None:
        if (readings := self._plan.named("reading")) and set(readings).isdisjoint(names):
            raise InputError(
                f"{self.name} has none of the saved state's readings, such as "
                f"{excerpt(readings[0])}. Pass the right file, or start a new state file."
            )

    def _check_has_readings(self) -> None:
        if self._plan.named("reading"):
            return
        whys = {name: column.why or column.role for name, column in self._plan.columns.items()}
        found = "; ".join(f"{excerpt(name)}: {whys[name].split(';')[0]}" for name in [*whys][:10])
        if "lists" in whys.values():
            found += "; to read lists, write an object for each item to a line, as jq -c can"
        raise InputError(
            f"{self.name} has no column of readings ({found or 'no columns'}). Pass --use COLUMN "
            "to take one anyway, or --delimiter or --header-line if the columns look wrong."
        )


def _reader_for(
    source: ByteStream, options: ReadOptions, plain: set[str]
) -> "TextReader | ParquetReader":
    # The byte after the signature tells it from a CSV whose first column is named PAR1.
    is_parquet = source.is_folder or source.read_from_start()[0].startswith(b"PAR1\x15")
    if not is_parquet and options.input_format != "parquet":
        return TextReader(source, options, plain)
    if not importlib.util.find_spec("pyarrow"):
        raise InputError(f'{source.name} needs the parquet extra: pip install ".[parquet]"')
    from .formats.parquet import ParquetReader

    return ParquetReader(source, options, plain)
