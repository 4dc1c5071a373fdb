"""Parquet, in one file or a folder of parts, to columns through pyarrow."""

import contextlib
import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet
from pyarrow import types

from ...arrays import FloatArray
from ...migrations.old_positions import known_rows
from ..bookmark import Bookmark
from ..errors import InputError, check_column_count
from ..history import LineHistory
from ..names import distinct_names, fold
from ..numerals import Exact
from ..options import OPENING_ROWS, ReadOptions
from ..results import Block, Position
from .dialect import Dialect
from .stream import ByteStream

_BATCH_CELLS = 200_000
_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class ParquetReader:
    """The same steps as `TextReader`, with rows counted where that counts lines."""

    format = "parquet"
    dialect: Dialect | None = None
    warnings: Collection[str] = ()

    def __init__(self, source: ByteStream, options: ReadOptions, plain: Collection[str]) -> None:
        self._source, self._plain = source, plain
        self._as_text = {*map(fold, [*options.keys, *options.categories])}
        self._rows_known = 0
        self._history = LineHistory()
        chunks = source.read_from_start(for_good=True)[1]
        # Parquet keeps its index at the end, so a pipe has to be stored first.
        file = source.store(chunks) if source.size is None or source.packed else source.stream
        with self._errors_explained():
            self._parts = _parts_of(source.name) if source.is_folder else [(file, {})]
            self._n_rows = sum(pyarrow.parquet.read_metadata(p).num_rows for p, _ in self._parts)

    def start(self) -> list[Block]:
        return [self._block(table, done, ()) for table, done in self._tables(0, OPENING_ROWS)]

    def resume(self, saved: Bookmark) -> int:
        if history := saved.position.history:
            tables = self._tables(0, self._n_rows)
            rows = (list(enumerate(_as_lines(table), done + 1)) for table, done in tables)
            start, self._rows_known = history.find(rows, bool(saved.plan.time), lambda: True)
            self._history = history.before(start)
        elif saved.format == "parquet":
            columns = (
                [(_numbers if _is_number(one) else _cells)(one) for one in table.columns]
                for table, _ in self._tables(0, saved.position.lines)
            )
            self._rows_known = known_rows(columns, saved.position)
        for table, _ in self._tables(0, self._rows_known):
            self._history = self._history.add(_as_lines(table))
        return self._rows_known

    def blocks(self) -> Iterator[tuple[Block, Position]]:
        for table, done in self._tables(self._rows_known, self._n_rows):
            self._history = self._history.add(_as_lines(table))
            position = Position(done + len(table), history=self._history)
            self._source.bytes_read = (self._source.size or 0) * position.lines // self._n_rows
            yield self._block(table, done, self._plain), position

    @contextlib.contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            raise InputError(
                f"{self._source.name} cannot be read as Parquet ({str(error).strip()}). Check that "
                "it was written to its end. A folder must hold only Parquet files."
            ) from None

    def _tables(self, start: int, stop: int) -> Iterator[tuple[Any, int]]:
        """Rows `start` to `stop` with structs flattened, each table with the rows before it."""
        done = 0
        for part, constants in self._parts:
            with self._errors_explained():
                file = pyarrow.parquet.ParquetFile(part, buffer_size=1 << 16, pre_buffer=False)
                check_column_count(width := file.metadata.num_columns, self._source.name)
                size = min(stop, _BATCH_CELLS // max(1, width)) or 1
                for batch in file.iter_batches(size, use_threads=False):
                    low, high = max(start - done, 0), min(stop - done, len(batch))
                    table = pyarrow.table(batch[low:high])
                    for name in sorted(constants.keys() - table.column_names):
                        table = table.append_column(
                            name, pyarrow.repeat(constants[name], len(table))
                        )
                    while any(map(types.is_struct, table.schema.types)):
                        table = table.flatten()
                    if low < high:
                        yield table, done + low
                    if (done := done + len(batch)) >= stop:
                        return

    def _block(self, table: Any, rows_before: int, plain: Collection[str]) -> Block:
        block = Block(np.arange(len(table)) + rows_before + 1, {})
        for name, column in zip(distinct_names(table.column_names), table.columns, strict=True):
            if types.is_duration(column.type):
                column = pyarrow.array(_numbers(column.cast("int64")) / _TICKS[column.type.unit])
            if name in plain and _is_number(column):
                block.numbers[name] = _numbers(column)
            elif types.is_nested(column.type) and fold(name) in self._as_text:
                tidy = (lambda pairs: dict(sorted(pairs))) if types.is_map(column.type) else list
                block.cells[name] = [str(tidy(cell)) if cell else "" for cell in column.to_pylist()]
            else:
                block.cells[name] = _cells(column)
        return block


def _parts_of(folder: str) -> list[tuple[Any, dict[str, Any]]]:
    """Each file, with the columns that folders such as pump=7 hold. part-2 precedes part-10."""
    from pyarrow import dataset

    found = dataset.dataset(folder, partitioning="hive").get_fragments()
    parts = [(part.path, dataset.get_partition_keys(part.partition_expression)) for part in found]
    if not parts:
        raise InputError(f"{folder} is a folder with no Parquet files. Check the path.")
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part[0]))


def _is_number(column: Any) -> bool:
    return bool(types.is_floating(column.type) or types.is_integer(column.type))


def _numbers(column: Any) -> FloatArray:
    return np.asarray(column.cast("float64", safe=False).fill_null(np.nan).to_numpy())


def _cells(column: Any) -> list[str]:
    if types.is_nested(column.type):
        return ["[a list]"] * len(column)
    if types.is_floating(column.type):
        return [Exact(value) if value == value else "" for value in _numbers(column).tolist()]
    if types.is_timestamp(column.type) and column.type.tz:
        # In UTC, which needs no database of zones.
        cells = _cells(column.cast(pyarrow.timestamp(column.type.unit)))
        return [cell and cell + "Z" for cell in cells]
    try:
        cells = column.cast("string").fill_null("").to_pylist()
    except pyarrow.ArrowException:  # bytes that are no text, or a type with no cast
        return ["" if value is None else str(value) for value in column.to_pylist()]
    return list(map(Exact, cells)) if types.is_decimal(column.type) else cells


def _as_lines(table: Any) -> list[str]:
    """Text by which each row is known again. Numbers are in hexadecimal, which is far quicker."""
    parts = [_cells(column) for column in table.columns if not _is_number(column)]
    if numbers := [_numbers(column) for column in table.columns if _is_number(column)]:
        parts.append([row.tobytes().hex() for row in np.column_stack(numbers)])
    return list(map("\t".join, zip(*parts, strict=True)))
