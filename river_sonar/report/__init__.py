"""The page that `river-sonar detect --report` writes. This package is not public API."""

from .collector import ReportCollector

__all__ = ["ReportCollector"]
