"""What the engine tells the incident state machine about one field that is wrong."""

from __future__ import annotations

import math
import struct
from collections.abc import Hashable
from typing import NamedTuple

# A NaN by which a source says that a reading came, but that its value cannot be trusted.
WITHHELD: float = struct.unpack(">d", bytes.fromhex("7ff8 0000 5717 4e1d"))[0]


class Cause(NamedTuple):
    """A reading that has a part in an alarm or a page."""

    name: Hashable
    value: float | str  # text for a category
    low: float  # the range expected at that time, or NaN where there is none
    high: float
    note: str = ""  # what was wrong, if not the value itself: "rougher than usual"


class Mark(NamedTuple):
    """A place in a stream."""

    row: int
    time: float  # NaN if the row has none


class Size(NamedTuple):
    """Which way a field went wrong, and how far."""

    way: str  # "up", "down", "rough" and so on, or a category's value
    below: float = 0.0
    above: float = 0.0


class Fault(NamedTuple):
    first: Mark  # the first row that was wrong, by the stream's own count
    end: Mark  # the first that was right again, or else the next row with the latest one's time
    start: float  # these two are in rows, or for a silence on the clock that measures it
    length: float
    size: Size | None  # None if nothing tells one such fault from another
    is_over: bool = False
    is_critical: bool = False
    is_worse: bool = False  # at this row, by far
    is_settled: bool = False  # it has stopped moving
    is_learned: bool = False  # its source has just taken it as normal
    n_right: int = 0  # values since the last wrong one
    is_familiar: bool = False  # it has left its range by no more than it has done before
    is_slight: bool = False  # it has been only a few values, and none far outside its range
    stayed: float = 0.0  # its furthest error, but for a brief visit far beyond the rest
    arrival: float = math.nan  # for a forecast, the time at which it will reach its limit
