"""What the user can say about an input."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from .errors import InputError

OPENING_ROWS = 100
INPUT_FORMATS = ("csv", "tsv", "jsonl", "zeek", "parquet")
DATE_ORDERS = ("dmy", "mdy", "ymd")

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line flag of the same name (`keys` is `--key`).

    `river-sonar detect --help` describes them (`categories` is `--category`). Whatever is left
    unset is worked out from the opening rows. Column names match exactly or, failing that,
    regardless of case, spaces and underscores.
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

    def __post_init__(self) -> None:
        for name in ("keys", "ignore", "use", "missing", "categories"):
            given = getattr(self, name) or ()
            items = [given] if isinstance(given, str) else given
            object.__setattr__(self, name, tuple(dict.fromkeys(map(str, items))))
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or delimiter in '"\r\n\0' or delimiter.isalnum():
                raise InputError(
                    f"--delimiter {delimiter!r} cannot separate fields. "
                    "Pass one character, such as ';', or the word tab or space."
                )
            object.__setattr__(self, "delimiter", delimiter)
        _check_choice("--decimal", self.decimal, (".", ","))
        _check_choice("--date-order", self.date_order, DATE_ORDERS)
        _check_choice("--input-format", self.input_format, INPUT_FORMATS)
        if self.header_line is not None and self.no_header:
            raise InputError("--header-line and --no-header contradict each other. Pass one.")
        if self.header_line is not None and self.header_line < 1:
            raise InputError(f"--header-line is {self.header_line}, but lines count from 1.")
        try:
            self.zone  # noqa: B018
        except (LookupError, ValueError, OSError):
            raise InputError(
                f"--timezone {self.timezone!r} is not a known zone. Pass one such as Europe/Berlin."
            ) from None
        if self.encoding is not None:
            try:
                io.TextIOWrapper(io.BytesIO(), self.encoding)
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding {self.encoding!r} is not a known text encoding. "
                    "Try utf-8, utf-16 or cp1252."
                ) from None

    @property
    def zone(self) -> ZoneInfo | None:
        return None if self.timezone is None else ZoneInfo(self.timezone)


def _check_choice(flag: str, value: str | None, allowed: Sequence[str]) -> None:
    if value is not None and value not in allowed:
        raise InputError(f"{flag} is {value!r}. Pass one of {', '.join(map(repr, allowed))}.")
