"""Saved state: one versioned, checksummed file, with no pickle inside.

`docs/saved-state.md` describes the format.
"""

from ..records import StateError
from .files import load, save

# For the command line and the Spark adapter, which store more than a model.
from .files import read as read
from .files import write as write
from .frame import from_bytes as from_bytes
from .frame import to_bytes as to_bytes

__all__ = ["StateError", "load", "save"]
