"""The page that `river-sonar detect --report` writes. This package is not public API."""

from river_sonar.report._collector import ReportCollector

__all__ = ["ReportCollector"]
