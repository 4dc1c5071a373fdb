"""Measure a detector or a filter on a labelled stream, scoring each row before it is learned."""

from river_sonar.evaluate._progressive import iter_progressive_errors, progressive_errors
from river_sonar.evaluate._tally import ErrorReport
from river_sonar.evaluate._track import AnomalyTrack

__all__ = ["AnomalyTrack", "ErrorReport", "iter_progressive_errors", "progressive_errors"]
