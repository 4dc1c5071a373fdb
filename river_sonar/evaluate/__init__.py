"""Measure a detector or a filter on a labelled stream, scoring each row before it is learned."""

from .progressive import iter_progressive_errors, progressive_errors
from .tally import ErrorReport
from .track import AnomalyTrack

__all__ = ["AnomalyTrack", "ErrorReport", "iter_progressive_errors", "progressive_errors"]
