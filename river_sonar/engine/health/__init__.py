"""Sensors that stick or go missing, readings past their limits, and streams that fall silent."""

from . import schema as schema
from .health import Cadence, Health, Scan
from .limits import Limits

__all__ = ["Cadence", "Health", "Limits", "Scan"]
