"""What goes wrong with a server, and how often that is said."""

from collections.abc import Callable

Say = Callable[[str], None]

_MOST_REMEMBERED = 100


class LiveError(Exception):
    """A server or a setting that cannot be used. The message names the cause, and no secret."""


class Trouble:
    """A problem that lasts is said when it starts, changes or ends, and not at each try."""

    def __init__(self, say: Say) -> None:
        self.problem: str | None = None
        self._say = say
        self._mentioned: set[str] = set()

    def report(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            self._say(f"Warning: {problem} Trying again.")

    def clear(self, news: str) -> None:
        if self.problem is not None:
            self.problem = None
            self._say(news)

    def mention(self, warning: str) -> None:
        """Say something only once in a run."""
        if warning not in self._mentioned and len(self._mentioned) < _MOST_REMEMBERED:
            self._mentioned.add(warning)
            self._say(f"Warning: {warning}")
