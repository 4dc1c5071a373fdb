"""A row's time, in any usual form, becomes epoch seconds and the same on the wall clock."""

cimport cython
from cpython.datetime cimport (
    PyDateTime_Check,
    datetime_day,
    datetime_hour,
    datetime_microsecond,
    datetime_minute,
    datetime_month,
    datetime_second,
    datetime_year,
    import_datetime,
)
from libc.math cimport NAN, floor, isnan

import datetime as dt
import numbers

import numpy as np

import_datetime()

cdef double LATEST = 2.5e11  # about the year 9900; epoch milliseconds have been more since 1978
cdef double EARLIEST = -6e10


@cython.final
cdef class Clock:
    def __init__(self, zone):
        self.zone, self.quarter, self.time, self.wall = zone, NAN, NAN, NAN

    cdef int read(self, value) except -1:
        if type(value) is float or type(value) is int:
            return self.read_seconds(value)
        if type(value) is dt.datetime:
            return self._read_datetime(value)
        if isinstance(value, str) and value:
            try:
                return self._read_datetime(dt.datetime.fromisoformat(value))
            except ValueError:
                raise ValueError(f"the time {value!r:.60} is not in ISO 8601 form") from None
        if value is None or isinstance(value, str) or type(value).__name__ in ("NAType", "NaTType"):
            return self.read_seconds(NAN)
        if isinstance(value, np.datetime64):
            return self.read(value.astype("datetime64[us]").item())
        if PyDateTime_Check(value):
            return self._read_datetime(value)
        if isinstance(value, dt.date):
            return self._read_datetime(dt.datetime(value.year, value.month, value.day))
        if isinstance(value, numbers.Real) and not isinstance(value, bool | np.timedelta64):
            return self.read_seconds(value)
        raise TypeError(
            f"a time must be a datetime, ISO 8601 text or epoch seconds, not {value!r:.60}"
        )

    cdef int read_seconds(self, double time) except -1:
        if time < EARLIEST or time > LATEST:
            raise ValueError(f"the time {time:.0f} is not in epoch seconds. Is it in milliseconds?")
        self.time = self.wall = time
        if self.zone is not None and not isnan(time):
            if floor(time / 900) != self.quarter:
                self.offset = dt.datetime.fromtimestamp(time, self.zone).utcoffset().total_seconds()
                self.quarter = floor(time / 900)
            self.wall += self.offset
        return 0

    cdef int _read_datetime(self, value) except -1:
        # Days since 1970, in years that begin in March so that a leap day comes last.
        cdef long long month = (datetime_month(value) + 9) % 12
        cdef long long year = datetime_year(value) - month // 10
        cdef long long days = 365 * year + year // 4 - year // 100 + year // 400 - 719_469
        days += (153 * month + 2) // 5 + datetime_day(value)
        cdef double wall = 86_400.0 * days + 3600 * datetime_hour(value)
        wall += 60 * datetime_minute(value)
        wall += datetime_second(value) + datetime_microsecond(value) / 1e6
        offset = None if value.tzinfo is None else value.utcoffset()
        if offset is not None and self.zone is not None:
            return self.read_seconds(wall - <double>offset.total_seconds())
        if offset is None and self.zone is not None:
            offset = self.zone.utcoffset(value)
        self.wall = wall
        self.time = wall if offset is None else wall - <double>offset.total_seconds()
        return 0

    def read_all(self, values):
        """Epoch seconds and wall clock seconds, as two arrays."""
        cdef Py_ssize_t i
        both = np.empty((2, len(values)))
        cdef double[:, ::1] cells = both
        for i, value in enumerate(values):
            self.read(value)
            cells[0, i], cells[1, i] = self.time, self.wall
        return both

    def read_epochs(self, const double[:] times):
        """`read_all`, for an array of epoch seconds."""
        cdef Py_ssize_t i
        both = np.empty((2, times.shape[0]))
        cdef double[:, ::1] cells = both
        for i in range(times.shape[0]):
            self.read_seconds(times[i])
            cells[0, i], cells[1, i] = self.time, self.wall
        return both
