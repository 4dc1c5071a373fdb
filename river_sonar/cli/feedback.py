"""`accept`, `dismiss` and `undo`: change a stopped state, or ask its writer to."""

import contextlib
import time
from argparse import Namespace

from ..run import requests
from ..run.checkpoints import Checkpoints
from ..run.messages import CommandError
from ..run.state_file import StateFile, StateInUse
from .console import say, write
from .output import EventFormat


def main(arguments: Namespace) -> None:
    command, id = arguments.command, arguments.id
    deadline = time.monotonic() + requests.ANSWER_SECONDS
    while True:  # the writer may end, or start, at any moment
        file = StateFile(arguments.state)
        with contextlib.suppress(StateInUse), file:
            return say(_on_stopped_state(file, command, id))
        try:
            return say(f"{requests.ask(file, command, id)} The running process writes any events.")
        except requests.NotTaken as error:
            if time.monotonic() > deadline:
                raise CommandError(f"{error} Nothing was changed.") from None


def _on_stopped_state(file: StateFile, command: str, id: str | None) -> str:
    run = file.read_existing()
    sentence, events = run.answer(command, id)
    write(EventFormat.resumed(run).between_rows(events))
    Checkpoints(file, run, position=dict, publish=lambda events: None).save()
    return sentence
