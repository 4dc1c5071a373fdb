"""The `river-sonar` command. Results go to standard output, and all else to standard error."""

import importlib
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from ..run.messages import CommandError
from .arguments import build_parser
from .console import progress, say, warn
from .signals import Stopped

__all__ = ["main"]

_FEEDBACK = ("accept", "dismiss", "undo")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    parser = build_parser()
    if not (sys.argv[1:] if argv is None else argv):
        parser.print_help(sys.stderr)
        return 2
    try:
        arguments = parser.parse_args(argv)
    except SystemExit as end:
        return int(end.code or 0)
    try:
        # Imported here, so that --help and a wrong call need not wait for it.
        module = "feedback" if arguments.command in _FEEDBACK else arguments.command
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: warn(str(message))
            importlib.import_module(f"{__name__}.{module}").main(arguments)
    except CommandError as error:
        say(f"river-sonar: error: {error}")
        return 2
    except BrokenPipeError:
        pass  # whoever read the results has had enough
    except Stopped as stop:
        return 128 + stop.signal_number
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        progress.clear()
        _drop_unwritable()
    return 0


def _drop_unwritable() -> None:
    """Python flushes once more as it exits, and would complain."""
    for stream in filter(None, [sys.stdout, sys.stderr]):
        try:
            if not stream.closed:
                stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
