"""A time, in any usual form, becomes epoch seconds and the same on the wall clock."""

cimport cython
from cpython.datetime cimport (
    PyDateTime_Check,
    PyDateTime_CheckExact,
    datetime_day,
    datetime_fold,
    datetime_hour,
    datetime_microsecond,
    datetime_minute,
    datetime_month,
    datetime_second,
    datetime_tzinfo,
    datetime_year,
    import_datetime,
)
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport NAN, floor, isinf, isnan

import datetime as dt
import decimal
import numbers
import re

import numpy as np

from . import written

import_datetime()

cdef double EARLIEST = -62_135_596_800.0  # the year 1
cdef double LATEST = 253_402_300_800.0  # the year 10000, and 1978 in milliseconds
cdef double QUARTER = 900.0  # clocks change on the quarter hour
# 20250314, 202503140957 and 20250314095700 are dates.
is_count = re.compile(
    r"(?!(19|20)\d{6}(\d{4}|\d{6})?$)[+-]?\d+(\.\d*)?([eE][+-]?\d+)?", re.ASCII
).fullmatch


cpdef double ticks_per_second(double count) noexcept:
    """Whether a count since 1970 is of seconds, milliseconds, microseconds or nanoseconds."""
    cdef double ticks = 1.0
    while count >= LATEST * ticks and ticks < 1e9:
        ticks *= 1e3
    return ticks


cdef enum:
    YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, FRACTION, ZONE_HOUR, ZONE_MINUTE, N_PARTS


cdef struct CompiledForm:  # as `written.Form`
    int spans[2 * N_PARTS]
    int month, half_day, offset_sign
    double offset


def read_written(cells, str order, zone=None):
    """For stripped cells: the wall clock in seconds, and the offset from UTC. Either may be NaN.

    `order` is that of day, month and year where the shape leaves it open, such as "dmy".
    """
    cdef Py_ssize_t row, size
    cdef const char* text
    cdef bytes shape = b""
    cdef CompiledForm form
    cdef int year = written.YEAR_IF_UNWRITTEN
    both = np.full((2, len(cells)), NAN)
    cdef double[:, ::1] out = both
    found = None
    for row, cell in enumerate(cells):
        if not cell.isascii() and not (cell := written.in_ascii(cell)).isascii():
            continue
        text = PyUnicode_AsUTF8AndSize(cell, &size)
        if size != len(shape) or not has_shape(text, shape, size):
            shape = written.shape_of(cell).encode()
            if found := written.form_of(shape.decode(), order, zone):
                spans, form.month, form.half_day, form.offset_sign, form.offset = found
                form.spans = spans
        if found is not None:
            out[0, row] = read_digits(text, &form, year, &out[1, row])
    return both


cdef inline bint has_shape(const char* text, const char* shape, Py_ssize_t size) noexcept:
    cdef Py_ssize_t at
    for at in range(size):
        if (c"0" if c"0" <= text[at] <= c"9" else text[at]) != shape[at]:
            return False
    return True


cdef double read_digits(const char* text, CompiledForm* form, int year, double* offset) noexcept:
    """The wall clock in seconds, or NaN for a date or a clock that does not exist."""
    cdef int values[N_PARTS]
    cdef int scales[N_PARTS]  # 1 for a part that is not written
    cdef int part, at
    for part in range(N_PARTS):
        values[part], scales[part] = 0, 1
        for at in range(form.spans[2 * part], form.spans[2 * part + 1]):
            values[part] = 10 * values[part] + (text[at] - c"0")
            scales[part] *= 10
    offset[0] = form.offset
    if form.offset_sign:
        offset[0] = form.offset_sign * (3600 * values[ZONE_HOUR] + 60 * values[ZONE_MINUTE])
    if values[HOUR] > 24 or values[MINUTE] >= 60 or values[SECOND] > 60:
        return NAN
    cdef int hour = values[HOUR] if form.half_day < 0 else values[HOUR] % 12 + form.half_day
    cdef double seconds = 3600 * hour + 60 * values[MINUTE] + values[SECOND]
    cdef int month = form.month or values[MONTH], day = values[DAY] if scales[DAY] > 1 else 1
    if form.month or scales[MONTH] > 1:
        if scales[YEAR] > 100:
            year = values[YEAR]
        elif scales[YEAR] > 1:
            year = values[YEAR] + (2000 if values[YEAR] < 69 else 1900)
        # Databases write the first and the last year for "no time".
        if not (1 < year < 9999 and 1 <= month <= 12 and day >= 1):
            return NAN
        days = days_since_1970(year, month, day)
        if day > 28 and days >= days_since_1970(year + month // 12, month % 12 + 1, 1):
            return NAN
        seconds += 86_400.0 * days
    return seconds + <double>values[FRACTION] / scales[FRACTION]


cdef read_alone(str text, zone):
    """The datetime in a text, which must need no other to show what it means."""
    shape = written.time_shape(text)
    wall, offset = read_written([text], "dmy", zone).ravel().tolist()
    if "a" in shape and (shape["mark"] != "." or len(shape.get("c", "")) < 4):
        doubt = "could have the day or the month first"
    elif isnan(wall):
        doubt = "is in no known form"
    elif "year" not in shape and "c" not in shape:
        doubt = "has no year"
    elif "zone" in shape and isnan(offset) and zone is None:
        doubt = "is in an unknown zone"
    else:
        own_zone = None if isnan(offset) else dt.timezone(dt.timedelta(seconds=offset))
        return dt.datetime(1970, 1, 1, tzinfo=own_zone) + dt.timedelta(seconds=wall)
    raise ValueError(f"the time {text!r:.60} {doubt}. Write it in ISO 8601, as 2025-03-14T09:00:00")


@cython.final
cdef class Clock:
    """With a `zone`, that is the wall clock, and the zone of times that have none."""

    def __init__(self, zone=None):
        self.zone = zone
        self.time = self.wall = self.quarter = self.wall_quarter = NAN

    cdef int read(self, value) except -1:
        cdef double count
        if PyDateTime_CheckExact(value):
            return self._read_datetime(value)
        if type(value) is float or type(value) is int:
            count = value
            return self.read_seconds(count / ticks_per_second(count))
        if isinstance(value, str):
            return self._read_text(str(value).strip())
        if value is None or type(value).__name__ in ("NAType", "NaTType"):
            return self.read_seconds(NAN)
        if PyDateTime_Check(value):
            return self._read_datetime(value)
        if isinstance(value, np.datetime64):
            return self.read(value.astype("datetime64[us]").item())
        if isinstance(value, dt.date):
            return self._read_datetime(dt.datetime(value.year, value.month, value.day))
        is_number = isinstance(value, numbers.Real | decimal.Decimal)
        if is_number and not isinstance(value, bool | np.timedelta64):
            return self.read(float(value))
        raise TypeError(
            f"a time must be a datetime, ISO 8601 text or epoch seconds, not {value!r:.60}"
        )

    cdef int read_seconds(self, double time) except -1:
        if isinf(time):
            time = NAN
        if time < EARLIEST or time >= LATEST:
            raise ValueError("a time must lie between the years 1 and 9999")
        self.time = self.wall = time
        if self.zone is not None and not isnan(time):
            if floor(time / QUARTER) != self.quarter:
                within = min(max(time, EARLIEST + 86_400), LATEST - 86_400)
                moment = dt.datetime.fromtimestamp(within, self.zone)
                self.quarter = floor(time / QUARTER)
                self.offset = moment.utcoffset().total_seconds()
            self.wall += self.offset
        return 0

    cdef int _read_text(self, str text) except -1:
        if text in ("", "nan", "NaT"):
            return self.read_seconds(NAN)
        if ":" not in text and is_count(text):
            return self.read(float(text))
        try:
            # It takes any character between date and clock, a digit too.
            moment = None if text.isdigit() else dt.datetime.fromisoformat(text)
        except ValueError:
            moment = None
        return self._read_datetime(moment or read_alone(text, self.zone))

    cdef int _read_datetime(self, value) except -1:
        cdef double wall = 86_400.0 * days_since_1970(
            datetime_year(value), datetime_month(value), datetime_day(value)
        )
        wall += 3600 * datetime_hour(value) + 60 * datetime_minute(value)
        wall += datetime_second(value) + datetime_microsecond(value) / 1e6
        own_zone = datetime_tzinfo(value)
        zone = self.zone if own_zone is None else own_zone
        if zone is None:
            self.time = self.wall = wall
            return 0
        cdef double quarter = floor(wall / QUARTER) + 0.5 * datetime_fold(value)
        if quarter != self.wall_quarter or zone is not self.wall_zone:
            offset = zone.utcoffset(value) if own_zone is None else value.utcoffset()
            self.wall_offset = 0.0 if offset is None else offset.total_seconds()
            self.wall_quarter, self.wall_zone = quarter, zone
        if own_zone is not None and self.zone is not None:
            return self.read_seconds(wall - self.wall_offset)
        self.time, self.wall = wall - self.wall_offset, wall
        return 0

    def read_one(self, value):
        """Epoch seconds and wall clock seconds."""
        self.read(value)
        return self.time, self.wall

    def read_all(self, values):
        """Epoch seconds and wall clock seconds, as two rows, for a list, an array or a column."""
        cdef Py_ssize_t i
        cdef const double[:] counts
        both = np.empty((2, len(values)))
        cdef double[:, ::1] cells = both
        dtype = getattr(values, "dtype", None)
        kind = dtype.kind if isinstance(dtype, np.dtype) and np.ndim(values) == 1 else "O"
        if kind == "M":
            moments = np.asarray(values).astype("datetime64[us]")
            if self.zone is None:
                both[:] = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
                return both
            values = moments.tolist()
        if kind in "fiu":
            counts = np.asarray(values, np.float64)
            for i in range(counts.shape[0]):
                self.read_seconds(counts[i] / ticks_per_second(counts[i]))
                cells[0, i], cells[1, i] = self.time, self.wall
            return both
        for i, value in enumerate(values.to_pylist() if hasattr(values, "to_pylist") else values):
            self.read(value)
            cells[0, i], cells[1, i] = self.time, self.wall
        return both
