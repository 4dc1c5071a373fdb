"""The header of Zeek's tab-separated logs."""

import re
from collections.abc import Sequence

from ..errors import InputError, check_column_count
from ..names import distinct_names
from .dialect import Dialect


def is_zeek(lines: Sequence[str]) -> bool:
    return any(line.startswith(("#separator ", "#fields\t")) for line in lines)


def read_directive(line: str, dialect: Dialect) -> list[str]:
    """Note what a line that starts with # declares, and return the names that now hold."""
    if separator := re.fullmatch(r"#separator (?:\\x([0-7][0-9a-fA-F])|(.))", line):
        dialect.delimiter = separator[2] or chr(int(separator[1], 16))
    elif line.startswith("#fields"):
        dialect.spaces_as_tabs = dialect.delimiter == "\t" and "   " in line
    directive, *values = dialect.split(line)
    if directive == "#types":
        dialect.types.update(zip(dialect.names, values, strict=False))
    elif directive == "#unset_field" and values:
        dialect.unset = "" if values[0] == "-" else values[0]
    return distinct_names(values) if directive == "#fields" and values else dialect.names


def find_zeek_header(lines: Sequence[str], name: str) -> tuple[Dialect, int, list[str]]:
    dialect = Dialect("\t", zeek=True)
    for index, line in enumerate([*lines, ""]):
        if line.startswith("#"):
            dialect.names = read_directive(line, dialect)
        elif dialect.names:
            check_column_count(len(dialect.names), name)
            return dialect, index, []
    raise InputError(f"{name} has no #fields line. Pass the whole log, or --input-format tsv.")
