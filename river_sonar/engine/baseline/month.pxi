"""What a reading does at a few hours of each month, such as a batch on its last night.

A month has too many hours to keep a bin for each. So only surprises are kept, and one that comes
at the same hour of two months running is expected from then on.
"""

cdef Py_ssize_t MOST_HOURS = 160  # three whole days, each counted from both ends of the month
cdef double SURPRISING = 6.0  # spreads

cdef enum:
    CELLS = 3  # of a `Surprise`


@cython.final
cdef class Month:
    def __cinit__(self):
        self.surprises, self.looked_at = Floats(), NAN

    cdef inline double look(self, double wall) noexcept nogil:
        if not self.has_any:
            return 0.0
        if not 0 <= wall - 3600 * self.looked_at < 3600:
            self._look_up(floor(wall / 3600))
        return self.offset

    cdef void _look_up(self, double hour) noexcept nogil:
        cdef (int, int) places = hours_of_month(hour)
        self.looked_at = hour
        self.offset = self._expected_at(places[0]) or self._expected_at(places[1])

    cdef double _expected_at(self, int place) noexcept nogil:
        cdef Surprise* found = self._find(place)
        return 0.0 if found == NULL else found.expected

    cdef Surprise* _find(self, int place) noexcept nogil:
        cdef Surprise* kept = <Surprise*>self.surprises.at
        cdef Py_ssize_t i
        for i in range(self.surprises.size // CELLS):
            if kept[i].place == place:
                return kept + i
        return NULL

    cdef inline int learn(self, double wall, double offset, const Lesson* lesson) except -1 nogil:
        """`offset` is what `look` gave."""
        cdef Hour* hour = &self.hour
        if not 0 <= wall - 3600 * hour.number < 3600:
            if hour.n_values and (hour.is_wrong or self.has_any):
                self._end_hour(lesson)
            self.hour = Hour(floor(wall / 3600), 0.0, 0.0, 0.0, 0.0)
        hour.error += lesson.error + offset
        hour.n_values += 1
        hour.is_wrong += lesson.is_wrong
        hour.is_scattered += lesson.scatter
        return 0

    cdef int _end_hour(self, const Lesson* lesson) except -1 nogil:
        cdef double error = self.hour.error / self.hour.n_values
        cdef bint is_surprising = fabs(error) > SURPRISING * lesson.spread * lesson.widening
        cdef bint may_be_chance = self.hour.is_scattered or fabs(error) < lesson.span  # a mode
        cdef (int, int) places = hours_of_month(self.hour.number)
        self._note(places[0], error, is_surprising, may_be_chance)
        self._note(places[1], error, is_surprising, may_be_chance)
        while self.surprises.size > MOST_HOURS * CELLS:
            self._take_out(self._least())
        self.has_any, self.looked_at = self.surprises.size > 0, NAN
        return 0

    cdef int _note(
        self, int place, double error, bint is_surprising, bint may_be_chance
    ) except -1 nogil:
        cdef Surprise* found = self._find(place)
        cdef double last = 0.0, expected = 0.0
        if found != NULL:
            last, expected = found.last, found.expected
            self._take_out(found)
        cdef bint agrees = fabs(error - last) < 0.5 * min(fabs(error), fabs(last))
        if agrees and (expected or not may_be_chance):
            self._add(Surprise(place, error, (error + (expected or last)) / 2))
        elif is_surprising and (self.hour.is_wrong or expected):
            self._add(Surprise(place, error, expected))
        elif expected and fabs(last) > fabs(expected) / 2:  # one miss ends nothing
            self._add(Surprise(place, 0.0, expected))
        return 0

    cdef Surprise* _least(self) noexcept nogil:
        cdef Surprise* kept = <Surprise*>self.surprises.at
        cdef Py_ssize_t i, least = 0
        cdef double more
        for i in range(self.surprises.size // CELLS):
            more = fabs(kept[i].expected) - fabs(kept[least].expected)
            if more < 0 or (more == 0 and fabs(kept[i].last) < fabs(kept[least].last)):
                least = i
        return kept + least

    cdef int _add(self, Surprise surprise) except -1 nogil:
        self.surprises.resize(self.surprises.size + CELLS)
        (<Surprise*>(self.surprises.at + self.surprises.size))[-1] = surprise
        return 0

    cdef int _take_out(self, Surprise* surprise) except -1 nogil:
        cdef Surprise* end = <Surprise*>(self.surprises.at + self.surprises.size)
        memmove(surprise, surprise + 1, (end - surprise - 1) * sizeof(Surprise))
        return self.surprises.resize(self.surprises.size - CELLS)

    def restored(self, fields):
        if self.surprises.size % CELLS:
            fields.refuse("surprises", f"rows of {CELLS} numbers")
        self.has_any = self.surprises.size > 0


cdef (int, int) hours_of_month(double hour) noexcept nogil:
    """Counted from the month's start, and as a negative number from its end."""
    cdef long long day = <long long>floor(hour / 24), within = <long long>hour - 24 * day
    cdef int date = day_of_month(day), n_days = 28
    while n_days < 31 and day_of_month(day - date + n_days):
        n_days += 1
    return 24 * date + within, 24 * (date - n_days) + within


cdef int day_of_month(long long day) noexcept nogil:
    """From 0, for a day since 1970. Years begin in March here, so that a leap day comes last."""
    cdef long long of_era = (day + 719_468 + 10 * 146_097) % 146_097
    cdef long long year = (of_era - of_era // 1460 + of_era // 36_524 - of_era // 146_096) // 365
    cdef long long of_year = of_era - (365 * year + year // 4 - year // 100)
    return <int>(of_year - (153 * ((5 * of_year + 2) // 153) + 2) // 5)
