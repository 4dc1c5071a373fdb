"""Sensors that stick or go missing, and streams that fall silent."""

from . import schema as schema
from .health import Cadence, Health, Scan

__all__ = ["Cadence", "Health", "Scan"]
