cimport cython
from libc.stdint cimport uint64_t

from ..floats cimport Floats

cdef enum:
    # A silence is at least this many times the mean gap. Random arrivals reach it once in 10^8.
    SILENT_SPACINGS = 20
    MIN_GAPS = 20  # that a stream needs before it is judged

# These structs hold only doubles, in the order of a record's columns.

# How long a sensor or a stream pauses in the ordinary way, in any unit. `activity` is a count of
# ordinary steps that never falls, and `step` is the size of one of them in the pauses' unit.
cdef struct Habit:
    double longest  # the longest pause that is taken as normal
    double since  # the activity at which it was last seen

# A run of idle steps: repeats, or absences.
cdef struct Spell:
    double length, activity, is_reported, first_row, first_time
    double n_faulty  # the steps of all spells that were reported
    Habit habit

cdef struct Sensor:
    double last, n_in_block, low, high, earlier_low, earlier_high
    Spell stuck, missing


@cython.final
cdef class Limits:
    cdef public list names
    cdef readonly Floats cells  # a `Watch` for each name
    cdef public double horizon  # in seconds, or 0
    cdef tuple row_names
    cdef Floats columns  # each name's place in `row_names`, or -1

    cdef int step(
        self, tuple names, const double* values, double row, double time, list findings
    ) except -1


@cython.final
cdef class Cadence:
    cdef public double last, total
    cdef public double presumed  # the latest row's time or, if it had none, the time that was due
    cdef public long long n_backwards
    cdef public double before_last, widest, widest_from
    cdef double gap, excused  # before the latest row: the time outside outages, and inside
    cdef public long long n_gaps
    cdef public Habit habit
    cdef public list outages  # of the rows' source, in order, each with its start and end
    cdef public list works  # the same for planned work
    cdef public bint is_flagged  # the latest row said that work is under way

    cpdef double spacing(self) noexcept nogil
    cdef double limit(self) noexcept nogil
    cdef double outage_time(self, double start, double end) noexcept nogil
    cdef bint has_spans(self) noexcept nogil
    cdef double _spanned(self, double start, double end) noexcept with gil
    cdef bint step(self, double time, bint is_excused) noexcept nogil
    cdef bint add_gap(self, double gap) noexcept nogil
    cdef void take_back_widest(self, double time) noexcept nogil


@cython.final
cdef class Health:
    cdef readonly Cadence cadence
    cdef public Limits limits  # or None
    cdef public long long n_rows
    cdef public long long row_offset  # from the count of rows to the number that is reported
    cdef public double wake_at  # `step` is true from this count of rows, whatever it finds
    cdef public uint64_t digest, digest_before  # of all rows, and of all but the latest
    cdef readonly list findings  # a kind, a sensor, and whether its fault is new
    cdef public bint is_changed  # the stream's record, since a store last took it
    cdef public bint is_overdue  # a silence has been reported, and no row has come since
    cdef public bint is_excused  # the gap before the next row is no silence
    cdef bint was_overdue, was_silent  # before the latest row
    cdef readonly bint is_planned  # the latest row is one of planned work
    cdef bint flag  # whether the next row says so itself
    cdef public bint was_flagged  # and the latest one, even if a person has undone that
    cdef public double ticked, heard
    cdef public double flagged_since
    # The latest silence: where it began, and its start and length on the clock that measures it.
    cdef public long long silent_row
    cdef public double silent_since, absent_since, absence
    cdef dict slots  # each sensor's place, by name
    cdef tuple names
    cdef readonly Floats sensors, times
    cdef Floats salts
    cdef Floats columns  # each sensor's place in `names`, or -1
    cdef Floats unseen  # places in `names` that have had no reading yet

    cdef bint step(self, tuple names, const double* values, double time) except -1 nogil
    cdef bint has_plans(self, double time) noexcept nogil
    cdef bint _is_in_works(self, double time) noexcept with gil
    cdef int _check_limits(self, const double* values, double time) except -1 with gil
    cdef int note_silence(self, double time) except -1 nogil
    cdef int note(self, str kind, Py_ssize_t slot, bint is_new) except -1 with gil
    cdef bint note_absence(self, double since, double length) noexcept
    cdef int align(self, tuple names) except -1 with gil
    cdef int add_sensor(self, object name) except -1
    cdef int admit(self, const double* values) except -1 with gil
    cdef Sensor* sensor(self, object name) except NULL


@cython.final
cdef class Scan:
    cdef tuple names
    cdef const double[:, ::1] readings
    cdef const double[:] times
    cdef const long long[:] rows
    cdef const unsigned char[:] stops
    cdef Py_ssize_t position, size

    cdef bint feed(self, Health health) except -1
