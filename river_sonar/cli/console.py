"""Standard output for results, and standard error for messages and the progress bar."""

import contextlib
import itertools
import re
import sys
import time
from collections.abc import Iterable

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_BAR_WIDTH = 24
_BAR_SECONDS = 0.1
_MOST_LISTED = 30


class CommandError(Exception):
    """A wrong call or unusable input. The message says what to do, and the exit status is 2."""


def write(text: str) -> None:
    """Hand results to the operating system, as UTF-8, before returning."""
    if not text:
        return
    if sys.stdout.isatty():
        progress.clear()
    try:
        if hasattr(sys.stdout, "buffer"):
            data = memoryview(text.encode(errors="replace"))
            while data:  # a signal can cut an unbuffered write short
                data = data[sys.stdout.buffer.write(data) :]
        else:
            sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandError(f"The results cannot be written: {error.strerror}.") from None


def say(message: str) -> None:
    progress.clear()
    # Names come from the input, and must not be able to drive the terminal.
    _to_stderr(_CONTROL.sub(lambda match: repr(match[0])[1:-1], message) + "\n")


def warn(message: str) -> None:
    say(f"Warning: {message}")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    rest = iter(names)
    shown = ", ".join(itertools.islice(rest, _MOST_LISTED))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


def _to_stderr(text: str) -> None:
    with contextlib.suppress(OSError):  # a monitor outlives whoever read its messages
        sys.stderr.write(text)
        sys.stderr.flush()


class ProgressBar:
    """One line on a terminal, which makes way for whatever else is written there."""

    def __init__(self) -> None:
        self._width = 0
        self._drawn_at = 0.0

    def show(self, share: float, note: str) -> None:
        now = time.monotonic()
        if (self._width and now - self._drawn_at < _BAR_SECONDS) or not sys.stderr.isatty():
            return
        share = min(share, 1.0)
        line = f"[{'#' * round(share * _BAR_WIDTH):<{_BAR_WIDTH}}] {share:4.0%}  {note}"
        _to_stderr(f"\r{line:<{self._width}}")
        self._width, self._drawn_at = max(self._width, len(line)), now

    def clear(self) -> None:
        if self._width:
            _to_stderr(f"\r{' ' * self._width}\r")
            self._width = 0


progress = ProgressBar()
