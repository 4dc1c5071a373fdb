"""Standard output for results, and standard error for messages and the progress bar."""

import contextlib
import re
import sys
from typing import Any

from ..run.messages import CommandError

# What a terminal obeys: control codes, and marks that reverse the direction of text.
_CODES = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_CONTROL = re.compile(f"[{_CODES}]|\r(?!\n)")
_CONTROL_OR_LAYOUT = re.compile(f"[{_CODES}\t\n\r]")


def write(text: str) -> None:
    """Hand results to the operating system, as UTF-8, before returning."""
    if not text:
        return
    if sys.stdout is None or sys.stdout.closed:
        raise CommandError("The results cannot be written, as standard output is closed.")
    if sys.stdout.isatty():
        progress.clear()
        text = harmless(text)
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


def harmless(text: str, codes: re.Pattern[str] = _CONTROL) -> str:
    """Text from the input with its control codes spelt out, so that it cannot drive a terminal."""
    return codes.sub(lambda match: repr(match[0])[1:-1], text)


def say(message: str) -> None:
    progress.clear()
    # A monitor outlives whoever read its messages.
    with contextlib.suppress(OSError, ValueError):
        if sys.stderr is not None:
            print(harmless(message, _CONTROL_OR_LAYOUT), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"Warning: {message}")


class ProgressBar:
    """One line on a terminal, which makes way for whatever else is written there."""

    def __init__(self) -> None:
        self._bar: Any = None

    def show(self, share: float, note: str) -> None:
        if self._bar is None:
            if sys.stderr is None or sys.stderr.closed or not sys.stderr.isatty():
                return
            from tqdm import tqdm  # slow to import

            self._bar = tqdm(
                desc=note,
                total=1,
                initial=min(share, 1),
                leave=False,
                ascii=" #",
                bar_format="[{bar:24}] {percentage:3.0f}%  {desc}",
            )
        self._bar.set_description_str(note, refresh=False)
        self._bar.update(min(share, 1) - self._bar.n)

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


progress = ProgressBar()
