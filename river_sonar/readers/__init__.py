r"""Bytes to rows of named numbers: CSV and its kin, JSON Lines, Zeek logs, gzip and Parquet.

>>> import io
>>> log = io.BytesIO(b"time;pump;flow\n2025-03-14 09:57:00;A;12,5\n2025-03-14 09:57:01;B;\n")
>>> with open_table(log, ReadOptions(keys=["pump"])) as table:
...     print(table.layout.readings, table.layout.time)
...     for batch in table:
...         print(batch.values.tolist(), batch.keys, batch.seconds.tolist())
('flow',) time
[[12.5], [nan]] [('A',), ('B',)] [1741946220.0, 1741946221.0]

Opening
    `open_table` waits for `OPENING_ROWS` rows, or the end, and decides the columns from them.
    `table.layout` then has the readings, the columns left out and why, and warnings to show.
    `ReadOptions`, `open_table` and iteration all raise `InputError` for unusable input; its
    message is complete and names command-line flags.

Reading
    A `Batch` is whatever has arrived: thousands of rows from a file, one from a slow pipe, or
    none when it only carries `broken` rows, which the caller reports. Go by `batch.names`, as
    readings can join late. `table.bytes_read` and `table.bytes_total` drive a progress bar.

Resuming
    Keep the last batch that was fully handled, save `table.bookmark(batch)` (plain JSON data),
    and pass it to the next run as `open_table(..., resume=data)`. If no batch came, keep the old
    bookmark. The next run keeps the column decisions, inherits unset options and refuses those
    that contradict. If its input, file or pipe, starts with exactly the lines already read, they
    are skipped and `table.lines_skipped` says how many; otherwise every row is new, with or
    without a header.

    A last line with no line end comes as its own batch, marked `unterminated`. Bookmark that
    batch, and the next run skips the line if it is unchanged and reads it again if it has grown.
    To leave the line wholly to the next run, bookmark the batch before it.
"""

from .errors import MAX_COLUMNS, MAX_JSON_DEPTH, MAX_LINE_LENGTH, InputError
from .options import DATE_ORDERS, INPUT_FORMATS, OPENING_ROWS, ReadOptions
from .results import Batch, BrokenRow, Layout
from .table import Table, open_table

__all__ = [
    "DATE_ORDERS",
    "INPUT_FORMATS",
    "MAX_COLUMNS",
    "MAX_JSON_DEPTH",
    "MAX_LINE_LENGTH",
    "OPENING_ROWS",
    "Batch",
    "BrokenRow",
    "InputError",
    "Layout",
    "ReadOptions",
    "Table",
    "open_table",
]
