"""What the user can say about an input."""

import difflib
import io
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from ..times import zone_of
from .errors import InputError, excerpt
from .names import fold

OPENING_ROWS = 100
INPUT_FORMATS = ("csv", "tsv", "jsonl", "zeek", "parquet")
DATE_ORDERS = ("dmy", "mdy", "ymd")

_CHOICES = {"decimal": (".", ","), "date_order": DATE_ORDERS, "input_format": INPUT_FORMATS}
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def flag_of(field: str) -> str:
    return "--" + {"keys": "key", "categories": "category"}.get(field, field.replace("_", "-"))


def as_list(value: Any) -> list[Any]:
    """The values of an option, whether it has none, one or several."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def contradiction(flag: str, given: Any, saved: Any) -> str:
    """The message for an option that is built into what a state has learned."""
    now, before = (" ".join(f"{flag} {item}" for item in as_list(one)) for one in (given, saved))
    made = f"with {before}" if before else f"without {flag}"
    return (
        f"{now} contradicts the saved state, which was made {made}. "
        "Leave the option out, or start again with a new state file."
    )


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the flag of the same name, which `river-sonar detect --help` describes.

    Whatever is left unset is worked out from the opening rows. Column names match exactly or,
    failing that, regardless of case, spaces and underscores.
    """

    time: str | None = None
    keys: Sequence[str] = ()
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    label: str | None = None
    missing: Sequence[str] = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    no_header: bool = False
    header_line: int | None = None
    date_order: str | None = None
    input_format: str | None = None
    timezone: str | None = None
    categories: Sequence[str] = ()
    wanted: Sequence[str] = ()  # no flag: as `use`, for columns that other options name

    def __post_init__(self) -> None:
        for name in ("keys", "ignore", "use", "missing", "categories", "wanted"):
            given = getattr(self, name) or ()
            items = [given] if isinstance(given, str) else given
            object.__setattr__(self, name, tuple(dict.fromkeys(map(str, items))))
        if self.delimiter is not None:
            mark = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if len(mark) != 1 or mark in '"\r\n\0' or mark.isalnum():
                raise self._wrong("delimiter", "one character, such as ';', or tab or space")
            object.__setattr__(self, "delimiter", mark)
        for name, allowed in _CHOICES.items():
            if getattr(self, name) not in (None, *allowed):
                raise self._wrong(name, f"one of {', '.join(map(repr, allowed))}")
        if self.header_line is not None and (self.no_header or self.header_line < 1):
            raise self._wrong("header_line", "a line counted from 1, and leave out --no-header")
        try:
            zone_of(self.timezone)
        except ValueError:
            raise self._wrong("timezone", "a name such as Europe/Berlin") from None
        try:
            io.TextIOWrapper(io.BytesIO(), "ascii" if self.encoding is None else self.encoding)
        except (LookupError, ValueError):
            raise self._wrong("encoding", "a text encoding such as utf-16 or cp1252") from None

    def forces(self, name: str) -> bool:
        """Whether this column is a reading, whatever it looks like."""
        return fold(name) in map(fold, [*self.use, *self.wanted])

    def _wrong(self, field: str, advice: str) -> InputError:
        return InputError(f"{flag_of(field)} {getattr(self, field)!r} is not valid. Pass {advice}.")

    def matched(self, names: Collection[str], where: str, warnings: list[str] | None) -> Self:
        """With columns spelt as in `names`. Given `warnings`, some may yet appear."""
        flags: dict[str, str] = {}

        def match(flag: str, wanted: str) -> str:
            # A date and a clock column go by both their names, as the layout shows them.
            stem = wanted.removesuffix(" AM/PM")
            found = [wanted] if wanted in names else [n for n in names if fold(n) == fold(wanted)]
            found += [n for n in names if flag == "--time" and stem.removeprefix(f"{n} ") in names]
            message = f"{where} has no column {excerpt(wanted)}"
            if not found and (warnings is None or flag in ("--time", "--label", "--key")):
                listed = ", ".join(map(excerpt, [*names][:20])) + ", ..." * (len(names) > 20)
                close = difflib.get_close_matches(wanted, names, 1)
                hint = f" Did you mean {excerpt(close[0])}?" if close else ""
                raise InputError(f"{message} for {flag}.{hint} Its columns are {listed}.")
            if not found and warnings is not None:
                warnings.append(
                    f"{message} in its opening rows. {flag} applies if it appears later."
                )
            name = found[0] if found else wanted
            if flags.setdefault(name, flag) != flag:
                raise InputError(
                    f"{excerpt(name)} is named by both {flags[name]} and {flag}. Pass one."
                )
            return name

        spelt: dict[str, Any] = {}
        for field in ("time", "label", "keys", "ignore", "categories", "use"):
            if given := getattr(self, field):
                flag, is_one = flag_of(field), isinstance(given, str)
                spelt[field] = match(flag, given) if is_one else [match(flag, n) for n in given]
        return replace(self, **spelt)
