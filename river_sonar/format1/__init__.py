"""The frozen converter from format 1, which held each class's attributes, to format 2's records.

It reads files and pickles alike. It must not follow the code: a later format converts from 2.
"""

from __future__ import annotations

from typing import Any

from . import incidents, models
from .classes import PARTS, Part, register_old_modules
from .command import move_policy_into

__all__ = ["PARTS", "Part", "move_policy_into", "register_old_modules", "take_record"]

_CONVERTERS = models.CONVERTERS | incidents.CONVERTERS


def take_record(kind: str, attributes: dict[str, Any]) -> dict[str, Any]:
    """A public model's record. What it was made from is removed from `attributes`."""
    return _CONVERTERS[kind](attributes)
