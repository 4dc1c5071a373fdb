"""What a reading does at a few hours of each month, such as a batch on the first or last night.

A month has too many hours to keep a bin for each. So only surprises are kept, and one that comes
at the same hour of two months running is expected from then on.
"""

cimport cython
from libc.math cimport fabs, floor

from ..structs cimport Schema

import numpy as np

cdef Py_ssize_t MOST_HOURS = 160  # three whole days, each counted from both ends of the month
cdef double SURPRISING = 6.0  # spreads

cdef Hour[1] one_hour
cdef Hour[:] hour_view = one_hour
cdef Schema HOUR = Schema(hour_view)


@cython.final
cdef class Month:
    def __cinit__(self):
        self.surprises = {}

    cdef double look(self, double wall) noexcept:
        if not self.surprises:
            return 0.0
        for hour in hours_of_month(floor(wall / 3600)):
            entry = self.surprises.get(hour)
            if entry is not None and entry[1]:
                return entry[1]
        return 0.0

    cdef int learn(self, double wall, double offset, const Lesson* lesson) except -1:
        """`offset` is what `look` gave."""
        cdef Hour* hour = &self.hour
        cdef double error, last, expected
        if not 0 <= wall - 3600 * hour.number < 3600:
            if hour.n_values and (hour.is_wrong or self.surprises):
                error = hour.error / hour.n_values
                is_surprising = fabs(error) > SURPRISING * lesson.spread * lesson.widening
                for place in hours_of_month(hour.number):
                    last, expected = self.surprises.pop(place, (0.0, 0.0))
                    if fabs(error - last) < 0.5 * min(fabs(error), fabs(last)):
                        self.surprises[place] = error, (error + (expected or last)) / 2
                    elif is_surprising and (hour.is_wrong or expected):
                        self.surprises[place] = error, expected
                    elif expected and fabs(last) > fabs(expected) / 2:  # one miss ends nothing
                        self.surprises[place] = 0.0, expected
                while len(self.surprises) > MOST_HOURS:
                    del self.surprises[min(self.surprises.items(), key=worth)[0]]
            self.hour = Hour(floor(wall / 3600), 0.0, 0.0, 0.0)
        hour.error += lesson.error + offset
        hour.n_values += 1
        hour.is_wrong += lesson.is_wrong
        return 0

    cdef dict record(self):
        table = [[place, *entry] for place, entry in self.surprises.items()]
        return HOUR.record(&self.hour) | {"surprises": np.array(table, float).reshape(-1, 3)}

    cdef int restore(self, fields) except -1:
        table = fields.array("surprises", range(MOST_HOURS + 1), 3).tolist()
        self.surprises = {int(place): (last, expected) for place, last, expected in table}
        return HOUR.restore(&self.hour, fields)


def worth(item):
    _, (last, expected) = item
    return abs(expected), abs(last)


cdef (int, int) hours_of_month(double hour) noexcept:
    """Counted from the month's start, and as a negative number from its end."""
    cdef long long day = <long long>floor(hour / 24), within = <long long>hour - 24 * day
    cdef int date = day_of_month(day), n_days = 28
    while n_days < 31 and day_of_month(day - date + n_days):
        n_days += 1
    return 24 * date + within, 24 * (date - n_days) + within


cdef int day_of_month(long long day) noexcept:
    """From 0, for a day since 1970. Years begin in March here, so that a leap day comes last."""
    cdef long long of_era = (day + 719_468 + 10 * 146_097) % 146_097
    cdef long long year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    cdef long long of_year = of_era - (365 * year + year // 4 - year // 100)
    return <int>(of_year - (153 * ((5 * of_year + 2) // 153) + 2) // 5)
