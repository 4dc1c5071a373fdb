"""What `accept`, `dismiss` and `undo` share: change a stopped state, or ask its writer to."""

import contextlib
import time

from ..incidents import Event
from ..run import handover
from ..run.state_file import StateFile, StateInUse
from ..run.watcher import Watcher
from .console import CommandError, say, write
from .output import EventFormat


def give(state: str, command: str, id: str | None) -> None:
    deadline = time.monotonic() + handover.ANSWER_SECONDS
    while True:  # the writer may end, or start, at any moment
        with contextlib.suppress(StateInUse):
            return say(_on_stopped_state(state, command, id))
        try:
            return say(f"{handover.ask(state, command, id)} The running process writes any events.")
        except handover.NotTaken as error:
            if time.monotonic() > deadline:
                raise CommandError(f"{error} Nothing was changed.") from None


def _on_stopped_state(state: str, command: str, id: str | None) -> str:
    with StateFile(state) as state_file:
        saved = state_file.read_existing()
        watcher = Watcher.from_data(saved)

        def publish(events: list[Event]) -> None:
            write(EventFormat.resumed(watcher, saved.get("bookmark")).between_rows(events))
            state_file.write(saved | watcher.to_data())

        return str(handover.perform(watcher, command, id, publish))
