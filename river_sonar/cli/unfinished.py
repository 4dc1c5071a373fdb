"""A last line with no line end, in a file that is still being written, waits for the next run.

Scored now, the 6 of a half-written 61.2 would page someone. The line is kept in the state, so that
it is not lost if the log rotates before the next run.
"""

import os
import time
from typing import Any

from ..readers import Batch
from ..run.rows import plain_batch

STILL_WRITING_SECONDS = 60.0


def must_wait(batch: Batch, path: str, kept: dict[str, Any] | None) -> bool:
    """Whether the batch may be half a line. One that has waited once, unchanged, is whole."""
    if not (batch.unterminated and len(batch) and path != "-" and os.path.isfile(path)):
        return False
    if kept is not None and kept["identity"] == _identity(batch):
        return False
    return time.time() - os.path.getmtime(path) < STILL_WRITING_SECONDS


def keep(batch: Batch) -> dict[str, Any]:
    names = ("names", "values", "lines", "times", "seconds", "keys", "offsets", "categories")
    return {"identity": _identity(batch), "row": {name: getattr(batch, name) for name in names}}


def restore(kept: dict[str, Any]) -> Batch:
    return plain_batch(**kept["row"])


def _identity(batch: Batch) -> list[int | None]:
    return [batch.position.lines, batch.position.unterminated_checksum]
