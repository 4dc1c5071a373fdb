"""An open input: its layout, its batches, and a bookmark for the next run."""

import importlib.util
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from .bookmark import Bookmark
from .convert import Converter
from .decide import decide
from .errors import InputError, excerpt
from .given import set_categories
from .options import OPENING_ROWS, ReadOptions
from .results import Batch, Block, Layout
from .source import Source
from .text import TextReader

if TYPE_CHECKING:
    from .parquet import ParquetReader


def open_table(
    source: str | os.PathLike[str] | BinaryIO,
    options: ReadOptions | None = None,
    notify: Callable[[str], None] | None = None,
    *,
    resume: dict[str, Any] | None = None,
) -> "Table":
    """Open a path or a binary stream, and decide its columns from the opening rows.

    Parameters
    ----------
    source
        A path, or a stream such as `sys.stdin.buffer`, which is left open.
    options
        What the user said about the input.
    notify
        Called with a sentence for each thing worth telling while rows are read: a column that
        joins, a cell that is no number. Broken rows and `Layout.warnings` do not go through it.
    resume
        An earlier `Table.bookmark`. Its decisions are kept, and the rows that it covers are
        skipped if the input still starts with exactly them.
    """
    opened = Source(source, notify or (lambda message: None))
    try:
        return Table(opened, options or ReadOptions(), resume)
    except BaseException:
        opened.close()
        raise


class Table:
    """Made by `open_table`. Iterate over it once for its batches, and close it.

    Attributes
    ----------
    name
        The path, or "the input", as messages give it.
    lines_skipped
        Opening lines (rows, in Parquet) passed over because the run in `resume` had handled them.
    lines_without_rows
        Blank lines, comments and further headers met so far, below the first header.
    """

    def __init__(self, source: Source, options: ReadOptions, resume: dict[str, Any] | None) -> None:
        saved = None if resume is None else Bookmark.from_data(resume)
        options = self._options = saved.continue_with(options) if saved else options
        self._source = source
        self.name = source.name
        self.lines_skipped = self.lines_without_rows = 0
        plain: set[str] = set()  # the reader sees it grow
        self._reader: TextReader | ParquetReader = TextReader(source, options, plain)
        # The byte after the signature tells it from a CSV whose first column is named PAR1.
        is_parquet = source.is_folder or source.read_from_start()[0].startswith(b"PAR1\x15")
        if is_parquet or options.input_format == "parquet":
            if not importlib.util.find_spec("pyarrow"):
                raise InputError(
                    f"{self.name} is Parquet or a folder of it, which needs the parquet extra. "
                    'In the project\'s folder, run: pip install ".[parquet]"'
                )
            from . import parquet

            self._reader = parquet.ParquetReader(source, options, plain)
        if saved:
            self._plan = saved.plan
            set_categories(saved.plan, options, self.name, saved.format == "jsonl")
        else:
            self._decide(self._reader.start())
        plain.update(name for name, column in self._plan.columns.items() if column.plain)
        if saved:
            known = saved.format, saved.dialect, saved.position
            self.lines_skipped = self._reader.resume(*known, timed=bool(saved.plan.time))
        self._may_be_another_table = saved is not None
        if saved and self._reader.dialect:
            self._check_is_the_same_table(self._reader.dialect.names)
        self._batches = self._read(Converter(self._plan, options, source, plain))

    @property
    def layout(self) -> Layout:
        """The columns as they stand now: readings can join while rows are read."""
        plan = self._plan
        columns = plan.columns
        doubts = (column.warning for column in columns.values() if column.warning)
        return Layout(
            format=self._reader.format,
            readings=tuple(plan.named("reading")),
            time=" ".join(plan.time) or None,
            keys=tuple(plan.keys),
            label=plan.label,
            left_out={name: column.why for name, column in columns.items() if column.why},
            warnings=(*self._reader.warnings, *doubts, *plan.warnings),
            categories=tuple(plan.named("category")),
        )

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
        reader = self._reader
        saved = Bookmark(reader.format, reader.dialect, self._plan, self._options, batch.position)
        return saved.to_data()

    def close(self) -> None:
        self._source.close()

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
        dialect, is_json = self._reader.dialect, self._reader.format == "jsonl"
        self._plan = decide(opening, self._options, self.name, dialect, is_json)
        more_may_come = rows + len(broken) >= OPENING_ROWS
        if not (more_may_come and (is_json or self._plan.named("waiting"))):
            self._check_has_readings()

    def _read(self, converter: Converter) -> Iterator[Batch]:
        header: tuple[str, ...] = ()
        for block, position in self._reader.blocks():
            self.lines_without_rows += len(block.passed)
            if len(block.lines) and self._reader.format != "jsonl":
                names = (*block.cells, *block.numbers)
                if set(names) != set(header):
                    self._check_header(names, header, block)
                header = names
            batch = converter.convert(block, position)
            if len(batch) or batch.broken:
                yield batch
        self._check_has_readings()

    def _check_header(self, names: tuple[str, ...], before: tuple[str, ...], block: Block) -> None:
        plan = self._plan
        readings = plan.named("reading")
        if self._may_be_another_table:
            self._check_is_the_same_table(names)
        needed = [*readings, *plan.time, *plan.keys, *filter(None, [plan.label])]
        expected = needed if self._may_be_another_table else [n for n in needed if n in before]
        self._may_be_another_table = False
        if gone := [name for name in expected if name not in names]:
            self._source.notify(
                f"{self.name}, line {block.lines[0]}: the header no longer has "
                f"{', '.join(map(excerpt, gone[:10]))}, which counts as missing from here on."
            )

    def _check_is_the_same_table(self, names: Sequence[str]) -> None:
        readings = self._plan.named("reading")
        if readings and set(readings).isdisjoint(names):
            raise InputError(
                f"{self.name} has none of the saved state's readings, such as "
                f"{excerpt(readings[0])}. Pass the right file, or start a new state file."
            )

    def _check_has_readings(self) -> None:
        if self._plan.named("reading"):
            return
        found = "; ".join(
            f"{excerpt(name)}: {'empty' if column.role == 'waiting' else column.why or column.role}"
            for name, column in itertools.islice(self._plan.columns.items(), 10)
        )
        if any(column.why == "lists" for column in self._plan.columns.values()):
            found += "; to read lists, write an object for each item to a line, as jq -c can"
        raise InputError(
            f"{self.name} has no column of readings ({found or 'no columns'}). Pass --use COLUMN "
            "to take one anyway, or --delimiter or --header-line if the columns look wrong."
        )
