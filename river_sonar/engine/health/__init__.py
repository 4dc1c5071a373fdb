"""Sensors that stick or go missing, readings past their limits, and streams that fall silent."""

from . import schema as schema
from .health import Cadence, Health, Limits, Scan

__all__ = ["Cadence", "Health", "Limits", "Scan"]
