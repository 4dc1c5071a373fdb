"""Converters for what earlier releases stored. They run on loading, each to the next format.

Importing this package lets files and pickles of those formats open.
"""

from __future__ import annotations

from typing import Any

from .. import records
from . import format1, format2

__all__ = ["format1", "upgrade_file"]


def upgrade_file(value: Any, version: int) -> None:
    """Convert what a `--state` file holds beside its models, which have converted themselves."""
    if type(value) is dict and "detect_version" in value:
        for converter in (format1, format2)[version - 1 :]:
            converter.convert_command(value)


records.CONVERTERS.update({1: format1.convert, 2: format2.convert})
format1.register_old_modules()
format2.register_old_classes()
