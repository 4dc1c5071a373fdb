"""`--config`: a TOML file whose keys are the long options, read by the options' own parsers."""

import datetime as dt
import re
import tomllib
from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..readers.decoding import text_of
from ..run.messages import CommandError, listed, nearest
from ..sources.promql import Query
from . import values

_NOT_IN_A_FILE = ("help", "config", "check")
# The keys of [readings.NAME], which stand for --limit NAME=VALUE and for --log NAME.
_READING_VALUES = ("query", "direction", "least-change", "limit")
_READING_FLAGS = ("log", "counter", "category", "ignore", "use")
_WORDS = {"direction": ("up", "down", "both"), "patience": ("auto", "never"), "horizon": ("never",)}
_SECRET = re.compile("token|password|secret|header")


def configured(flags: Namespace) -> Namespace:
    """The flags, and from their file what they leave open. Each call reads the file again."""
    if not (path := getattr(flags, "config", None)):
        return flags
    try:
        table = tomllib.loads(text_of(Path(path).read_bytes()))
        return _File(flags).merged(table)
    except OSError as error:
        raise CommandError(f"{path} cannot be read: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise CommandError(f"{path} is not TOML: {error}.") from None
    except CommandError as error:
        raise CommandError(f"{path}: {error}.") from None


def located(error: Exception, arguments: Namespace) -> str:
    """The error's text. If it is about an option that the file set, with the file and the key."""
    text, in_file = str(error), getattr(arguments, "keys_in_file", {})
    if option := re.search(r"--([a-z-]+)", text):
        keys, before = list(in_file.get(option[1], ())), text[: option.start()]
        keys = [k for k in keys if repr(k.partition(".")[2].rpartition(".")[0]) in before] or keys
    else:  # a server quotes the query that it refuses
        queries = in_file.get("query", {}) | in_file.get("planned", {})
        keys = [key for key, query in queries.items() if _quotes(text, query)]
    return f"{arguments.config}: {listed(keys)}: {text}" if keys else text


def _quotes(text: str, queries: Any) -> bool:
    listed_queries = queries if isinstance(queries, list) else [queries]
    return any(repr(Query.of(str(query)).text) in text for query in listed_queries)


class _File:
    """One file may serve several commands, so each passes over the keys of the others."""

    def __init__(self, flags: Namespace) -> None:
        self._flags = flags
        self._parser = flags.parsers[flags.command]
        self._options = _options_of(self._parser)
        self._known = {name for parser in flags.parsers.values() for name in _options_of(parser)}
        self._keys: dict[str, dict[str, Any]] = {}  # by option, the file's keys and their values

    def merged(self, table: dict[str, Any]) -> Namespace:
        own, named, from_file = Namespace(), Namespace(), set()
        for key, name, value in _by_reading(table.pop("readings", {})):
            self._take(named, key, name, [value])
        for key, value in table.items():
            self._take(own, key, _known(key, key, self._known | {"readings"}), value)
        merged: dict[str, Any] = vars(self._flags) | {"flags": self._flags}  # for a reload
        for dest, value in vars(own).items():
            if merged[dest] is self._parser.get_default(dest):
                merged[dest] = value
                from_file.add(dest)
        for dest, given in vars(named).items():
            others = merged[dest] or []
            if dest == "query":
                names = {Query.of(other).name for other in others}
                given = [value for value in given if Query.of(value).name not in names]
            merged[dest] = given + others  # of two values for one reading, the later counts
            from_file.add(dest)
        merged["keys_in_file"] = {
            name: keys for name, keys in self._keys.items() if self._options[name].dest in from_file
        }
        return Namespace(**merged)

    def _take(self, into: Namespace, key: str, name: str, value: Any) -> None:
        if (action := self._options.get(name)) is None:
            return
        self._keys.setdefault(name, {})[key] = value
        if action.nargs == 0 or (action.nargs == "?" and isinstance(value, bool)):
            if _require_flag(key, value):
                action(self._parser, into, action.const, f"--{name}")
            elif lifting := self._options.get(f"no-{name}"):
                lifting(self._parser, into, None, f"--no-{name}")
            return
        if name == "holidays" and isinstance(value, list):
            try:
                into.holidays = tuple(values.date(_text(key, item)) for item in value)
            except ArgumentTypeError as error:
                raise CommandError(f"{key}: {error}") from None
            return
        is_repeated = type(action).__name__ == "_AppendAction"
        for item in value if is_repeated and isinstance(value, list) else [value]:
            try:
                parsed = self._parser._get_value(action, _text(key, item))
                self._parser._check_value(action, parsed)
            except ArgumentError as error:
                words = map(str, action.choices or _WORDS.get(name, ()))
                near = nearest(str(item).rpartition("=")[2], words)
                raise CommandError(f"{key}: {error.message}{near}") from None
            action(self._parser, into, parsed)


def _options_of(parser: ArgumentParser) -> dict[str, Action]:
    options = parser._option_string_actions.items()
    return {o[2:]: action for o, action in options if action.dest not in _NOT_IN_A_FILE}


def _by_reading(readings: Any) -> Iterator[tuple[str, str, str]]:
    """Each key of the readings' tables, with the option and the value that it stands for."""
    if not isinstance(readings, dict):
        raise CommandError("readings must be tables, such as [readings.temp]")
    for reading, table in readings.items():
        if not isinstance(table, dict):
            raise CommandError(f"readings.{reading} must be a table: [readings.{reading}]")
        for own, value in table.items():
            key = f"readings.{reading}.{own}"
            name = _known(key, own, {*_READING_VALUES, *_READING_FLAGS})
            if name in _READING_FLAGS:
                if _require_flag(key, value):
                    yield key, name, reading
                continue
            if name == "limit" and not isinstance(value, str):
                raise CommandError(f'{key} must be text, such as "..90" or "10..90"')
            option = f"{reading}={_text(key, value)}"
            if name == "query" and Query.of(option).name != reading:
                raise CommandError(
                    f"{key}: a query must not be empty, and its reading's name must be a letter "
                    "and then letters, digits, _ . or -"
                )
            yield key, name, option


def _known(key: str, own: str, names: set[str]) -> str:
    if (name := own.replace("_", "-")) in names:
        return name
    advice = nearest(own, [name.replace("-", "_") for name in names])
    if name == "min-duration":  # as Python has it
        advice = ". The nearest is 'for'"
    elif _SECRET.search(name):
        advice = ". Secrets stay out of the file, in variables such as RIVER_SONAR_TOKEN_FILE"
    elif "readings" not in names:
        advice += ". A key that is not for one reading goes above the first table"
    raise CommandError(f"there is no key {key!r}{advice}")


def _require_flag(key: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise CommandError(f"{key} must be true or false")
    return value


def _text(key: str, value: Any) -> str:
    if isinstance(value, bool | list | dict):
        raise CommandError(f"{key} must be one text, number or time, as after its flag")
    return value.isoformat() if isinstance(value, dt.date) else str(value)
