"""The `river-sonar` command. Results go to standard output, and all else to standard error."""

import importlib
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

from ..readers import InputError
from ..records import StateError
from ..run.messages import CommandError
from ..servers.problems import LiveError
from .arguments import build_parser
from .config import configured, located
from .console import progress, say, warn
from .signals import Stopped

__all__ = ["main"]

_FEEDBACK = ("accept", "dismiss", "mute", "undo")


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
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: warn(str(message))
            arguments = configured(arguments)
            _module_of(arguments.command).main(arguments)
    except (CommandError, InputError, LiveError, StateError) as error:
        say(f"river-sonar: error: {located(error, arguments)}")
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


def _module_of(command: str) -> ModuleType:
    """Imported late, so that --help and a wrong call need not wait for it."""
    name = "feedback" if command in _FEEDBACK else command
    try:
        return importlib.import_module(f".{name}", __name__)
    except ModuleNotFoundError as error:
        raise CommandError(
            f"{command} needs the package {error.name}. In river-sonar's folder, run: "
            "pip install '.[live]'"
        ) from None


def _drop_unwritable() -> None:
    """Python flushes once more as it exits, and would complain."""
    for stream in filter(None, [sys.stdout, sys.stderr]):
        try:
            if not stream.closed:
                stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
