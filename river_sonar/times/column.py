"""A column of times, whose rows show what one cell leaves out: the zone, the year or the day."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from ..arrays import FloatArray
from .clock import Clock
from .written import YEAR_IF_UNWRITTEN, time_shape

DAY = 86400
SPREADSHEET_EPOCH = 25569  # 1970, in a spreadsheet's days
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LEAP_DAY = datetime(YEAR_IF_UNWRITTEN, 2, 29, tzinfo=UTC).timestamp()
_ZONE_STEP = 900  # clocks change on the quarter hour


@dataclass
class TimeFormat:
    """How a time column is written, and how far its times have come.

    `kind` is "text", "number" (each worth `unit` seconds, or told by its size if that is 0) or
    "spreadsheet" (days since 1900). `guessed` says that no date has yet proved the `order`.
    `shift` stands in for an unwritten year or day, and `last` is the latest row's time as written.
    """

    kind: str = "text"
    unit: float = 0.0
    decimal: str = "."
    order: str = "dmy"
    guessed: bool = False
    shift: float = 0.0
    last: float | None = None
    last_offset: float | None = None

    def read_numbers(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each number's wall clock in seconds, and its offset from UTC: NaN if it gives none."""
        if self.kind == "spreadsheet":
            seconds, offset = (
                np.round((values.clip(-1e9, 1e9) - SPREADSHEET_EPOCH) * DAY, 3),
                np.nan,
            )
        elif self.unit:
            seconds, offset = values.clip(-1e22, 1e22) * self.unit, 0.0
        else:
            seconds, offset = Clock().read_all(values.clip(-6e10, 2.4e20))[0], 0.0
        is_date = (seconds > -6e10) & (seconds < 2.3e11)
        return np.where(is_date, seconds, np.nan), np.full(len(values), offset)

    def follow(
        self, cells: Sequence[str], wall: FloatArray, offsets: FloatArray, zone: ZoneInfo | None
    ) -> tuple[FloatArray, FloatArray]:
        """From the next rows' wall clocks and offsets: seconds since 1970, and offsets from UTC."""
        seconds, shown = np.full(len(wall), np.nan), np.zeros(len(wall))
        if not len(rows := np.flatnonzero(~np.isnan(wall))):
            return seconds, shown
        wall, offsets = wall[rows], offsets[rows]
        before = np.append(wall[0] if self.last is None else self.last, wall[:-1])
        steps, shape = wall - before, time_shape(cells[rows[0]]) if self.kind == "text" else {}
        is_first, self.last = self.last is None, float(wall[-1])
        if shape and not shape.keys() & {"year", "c"}:
            if is_first and wall[0] > 2 * DAY:
                self.shift = _to_latest_year(wall[0])
            turns = _turns(before, wall)
            wall, steps = wall + self.shift + np.cumsum(turns), steps + turns
            self.shift += float(turns.sum())
        if zone:
            offsets = np.where(np.isnan(offsets), self._local_offsets(wall, steps, zone), offsets)
        seconds[rows] = wall - np.nan_to_num(offsets)
        shown[rows] = _offsets_at(seconds[rows], zone) if zone else np.nan_to_num(offsets)
        return seconds, shown

    def _local_offsets(self, wall: FloatArray, steps: FloatArray, zone: ZoneInfo) -> FloatArray:
        """In the hour that autumn repeats, the second pass starts where the clock steps back."""
        first, second = _offsets_at(wall, zone, fold=0), _offsets_at(wall, zone, fold=1)
        for row in np.flatnonzero(first > second).tolist():
            previous = first[row - 1] if row else self.last_offset
            repeated = first[row] - second[row]
            if steps[row] <= -repeated / 2 or (previous == second[row] and steps[row] < repeated):
                first[row] = second[row]
        self.last_offset = float(first[-1])
        return first


def _turns(before: FloatArray, after: FloatArray) -> FloatArray:
    """What to add to each step between times with no date, or with no year."""
    steps = after - before
    if after[0] <= 2 * DAY:
        return DAY * ((steps < -DAY / 2) * 1.0 - (steps > DAY * 23 / 24))
    # A year has a 29 February only if a row falls on it.
    early, late = np.minimum(before, after), np.maximum(before, after)
    leaps = np.sign(steps) * ((early < _LEAP_DAY) & (late >= _LEAP_DAY + DAY))
    years = (steps < -183 * DAY) * 1.0 - (steps > 335 * DAY)
    return np.asarray(DAY * np.where(years, 366 * years, -leaps))


def _to_latest_year(wall: float) -> float:
    """The shift that puts a date with no year within the last twelve months."""
    written, now = EPOCH + timedelta(seconds=wall), datetime.now(UTC) + timedelta(days=2)
    year = now.year - ((written.month, written.day) > (now.month, now.day))
    return (written.replace(year, day=1) - written.replace(day=1)).total_seconds()


def _offsets_at(seconds: FloatArray, zone: ZoneInfo, fold: int | None = None) -> FloatArray:
    """The zone's offsets at moments since 1970 or, given a `fold`, at times on its own clock."""
    steps, places = np.unique(seconds.clip(-6e10, 2e11) // _ZONE_STEP, return_inverse=True)
    moments = (EPOCH + timedelta(seconds=step * _ZONE_STEP) for step in steps.tolist())
    local = (
        m.astimezone(zone) if fold is None else m.replace(tzinfo=zone, fold=fold) for m in moments
    )
    return np.array([(moment.utcoffset() or timedelta()).total_seconds() for moment in local])[
        places
    ]
