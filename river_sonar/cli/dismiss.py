"""`river-sonar dismiss`: say that a page was false."""

from argparse import Namespace

from . import feedback


def run(arguments: Namespace) -> None:
    feedback.give(arguments.state, "dismiss", arguments.id)
