"""What format 2 kept beside a state: `STATE.journal`, and the folder `STATE.requests`."""

import contextlib
import json
import os
import shutil
import sqlite3
import time
from pathlib import Path
from typing import Any

from ..records import StateError

_EVENTS = """SELECT number, body, written, coalesce(opening, body), coalesce(opened, written)
FROM events"""


def old_journal(state: str) -> dict[int, Any]:
    """As the rows of today's journal: the cursors at 0, and each event at its number."""
    path = f"{state}.journal"
    if not os.path.exists(path) or not os.path.getsize(path):
        return {}
    try:
        with contextlib.closing(sqlite3.connect(path)) as db:
            kinds = {kind for (kind,) in db.execute("SELECT type FROM sqlite_master")}
            if kinds - {"table", "index"}:
                raise ValueError("it holds a view or a trigger")
            return {0: dict(db.execute("SELECT destination, number FROM cursors"))} | {
                number: (number, _event(body), written, _event(opening), opened)
                for number, body, written, opening, opened in db.execute(_EVENTS)
            }
    except (sqlite3.Error, ValueError, TypeError, KeyError) as error:
        raise StateError(f"{path} cannot be read ({error}). Restore it from a copy") from None


def _event(text: str) -> dict[str, Any]:
    event: dict[str, Any] = json.loads(text)
    return {"since": event["time"]} | event


def take_old_requests(state: str) -> list[tuple[str, str | None]]:
    """The command and the id of each request that was still waiting, and has not expired."""
    requests = []
    for path in sorted(Path(f"{state}.requests").glob("*.request")):
        with contextlib.suppress(OSError, ValueError, TypeError):
            command, id, expires = json.loads(path.read_bytes())
            path.unlink()
            if time.time() <= expires:
                requests.append((command, id))
    return requests


def remove_side_files(state: str) -> None:
    """Once the state itself holds what they did."""
    with contextlib.suppress(OSError):
        os.unlink(f"{state}.journal")
    shutil.rmtree(f"{state}.requests", ignore_errors=True)
