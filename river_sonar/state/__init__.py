"""Saved state: one versioned, checksummed file, with no pickle inside.

`docs/saved-state.md` describes the format.
"""

from ._errors import StateError
from ._files import load, save

# For the command line and the Spark adapter, which store more than a model.
from ._files import read as read
from ._files import write as write
from ._frame import from_bytes as from_bytes
from ._frame import to_bytes as to_bytes

__all__ = ["StateError", "load", "save"]
