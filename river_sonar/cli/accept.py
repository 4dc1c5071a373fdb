"""`river-sonar accept`: take open incidents as the new normal."""

from argparse import Namespace

from . import feedback


def run(arguments: Namespace) -> None:
    feedback.give(arguments.state, "accept", arguments.id)
