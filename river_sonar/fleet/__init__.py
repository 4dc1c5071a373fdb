"""Many streams at once: a model for each key, and the incidents of them all."""

from .admission import TooManyKeys
from .fleet import DEFAULT_MAX_KEYS, Fleet

__all__ = ["DEFAULT_MAX_KEYS", "Fleet", "TooManyKeys"]
