"""`accept`, `dismiss`, `mute` and `undo`: change a stopped state, or ask its writer to."""

import contextlib
import time
from argparse import Namespace
from typing import Any

from ..run import requests
from ..run.checkpoints import Checkpoints
from ..run.messages import CommandError
from ..run.planning import Plan
from ..run.state_file import StateFile, StateInUse
from .console import say, write
from .output import EventFormat


def main(arguments: Namespace) -> None:
    command = arguments.command
    about = arguments.id if command != "mute" else list(_plan(arguments))
    deadline = time.monotonic() + requests.ANSWER_SECONDS
    while True:  # the writer may end, or start, at any moment
        file = StateFile(arguments.state)
        with contextlib.suppress(StateInUse), file:
            return say(_on_stopped_state(file, command, about))
        try:
            sentence = requests.ask(file, command, about)
            return say(sentence + " The running process writes any events." * (command != "mute"))
        except requests.NotTaken as error:
            if time.monotonic() > deadline:
                raise CommandError(f"{error} Nothing was changed.") from None


def _plan(arguments: Namespace) -> Plan:
    return Plan(arguments.length, arguments.start, arguments.key)


def _on_stopped_state(file: StateFile, command: str, about: Any) -> str:
    run = file.read_existing()
    sentence, events = run.answer(command, about)
    write(EventFormat.resumed(run).between_rows(events))
    Checkpoints(file, run, position=dict, publish=lambda events: None).save()
    return sentence
