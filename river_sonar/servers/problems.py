"""What is wrong with a server or its data, by name."""

import time
from collections.abc import Callable
from typing import NamedTuple

Say = Callable[[str], None]

# The name of the problem of a server that gives or takes nothing, whatever the cause.
OUTAGE = "outage"

_MOST_WARNINGS = 100


class LiveError(Exception):
    """A server or a setting that cannot be used. The message names the cause, and no secret."""


class Problem(NamedTuple):
    name: str  # one of a few fixed words, fit for a metric's label
    text: str
    since: float


class Problems:
    """The problems that last now. Each is said when it starts, changes or ends, not at each try.

    `about` tells several of one name apart, such as one for each query. Any thread may read.
    """

    def __init__(self, say: Say) -> None:
        self.say = say
        self._current: dict[tuple[str, str], Problem] = {}
        self._warned: set[str] = set()

    @property
    def current(self) -> list[Problem]:
        return list(self._current.values())

    @property
    def outage(self) -> Problem | None:
        return self._current.get((OUTAGE, ""))

    def has(self, name: str) -> bool:
        return (name, "") in self._current

    def report(self, name: str, text: str, about: str = "") -> None:
        before = self._current.get((name, about))
        if before is None or before.text != text:
            self._current[name, about] = Problem(
                name, text, before.since if before else time.time()
            )
            self.say(f"Warning: {text}{' Trying again.' * (name == OUTAGE)}")

    def clear(self, name: str, news: str = "", about: str = "") -> None:
        if self._current.pop((name, about), None) and news:
            self.say(news)

    def warn_once(self, warning: str) -> None:
        """For what a person should know, and that blinds nothing."""
        if warning not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(warning)
            self.say(f"Warning: {warning}")
