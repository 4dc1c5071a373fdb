"""How a run words what it has to say. The front ends do the printing."""

import difflib
from collections.abc import Iterable

from ..incidents import Event, events

_MOST_LISTED = 30


class CommandError(Exception):
    """A wrong call or unusable input. The message says what to do, and the exit status is 2."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    return events.listed(names, _MOST_LISTED)


def nearest(word: str, names: Iterable[str]) -> str:
    """A further sentence, with no last stop, if one of the names is like the word."""
    close = difflib.get_close_matches(word, sorted(names), 1, cutoff=0.4)
    return f". The nearest is {close[0]!r}" if close else ""


def describe_incident(event: Event) -> str:
    names = (str(feature.name) for feature in event.features)
    where = [count(len(event.keys), "key")] if event.keys else [event.key]
    about = ", ".join([event.kind, *(str(key) for key in where if key is not None), *names])
    return f"{event.id} ({about}, opened at row {event.row})"
