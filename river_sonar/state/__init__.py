"""Saved state: one versioned, checksummed file, with no pickle inside.

`docs/saved-state.md` describes the format.
"""

from ..records import StateError
from .envelope import from_bytes as from_bytes
from .envelope import to_bytes as to_bytes
from .models import load, save
from .models import read as read
from .models import write as write

__all__ = ["StateError", "load", "save"]
