"""Requests to a state's one writer, as small files in a folder beside the state.

Files work on every system, and whoever may not enter the folder cannot ask. The writer claims a
request by renaming it, and the asker withdraws one by deleting it, so only one of them succeeds.
"""

import contextlib
import json
import os
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from ..cli.console import CommandError, count, listed, warn
from ..cli.narrator import describe_incident
from ..incidents import Event
from .watcher import Watcher

# The writer looks between batches, and a large fleet's batch and checkpoint take seconds.
ANSWER_SECONDS = 30.0
_LOOK_SECONDS = 0.1
_OFFER_SECONDS = 2.0
_COMMANDS = ("status", "accept", "dismiss", "undo")

Publish = Callable[[list[Event]], None]


def status_of(watcher: Watcher) -> dict[str, Any]:
    return watcher.status() | {"timezone": watcher.settings.timezone}


def perform(watcher: Watcher, command: str, id: str | None, publish: Publish) -> Any:
    """Do `status`, or one of the others, which return a sentence. `publish` also saves."""
    if command == "status":
        return status_of(watcher)
    if command == "undo":
        return _undo(watcher, str(id), publish)
    incidents = watcher.open_incidents
    if command == "accept" and id is None and not incidents:
        return "No incident is open."
    try:
        events = watcher.accept(id) if command == "accept" else watcher.dismiss(str(id))
    except ValueError as error:
        known = listed(map(describe_incident, incidents)) or "none"
        raise CommandError(f"{error} Open: {known}.") from None
    publish(events)
    if command == "accept":
        return f"Accepted {count(len(events), 'incident')}."
    return f"Dismissed incident {id}."


def _undo(watcher: Watcher, id: str, publish: Publish) -> str:
    mutes = {mute.id: mute.summary for mute in watcher.mutes}
    if id not in mutes:
        known = listed(f"{own} ({summary})" for own, summary in mutes.items()) or "none"
        raise CommandError(f"No mute has the id {id!r}. Mutes: {known}.")
    watcher.undo(id)
    publish([])
    return f"Took back the mute on {mutes[id]}. What is still wrong pages again."


def folder_of(state: str) -> Path:
    return Path(f"{os.path.realpath(state)}.requests")


class Inbox:
    """The writer's side. Enter it while the state's lock is held."""

    def __init__(self, state: str) -> None:
        self._folder = folder_of(state)
        self._next_look = 0.0

    def __enter__(self) -> Self:
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            warn(f"{self._folder} cannot be made: {error.strerror}. To accept, stop this run.")
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(OSError):  # someone is still asking
            self._folder.rmdir()

    def serve(self, watcher: Watcher, publish: Publish) -> None:
        """Answer the requests that wait. Cheap enough to call after each row."""
        if (now := time.monotonic()) < self._next_look:
            return
        self._next_look = now + _LOOK_SECONDS
        for path in sorted(self._folder.glob("*.request")):
            try:
                taken = path.rename(path.with_suffix(".taken"))
                command, id, expires = json.loads(taken.read_bytes())
                taken.unlink()
                if command not in _COMMANDS or time.time() > expires:
                    continue
            except (OSError, ValueError, TypeError):
                continue
            try:
                reply = {"answer": perform(watcher, command, id, publish)}
            except CommandError as error:
                reply = {"error": str(error)}
            with contextlib.suppress(OSError):  # the asker says that no answer came
                _put(path.with_suffix(".reply"), reply)


class NotTaken(CommandError):
    """The writer did not take the request, and now never will."""


def ask(state: str, command: str, id: str | None) -> Any:
    """Have the writer `perform` this. One that is busy, or starting or ending, may not take it."""
    request = folder_of(state) / f"{time.time_ns()}-{secrets.token_hex(4)}.request"
    reply = request.with_suffix(".reply")
    problem = "did not answer"
    try:
        _put(request, [command, id, time.time() + ANSWER_SECONDS])
    except PermissionError:
        raise CommandError(
            f"{state} is in use by another user's process. Ask as that user."
        ) from None
    except OSError as error:
        problem = f"takes no requests ({error.strerror})"
        time.sleep(_LOOK_SECONDS)
    else:
        try:
            _wait_for(reply, _OFFER_SECONDS)
        finally:
            is_withdrawn = _remove(request)
        if not is_withdrawn:
            return _answer_in(reply, state)
    raise NotTaken(f"{state} is in use by another process, which {problem}.")


def _answer_in(reply: Path, state: str) -> Any:
    _wait_for(reply, ANSWER_SECONDS)
    try:
        found = json.loads(reply.read_bytes())
    except OSError:
        raise CommandError(
            f"The process that held {state} gave no answer. See river-sonar status for what it did."
        ) from None
    _remove(reply)
    if "error" in found:
        raise CommandError(found["error"])
    return found["answer"]


def _wait_for(path: Path, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(_LOOK_SECONDS / 4)


def _remove(path: Path) -> bool:
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    return True


def _put(path: Path, content: object) -> None:
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(content), encoding="ascii")
    draft.chmod(0o644)  # root may ask a service's own user
    draft.replace(path)
