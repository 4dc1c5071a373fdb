"""Opening the input that the options describe, and taking its batches."""

import functools
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from ..readers import OPENING_ROWS, Batch, InputError, ReadOptions, Table, open_table
from ..readers.bookmark import Bookmark
from ..run.messages import CommandError, count
from ..run.settings import Settings
from .console import say
from .signals import Signals


def open_input(
    arguments: Namespace,
    settings: Settings,
    signals: Signals,
    bookmark: dict[str, Any] | None = None,
) -> Table:
    use = arguments.use or []
    if use or bookmark is None:  # left empty, it is taken from the bookmark
        use = [*use, *settings.counter]  # a counter may look like a row number
    if arguments.file == "-" and (sys.stdin is None or sys.stdin.closed):
        raise CommandError("Standard input is closed. Pipe the rows in, or name a file.")
    source = sys.stdin.buffer if arguments.file == "-" else arguments.file
    saved = Bookmark.from_data(bookmark) if bookmark else None
    if saved and arguments.config:  # the file is the whole set-up
        bookmark = saved.ignoring(arguments.ignore or ()).to_data()
    given: dict[str, Any] = {f.name: getattr(arguments, f.name, None) for f in fields(ReadOptions)}
    given |= {
        "keys": arguments.key,
        "use": use,
        "categories": settings.text_columns(arguments.key or (saved.plan.keys if saved else ())),
        "wanted": [*settings.limit, *filter(None, [settings.planned])],
    }
    options = ReadOptions(**given)
    if arguments.file == "-" and bookmark is None:
        say(f"Reading standard input. Answers start once {OPENING_ROWS} rows have come.")
    try:
        return signals.wait_for(lambda: open_table(source, options, say, resume=bookmark))
    except InputError as error:
        if settings.counter and not arguments.use:
            raise InputError(str(error).replace("--use", "--counter")) from None
        raise


def batches_of(table: Table, signals: Signals) -> Iterator[Batch]:
    """Each batch as it arrives. Raises `Stopped` between batches, when asked to stop."""
    read = functools.partial(next, iter(table), None)
    try:
        while (batch := signals.wait_for(read)) is not None:
            yield batch
    finally:
        if table.lines_without_rows:
            lines = count(table.lines_without_rows, "line")
            say(f"Left out {lines} of {table.name} with no row: comments, blanks or headers.")
