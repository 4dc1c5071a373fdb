"""How a run words what it has to say. The front ends do the printing."""

import difflib
import itertools
from collections.abc import Iterable

from ..incidents import Event

_MOST_LISTED = 30


class CommandError(Exception):
    """A wrong call or unusable input. The message says what to do, and the exit status is 2."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    rest = iter(names)
    shown = ", ".join(itertools.islice(rest, _MOST_LISTED))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


def nearest(word: str, names: Iterable[str]) -> str:
    """A further sentence, with no last stop, if one of the names is like the word."""
    close = difflib.get_close_matches(word, sorted(names), 1, cutoff=0.4)
    return f". The nearest is {close[0]!r}" if close else ""


def describe_incident(event: Event) -> str:
    names = (str(feature.name) for feature in event.features)
    where = [count(len(event.keys), "key")] if event.keys else [event.key]
    about = ", ".join([event.kind, *(str(key) for key in where if key is not None), *names])
    return f"{event.id} ({about}, opened at row {event.row})"
