"""From format 1, which held each class's attributes, to format 2's records.

It reads files and pickles alike. It is frozen: a later format converts from 2.
"""

from __future__ import annotations

from typing import Any

from . import incidents, models
from .classes import PARTS, OldPart, register_old_modules
from .command import convert_command

__all__ = ["PARTS", "OldPart", "convert", "convert_command", "register_old_modules"]

_CONVERTERS = models.CONVERTERS | incidents.CONVERTERS


def convert(kind: str, attributes: dict[str, Any]) -> dict[str, Any]:
    """A public model's state. What its record is not made from stays beside it."""
    record = _CONVERTERS[kind](attributes)
    return attributes | {"_record": record}
