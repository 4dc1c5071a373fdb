r"""Bytes to rows of named numbers: CSV and its kin, JSON Lines, Zeek logs, gzip and Parquet.

A row goes from `formats` (bytes, lines, then blocks of cells) to `columns`, which plans what each
column is and converts each block by that plan. `table` joins the two.

`open_table` waits for `OPENING_ROWS` rows, or the end, and decides the columns from them. A `Batch`
is whatever has arrived: thousands of rows from a file, one from a slow pipe, or only `broken` ones,
which the caller reports. Unusable input raises `InputError`, with a message that names the flag.

To resume, save `table.bookmark(batch)` for the last batch that was fully handled (if none came,
keep the old one), and pass it as `resume`. That run keeps the column decisions, inherits unset
options, refuses contradicting ones, and skips an opening run of lines already handled. To leave
an `unterminated` line to the next run, bookmark the batch before it; otherwise that run reads it
again only if it has grown.

Examples
--------
>>> import io
>>> log = io.BytesIO(b"time;pump;flow\n2025-03-14 09:57:00;A;12,5\n2025-03-14 09:57:01;B;\n")
>>> with open_table(log, ReadOptions(keys=["pump"])) as table:
...     print(table.layout.readings, table.layout.time)
...     for batch in table:
...         print(batch.values.tolist(), batch.keys, batch.seconds.tolist())
('flow',) time
[[12.5], [nan]] [('A',), ('B',)] [1741946220.0, 1741946221.0]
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
