"""`river-sonar undo`: take back a mute, or an `accept`."""

from argparse import Namespace

from . import feedback


def run(arguments: Namespace) -> None:
    feedback.give(arguments.state, "undo", arguments.id)
