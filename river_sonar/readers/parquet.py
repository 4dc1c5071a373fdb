"""Parquet to columns, through pyarrow."""

import contextlib
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator
from typing import Any, BinaryIO

import numpy as np

from .dialect import Dialect
from .errors import InputError, check_column_count
from .jsonl import LIST_CELL
from .names import distinct_names
from .numerals import Exact
from .options import OPENING_ROWS
from .results import Block, Floats, Position
from .source import Source

# The byte after the signature tells it from a CSV whose first column is named PAR1.
SIGNATURE = b"PAR1\x15"
_BATCH_CELLS = 200_000


class ParquetReader:
    """The same steps as `TextReader`, with rows counted where that counts lines."""

    format = "parquet"
    dialect: Dialect | None = None

    def __init__(self, source: Source, chunks: Iterator[bytes]) -> None:
        try:
            import pyarrow
            import pyarrow.parquet
        except ImportError:
            raise InputError(
                f"{source.name} is Parquet, which needs the parquet extra. "
                'In the project\'s folder, run: pip install ".[parquet]"'
            ) from None
        self._arrow = pyarrow
        self._source = source
        self.warnings: list[str] = []
        self._rows_known = 0
        self._sums: dict[int, int] = {}
        self._copy: BinaryIO | None = None
        if source.size is None or source.packed:
            # Parquet keeps its index at the end, so a pipe has to be stored first.
            self._copy = tempfile.TemporaryFile()  # noqa: SIM115 - closed by close()
            self._copy.writelines(chunks)
        with self._errors_explained():
            self._file = pyarrow.parquet.ParquetFile(
                self._copy or source.stream, buffer_size=1 << 16, pre_buffer=False
            )
        check_column_count(self._file.metadata.num_columns, source.name)

    def start(self) -> list[Block]:
        with self._errors_explained():
            for table in self._tables(0, OPENING_ROWS, OPENING_ROWS):
                return [self._block(table, 0, ())]
        return []

    def resume(
        self, format: str, dialect: Dialect | None, known: Position, notify: Callable[[str], None]
    ) -> int:
        if format == "parquet" and known.lines <= self._file.metadata.num_rows:
            sums: dict[int, int] = {}
            checksum = 0
            with self._errors_explained():
                for table in self._tables(0, known.lines):
                    checksum = self._checksum(table, sums)
            if checksum == known.checksum:
                self._rows_known, self._sums = known.lines, sums
        return self._rows_known

    def blocks(self, plain: Collection[str]) -> Iterator[tuple[Block, Position, bool]]:
        done, total = self._rows_known, self._file.metadata.num_rows
        with self._errors_explained():
            for table in self._tables(done, total):
                block = self._block(table, done, plain)
                done += len(table)
                if self._source.size is not None:
                    self._source.bytes_read = self._source.size * done // total
                yield block, Position(done, self._checksum(table, self._sums)), False

    def close(self) -> None:
        if self._copy is not None:
            self._copy.close()

    @contextlib.contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except (self._arrow.ArrowException, OSError, UnicodeError) as error:
            raise InputError(
                f"{self._source.name} cannot be read as Parquet ({str(error).strip()}). "
                "Check that it was written to its end."
            ) from None

    def _tables(self, start: int, stop: int, size: int | None = None) -> Iterator[Any]:
        """Rows `start` to `stop`, with structs flattened to dotted names."""
        size = size or max(1, _BATCH_CELLS // max(1, self._file.metadata.num_columns))
        done = 0
        for batch in self._file.iter_batches(size, use_threads=False):
            low, high = max(start - done, 0), min(stop - done, len(batch))
            if low < high:
                table = self._arrow.Table.from_batches([batch.slice(low, high - low)])
                while any(map(self._arrow.types.is_struct, table.schema.types)):
                    table = table.flatten()
                yield table
            done += len(batch)
            if done >= stop:
                return

    def _block(self, table: Any, rows_before: int, plain: Collection[str]) -> Block:
        block = Block(np.arange(len(table)) + rows_before + 1, {})
        for name, column in zip(distinct_names(table.column_names), table.columns, strict=True):
            if name in plain and self._is_number(column):
                block.numbers[name] = self._numbers(column)
            else:
                block.cells[name] = self._cells(column)
        return block

    def _is_number(self, column: Any) -> bool:
        types = self._arrow.types
        return bool(types.is_floating(column.type) or types.is_integer(column.type))

    def _numbers(self, column: Any) -> Floats:
        return np.asarray(column.cast("float64", safe=False).fill_null(np.nan).to_numpy())

    def _cells(self, column: Any) -> list[str]:
        types = self._arrow.types
        if types.is_nested(column.type):
            return [LIST_CELL] * len(column)
        if types.is_floating(column.type):
            return [
                Exact(value) if value == value else "" for value in self._numbers(column).tolist()
            ]
        if types.is_timestamp(column.type) and column.type.tz:
            # In UTC, which needs no database of zones.
            cells = self._cells(column.cast(self._arrow.timestamp(column.type.unit)))
            return [cell and cell + "Z" for cell in cells]
        try:
            cells = column.cast("string").fill_null("").to_pylist()
        except self._arrow.ArrowException:  # bytes that are no text, or a type with no cast
            return ["" if value is None else str(value) for value in column.to_pylist()]
        return list(map(Exact, cells)) if types.is_decimal(column.type) else cells

    def _checksum(self, table: Any, sums: dict[int, int]) -> int:
        """Update a running sum for each column, so that batch boundaries do not matter."""
        for place, column in enumerate(table.columns):
            if self._is_number(column):
                data = self._numbers(column).tobytes()
            else:
                data = ("\n".join(self._cells(column)) + "\n").encode()
            sums[place] = zlib.crc32(data, sums.get(place, 0))
        return zlib.crc32(repr(list(sums.values())).encode())
