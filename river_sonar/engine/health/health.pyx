"""A stream's health, a row at a time: readings that stick or go missing, and gaps between rows."""

cimport cython
from libc.math cimport INFINITY, NAN, ceil, exp2, fabs, floor, fmax, isfinite
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ..borrowed cimport length_of
from ..floats cimport Floats

import zlib

import numpy as np

from ..faults import WITHHELD, Cause, Fault, Mark, Size

include "sensor.pxi"
include "approach.pxi"
include "limits.pxi"

cdef enum:
    TIMES_KEPT = 64  # enough to look back from a recovery to the last wrong row

cdef Py_ssize_t SENSOR_SIZE = sizeof(Sensor) // sizeof(double)
cdef object PAUSE = Size("")
cdef uint64_t WITHHELD_BITS = bits_of(WITHHELD)


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    bits *= 0x9E3779B97F4A7C15ULL
    return bits ^ (bits >> 29)


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits = 0
    value += 0.0  # minus zero is zero
    memcpy(&bits, &value, sizeof(double))
    return bits


cdef inline uint64_t fingerprint(double value, double salt) noexcept nogil:
    """Without the last bits, on which two parsers of the same digits may differ."""
    return mix(mix((bits_of(value) + 0x8000) >> 16) ^ bits_of(salt))


cdef double covered(list spans, double start, double end) noexcept:
    """How much of a stretch of time lies in these spans, which are apart and in order."""
    cdef double total = 0.0, down, up
    cdef Py_ssize_t i
    for i in range(len(spans) - 1, -1, -1):
        down, up = spans[i]
        if not up > start:
            break
        if end > down:
            total += min(end, up) - max(start, down)
    return total


@cython.final
cdef class Cadence:
    """Gaps between rows. Rows with equal times make no gap, so a coarse clock does no harm."""

    def __cinit__(self):
        self.last = self.presumed = self.before_last = self.widest_from = self.gap = NAN
        self.outages, self.works = [], None

    cpdef double spacing(self) noexcept nogil:
        return self.total / self.n_gaps if self.n_gaps else NAN

    cdef double limit(self) noexcept nogil:
        """The longest gap that is not a silence."""
        if self.n_gaps < MIN_GAPS:
            return INFINITY
        cdef double spacing = self.spacing()
        return max(SILENT_SPACINGS * spacing, tolerance(&self.habit, self.n_gaps, spacing))

    cdef double outage_time(self, double start, double end) noexcept nogil:
        """How much of a stretch of time no row could have come in, or none was due."""
        if self.is_flagged:
            return max(0.0, end - start) if isfinite(end - start) else 0.0
        return self._spanned(start, end) if self.has_spans() else 0.0

    cdef bint has_spans(self) noexcept nogil:
        return length_of(self.outages) or self.works is not None

    cdef double _spanned(self, double start, double end) noexcept with gil:
        cdef double total = covered(self.outages, start, end), down, up
        if self.works is not None:
            for down, up in self.works:
                if start < up and down < end:
                    down, up = max(start, down), min(end, up)
                    total += up - down - covered(self.outages, down, up)
        return total

    cdef bint step(self, double time, bint is_excused) noexcept nogil:
        """Take a row's time, or NaN, and say whether a silence came before it."""
        self.presumed = time if time == time else self.presumed + self.spacing()
        if time < self.last:
            self.n_backwards += 1
            self.take_back_widest(time)
        # From the later of two rows, so that the return from one stray early time is no silence.
        cdef double start = self.before_last if self.before_last > self.last else self.last
        self.excused = self.outage_time(start, time) if time > start else 0.0
        self.before_last, self.last, self.gap = self.last, time, time - start - self.excused
        if is_excused:
            return False
        if self.excused:  # what is left of the gap says nothing of the usual spacing
            return self.gap > self.limit()
        if self.add_gap(self.gap):
            return True
        if self.gap > self.widest:
            self.widest, self.widest_from = self.gap, start
        return False

    cdef bint add_gap(self, double gap) noexcept nogil:
        """Learn a gap, in any unit, and say whether it was a silence."""
        if not 0 < gap < INFINITY:
            return False
        if gap * BEYOND_HABIT * self.n_gaps > SILENT_SPACINGS * self.total:
            if gap > self.limit():
                return True
            learn_pause(&self.habit, gap, self.n_gaps, self.spacing())
        self.total += gap
        self.n_gaps += 1
        return False

    cdef void take_back_widest(self, double time) noexcept nogil:
        """A wrong date among the first rows would else hide every silence, for good."""
        if 2 * self.widest > self.total and 0 <= time - self.widest_from < self.widest / 2:
            self.total = max(self.total - self.widest, 0)
            self.n_gaps = max(self.n_gaps - 1, 0) if self.total else 0
            self.widest = 0
            memset(&self.habit, 0, sizeof(Habit))

    def count_silences(self, const double[:] times):
        cdef Py_ssize_t i, count = 0
        for i in range(times.shape[0]):
            count += self.step(times[i], False)
        return count


@cython.final
cdef class Health:
    """Judges each reading, from its first value on, against its own past."""

    def __cinit__(self):
        self.cadence = Cadence()
        self.findings, self.slots = [], {}
        self.sensors, self.salts = Floats(), Floats()
        self.columns, self.unseen = Floats(), Floats()
        self.times = Floats(TIMES_KEPT, NAN)
        self.ticked = self.heard = -INFINITY
        self.wake_at, self.silent_since = INFINITY, NAN

    cdef bint step(self, tuple names, const double* values, double time) except -1 nogil:
        """Take a row, and say whether the tracker must look at it. NaN means not observed."""
        cdef Py_ssize_t slot, column
        cdef double value, row = self.n_rows
        cdef uint64_t digest = 0
        cdef Sensor* sensor
        if names is not self.names:
            self.align(names)
        if self.unseen.size:
            self.admit(values)
        if isfinite(time):
            digest = mix(bits_of(floor(time * 1000 + 0.25)))
        else:
            time = NAN
        self.note_silence(time)
        self.is_planned = self.has_plans(time)
        if self.flag != self.was_flagged:
            self.cadence.is_flagged = self.was_flagged = self.flag
            self.flagged_since = time
        if self.limits is not None and not self.is_planned:
            self._check_limits(values, time)

        for slot in range(0 if self.is_planned else self.columns.size):
            sensor = <Sensor*>self.sensors.at + slot
            column = <Py_ssize_t>self.columns.at[slot]
            value = values[column] if column >= 0 else NAN
            if not isfinite(value):  # which is no evidence of sticking
                if bits_of(value) == WITHHELD_BITS or self.cadence.outage_time(time - 1e-3, time):
                    continue  # the source is to blame
                if idle(&sensor.missing, MIN_MISSING_ROWS, row, time):
                    self.note("missing", slot, True)
                continue
            digest += fingerprint(value, self.salts.at[slot])  # a sum, as columns may swap places
            if act(&sensor.missing, MIN_MISSING_ROWS):
                self.note("missing", slot, False)
            if value == sensor.last:
                if idle(&sensor.stuck, stuck_floor(sensor), row, time):
                    self.note("stuck", slot, True)
                continue
            if act(&sensor.stuck, MIN_STUCK_ROWS):
                self.note("stuck", slot, False)
            move_to(sensor, value)

        self.digest_before, self.digest = self.digest, mix(self.digest + digest + 1)
        self.times.at[self.n_rows % TIMES_KEPT] = time
        self.n_rows += 1
        self.is_changed = True
        return length_of(self.findings) > 0 or self.n_rows >= self.wake_at

    cdef bint has_plans(self, double time) noexcept nogil:
        """Whether the next row, which has this time and `flag`, is one of planned work."""
        if self.flag and (self.cadence.is_flagged or not self.was_flagged):
            return True
        return self.cadence.works is not None and self._is_in_works(time)

    cdef bint _is_in_works(self, double time) noexcept with gil:
        cdef double start, end
        if time != time:
            time = fmax(self.cadence.presumed + self.cadence.spacing(), self.ticked)
        for start, end in self.cadence.works:
            if start <= time < end:
                return True
        return False

    cdef int _check_limits(self, const double* values, double time) except -1 with gil:
        return self.limits.step(self.names, values, self.n_rows, time, self.findings)

    cdef int note_silence(self, double time) except -1 nogil:
        self.was_silent = self.cadence.step(time, self.is_excused)
        self.was_overdue = self.is_overdue
        if self.was_silent and not self.was_overdue:
            self.silent_row, self.absence = self.n_rows, 0.0
            self.absent_since = time - self.cadence.gap - self.cadence.excused
            self.silent_since = self.absent_since
        if self.was_silent or self.was_overdue:
            self.absence = self.cadence.gap if self.cadence.gap > self.absence else self.absence
            self.note("silent", -1, not self.was_overdue)
        self.is_overdue = self.is_excused = False
        # Rows that come late, or from a clock that lags, still show that the stream is alive.
        self.heard = time if time > self.ticked else self.ticked if time == time else INFINITY
        return 0

    cdef int note(self, str kind, Py_ssize_t slot, bint is_new) except -1 with gil:
        self.findings.append((kind, None if slot < 0 else list(self.slots)[slot], is_new))
        return 0

    cdef bint note_absence(self, double since, double length) noexcept:
        """No row has come for this long, by the caller's clock. Returns whether that is news."""
        self.absent_since, self.absence = since, length
        if self.is_overdue:
            return False
        self.is_overdue, self.silent_row, self.silent_since = True, self.n_rows, self.cadence.last
        return True

    cdef int align(self, tuple names) except -1 with gil:
        cdef Py_ssize_t slot, column, n_unseen = 0
        if names != self.names:
            self.names = None
            self.unseen.resize(len(names))
            for slot in range(self.columns.size):
                self.columns.at[slot] = -1
            for column in range(len(names)):
                slot = self.slots.get(names[column], -1)
                if slot >= 0:
                    self.columns.at[slot] = column
                else:
                    self.unseen.at[n_unseen] = column
                    n_unseen += 1
            self.unseen.resize(n_unseen)
        self.names = names
        return 0

    cdef int admit(self, const double* values) except -1 with gil:
        """Add the sensors that have their first reading in this row."""
        cdef Py_ssize_t i, column, n_unseen = 0
        for i in range(self.unseen.size):
            column = <Py_ssize_t>self.unseen.at[i]
            if isfinite(values[column]) and self.names[column] not in self.slots:
                self.add_sensor(self.names[column])
                self.columns.at[self.columns.size - 1] = column
            else:
                self.unseen.at[n_unseen] = column
                n_unseen += 1
        if n_unseen < self.unseen.size:
            self.unseen.resize(n_unseen)
        return 0

    cdef int add_sensor(self, object name) except -1:
        cdef Py_ssize_t slot = len(self.slots)
        self.sensors.resize((slot + 1) * SENSOR_SIZE)
        self.salts.resize(slot + 1, zlib.crc32(str(name).encode(errors="backslashreplace")))
        self.columns.resize(slot + 1, -1)
        start_sensor(<Sensor*>self.sensors.at + slot)
        self.slots[name] = slot
        return 0

    cdef Sensor* sensor(self, object name) except NULL:
        return <Sensor*>self.sensors.at + <Py_ssize_t>self.slots[name]

    def take(self, tuple names not None, values, double time):
        """`step`, for a sequence of numbers."""
        cdef Py_ssize_t column
        cdef Floats row = Floats(len(names))
        for column in range(row.size):
            row.at[column] = values[column]
        return self.step(names, row.at, time)

    def tick(self, double now):
        """With the clock at `now`, make a finding if the stream is overdue."""
        self.ticked, self.heard = now, min(self.heard, now)
        cdef double absence = now - self.heard - self.cadence.outage_time(self.heard, now)
        if self.is_overdue or absence > self.cadence.limit():
            self.findings.append(("silent", None, self.note_absence(self.heard, absence)))

    def cause(self, kind, name):
        """A sensor's reading in the latest row, and the range that it has lately had."""
        if name not in self.slots:
            return Cause(name, NAN, NAN, NAN)
        cdef Sensor* sensor = self.sensor(name)
        low, high = min(sensor.low, sensor.earlier_low), max(sensor.high, sensor.earlier_high)
        return Cause(name, NAN if sensor.missing.length else sensor.last, low, high)

    def fault(self, kind, name):
        if kind == "silent":
            return Fault(
                Mark(self.silent_row, self.silent_since), Mark(self.silent_row, NAN),
                self.absent_since, self.absence, PAUSE, not self.is_overdue, self.is_overdue,
            )
        cdef Sensor* own = self.sensor(name)
        cdef Spell* spell = &own.stuck if kind == "stuck" else &own.missing
        cdef bint is_over = not spell.is_reported
        first, end = int(spell.first_row), self.n_rows - is_over
        return Fault(
            Mark(first, spell.first_time), Mark(end, self.cadence.last), first, end - first, PAUSE,
            is_over,
        )

    def forget(self, name):
        """A reading that is gone on purpose is judged again only once it has a new past."""
        if name in self.slots:
            memset(self.sensor(name), 0, sizeof(Sensor))
            start_sensor(self.sensor(name))
        if self.limits is not None and name in self.limits.names:
            self.limits.accept("limit", name)
            self.limits.accept("forecast", name)

    def watches(self, name):
        return name in self.slots

    def time_of(self, long long row):
        """The time of a row, counted from 0. For an old one it is worked out from the spacing."""
        if not self.n_rows:
            return NAN
        cdef long long kept = min(max(row, self.n_rows - TIMES_KEPT, 0), self.n_rows - 1)
        cdef double time = self.times.at[kept % TIMES_KEPT]
        return time if kept == row else time + (row - kept) * self.cadence.spacing()

    @property
    def sensor_names(self):
        return list(self.slots)

    @sensor_names.setter
    def sensor_names(self, names):
        """On a new object."""
        for name in dict.fromkeys(names):
            self.add_sensor(name)

    def restored(self, fields):
        cdef Py_ssize_t slot
        cdef Sensor* sensor
        for slot in range(len(self.slots)):
            sensor = <Sensor*>self.sensors.at + slot
            if not (is_sound(&sensor.stuck) and is_sound(&sensor.missing)):
                fields.refuse("cells", "finite but for their times and ranges")


@cython.final
cdef class Scan:
    """A batch, fed a row at a time. It pauses after each row that a tracker must look at."""

    def __cinit__(self, tuple names not None, readings, times, rows, stops):
        self.size = len(readings)
        sizes = {len(times), len(rows), len(stops)}
        if readings.shape[1] != len(names) or sizes != {self.size}:
            raise ValueError("A batch's parts differ in size.")
        self.names, self.times, self.rows, self.stops = names, times, rows, stops
        self.readings = np.ascontiguousarray(readings) if names else np.empty((self.size, 1))

    cdef bint feed(self, Health health) except -1:
        cdef Py_ssize_t at = self.position
        self.position += 1
        health.row_offset = self.rows[at] - health.n_rows
        return health.step(self.names, &self.readings[at, 0], self.times[at]) or self.stops[at]

    def advance(self, Health health not None):
        """The position of the next row to look at, or None at the end."""
        while self.position < self.size:
            if self.feed(health):
                return self.position - 1
