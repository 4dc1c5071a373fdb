"""The header of Zeek's tab-separated logs."""

import re
from collections.abc import Sequence

from .dialect import Dialect
from .errors import InputError, check_column_count
from .header import Header
from .names import distinct_names

FIELDS = "#fields"
_NUMERIC_TYPES = ("time", "interval", "count", "int", "double", "port", "bool")


def is_zeek(lines: Sequence[str]) -> bool:
    return any(line.startswith(("#separator ", FIELDS + "\t")) for line in lines)


def read_fields(line: str, dialect: Dialect) -> list[str]:
    """The names on a #fields line, which also shows how the rows under it are separated."""
    dialect.spaces_as_tabs = dialect.delimiter == "\t" and "   " in line
    return distinct_names(dialect.split(line)[1:])


def find_zeek_header(lines: Sequence[str], name: str) -> Header:
    dialect = Dialect("\t", zeek=True)
    for index, line in enumerate(lines):
        if separator := re.fullmatch(r"#separator (?:\\x([0-7][0-9a-fA-F])|(.))", line):
            dialect.delimiter = separator[2] or chr(int(separator[1], 16))
        elif line.startswith(FIELDS):
            dialect.names = read_fields(line, dialect)
            check_column_count(len(dialect.names), name)
            if index + 1 < len(lines) and lines[index + 1].startswith("#types"):
                types = zip(dialect.names, dialect.split(lines[index + 1])[1:], strict=False)
                dialect.declared_text = [name for name, kind in types if kind not in _NUMERIC_TYPES]
            return Header(dialect, index + 1, [])
    raise InputError(
        f"{name} has no #fields line, so Zeek's columns have no names. "
        "Pass the log from its first line, or pass --input-format tsv."
    )
