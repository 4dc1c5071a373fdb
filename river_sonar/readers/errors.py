"""The one error that reading raises, and the limits past which it is raised."""

MAX_LINE_LENGTH = 4_000_000
MAX_COLUMNS = 10_000
MAX_JSON_DEPTH = 32
MAX_LATE_READINGS = 1000  # each one widens every later row


class InputError(ValueError):
    """The input cannot be used. The message says what was found, where, and what to do."""


def check_column_count(count: int, where: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{where}: more than {MAX_COLUMNS:,} columns, which is the limit. "
            "Export only the columns to watch, with one row for each moment."
        )


def excerpt(text: str) -> str:
    """Text from the input, made short and safe to print on a terminal."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
