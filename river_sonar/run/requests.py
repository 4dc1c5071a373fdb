"""Requests to a state's one writer, as rows in the state itself.

So whoever may not write the state cannot ask. The writer claims a request by deleting its row, and
the asker withdraws it in the same way, so only one of them succeeds. A request's number is the time
at which it was made.
"""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from ..records import StateError
from ..state.store import Store
from .messages import CommandError
from .state_file import StateFile

# The writer looks between batches, and a large fleet's batch takes seconds.
ANSWER_SECONDS = 30.0
_REPLY_SECONDS = 150.0  # a reply comes after a checkpoint, which for a huge fleet takes minutes
_OFFER_SECONDS = 2.0
_LOOK_SECONDS = 0.05
_COMMANDS = ("status", "accept", "dismiss", "mute", "undo")


class NotTaken(CommandError):
    """The writer did not take the request, and now never will."""


def take_requests(store: Store) -> list[tuple[int, str, Any]]:
    """The writer's side: the number, command and subject of each. Number 0 awaits no reply."""
    requests = [(0, *request) for request in store.old_requests]
    store.old_requests = []
    if store.is_attached:
        with contextlib.suppress(OSError, StateError):  # the next checkpoint says what is wrong
            oldest = time.time_ns() - ANSWER_SECONDS * 1e9
            taken = store.take("requests").items()
            requests += [(n, command, about) for n, (command, about) in taken if n >= oldest]
    return [request for request in requests if request[1] in _COMMANDS]


def reply_to(store: Store, number: int, reply: dict[str, Any]) -> None:
    if number:
        with contextlib.suppress(OSError, StateError):  # the asker says that no answer came
            store.take("replies", range(number - int(_REPLY_SECONDS * 1e9)))  # never fetched
            store.put("replies", number, reply)


def ask(file: StateFile, command: str, about: Any) -> Any:
    """Have the writer do this. One that is busy, or starting or ending, may not take it."""
    number, store = time.time_ns(), file.store
    try:
        store.put("requests", number, [command, about])
    except PermissionError:
        raise CommandError(
            f"{file.path} is in use by another user's process. Ask as that user."
        ) from None
    except (FileNotFoundError, StateError):
        time.sleep(_LOOK_SECONDS)
        raise NotTaken(f"{file.path} is in use by a process that has yet to save it.") from None
    except OSError as error:
        raise CommandError(
            f"{file.path} is in use, and cannot take a request: {error.strerror}."
        ) from None

    try:
        reply = _await_reply(store, number, _OFFER_SECONDS, lambda: True)
    finally:
        is_withdrawn = False
        with contextlib.suppress(OSError, StateError):
            is_withdrawn = bool(store.take("requests", [number]))
    if is_withdrawn:
        raise NotTaken(f"{file.path} is in use by another process, which did not answer.")
    reply = reply or _await_reply(store, number, _REPLY_SECONDS, lambda: file.has_writer)
    if not reply:
        raise CommandError(
            f"The process that held {file.path} gave no answer. "
            "See river-sonar status for what it did."
        )
    if "error" in reply:
        raise CommandError(reply["error"])
    return reply["answer"]


def _await_reply(store: Store, number: int, seconds: float, may_come: Callable[[], bool]) -> Any:
    deadline, goes_on = time.monotonic() + seconds, True
    while goes_on:
        time.sleep(_LOOK_SECONDS)
        goes_on = may_come() and time.monotonic() < deadline
        with contextlib.suppress(OSError, StateError):
            if replies := store.take("replies", [number]):
                return replies[number]
    return None
